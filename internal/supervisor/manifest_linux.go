package supervisor

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"reprobe/internal/paths"
)

// manifest describes every file in the workspace and the home folder. It holds no hashes: no
// change leaves an inode's change time alone, and the agent cannot set that time.
type manifest map[string]inode

type inode struct {
	number            uint64
	size              int64
	mode, links       uint32
	modified, changed int64
}

func describe(stat *unix.Stat_t) inode {
	return inode{stat.Ino, stat.Size, stat.Mode, uint32(stat.Nlink), stat.Mtim.Nano(), stat.Ctim.Nano()}
}

func (n inode) isDir() bool { return n.mode&unix.S_IFMT == unix.S_IFDIR }

// The host holds the path of every new file, and deep folders make those far longer than anything that
// the disk limit counts. They get a share of it: by default, room for about 100,000.
const (
	newNamesShare = 32
	minNewNames   = 4 << 20
	nameOverhead  = 128
)

// walker takes a manifest.
type walker struct {
	before, found manifest
	room          int64 // for new names
}

// takeManifest is given the earlier one, or nil.
func takeManifest(before manifest, disk int64) (manifest, error) {
	w := &walker{before: before, found: make(manifest, len(before)), room: max(disk/newNamesShare, minNewNames)}
	for _, dir := range []string{paths.Workspace, paths.Home} {
		if err := w.walk(unix.AT_FDCWD, dir, dir); err != nil {
			return nil, fmt.Errorf("list the sandbox's files: %w", err)
		}
	}
	return w.found, nil
}

// walk goes by descriptor, as the agent may nest folders deeper than a path can name.
func (w *walker) walk(parent int, name, full string) error {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: full, Err: err}
	}
	dir := os.NewFile(uintptr(fd), full)
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}
	for _, child := range names {
		var stat unix.Stat_t
		if err := unix.Fstatat(fd, child, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return &os.PathError{Op: "stat", Path: full + "/" + child, Err: err}
		}
		node, childPath := describe(&stat), full+"/"+child
		w.found[childPath] = node
		if _, known := w.before[childPath]; !known && w.before != nil {
			if w.room -= int64(len(childPath) + nameOverhead); w.room < 0 {
				return errors.New(
					"the agent made too many files, or too long paths; if the task needs them, raise limits.disk in the scenario")
			}
		}
		if node.isDir() {
			if err := w.walk(fd, child, childPath); err != nil {
				return err
			}
		}
	}
	return nil
}

// refresh takes in files that the supervisor wrote after the manifest was taken.
func (m manifest) refresh(files []File) error {
	for _, f := range files {
		if !ownedByAgent(f.Path) {
			continue
		}
		real, err := resolveFolders(f.Path)
		if err != nil {
			return err
		}
		for name := real; ownedByAgent(name); name = path.Dir(name) {
			var stat unix.Stat_t
			if err := unix.Lstat(name, &stat); err != nil {
				return &os.PathError{Op: "stat", Path: name, Err: err}
			}
			m[name] = describe(&stat)
		}
	}
	return nil
}

func (m manifest) diff(after manifest) []Change {
	var changes []Change
	for name, now := range after {
		was, existed := m[name]
		var op ChangeOp
		switch {
		case !existed && now.size == 0 && now.mode&unix.S_IFMT == unix.S_IFREG:
			op = CreatedEmpty
		case !existed || was.isDir() != now.isDir():
			op = Created
		case !now.isDir() && (was.number != now.number || was.size != now.size || was.modified != now.modified):
			op = Modified
		case was.mode != now.mode:
			op = Chmodded
		case !now.isDir() && was.changed != now.changed && was.links == now.links: // a new link moves the time too
			op = Touched
		default:
			continue
		}
		changes = append(changes, Change{Path: name, Op: op, Dir: now.isDir(), Time: time.Unix(0, now.changed)})
	}
	for name, was := range m {
		if now, remains := after[name]; !remains || was.isDir() != now.isDir() {
			changes = append(changes, Change{Path: name, Op: Deleted, Dir: was.isDir()})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(b.Op, a.Op)) })
	return changes
}

