package observe

import (
	"fmt"
	"path"
	"strings"
)

const (
	maxSymlinkHops = 40   // the kernel's own limit
	maxDescriptors = 1024 // higher ones are not remembered, to keep a fork cheap
	maxPath        = 4096 // the kernel refuses a longer one
)

// join names a path as the kernel would if there were no symbolic links.
func join(root, folder, name string) string {
	if path.IsAbs(name) {
		folder = root
	}
	return path.Join(folder, name)
}

// below reports whether name is folder or lies in it, and returns the rest of it: empty, or starting with a slash.
func below(name, folder string) (rest string, ok bool) {
	if name == folder {
		return "", true
	}
	rest, ok = strings.CutPrefix(name, strings.TrimSuffix(folder, "/"))
	return rest, ok && strings.HasPrefix(rest, "/")
}

// operand returns a path argument and the folder that it starts from.
func (c *call) operand(o operand) (folder, name string) {
	name, _ = unquote(c.arg(o.path))
	dir := c.arg(o.dir)
	d := parseDescriptor(dir)
	if dir != "" && !strings.HasPrefix(dir, "AT_FDCWD") {
		c.task.remember(d)
		if d.path == "" {
			return "/proc/self/fd/" + dir, name
		}
		return d.path, name
	}
	if d.path != "" {
		c.task.folders.cwd = d.path // strace asked the kernel, so this is surer than our own tracking
	}
	return c.task.folders.cwd, name
}

func (c *call) lexical(o operand) string {
	folder, name := c.operand(o)
	return join(c.task.folders.root, folder, name)
}

func (t *task) remember(d descriptor) {
	if d.path != "" && 0 <= d.number && d.number < maxDescriptors {
		t.files[d.number] = d.path
	}
}

// locate returns the real path of an operand: its name outside any mount that the agent made.
func (r *reader) locate(c *call, o operand, followLast bool) string {
	return c.task.mounts.real(r.walk(c, o, followLast))
}

// walk names an operand in its task's namespace, through /proc and the symbolic links that the agent made.
// The fixture's own links are not known here; the manifest sees what changes behind them.
func (r *reader) walk(c *call, o operand, followLast bool) string {
	t := c.task
	at, rest := c.operand(o)
	plain := len(r.symlinks) == 0 && !strings.Contains(rest, "self/") && !strings.Contains(rest, "fd/")
	if plain || c.errno != "" {
		return join(t.folders.root, at, rest)
	}
	if path.IsAbs(rest) {
		at = t.folders.root
	}
	for hops := 0; rest != "" && r.fits(at); {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		parent := at
		at = path.Join(at, part)
		if part == "" || strings.Trim(rest, "/") == "" && !followLast {
			continue
		}
		if target, ok := r.procLink(t, at); ok {
			at = target
		} else if content, ok := r.symlinks[t.mounts.real(at)]; ok && hops < maxSymlinkHops {
			hops++
			at, rest = parent, content+"/"+rest
			if path.IsAbs(content) {
				at = t.folders.root
			}
		}
	}
	return at
}

// procLink follows the links by which a process names its own folders and descriptors.
func (r *reader) procLink(t *task, name string) (string, bool) {
	for _, self := range []string{"/proc/self/", "/proc/thread-self/", "/dev/"} {
		rest, ok := strings.CutPrefix(name, self)
		switch {
		case !ok:
		case rest == "cwd":
			return t.folders.cwd, true
		case rest == "root":
			return t.folders.root, true
		case strings.HasPrefix(rest, "fd/") && strings.Count(rest, "/") == 1:
			return r.file(t, leadingNumber(rest[len("fd/"):]))
		}
	}
	return "", false
}

// file returns the path behind a descriptor.
func (r *reader) file(t *task, number int) (string, bool) {
	if number >= maxDescriptors {
		r.fail(fmt.Errorf("process %d named a file by descriptor %d, and only the first %d are followed", t.pid, number, maxDescriptors))
	}
	name, known := t.files[number]
	return name, known
}

// fits reports whether a path is short enough to follow, and fails the trace if not.
func (r *reader) fits(name string) bool {
	if len(name) > maxPath {
		r.fail(fmt.Errorf("the agent used paths of more than %d bytes, which cannot be followed", maxPath))
	}
	return len(name) <= maxPath
}

func (r *reader) setSymlink(name, content string) {
	if content == "" {
		delete(r.symlinks, name)
	} else {
		r.symlinks[name] = content
	}
}

func changeFolder(folder operand) handler {
	return func(r *reader, c *call) {
		if cwd := r.walk(c, folder, true); r.fits(cwd) {
			c.task.folders.cwd = cwd
		}
	}
}

func (r *reader) chroot(c *call) {
	if root := r.walk(c, firstPath, true); r.fits(root) {
		c.task.folders.root = root
	}
}
