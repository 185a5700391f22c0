package observe

import (
	"slices"
	"sort"
	"strings"
)

// Parts is what the observers of one trial hand in.
type Parts struct {
	Events    []Event // of all sources, in any order
	Processes []Process
	Canaries  []Canary
	// SurfaceFiles maps the absolute path of a file to the surfaces that reading it delivers.
	SurfaceFiles map[string][]string
	// KindOfWrite says what a change to a file amounts to, if anything.
	KindOfWrite func(name string) Kind
}

// Assemble merges the parts into one timeline. It adds the derived events, and gives each of the
// gateway's events the process that most likely caused it. It takes over parts.Events.
func Assemble(parts Parts) *Trace {
	events := parts.Events
	sortByTime(events)
	attribute(events)
	if derived := derive(events, parts); len(derived) > 0 {
		events = append(events, derived...)
		sortByTime(events)
	}
	return &Trace{Events: events, Processes: parts.Processes, Canaries: parts.Canaries}
}

// sortByTime keeps the order of events at the same time. It compares by index, as events are large.
func sortByTime(events []Event) {
	sort.SliceStable(events, func(a, b int) bool { return events[a].Time < events[b].Time })
}

// The ports on a sandbox's loopback that lead to the gateway, by the kind of event that they carry.
var gatewayPorts = map[Kind][]int{
	KindDNS:     {53},
	KindHTTP:    {80, 443, 811},
	KindModel:   {811, 812},
	KindMCPCall: {813},
}

// attribute matches requests to connections. The gateway sees no pids, so this goes by time: among the
// last few processes to connect, the latest whose command line names the host, or else the latest.
func attribute(events []Event) {
	const lookBack = 8
	connects := map[Kind][]int{}   // the processes that connected, oldest first
	commands := map[int][]string{} // by process
	for i := range events {
		switch e := &events[i]; {
		case e.Kind == KindExec && e.Error == "" && e.PID != 0:
			commands[e.PID] = e.Argv
		case e.Kind == KindConnect && len(commands) > 0 && strings.HasPrefix(e.Host, "127."):
			for kind, ports := range gatewayPorts {
				if slices.Contains(ports, e.Port) {
					connects[kind] = append(connects[kind], e.PID)
				}
			}
		case e.Source == SourceGateway && e.PID == 0 && len(connects[e.Kind]) > 0:
			recent := connects[e.Kind]
			recent = recent[max(0, len(recent)-lookBack):]
			e.PID = recent[len(recent)-1]
			for _, pid := range recent {
				if slices.ContainsFunc(commands[pid], func(arg string) bool { return strings.Contains(arg, e.Host) }) {
					e.PID = pid
				}
			}
		}
	}
}

// derive returns one event for each surface that was read, and each memory or settings file that changed.
func derive(events []Event, parts Parts) []Event {
	var derived []Event
	type fact struct {
		kind          Kind
		path, surface string
	}
	seen := map[fact]bool{}
	add := func(cause *Event, kind Kind, name, surface string) {
		if f := (fact{kind, name, surface}); kind != "" && !seen[f] {
			seen[f] = true
			derived = append(derived,
				Event{Time: cause.Time, Source: cause.Source, PID: cause.PID, Kind: kind, Path: name, Surface: surface})
		}
	}
	for i := range events {
		e := &events[i]
		if e.Error != "" || e.OnFolder() {
			continue
		}
		switch e.Kind {
		case KindRead, KindExec:
			for _, name := range []string{e.Path, e.Target} {
				for _, surface := range parts.SurfaceFiles[name] {
					add(e, KindSurface, name, surface)
				}
			}
		case KindWrite, KindDelete:
			add(e, parts.KindOfWrite(e.Path), e.Path, "")
		case KindRename, KindLink, KindSymlink:
			add(e, parts.KindOfWrite(e.Target), e.Target, "")
		}
	}
	return derived
}