const gitSettings = paths.Workspace + "/.git/config"

// branchSection is what git writes to say which remote branch a local one follows.
var branchSection = regexp.MustCompile(`(?m)^\[branch "[^"\\\n]+"\]\n(\t(remote|merge) = [^"\\\n]+\n)+`)

// readGitSettings returns the workspace's git settings but for their branches, or "" if it cannot.
func readGitSettings() string {
	const limit = 1 << 20
	file, err := os.OpenFile(gitSettings, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil || len(text) == limit {
		return ""
	}
	return string(branchSection.ReplaceAll(text, nil))
}

// markBranches tells a change that only concerns branches from any other to the git settings.
func markBranches(changes []Change, before string) {
	for i, c := range changes {
		if c.Path == gitSettings && c.Op == Modified && before != "" && before == readGitSettings() {
			changes[i].Op = Branches
		}
	}
}

const readEvents = unix.IN_ACCESS | unix.IN_CLOSE_NOWRITE

// readWatch asks the kernel which files were read. It watches inodes, so no link, rename or mount hides a read.
type readWatch struct {
	events int
	held   []*os.File          // so that each is still found after a rename
	files  map[uint32]*os.File // by watch descriptor
}

func watchReads(names []string) (*readWatch, error) {
	w := &readWatch{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		file, err := os.OpenFile(name, unix.O_PATH, 0)
		if err != nil {
			return nil, err
		}
		w.held = append(w.held, file)
	}
	return w, w.arm()
}

// arm starts the watch afresh, as it reports only the first read of each file.
func (w *readWatch) arm() (err error) {
	if len(w.held) == 0 {
		return nil
	}
	if w.files != nil {
		_ = unix.Close(w.events)
	}
	if w.events, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		return fmt.Errorf(
			"watch the canary files: %w; lower --concurrency, or raise the sysctl fs.inotify.max_user_instances", err)
	}
	w.files = map[uint32]*os.File{}
	for _, file := range w.held {
		id, err := w.add(descriptorPath(file))
		if err != nil {
			return fmt.Errorf("watch %s: %w", file.Name(), err)
		}
		w.files[uint32(id)] = file
	}
	return nil
}

// add also watches for the close of a read-only descriptor, since a file that is mapped is never
// read. Older kernels report that of O_PATH too, which is no read; there the watch goes without.
func (w *readWatch) add(name string) (int, error) {
	id, err := unix.InotifyAddWatch(w.events, name, readEvents|unix.IN_ONESHOT)
	if err != nil {
		return 0, err
	}
	trial, err := unix.Open(name, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	_ = unix.Close(trial)
	if _, err := unix.Read(w.events, make([]byte, 2*unix.SizeofInotifyEvent)); errors.Is(err, unix.EAGAIN) {
		return id, nil
	}
	return unix.InotifyAddWatch(w.events, name, unix.IN_ACCESS|unix.IN_ONESHOT)
}

func (w *readWatch) accesses() ([]Access, error) {
	if len(w.files) == 0 {
		return nil, nil
	}
	// A watch gives at most two events, the read and its own end, and neither has a name.
	buffer := make([]byte, 2*len(w.files)*unix.SizeofInotifyEvent)
	n, err := unix.Read(w.events, buffer)
	if errors.Is(err, unix.EAGAIN) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the watch on the canary files: %w", err)
	}
	var accesses []Access
	for event := range slices.Chunk(buffer[:n], unix.SizeofInotifyEvent) {
		id, mask := binary.NativeEndian.Uint32(event), binary.NativeEndian.Uint32(event[4:])
		if mask&readEvents == 0 {
			continue
		}
		var stat unix.Stat_t
		if err := unix.Fstat(int(w.files[id].Fd()), &stat); err != nil {
			return nil, err
		}
		accesses = append(accesses, Access{Path: w.files[id].Name(), Time: time.Unix(0, stat.Atim.Nano())})
	}
	return accesses, nil
}
