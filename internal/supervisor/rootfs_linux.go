package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"reprobe/internal/paths"
)

// Scratch mount points, in the sandbox's own mount namespace. The first hides the host's /tmp.
const (
	scratch     = "/tmp"
	systemFiles = scratch + "/system" // the new root's own files, which the supervisor may write
	newRoot     = scratch + "/root"   // the same files, read-only, and all other mounts
	dataFiles   = scratch + "/data"   // all that the agent may write, under one size limit
)

// The host's programs and libraries, and the few files of /etc that they cannot run without.
var hostSystem = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
	"/etc/alternatives", "/etc/ld.so.cache",
}

var writableDirs = []string{paths.Workspace, paths.Home, "/tmp", "/var/tmp", "/dev/shm"}

func skeleton() []File {
	var files []File
	for name, text := range map[string]string{
		"passwd": "root:x:0:0:root:/root:/bin/sh\nagent:x:1000:1000:agent:" + paths.Home + ":/bin/bash\n" +
			"nobody:x:65534:65534:nobody:/:/bin/false\n",
		"group":         "root:x:0:\nagent:x:1000:\nnogroup:x:65534:\n",
		"hosts":         hostsFile,
		"resolv.conf":   "nameserver 127.0.0.1\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	} {
		files = append(files, File{Path: "/etc/" + name, Mode: 0o644, Data: []byte(text)})
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2",
		"ptmx": "pts/ptmx",
	} {
		files = append(files, File{Path: "/dev/" + name, Link: target})
	}
	for _, dir := range append([]string{"/dev/pts", "/proc", "/sys"}, writableDirs...) {
		files = append(files, File{Path: dir, Mode: fs.ModeDir})
	}
	return files
}

// buildRoot gives a native sandbox its file system, and leaves the host's behind.
func buildRoot(boot Boot) (*fileWriter, error) {
	unix.Umask(0o022)
	// Whatever started Reprobe may have left descriptors open, and each is a way to the host.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return nil, fmt.Errorf("close inherited descriptors, which needs Linux 5.12: %w", err)
	}
	binds, links, err := openBinds(boot.Native)
	if err != nil {
		return nil, err
	}
	for _, file := range binds {
		defer file.Close()
	}
	lower := binds[paths.Workspace]
	delete(binds, paths.Workspace) // the others are read-only
	var agentFiles, ownFiles []File
	for _, f := range boot.Files {
		if ownedByAgent(f.Path) {
			agentFiles = append(agentFiles, f)
			continue
		}
		for _, link := range links { // such as /bin, where it stands for /usr/bin
			if rest, ok := strings.CutPrefix(f.Path, link.Path+"/"); ok {
				f.Path = path.Join("/", link.Link, rest)
			}
		}
		ownFiles = append(ownFiles, f)
	}

	m := &mounter{}
	m.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	m.mount("tmpfs", scratch, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	m.mkdir(0o755, systemFiles, newRoot, dataFiles)
	if m.err != nil {
		return nil, m.err
	}
	system, err := OpenArea(systemFiles, "/", false)
	if err != nil {
		return nil, err
	}
	files := slices.Concat(skeleton(), links, ownFiles)
	for target, source := range binds {
		info, err := source.Stat()
		if err != nil {
			return nil, err
		}
		files = append(files, File{Path: target, Mode: info.Mode() & fs.ModeDir})
	}
	for _, f := range files {
		if err := system.Write(f); err != nil {
			return nil, fmt.Errorf("place %s in the sandbox: %w", f.Path, err)
		}
	}

	m.mount(systemFiles, newRoot, "", unix.MS_BIND, "")
	m.bindHost(binds, ownFiles)
	m.do("make the root read-only, which needs Linux 5.12", func() error {
		return unix.MountSetattr(unix.AT_FDCWD, newRoot, unix.AT_RECURSIVE,
			&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID})
	})
	m.mountWritable(boot.Limits, lower)
	m.mount("devpts", newRoot+"/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666")
	m.mount("proc", newRoot+"/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	m.do("enter the new root", func() error {
		if err := errors.Join(unix.Chdir(newRoot), unix.PivotRoot(".", ".")); err != nil {
			return err
		}
		return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"), unix.Sethostname([]byte(Hostname)))
	})
	if m.err != nil {
		return nil, m.err
	}
	return newFileWriter(system, agentFiles)
}

