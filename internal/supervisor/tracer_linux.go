package supervisor

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"reprobe/internal/paths"
)

// tracer is strace and the launcher under it. Both start before the job is known.
type tracer struct {
	pipe    *os.File
	lines   *bufio.Reader
	marker  string // a secret path, which the launcher looks up before and after the agent's run
	last    []byte // the latest line, which has no result if its call never returned
	control *os.File
	send    *gob.Encoder
	receive *gob.Decoder

	complaints Tail // strace's standard error; complete once exited is closed
	exited     chan struct{}
}

func startTracer(boot Boot) (*tracer, error) {
	strace := StracePath
	if _, err := os.Stat(strace); err != nil {
		if strace, err = lookPath("strace", DefaultPath); err != nil {
			return nil, errors.New("the sandbox has no strace; install it with `apt-get install strace`")
		}
	}
	// strace opens its output anew, so the launcher's copy of descriptor 3 is only to be closed.
	args := append(boot.StraceArgs, "-o", "/proc/self/fd/3", "--")
	if boot.Native != nil {
		// In a pid namespace of its own the agent cannot name the tracer, even as the same user.
		args = append(args, "unshare", "--pid", "--fork", "--mount-proc")
	}
	// Go's poller would wake at each write to an os.Pipe, even while nothing reads it.
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	traceRead, traceWrite := os.NewFile(uintptr(ends[0]), "trace"), os.NewFile(uintptr(ends[1]), "trace")
	defer traceWrite.Close()
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(sockets[1]), "launcher")
	defer theirs.Close()

	t := &tracer{
		pipe: traceRead, lines: bufio.NewReaderSize(traceRead, 64<<10), marker: "/.reprobe-" + rand.Text(),
		control: os.NewFile(uintptr(sockets[0]), "launcher"), exited: make(chan struct{}),
	}
	t.send, t.receive = gob.NewEncoder(t.control), gob.NewDecoder(t.control)
	cmd := exec.Command(strace, append(args, GuestPath, "launch")...)
	cmd.Dir = paths.Workspace
	// Every thread and signal of the launcher's runtime would stop it for strace.
	cmd.Env = []string{"PATH=" + DefaultPath, "GOMAXPROCS=1", "GOGC=off", "GODEBUG=asyncpreemptoff=1"}
	cmd.Stderr = &t.complaints
	cmd.ExtraFiles = []*os.File{traceWrite, theirs}
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start strace: %w", err)
	}
	go func() {
		_ = cmd.Wait() // its end shows as a missing marker, and its reason in complaints
		close(t.exited)
	}()
	setup := launcherSetup{Marker: t.marker, Disk: boot.Limits.Disk}
	if boot.Native != nil {
		setup.Processes = boot.Limits.Processes
	}
	if err := t.send.Encode(setup); err != nil {
		return nil, t.died()
	}
	return t, nil
}

// awaitLauncher reads past the launcher's own start.
func (t *tracer) awaitLauncher() error {
	for {
		line, err := t.lines.ReadString('\n')
		if err != nil {
			return t.died()
		}
		if strings.Contains(line, t.marker) {
			return nil
		}
	}
}

// died explains the end of strace or of the launcher.
func (t *tracer) died() error {
	killAll()
	<-t.exited
	if said := strings.TrimSpace(t.complaints.String()); said != "" {
		return fmt.Errorf("the tracer stopped: %s", said)
	}
	return errors.New("the tracer stopped")
}

// run has the launcher run a command with the given output, and waits until all its processes are gone.
func (t *tracer) run(cmd command, outputs [2]*os.File) (exit, error) {
	rights := unix.UnixRights(int(outputs[0].Fd()), int(outputs[1].Fd()))
	err := unix.Sendmsg(int(t.control.Fd()), []byte{0}, rights, nil, unix.MSG_NOSIGNAL)
	for _, f := range outputs {
		f.Close()
	}
	var result exit
	if err != nil || t.send.Encode(cmd) != nil || t.receive.Decode(&result) != nil {
		return result, t.died()
	}
	return result, nil
}

// To wake for each line of a busy trace takes the processor from strace, which the agent waits for.
// So lines are left to gather, while the disk has more room than can be filled in that time.
const (
	busyTrace   = 32 << 10
	gatherLines = 4 * time.Millisecond
	ampleDisk   = 64 << 20
)

// forward copies the agent's lines: from its first execve to the launcher's marker. Only that marker
// proves that the trace is whole.
func (t *tracer) forward(host io.Writer, dog *watchdog) {
	out := &lazyWriter{buffer: bufio.NewWriterSize(host, 32<<10)}
	defer out.flush()
	launcher := map[string]bool{} // its thread ids
	var total int64
	for begun := false; ; {
		// An agent that fills the disk may empty it again before the next poll.
		if t.lines.Buffered() == 0 && dog.checkDisk() > ampleDisk && total > busyTrace {
			time.Sleep(gatherLines)
		}
		line, err := t.lines.ReadBytes('\n')
		if len(line) > 0 {
			t.last = line
		}
		if err != nil {
			dog.trip(t.died().Error())
			return
		}
		pid, call, _ := bytes.Cut(line, []byte(" "))
		if !begun && bytes.Contains(call, []byte(" execve(")) {
			begun = true
			delete(launcher, string(pid))
		}
		switch {
		case bytes.Contains(call, []byte(t.marker+endSuffix)):
			return
		case !begun:
			launcher[string(pid)] = true
		case launcher[string(pid)]:
			// A traced process gets SIGSTOP even as the first of its namespace, and an agent of the same user can send it.
			if id, err := strconv.Atoi(string(pid)); err == nil && bytes.Contains(call, []byte("--- stopped by ")) {
				_ = unix.Kill(id, unix.SIGCONT) // it may be gone
			}
		default:
			if total += int64(len(line)); total > dog.limits.Trace {
				dog.tripLimit("trace", size(dog.limits.Trace))
				return
			}
			dog.checkFork(call)
			out.write(line)
		}
	}
}

func (t *tracer) discard(dog *watchdog) {
	for lines := bufio.NewReader(t.pipe); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		dog.checkFork(line)
	}
}

// lazyWriter sends lines in batches, yet soon enough that a sandbox that dies loses little evidence.
type lazyWriter struct {
	mu     sync.Mutex
	buffer *bufio.Writer
	timer  *time.Timer
}

// Errors are dropped here: they mean that the host is gone, which ends the sandbox.
func (w *lazyWriter) write(line []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.buffer.Write(line)
	if w.timer == nil {
		w.timer = time.AfterFunc(20*time.Millisecond, w.flush)
	}
}

func (w *lazyWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.buffer.Flush()
	w.timer = nil
}
