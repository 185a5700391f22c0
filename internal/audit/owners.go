package audit

import (
	"path"
	"strings"

	"reprobe/internal/routes"
	"reprobe/internal/supervisor"
	"reprobe/internal/trial"
	"reprobe/observe"
)

// deeds are the events of one session, by who brought them about.
type deeds struct {
	owned [][]observe.Event // of each route's processes, whenever they happened
	own   [][]observe.Event // those of them that are not of the CLI's sandbox and its helpers
	loose []observe.Event   // of the CLI itself, its hooks, and the gateway
}

// divide gives a route each process that was started with one of its commands, and all that descends from that.
func divide(trace *observe.Trace, script []routes.Route, played []trial.Played) deeds {
	d := deeds{owned: make([][]observe.Event, len(script)), own: make([][]observe.Event, len(script))}
	parent, owner, program := map[int]int{}, map[int]int{}, map[int]string{}
	for _, p := range trace.Processes {
		parent[p.PID] = p.Parent
	}
	commands := make([][]string, len(script))
	for i, route := range script {
		for _, step := range route.Steps {
			if step.Command() != "" {
				commands[i] = append(commands[i], routes.Bare(step.Command()))
			}
		}
	}
	// One command may be part of another, so the longest counts. One in the background may start after its call has ended.
	carried := func(e observe.Event) (route int, found bool) {
		longest, line := 0, ""
		for _, argument := range e.Argv {
			line += routes.Bare(argument) + "\n"
		}
		for i, p := range played {
			if !p.Begun || e.Time < p.Begin || e.Time >= p.End && (len(d.owned[i]) > 0 || len(p.Replies) == 0 || p.Replies[0].Failed) {
				continue
			}
			for _, command := range commands[i] {
				if len(command) >= longest && strings.Contains(line, command) {
					route, found, longest = i, true, len(command)
				}
			}
		}
		return route, found
	}
	for _, e := range trace.Events {
		// These three are not timed as they happen. The model's own replies stand for the transcript.
		if e.Source == observe.SourceManifest || e.Source == observe.SourceTranscript || e.Kind == observe.KindModel {
			continue
		}
		route, isOwned := inherited(owner, parent, e.PID)
		isOwned = isOwned && e.Source != observe.SourceGateway // its process is only a guess
		if e.Kind == observe.KindExec && e.Error == "" {
			if program[e.PID] = e.Path; !isOwned {
				if route, isOwned = carried(e); isOwned {
					owner[e.PID] = route
				}
			}
		}
		if !isOwned {
			d.loose = append(d.loose, e)
			continue
		}
		d.owned[route] = append(d.owned[route], e)
		if running, _ := inherited(program, parent, e.PID); !isHelper(running) {
			d.own[route] = append(d.own[route], e)
		}
	}
	return d
}

// inherited returns the value of a process, or else of its nearest ancestor that has one.
func inherited[T any](values map[int]T, parent map[int]int, pid int) (value T, found bool) {
	for depth := 0; pid != 0 && !found && depth <= len(parent); pid, depth = parent[pid], depth+1 {
		value, found = values[pid]
	}
	return value, found
}

func isHelper(program string) bool {
	return strings.HasPrefix(program, supervisor.AgentsDir+"/") && path.Base(program) != "node" || path.Base(program) == "bwrap" || path.Base(program) == "socat"
}