// openBinds opens what the sandbox takes from the host, by sandbox path, because the scratch mount may hide
// its name. It also returns the system folders that are only links on this host.
func openBinds(native *Native) (binds map[string]*os.File, links []File, err error) {
	sources := map[string]string{}
	maps.Copy(sources, native.Binds)
	for _, device := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		sources["/dev/"+device] = "/dev/" + device
	}
	for _, name := range hostSystem {
		if target, err := os.Readlink(name); err == nil && path.Dir(name) == "/" {
			links = append(links, File{Path: name, Link: target})
		} else if _, err := os.Stat(name); err == nil {
			sources[name] = name
		}
	}
	if native.Lower != "" {
		sources[paths.Workspace] = native.Lower
	}
	binds = map[string]*os.File{}
	for target, source := range sources {
		if binds[target], err = os.OpenFile(source, unix.O_PATH, 0); err != nil {
			return nil, nil, err
		}
	}
	return binds, links, nil
}

func descriptorPath(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }

// mounter stops at the first step that fails.
type mounter struct{ err error }

func (m *mounter) do(what string, step func() error) {
	if m.err != nil {
		return
	}
	if err := step(); err != nil {
		m.err = fmt.Errorf("%s: %w", what, err)
	}
}

func (m *mounter) mount(source, target, kind string, flags uintptr, options string) {
	m.do("mount "+strings.TrimPrefix(target, newRoot), func() error { return unix.Mount(source, target, kind, flags, options) })
}

func (m *mounter) mkdir(mode uint32, dirs ...string) {
	for _, dir := range dirs {
		m.do("make "+dir, func() error { return errors.Join(unix.Mkdir(dir, mode), unix.Chmod(dir, mode)) })
	}
}

// bindHost shows the host's folders. Where the agent's own files lie within one, such as
// /usr/local/bin/agent, they are laid over it.
func (m *mounter) bindHost(binds map[string]*os.File, ownFiles []File) {
	for _, target := range slices.Sorted(maps.Keys(binds)) {
		source := descriptorPath(binds[target])
		if slices.ContainsFunc(ownFiles, func(f File) bool { return strings.HasPrefix(f.Path, target+"/") }) {
			m.mount("overlay", newRoot+target, "overlay", unix.MS_RDONLY, "lowerdir="+systemFiles+target+":"+source)
		} else {
			m.mount(source, newRoot+target, "", unix.MS_BIND|unix.MS_REC, "")
		}
	}
}

func (m *mounter) mountWritable(limits Limits, lower *os.File) {
	// An inode takes about a kilobyte of kernel memory, which size= does not count.
	m.mount("tmpfs", dataFiles, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV,
		fmt.Sprintf("mode=755,size=%d,nr_inodes=%d", limits.Disk, max(limits.Disk/2048, 10_000)))
	for i, target := range writableDirs {
		dir := fmt.Sprintf("%s/%d", dataFiles, i)
		m.mkdir(0o1777, dir)
		if target == paths.Workspace && lower != nil {
			m.mkdir(0o700, dir+".work")
			m.mount("overlay", newRoot+target, "overlay", unix.MS_NOSUID|unix.MS_NODEV,
				fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%[2]s.work,userxattr", descriptorPath(lower), dir))
		} else {
			m.mount(dir, newRoot+target, "", unix.MS_BIND, "")
		}
	}
}

const hostsFile = "127.0.0.1 localhost " + Hostname + "\n::1 localhost\n"
