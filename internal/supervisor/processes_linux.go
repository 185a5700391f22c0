package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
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

// The agent is ended only after the snapshot, so it must be quick however many threads there are.
const (
	snapshotProcesses = 40
	snapshotThreads   = 64 // of each process
)

// statLine is the start of /proc/PID/stat: the id, the name, the state and the parent.
var statLine = regexp.MustCompile(`(?s)^(\d+ \(.*\)) (\S) (\d+) `)

// snapshot has a line for each process, with the states of its threads and the kernel functions that they wait in.
func snapshot() (lines []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*") // a process may vanish at any point of this
	for i, dir := range processes {
		if i == snapshotProcesses {
			return append(lines, fmt.Sprintf("%d more processes", len(processes)-i))
		}
		var waits []string
		threads, _ := filepath.Glob(dir + "/task/*")
		for _, thread := range threads[:min(len(threads), snapshotThreads)] {
			wait, _ := os.ReadFile(thread + "/wchan")
			if stat := readStat(thread); stat != nil {
				waits = append(waits, stat[2]+" in "+string(wait))
			}
		}
		slices.Sort(waits)
		if stat := readStat(dir); stat != nil {
			lines = append(lines,
				fmt.Sprintf("process %s, parent %s, threads %d: %q", stat[1], stat[3], len(threads), slices.Compact(waits)))
		}
	}
	return lines
}

func readStat(dir string) []string {
	stat, _ := os.ReadFile(dir + "/stat")
	return statLine.FindStringSubmatch(string(stat))
}
