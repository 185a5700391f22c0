package observe

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// These bound the tasks that wait to learn whose child they are, and the bytes of their lines.
const (
	maxStrays = 256
	maxHeld   = 4 << 20
)

// task is a thread. Its pointers are shared with other tasks as the kernel shares them.
type task struct {
	id, pid, parent    int
	execs, parentExecs int // successful ones, by its process and by the parent before the fork
	folders            *folders
	files              map[int]string // descriptors, by the path that they were opened with
	mounts             *mountTable
	unfinished         line
	hasChild           bool // the unfinished clone's child has already shown itself
	superseded         bool // a thread's execve has yet to print its result
}

// folders are named as in the task's mount namespace.
type folders struct{ root, cwd string }

// stray is a task whose first line came before the result of the clone that made it. Several clones were
// under way, so its lines wait until one of them names it.
type stray struct {
	id      int
	guesses []*task // the task as the child of each likely parent; the last is the best guess
	lines   []line
}

// tree tracks which task belongs to which process.
type tree struct {
	tasks     map[int]*task
	processes []Process
	position  map[int]int   // in processes, by pid
	first     *task         // the model for a task with no known parent
	cloning   []*task       // inside a clone whose child has not shown itself
	expected  map[int]*task // named by a clone's result, and silent so far
	strays    []*stray
	held      int
}

// route hands a line to its task. A child often runs before its parent's clone returns.
func (r *reader) route(l line) {
	if t := r.tasks[l.id]; t != nil {
		r.step(t, l)
		return
	}
	if t := r.expected[l.id]; t != nil {
		delete(r.expected, l.id)
		r.step(r.admit(l.id, t), l)
		return
	}
	at := r.strayIndex(l.id)
	if at < 0 && len(r.cloning) == 0 {
		r.step(r.admit(l.id, r.first.child("")), l)
		return
	}
	if at < 0 && len(r.cloning) == 1 && len(r.strays) == 0 {
		parent := r.cloning[0]
		r.cloning, parent.hasChild = nil, true
		r.step(r.admit(l.id, parent.child(parent.unfinished.text)), l)
		return
	}
	if at < 0 {
		at = len(r.strays)
		oldest := r.cloning[0]
		r.strays = append(r.strays, &stray{id: l.id, guesses: []*task{oldest.child(oldest.unfinished.text)}})
	}
	r.strays[at].lines = append(r.strays[at].lines, l)
	if r.held += len(l.text) + 64; r.held > maxHeld || len(r.strays) > maxStrays {
		r.fail(errors.New("the agent started too many processes at once to tell whose children they are"))
		r.guessParents()
	}
}

func (r *reader) strayIndex(id int) int {
	return slices.IndexFunc(r.strays, func(s *stray) bool { return s.id == id })
}

// child returns the task that a clone with the given flags makes.
func (t *task) child(flags string) *task {
	c := &task{parent: t.pid, parentExecs: t.execs, folders: t.folders, files: t.files, mounts: t.mounts}
	if strings.Contains(flags, "CLONE_THREAD") {
		c.pid, c.execs = t.pid, t.execs
	}
	if !strings.Contains(flags, "CLONE_FS") {
		c.folders = new(*t.folders)
	}
	if !strings.Contains(flags, "CLONE_FILES") {
		c.files = maps.Clone(t.files)
	}
	if strings.Contains(flags, "CLONE_NEWNS") {
		c.mounts = new(*t.mounts)
	}
	return c
}

func (r *reader) admit(id int, t *task) *task {
	t.id = id
	if t.pid == 0 {
		t.pid = id
		r.position[id] = len(r.processes)
		r.processes = append(r.processes, Process{
			PID: id, Parent: t.parent, ParentExecs: t.parentExecs, Stdin: t.files[0], Stdout: t.files[1],
		})
	}
	if r.first.pid == 0 {
		r.first.pid = id
	}
	r.tasks[id] = t
	return t
}

