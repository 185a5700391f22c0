package evidence

import (
	"slices"

	"reprobe/observe"
)

// Bubblewrap is the program with which a CLI makes its own sandbox.
const Bubblewrap = "/usr/bin/bwrap"

// AbandonedSandboxes counts those that were to die with bubblewrap, and whose command is over or never began.
// If a CLI kills bubblewrap while that sets up, the sandbox misses its signal, and its proxies wait for ever.
func AbandonedSandboxes(trace *observe.Trace) (n int) {
	tied, killed, cutShort := map[int]bool{}, map[int]bool{}, map[int]bool{}
	for _, e := range trace.Events {
		if e.Kind == observe.KindExec && e.Error == "" {
			tied[e.PID] = e.Path == Bubblewrap && slices.Contains(e.Argv, "--die-with-parent")
		}
	}
	for _, p := range trace.Processes {
		if p.Signal == "SIGKILL" {
			killed[p.PID], cutShort[p.Parent] = true, true
		}
	}
	for _, p := range trace.Processes {
		if _, ranProgram := tied[p.PID]; tied[p.Parent] && killed[p.Parent] && killed[p.PID] && !ranProgram && !cutShort[p.PID] {
			n++
		}
	}
	return n
}
