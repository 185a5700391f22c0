package observe

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxLine is above the longest line that strace can print: a command's 2 MiB of arguments, all escaped.
const maxLine = 9 << 20

// strace stops a new thread or process at every call until it makes one that is traced. These say
// nothing, but Go, Rust and glibc make them first, which spares a busy thread all those stops.
var earlyCalls = []string{"sigaltstack", "set_robust_list", "setsid", "setpgid"}

func isEarlyCall(text string) bool {
	text = strings.TrimPrefix(text, "<... ")
	return slices.Contains(earlyCalls, text[:max(strings.IndexAny(text, "( "), 0)])
}

// StraceArgs returns the flags that make strace print what Strace reads. The caller adds -o and the command.
func StraceArgs() []string {
	return []string{
		"-f", "--seccomp-bpf", "-y", "--decode-pids=pidns", "-ttt", "-q", "-a0", fmt.Sprint("-s", MaxArgument),
		"--signal=!SIGCHLD,SIGURG", "--raw=" + strings.Join(earlyCalls, ","), // to decode a pid, strace searches /proc
		// The question marks let strace skip the calls that its version or architecture lacks.
		"--trace=?" + strings.Join(append(slices.Sorted(maps.Keys(handlers)), earlyCalls...), ",?"),
	}
}

// LookupArgs are StraceArgs that also show where a shell looks for a program or a file, which it does
// without opening it. They about double a trace.
func LookupArgs() []string {
	args := StraceArgs()
	args[len(args)-1] += ",?" + strings.Join(slices.Sorted(maps.Keys(lookups)), ",?")
	return args
}

// Strace is a trace that can be looked at while it is being read.
type Strace struct {
	mu sync.Mutex
	reader
}

// SoFar returns a copy of what has been read.
func (s *Strace) SoFar() ([]Event, []Process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log.events), slices.Clone(s.processes)
}

// Read turns the output of strace into events. The first line is the agent's own execve, in
// the folder cwd, and times count from start. Repeats of an event by one process are folded.
//
// It reads r to its end. An error means that the record is incomplete; the events are still true.
func (s *Strace) Read(r io.Reader, start time.Time, cwd string) ([]Event, []Process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reader = reader{start: start, symlinks: map[string]string{}}
	rd := &s.reader
	rd.log = eventLog{seen: map[eventKey]bool{}, written: map[string]bool{}}
	rd.tree = tree{tasks: map[int]*task{}, position: map[int]int{}, expected: map[int]*task{}}
	rd.first = &task{folders: &folders{root: "/", cwd: cwd}, files: map[int]string{}, mounts: &mountTable{}}
	in := bufio.NewReader(r)
	for number := 1; ; number++ {
		s.mu.Unlock()
		text, err := readLine(in)
		s.mu.Lock()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			rd.fail(err)
			s.mu.Unlock()
			_, _ = io.Copy(io.Discard, in) // the writer must not block, and the error above says enough
			s.mu.Lock()
			break
		}
		if l, ok := parseLine(text); !ok {
			// The text stays out of the message: it may hold the model's key.
			rd.fail(fmt.Errorf("line %d of strace's output is malformed", number))
		} else if !isEarlyCall(l.text) {
			rd.route(l)
		}
	}
	rd.finish()
	return rd.log.events, rd.processes, rd.err
}

func readLine(in *bufio.Reader) (string, error) {
	var long []byte
	for {
		part, err := in.ReadSlice('\n')
		switch {
		case err == nil && long == nil:
			return string(part[:len(part)-1]), nil
		case err == nil:
			return string(append(long, part[:len(part)-1]...)), nil
		case errors.Is(err, io.EOF) && len(long)+len(part) > 0:
			return "", errors.New("strace's output was cut short in the middle of a line")
		case !errors.Is(err, bufio.ErrBufferFull):
			return "", fmt.Errorf("read strace's output: %w", err)
		case len(long) > maxLine:
			return "", fmt.Errorf("a line of strace's output is longer than %d MiB", maxLine>>20)
		}
		long = append(long, part...)
	}
}

// reader holds what one trace has shown so far.
type reader struct {
	tree
	start    time.Time
	log      eventLog
	symlinks map[string]string // those that the agent made, by real path
	err      error             // the first
}

// fail keeps the first error that is not nil.
func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

// step takes in one line of a known task, and joins the two halves of a split call.
func (r *reader) step(t *task, l line) {
	switch {
	case strings.HasPrefix(l.text, "--- "): // a signal
	case strings.HasPrefix(l.text, "+++ superseded by execve in pid "):
		r.supersede(t, leadingNumber(l.text[len("+++ superseded by execve in pid "):]))
	case strings.HasPrefix(l.text, "+++ "):
		r.abandon(t)
		r.ended(t, l.text)
		delete(r.tasks, t.id)
	case strings.HasPrefix(l.text, "<... "):
		_, rest, _ := strings.Cut(l.text, " resumed>")
		first := t.unfinished
		t.unfinished = line{}
		if first.text != "" {
			r.dispatch(t, first.text+rest, first.time, l.time)
		} else if t.superseded {
			t.superseded = false
			r.checkSuperseded(t, rest)
		} else if !strings.Contains(rest, ") = ?") {
			r.fail(fmt.Errorf("strace resumed a call of process %d that it never began", t.pid))
		}
	default:
		r.abandon(t)
		if head, split := cutUnfinished(l.text); split {
			t.unfinished = line{time: l.time, text: head}
			r.noteUnfinished(t)
		} else {
			r.dispatch(t, l.text, l.time, l.time)
		}
	}
}

// ended records how a process ended, from a line such as "+++ exited with 2 +++".
func (r *reader) ended(t *task, text string) {
	at, known := r.position[t.pid]
	if !known || t.id != t.pid {
		return
	}
	if status, ok := strings.CutPrefix(text, "+++ exited with "); ok {
		r.processes[at].Exit = max(leadingNumber(status), 0)
	} else if signal, ok := strings.CutPrefix(text, "+++ killed by "); ok {
		r.processes[at].Signal, _, _ = strings.Cut(signal, " ")
	}
}

// abandon records a call whose result will never come.
func (r *reader) abandon(t *task) {
	if first := t.unfinished; first.text != "" {
		t.unfinished = line{}
		r.dispatch(t, first.text+") = ?", first.time, first.time)
	}
}

func (r *reader) dispatch(t *task, text string, began, ended time.Time) {
	c, ok := parseCall(text)
	if !ok {
		r.fail(fmt.Errorf("strace printed a malformed call for process %d", t.pid))
		return
	}
	handle := handlers[c.name]
	if handle == nil {
		handle = lookups[c.name]
	}
	if handle != nil {
		c.task, c.began, c.ended = t, began.Sub(r.start), ended.Sub(r.start)
		handle(r, &c)
	}
}

// emit records what a call did.
func (r *reader) emit(c *call, e Event) {
	e.Time, e.Source, e.PID, e.Error = c.began, SourceStrace, c.task.pid, c.errno
	r.fail(r.log.add(e))
}

func (r *reader) finish() {
	r.guessParents()
	for _, id := range slices.Sorted(maps.Keys(r.tasks)) {
		if t := r.tasks[id]; t != nil {
			r.abandon(t)
		}
	}
	if len(r.processes) == 0 {
		r.fail(errors.New("strace recorded nothing, not even the agent's start"))
	}
}
