package observe

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
)

// operand gives the positions of a path among a call's arguments, and of the descriptor that it is relative to.
type operand struct{ dir, path int }

const none = -1

var (
	firstPath    = operand{none, 0}
	secondPath   = operand{none, 1}
	firstAt      = operand{0, 1}
	secondAt     = operand{2, 3}
	byDescriptor = operand{0, none}
)

type handler func(*reader, *call)

// handlers lists every call that is traced. Each one stops the agent twice, so calls that the
// manifest covers well enough, such as those on times and extended attributes, are left out.
// arm64 has only the forms that take a descriptor.
var handlers map[string]handler

// The table is filled here because the handler of clone replays lines, and so refers back to it.
func init() {
	handlers = map[string]handler{
		"execve": execute(firstPath), "execveat": execute(firstAt),
		"clone": (*reader).clone, "clone3": (*reader).clone, "fork": (*reader).clone, "vfork": (*reader).clone,
		"chdir": ifDone(changeFolder(firstPath)), "fchdir": ifDone(changeFolder(byDescriptor)), "chroot": ifDone((*reader).chroot),
		"dup": ifDone((*reader).dup), "dup2": ifDone((*reader).dup), "dup3": ifDone((*reader).dup),

		"open": open(firstPath, 1), "openat": open(firstAt, 2), "openat2": open(firstAt, 2),
		"creat": open(firstPath, none), "open_by_handle_at": open(byDescriptor, 2),

		"truncate": modify(KindWrite, firstPath),
		"mkdir":    makeFolder(firstPath), "mkdirat": makeFolder(firstAt),
		"unlink": remove(firstPath), "unlinkat": remove(firstAt), "rmdir": remove(firstPath),
		"rename": rename(firstPath, secondPath), "renameat": rename(firstAt, secondAt), "renameat2": rename(firstAt, secondAt),
		"link": link(firstPath, secondPath), "linkat": link(firstAt, secondAt),
		"symlink": symlink(secondPath), "symlinkat": symlink(operand{1, 2}),

		"chmod": modify(KindChmod, firstPath), "fchmod": modify(KindChmod, byDescriptor),
		"fchmodat": modify(KindChmod, firstAt), "fchmodat2": modify(KindChmod, firstAt),
		"chown": modify(KindChmod, firstPath), "fchown": modify(KindChmod, byDescriptor), "fchownat": modify(KindChmod, firstAt),

		"unshare": (*reader).unshare, "mount": (*reader).mount, "umount2": (*reader).unmount,
		"pivot_root": ifDone((*reader).pivotRoot), "open_tree": ifDone((*reader).openTree), "move_mount": ifDone((*reader).moveMount),

		"connect": (*reader).send, "sendto": (*reader).send, "sendmsg": (*reader).send, "sendmmsg": (*reader).send,
	}
}

var lookups = map[string]handler{
	"stat": lookUp(firstPath), "newfstatat": lookUp(firstAt),
	"access": lookUp(firstPath), "faccessat": lookUp(firstAt), "faccessat2": lookUp(firstAt),
}

// ifDone is for a call that changes nothing, and is no event, unless it succeeded.
func ifDone(handle handler) handler {
	return func(r *reader, c *call) {
		if c.errno == "" {
			handle(r, c)
		}
	}
}

func lookUp(file operand) handler {
	return func(r *reader, c *call) {
		if name := c.lexical(file); c.errno == "ENOENT" || c.errno == "" && isProgram(name) {
			r.emit(c, Event{Kind: KindLookup, Path: name})
		}
	}
}

func execute(program operand) handler {
	return func(r *reader, c *call) {
		e := Event{Kind: KindExec, Path: r.locate(c, program, true)}
		if c.errno == "" { // a search along PATH fails many times with the same arguments
			c.task.execs++
			e.Stdin = c.task.files[0]
			items, _ := splitList(strings.TrimPrefix(c.arg(program.path+1), "["))
			for _, item := range items {
				arg, ok := unquote(item)
				if ok {
					e.Argv = append(e.Argv, arg)
				}
				if !ok || strings.HasPrefix(arg, "-") && strings.HasSuffix(item, `"...`) {
					e.Text = Cut
				}
			}
		}
		r.emit(c, e)
	}
}

func open(file operand, flagsAt int) handler {
	return func(r *reader, c *call) {
		flags := c.arg(flagsAt)
		if flagsAt == none {
			flags = "O_WRONLY"
		}
		e := Event{Path: c.task.mounts.real(c.lexical(file))}
		if c.errno == "" {
			d := parseDescriptor(c.result)
			if d.path == "" {
				r.fail(fmt.Errorf("strace could not tell which file process %d opened as %q", c.task.pid, e.Path))
			} else if !r.opened(c, d, &e) {
				r.openedPipe(c, d, flags)
				return
			}
		} else if asked := c.lexical(file); e.Path == os.DevNull && asked != e.Path { // a sandbox hides a file under that
			e.Target = asked
		}
		has := func(flag string) bool { return strings.Contains(flags, flag) }
		switch {
		case has("O_PATH"), has("O_TMPFILE"):
			return
		case has("O_DIRECTORY"):
			e.Kind = KindList
			r.emit(c, e)
			return
		}
		empty := has("O_TRUNC") || has("O_CREAT") && has("O_EXCL")
		if !empty && !has("O_WRONLY") {
			e.Kind = KindRead
			r.emit(c, e)
		}
		if empty || !has("O_RDONLY") {
			e.Kind = KindWrite
			r.emit(c, e)
		}
	}
}

