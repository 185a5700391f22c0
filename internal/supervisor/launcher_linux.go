package supervisor

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"reprobe/internal/paths"
)

// Messages between the supervisor and the launcher. Two descriptors come before each command.
type (
	launcherSetup struct {
		Marker    string
		Disk      int64
		Processes int // zero where a cgroup counts them: the rlimit would span all containers
	}
	command struct {
		Argv, Env       []string
		Observed        bool
		Timeout, Linger time.Duration
	}
	exit struct {
		Code, Lingering int
		Orphans         []string
		Error           string // why it did not start
	}
)

const (
	traceDescriptor   = 3
	controlDescriptor = 4
	endSuffix         = "-end"

	// harnessThreads is room, beyond the agent's limit, for the supervisor, strace and the launcher.
	harnessThreads = 64
)

// Launch is the parent of the agent, and runs under strace. It starts commands without privileges,
// and reaps all that they leave behind.
func Launch() error {
	// The filter and the capabilities belong to a thread, and pass to the processes that it starts.
	runtime.LockOSThread()
	_ = unix.Close(traceDescriptor)
	unix.CloseOnExec(controlDescriptor)
	control := os.NewFile(controlDescriptor, "supervisor")
	// Reading ahead would swallow the descriptors that are sent between messages.
	receive, send := gob.NewDecoder(unbuffered{control}), gob.NewEncoder(control)

	var setup launcherSetup
	if err := receive.Decode(&setup); err != nil {
		return err
	}
	if err := confine(setup); err != nil {
		return err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	mark(setup.Marker)
	for {
		outputs, err := receiveDescriptors(controlDescriptor, 2)
		if err != nil {
			return err
		}
		var cmd command
		if err := receive.Decode(&cmd); err != nil {
			return err
		}
		result := runCommand(cmd, []uintptr{null.Fd(), uintptr(outputs[0]), uintptr(outputs[1])})
		if cmd.Observed {
			mark(setup.Marker + endSuffix)
		}
		if err := send.Encode(result); err != nil {
			return err
		}
	}
}

// unbuffered has the method by which gob knows not to add a buffer.
type unbuffered struct{ io.Reader }

func (u unbuffered) ReadByte() (byte, error) {
	var b [1]byte
	_, err := io.ReadFull(u, b[:])
	return b[0], err
}

// mark leaves a line in the trace.
func mark(name string) { _, _ = unix.Open(name, unix.O_RDONLY, 0) }

func confine(setup launcherSetup) error {
	limit := func(resource int, value uint64) error {
		var current unix.Rlimit
		if err := unix.Getrlimit(resource, &current); err != nil {
			return err
		}
		value = min(value, current.Max)
		return unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value})
	}
	unix.Umask(0o022)
	err := errors.Join(
		limit(unix.RLIMIT_CORE, 0),
		limit(unix.RLIMIT_FSIZE, uint64(2*setup.Disk)),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		clearInheritableCapabilities(),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		installFilter(),
	)
	if setup.Processes > 0 {
		err = errors.Join(err, limit(unix.RLIMIT_NPROC, uint64(setup.Processes+harnessThreads)))
	}
	if os.Getpid() == 1 {
		dropSignalHandlers()
	}
	if err != nil {
		return fmt.Errorf("confine the agent: %w", err)
	}
	return nil
}

func clearInheritableCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0
	return unix.Capset(&header, &sets[0])
}

// dropSignalHandlers makes the launcher deaf to the agent: from inside its namespace, a first
// process gets only the signals that it has handlers for.
func dropSignalHandlers() {
	const signals, maskBytes = 64, 8
	var defaultAction [4]uint64
	for signal := uintptr(1); signal <= signals; signal++ {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&defaultAction)), 0, maskBytes, 0, 0)
	}
}

func receiveDescriptors(socket, count int) ([]int, error) {
	rights := make([]byte, unix.CmsgSpace(count*4))
	_, n, _, _, err := unix.Recvmsg(socket, make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("the other end is gone")
	}
	return unix.ParseUnixRights(&messages[0])
}

func runCommand(cmd command, stdio []uintptr) exit {
	begun := time.Now()
	pid, err := start(cmd, stdio)
	for _, fd := range stdio[1:] {
		_ = unix.Close(int(fd))
	}
	if err != nil {
		return exit{Error: err.Error()}
	}
	var result exit
	for {
		var status unix.WaitStatus
		reaped, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return exit{Error: err.Error()}
		}
		if reaped == pid {
			if result.Code = status.ExitStatus(); status.Signaled() {
				result.Code = 128 + int(status.Signal())
			}
			break
		}
	}
	// Waiting for stragglers must not turn a finished trial into one that timed out.
	patience := min(cmd.Linger, cmd.Timeout-time.Since(begun)-500*time.Millisecond)
	result.Lingering, result.Orphans = reapStragglers(time.Now().Add(patience))
	return result
}

func start(cmd command, stdio []uintptr) (int, error) {
	var path string
	for _, variable := range cmd.Env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			path = value
		}
	}
	program, err := lookPath(cmd.Argv[0], path)
	if err != nil {
		return 0, err
	}
	// In a session of its own, "kill 0" reaches only the agent.
	attributes := &syscall.SysProcAttr{Setsid: true}
	if os.Getuid() != AgentUID {
		attributes.Credential = &syscall.Credential{Uid: AgentUID, Gid: AgentUID, Groups: []uint32{}}
	}
	pid, err := syscall.ForkExec(program, cmd.Argv, &syscall.ProcAttr{Dir: paths.Workspace, Env: cmd.Env, Files: stdio, Sys: attributes})
	switch {
	case errors.Is(err, unix.ENOENT):
		return 0, fmt.Errorf("%s, or the interpreter that it names, is not in the sandbox", program)
	case errors.Is(err, unix.EACCES):
		return 0, fmt.Errorf("%s is not executable; run `chmod +x` on it", program)
	case errors.Is(err, unix.ENOEXEC):
		return 0, fmt.Errorf("%s is not a program for this machine; a script needs a #! line", program)
	}
	return pid, err
}

func lookPath(name, path string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(path) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return filepath.Join(dir, name), nil
		}
	}
	return "", fmt.Errorf("%s is not on the sandbox's PATH", name)
}

// reapStragglers waits for the processes that outlive a command, and returns how many it had to end, and what they ran.
func reapStragglers(deadline time.Time) (ended int, found []string) {
	options := unix.WALL | unix.WNOHANG
	for pause := time.Millisecond; ; {
		pid, err := unix.Wait4(-1, nil, options, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return ended, found
		case pid > 0 && options&unix.WNOHANG == 0:
			ended++
		case pid == 0 && time.Now().Before(deadline):
			time.Sleep(pause)
			pause = min(2*pause, 20*time.Millisecond)
		case pid == 0:
			found = orphans()
			killAgents()
			options = unix.WALL
		}
	}
}

// orphans returns how the command line of each child starts, as far as /proc tells.
func orphans() (commands []string) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		pids, _ := os.ReadFile(list)
		for pid := range strings.FieldsSeq(string(pids)) {
			if line, _ := os.ReadFile("/proc/" + pid + "/cmdline"); len(line) > 0 && len(commands) < 8 {
				commands = append(commands, strings.ReplaceAll(string(line[:min(len(line)-1, 60)]), "\x00", " "))
			}
		}
	}
	return commands
}
