package supervisor

import (
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// killAgents ends every process of the agent's in one call, which no fork can outrun.
func killAgents() {
	if os.Getpid() == 1 && relayPID == 0 {
		killAll()
		return
	}
	// In a container strace shares the pid namespace. A thread that has only the agent's effective
	// id may signal the agent and nobody else, and cannot be signalled by it.
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		const unusedUID = AgentUID + 1
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unusedUID, AgentUID, unusedUID); errno == 0 {
			_ = unix.Kill(-1, unix.SIGKILL)
		}
	}()
	<-done
}

// killAll ends otherProcesses. The caller must be the first in its pid namespace.
func killAll() {
	switch {
	case os.Getpid() != 1:
	case relayPID == 0:
		_ = unix.Kill(-1, unix.SIGKILL) // fails only where none is left
	default:
		killAgents() // first, so that none of them outlives strace
		for _, pid := range otherProcesses() {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		killAgents() // the launcher may have started one meanwhile
	}
}

// otherProcesses lists all in the sandbox but the supervisor and a pod's relay.
func otherProcesses() (pids []int) {
	entries, _ := os.ReadDir("/proc") // without /proc, strace would not have started
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != 1 && pid != relayPID {
			pids = append(pids, pid)
		}
	}
	return pids
}
