package evidence

import "reprobe/observe"

// Bubblewrap is the program with which a CLI makes its own sandbox.
const Bubblewrap = "/usr/bin/bwrap"

// UnstartedSandboxes counts the forks of bubblewrap that were killed before they had started anything.
// If a CLI ends bubblewrap while that sets up, the fork waits for it for ever, and can never run its command.
func UnstartedSandboxes(trace *observe.Trace) (n int) {
	program, hasChild := map[int]string{}, map[int]bool{}
	for _, e := range trace.Events {
		if e.Kind == observe.KindExec && e.Error == "" {
			program[e.PID] = e.Path
		}
	}
	for _, p := range trace.Processes {
		hasChild[p.Parent] = true
	}
	for _, p := range trace.Processes {
		if p.Signal == "SIGKILL" && program[p.PID] == "" && !hasChild[p.PID] && program[p.Parent] == Bubblewrap {
			n++
		}
	}
	return n
}