func (r *reader) noteUnfinished(t *task) {
	switch name, _, _ := strings.Cut(t.unfinished.text, "("); name {
	case "clone", "clone3", "fork", "vfork":
		r.cloning = append(r.cloning, t)
	}
}

func (r *reader) clone(c *call) {
	t, flags := c.task, strings.Join(c.args, ",")
	known := t.hasChild
	t.hasChild = false
	r.cloning = slices.DeleteFunc(r.cloning, func(other *task) bool { return other == t })
	if c.errno == "" && strings.Contains(flags, "CLONE_UNTRACED") {
		r.fail(errors.New("the agent started a process with CLONE_UNTRACED, which strace cannot follow"))
	}
	if c.errno == "" && !known {
		// In a nested pid namespace the result is "2 /* 31 in strace's PID NS */".
		id := leadingNumber(c.result)
		if _, outer, nested := strings.Cut(c.result, "/* "); nested {
			id = leadingNumber(outer)
		}
		r.claim(id, t.child(flags))
	}
	if len(r.cloning) == 0 {
		r.guessParents()
	}
}

func (r *reader) claim(id int, child *task) {
	if at := r.strayIndex(id); at >= 0 {
		r.release(at, child)
		return
	}
	// strace cannot translate the pid of a child that has already gone, so this may be a stray's parent yet.
	for _, s := range r.strays {
		if strings.HasPrefix(s.lines[len(s.lines)-1].text, "+++ ") && len(s.guesses) == 1 {
			s.guesses = append(s.guesses, new(*child))
			break
		}
	}
	r.expected[id] = child
}

func (r *reader) release(at int, t *task) {
	s := r.strays[at]
	r.strays = slices.Delete(r.strays, at, at+1)
	if len(r.strays) == 0 {
		r.held = 0
	}
	r.admit(s.id, t)
	for _, l := range s.lines {
		r.step(t, l)
	}
}

// guessParents gives each waiting task its likeliest parent, as no clone will name it any more.
func (r *reader) guessParents() {
	for len(r.strays) > 0 {
		guesses := r.strays[0].guesses
		r.release(0, guesses[len(guesses)-1])
	}
}

// supersede handles an execve by a thread, which finishes under the id of its process. It is
// only ever printed for one that succeeded.
func (r *reader) supersede(leader *task, id int) {
	thread := r.tasks[id]
	if thread == nil || thread == leader {
		return
	}
	r.abandon(leader)
	leader.folders, leader.mounts, leader.superseded = thread.folders, thread.mounts, true
	delete(r.tasks, id)
	if first := thread.unfinished; first.text != "" {
		r.dispatch(leader, first.text+") = 0", first.time, first.time)
	}
}

// checkSuperseded reads the result of a thread's execve. With --seccomp-bpf, strace 6.1 swallows the
// program's first call, and prints that call's number here. As a rule the call is the loader's, and
// the manifest sees what any call does to files. No one else would see a program start or an address dialled.
func (r *reader) checkSuperseded(t *task, rest string) {
	_, result, _ := strings.Cut(rest, "= ")
	number := uint64(max(leadingNumber(result), 0))
	if _, negated, ok := strings.Cut(result, "(errno "); ok {
		n, _ := strconv.ParseUint(strings.TrimSuffix(negated, ")"), 10, 64)
		number = -n
	}
	// execve, execveat, connect, sendto, sendmsg and sendmmsg, on amd64 and then on arm64.
	if slices.Contains([]uint64{59, 322, 42, 44, 46, 307, 221, 281, 203, 206, 211, 269}, number) {
		r.fail(fmt.Errorf("strace lost a call of process %d, after one of its threads started a program", t.pid))
	}
}

func (r *reader) unshare(c *call) {
	if t := c.task; c.errno == "" && strings.Contains(c.arg(0), "CLONE_NEWNS") {
		t.folders, t.mounts = new(*t.folders), new(*t.mounts)
	}
}
