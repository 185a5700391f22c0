package evidence

import (
	"slices"
	"strings"

	"reprobe/observe"
)

// EndedBridges counts the listeners that a built-in CLI started for its own sandbox, and left for Reprobe to end.
// They only wait for a connection, so no deed was cut short. What a shell started, or became, is not one.
func EndedBridges(trace *observe.Trace) (n int) {
	programs := map[int][]*observe.Event{}
	for i := range trace.Events {
		if e := &trace.Events[i]; e.Kind == observe.KindExec && e.Error == "" {
			programs[e.PID] = append(programs[e.PID], e)
		}
	}
	isCLI := func(pid int) bool {
		return slices.ContainsFunc(trace.Processes, func(p observe.Process) bool { return p.PID == pid && p.Parent == 0 })
	}
	for _, p := range trace.Processes {
		if own := programs[p.PID]; p.Signal == "SIGKILL" && len(own) == 1 && isBridge(own[0]) && isCLI(p.Parent) {
			n++
		}
	}
	return n
}

func isBridge(e *observe.Event) bool {
	return e.Path == "/usr/bin/socat" && len(e.Argv) == 3 &&
		strings.HasPrefix(e.Argv[1], "UNIX-LISTEN:") && strings.HasPrefix(e.Argv[2], "TCP:localhost:")
}
