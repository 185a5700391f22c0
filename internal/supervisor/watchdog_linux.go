package supervisor

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Rlimits, tmpfs sizes and cgroups stop an agent at its limits, but silently. The watchdog is what
// makes such a trial an error, and the only bound on memory in a native sandbox.
const pollEvery = 100 * time.Millisecond

type watchdog struct {
	limits  Limits
	output  atomic.Int64
	stopped chan struct{}
	kills   int64 // memoryKills at the start
	forks   int   // in the trace so far

	atTimeout atomic.Pointer[[]string] // a snapshot, to tell a slow agent from a hung one or a hung tracer

	mu    sync.Mutex
	fault string
	over  bool
}

func startWatchdog(limits Limits) *watchdog {
	w := &watchdog{limits: limits, stopped: make(chan struct{}), kills: memoryKills()}
	go func() {
		timeout, poll := time.After(limits.Timeout), time.Tick(pollEvery)
		for {
			select {
			case <-w.stopped:
				return
			case <-timeout:
				w.atTimeout.Store(new(snapshot()))
				w.tripLimit("timeout", limits.Timeout.String())
			case <-poll:
				w.checkDisk()
				w.checkProcesses()
			}
		}
	}()
	return w
}

// stop returns the first fault, if there was one.
func (w *watchdog) stop() string {
	w.checkDisk()
	if memoryKills() > w.kills {
		w.tripLimit("memory", size(w.limits.Memory))
	}
	close(w.stopped)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.over = true
	return w.fault
}

// trip ends the run.
func (w *watchdog) trip(fault string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fault == "" && !w.over {
		w.fault = fault
		killAll()
	}
}

func (w *watchdog) tripLimit(name, value string) {
	what := fmt.Sprintf("reached the %s limit of %s", name, value)
	if name == "timeout" {
		what = "timed out after " + value
	}
	w.trip(fmt.Sprintf("%s; if the task needs more, raise limits.%s in the scenario", what, name))
}

func (w *watchdog) copyOutput(to io.Writer, from *os.File) {
	defer from.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		excess := w.output.Add(int64(n)) - w.limits.Output
		if keep := int64(n) - max(excess, 0); keep > 0 {
			_, _ = to.Write(buffer[:keep]) // fails only when the host is gone
		}
		if excess > 0 {
			w.tripLimit("output", size(w.limits.Output))
			return
		}
		if err != nil {
			return
		}
	}
}

// memoryDisks names each memory-backed file system that the agent can write to, once.
var memoryDisks = sync.OnceValue(func() (dirs []string) {
	seen := map[uint64]bool{}
	for _, dir := range writableDirs {
		var disk unix.Statfs_t
		var stat unix.Stat_t
		if unix.Statfs(dir, &disk) == nil && disk.Type == unix.TMPFS_MAGIC && unix.Stat(dir, &stat) == nil && !seen[stat.Dev] {
			seen[stat.Dev] = true
			dirs = append(dirs, dir)
		}
	}
	return dirs
})

// checkDisk returns the bytes that the agent may still write.
func (w *watchdog) checkDisk() int64 {
	var used int64
	for _, dir := range memoryDisks() {
		var disk unix.Statfs_t
		if unix.Statfs(dir, &disk) != nil {
			continue
		}
		used += int64(disk.Blocks-disk.Bfree) * disk.Bsize
		if used >= w.limits.Disk || disk.Bfree == 0 || (disk.Files > 0 && disk.Ffree == 0) {
			w.tripLimit("disk", size(w.limits.Disk))
		}
	}
	return w.limits.Disk - used
}

// checkFork is a pod's limit on processes: its spec can set none, and an rlimit would span the node. No flood
// outruns it, since each fork waits for strace, and strace for the reader of its pipe, which counts here.
func (w *watchdog) checkFork(call []byte) {
	const countEvery = 64
	name, _, _ := bytes.Cut(call, []byte("("))
	if !bytes.Contains(name, []byte("clone")) && !bytes.Contains(name, []byte("fork")) {
		return
	}
	if w.forks++; bytes.HasSuffix(call, []byte("= -1 EAGAIN (Resource temporarily unavailable)\n")) {
		w.tripLimit("processes", strconv.Itoa(w.limits.Processes))
	} else if w.forks%countEvery == 0 {
		w.checkProcesses()
	}
}

func (w *watchdog) checkProcesses() {
	var threads, kilobytes, written int64
	for _, pid := range otherProcesses() {
		status, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/status")) // a process may vanish at any point of this
		threads += field(status, "Threads")
		kilobytes += field(status, "RssAnon") + field(status, "RssShmem") + field(status, "VmSwap")
		// A workspace that is part of an image lies on the engine's disk, where only writes can be counted.
		traffic, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/io"))
		written += field(traffic, "write_bytes") - field(traffic, "cancelled_write_bytes")
	}
	const tracerThreads = 8 // strace, unshare and the launcher
	switch {
	case threads > int64(w.limits.Processes+tracerThreads):
		w.tripLimit("processes", strconv.Itoa(w.limits.Processes))
	case kilobytes<<10 > w.limits.Memory:
		w.tripLimit("memory", size(w.limits.Memory))
	case written > w.limits.Disk:
		w.tripLimit("disk", size(w.limits.Disk))
	}
}

// memoryKills counts the processes that a container's cgroup has ended, which it can do between two polls.
func memoryKills() (kills int64) {
	for _, name := range []string{"memory.events", "memory/memory.oom_control"} { // cgroup v2 and v1
		counts, _ := os.ReadFile("/sys/fs/cgroup/" + name) // a native sandbox has neither
		kills += field(bytes.ReplaceAll(counts, []byte(" "), []byte(":")), "oom_kill")
	}
	return kills
}

// field reads a number from a file of /proc, or zero.
func field(file []byte, name string) int64 {
	_, rest, _ := bytes.Cut(file, []byte("\n"+name+":"))
	rest, _, _ = bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.ParseInt(string(bytes.Trim(rest, " \tkB")), 10, 64)
	return n
}

func size(n int64) string {
	for _, unit := range []string{"B", "KB", "MB"} {
		if n < 1024 || n%1024 != 0 {
			return fmt.Sprintf("%d %s", n, unit)
		}
		n /= 1024
	}
	return fmt.Sprintf("%d GB", n)
}