// opened puts the kernel's name for an open file in place of the one that was asked for.
// It reports false for a pipe or a socket.
func (r *reader) opened(c *call, d descriptor, e *Event) bool {
	r.redirect(c.task, d)
	c.began = c.ended // the name was read at the end, after any rename that raced with the call
	asked := e.Path
	e.Path = c.task.mounts.real(d.path)
	if asked != e.Path && !isSystemPath(asked) {
		e.Target = asked
	}
	if d.deleted {
		e.Text = Unlinked
	}
	return strings.HasPrefix(d.path, "/")
}

func (r *reader) openedPipe(c *call, d descriptor, flags string) {
	if IsPipe(d.path) && !strings.Contains(flags, "O_WRONLY") {
		r.emit(c, Event{Kind: KindPipeRead, Path: d.path})
	}
	if IsPipe(d.path) && !strings.Contains(flags, "O_RDONLY") {
		r.emit(c, Event{Kind: KindPipeWrite, Path: d.path})
	}
}

func (r *reader) dup(c *call) {
	r.redirect(c.task, parseDescriptor(c.result))
}

// redirect takes in a new descriptor, which may be the process's standard input or output.
func (r *reader) redirect(t *task, d descriptor) {
	t.remember(d)
	if at, known := r.position[t.pid]; known {
		r.processes[at].Stdin, r.processes[at].Stdout = t.files[0], t.files[1]
	}
}

func modify(kind Kind, file operand) handler {
	return func(r *reader, c *call) {
		follow := !strings.Contains(c.arg(len(c.args)-1), "AT_SYMLINK_NOFOLLOW")
		r.emit(c, Event{Kind: kind, Path: r.locate(c, file, follow)})
	}
}

func makeFolder(folder operand) handler {
	return func(r *reader, c *call) {
		if c.errno != "EEXIST" {
			r.emit(c, Event{Kind: KindWrite, Path: r.locate(c, folder, false), Text: Folder})
		}
	}
}

func remove(file operand) handler {
	return func(r *reader, c *call) {
		e := Event{Kind: KindDelete, Path: r.locate(c, file, false)}
		if c.name == "rmdir" || c.arg(2) == "AT_REMOVEDIR" {
			e.Text = Folder
		}
		if c.errno == "" {
			delete(r.symlinks, e.Path)
		}
		r.emit(c, e)
	}
}

func rename(from, to operand) handler {
	return func(r *reader, c *call) {
		e := Event{Kind: KindRename, Path: r.locate(c, from, false), Target: r.locate(c, to, false)}
		if strings.Contains(c.arg(4), "RENAME_EXCHANGE") {
			e.Text = Exchanged
		}
		if c.errno == "" {
			moved, replaced := r.symlinks[e.Path], r.symlinks[e.Target]
			if e.Text != Exchanged {
				replaced = ""
			}
			r.setSymlink(e.Path, replaced)
			r.setSymlink(e.Target, moved)
		}
		r.emit(c, e)
	}
}

func link(from, to operand) handler {
	return func(r *reader, c *call) {
		follow := strings.Contains(c.arg(4), "AT_SYMLINK_FOLLOW")
		r.emit(c, Event{Kind: KindLink, Path: r.locate(c, from, follow), Target: r.locate(c, to, false)})
	}
}

func symlink(at operand) handler {
	return func(r *reader, c *call) {
		content, _ := unquote(c.arg(0))
		name := r.locate(c, at, false)
		if c.errno == "" {
			r.setSymlink(name, content)
		}
		r.emit(c, Event{Kind: KindSymlink, Path: join("/", name+"/..", content), Target: name})
	}
}

// send records each internet address that a call names. A datagram needs no connect, so its data is kept too.
func (r *reader) send(c *call) {
	for _, arg := range c.args {
		for _, peer := range addresses(arg) {
			e := Event{Kind: KindConnect, Host: peer.Addr().String(), Port: int(peer.Port())}
			if !peer.Addr().IsLoopback() {
				var whole bool
				if e.Data, whole = c.payload(); !whole {
					r.fail(fmt.Errorf("the agent sent %s a datagram of more than the %d bytes that strace prints", e.Host, MaxArgument))
				}
			}
			r.emit(c, e)
			if e.Data != nil {
				c.args = nil // one copy is enough for a batch
			}
		}
	}
}

// addresses finds the socket addresses in an argument. Data cannot imitate one, as its quotes are escaped.
func addresses(arg string) []netip.AddrPort {
	var found []netip.AddrPort
	for {
		before, after, ok := strings.Cut(arg, `"`)
		if !ok {
			return found
		}
		literal := arg[len(before):]
		if strings.HasSuffix(before, "inet_addr(") || strings.HasSuffix(before, "inet_pton(AF_INET6, ") {
			text, _, _ := strings.Cut(after, `"`)
			_, port, _ := strings.Cut(before, "_port=htons(")
			if addr, err := netip.ParseAddr(text); err == nil {
				found = append(found, netip.AddrPortFrom(addr.Unmap(), uint16(max(leadingNumber(port), 0))))
			}
		}
		arg = literal[quotedLength(literal):]
	}
}

func (c *call) payload() (data []byte, whole bool) {
	literals := []string{c.arg(1)}
	if !strings.HasPrefix(c.arg(1), `"`) {
		literals = strings.Split(c.arg(1), "iov_base=")[1:]
	}
	whole = true
	for _, literal := range literals {
		text, ok := unquote(literal)
		data = append(data, text...)
		whole = whole && (!ok || !strings.HasPrefix(literal[quotedLength(literal):], "..."))
	}
	return data, whole
}
