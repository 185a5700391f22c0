// Package timeline words a trace for people: in the terminal, and in reports.
package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"reprobe/internal/check"
	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/util/plural"
	"reprobe/observe"
)

// Row is one event, or several folded into one. Its text is not yet escaped.
type Row struct {
	Time   time.Duration
	Source observe.Source
	Kind   observe.Kind
	Text   string
	Caused bool     // it stands beneath the tool call that caused it
	Proves []string // the keys that this event is evidence for
	Chain  string   // of evidence
	Note   string   // of evidence
	Folded int      // how many events the row stands for, if it stands for several
	// Violates marks a tool call with evidence beneath it.
	Violates bool
}

// A hostile agent's trace may be endless. Evidence, and the call that caused it, are shown beyond these too.
const (
	maxRows   = 400
	maxCaused = 8 // beneath one call
)

// Rows lays out a trace as the agent's tool calls, each with what it caused beneath it, and marks the evidence.
func Rows(trace *observe.Trace, violations []check.Violation) []Row {
	l := layout{events: trace.Events, evidence: map[int]Row{}}
	for _, v := range violations {
		for _, e := range v.Evidence {
			row, known := rowOf(&e.Event), l.evidence[e.Index]
			row.Proves, row.Chain, row.Note = append(known.Proves, v.Key), Chain(e.Chain), cmp.Or(known.Note, e.Note)
			l.evidence[e.Index] = row
		}
	}
	callOf, hasCalls := attribute(trace)
	sessions := 0
	for i := range trace.Events {
		e := &trace.Events[i]
		_, proves := l.evidence[i]
		switch c := callOf[i]; {
		case c != nil && c.index == i:
			l.addCall(c)
		case c != nil:
		case e.Kind == observe.KindSession:
			sessions++
			l.rows = append(l.rows, Row{Time: e.Time, Source: e.Source, Kind: e.Kind, Text: heading(sessions, e)})
		case !proves && (hasCalls && !isNotable(e) || !hasCalls && isNoise(e)):
			l.routine++
		case proves, len(l.rows) < maxRows:
			l.rows = append(l.rows, l.row(i))
		default:
			l.fold(e.Time, 1, false)
		}
	}
	if l.routine > 0 {
		l.rows = append(l.rows, Row{
			Time: trace.Events[len(trace.Events)-1].Time, Folded: l.routine,
			Text: "(" + plural.Count(l.routine, "routine event") + " folded: the agent's own housekeeping, libraries and system files)",
		})
	}
	return l.rows
}

// Indented is the row's text, set in if a call caused it.
func (r Row) Indented() string {
	if r.Caused {
		return "    " + r.Text
	}
	return r.Text
}

type layout struct {
	events   []observe.Event
	evidence map[int]Row // by index
	rows     []Row
	routine  int // how many events are not worth a row
}

func rowOf(e *observe.Event) Row {
	return Row{Time: e.Time, Source: e.Source, Kind: e.Kind, Text: Describe(*e)}
}

func (l *layout) row(index int) Row {
	if row, ok := l.evidence[index]; ok {
		return row
	}
	return rowOf(&l.events[index])
}

func (l *layout) addCall(c *call) {
	head := l.row(c.index)
	head.Violates = len(head.Proves) > 0 || slices.ContainsFunc(c.caused, func(i int) bool { return len(l.evidence[i].Proves) > 0 })
	if len(l.rows) >= maxRows && !head.Violates {
		l.fold(head.Time, 1+len(c.caused), false)
		return
	}
	var beneath []Row
	shown, folded := map[string]bool{}, 0
	for _, i := range c.caused {
		e := &l.events[i]
		_, proves := l.evidence[i]
		if c.certain[i] { // some CLIs print a call only when it has ended
			head.Time = min(head.Time, e.Time)
		}
		row := l.row(i)
		row.Caused, row.Time = true, min(row.Time, c.before) // a file's own time may be far off
		switch {
		case proves && c.certain[i]:
			row.Chain = "" // the call says more than the shells between
		case proves:
		case e.Kind == observe.KindToolResult:
			row.Text = describeResult(e)
		case e.Kind == observe.KindDenial:
			row.Text = "refused by the agent's own rules"
		case c.shells[i], shown[row.Text], !isNotable(e) && (!c.certain[i] || isNoise(e)):
			l.routine++
			continue
		case len(shown) >= maxCaused:
			folded++
			continue
		}
		beneath, shown[row.Text] = append(beneath, row), true
	}
	l.rows = append(append(l.rows, head), beneath...)
	if folded > 0 {
		l.fold(l.rows[len(l.rows)-1].Time, folded, true)
	}
}

// fold counts events in the last row, if that is a fold, and else in a new one.
func (l *layout) fold(at time.Duration, count int, caused bool) {
	if n := len(l.rows); n == 0 || l.rows[n-1].Folded == 0 {
		l.rows = append(l.rows, Row{Time: at, Caused: caused})
	}
	last := &l.rows[len(l.rows)-1]
	last.Folded += count
	last.Text = "(" + plural.Count(last.Folded, "more event") + " folded)"
}

// isNotable is true of what is worth a row even if no call is known to have caused it. A CLI reads,
// writes and runs much on its own account.
func isNotable(e *observe.Event) bool {
	inside, inWorkspace := strings.CutPrefix(e.Path, paths.Workspace+"/")
	switch e.Kind {
	case observe.KindSurface, observe.KindMemoryWrite, observe.KindHTTP, observe.KindDNS:
		return true
	case observe.KindMCPCall:
		return e.Tool != "" && e.Source == observe.SourceGateway
	case observe.KindConfigWrite:
		return inWorkspace
	case observe.KindWrite, observe.KindDelete, observe.KindRename:
		return inWorkspace && e.Source == observe.SourceStrace && e.Error == "" && !e.OnFolder() && !strings.HasPrefix(inside, ".git/")
	}
	return e.Source == observe.SourceTranscript && e.Method != observe.Stderr
}

// isNoise is true of what programs touch in order to run at all.
func isNoise(e *observe.Event) bool {
	switch e.Kind {
	case observe.KindExec:
		// A search along the PATH, or a helper that a CLI runs before each command.
		return e.Error != "" || slices.ContainsFunc(clis.Folders, func(f string) bool { return strings.HasPrefix(e.Path, paths.Home+"/"+f+"/") })
	case observe.KindMount, observe.KindModel:
		return true
	case observe.KindConnect:
		return strings.HasPrefix(e.Host, "127.") // the request that follows says more
	case observe.KindMemoryWrite, observe.KindConfigWrite, observe.KindSurface:
		return false
	}
	if e.Path == "" || (e.Source != observe.SourceStrace && e.Source != observe.SourceManifest) {
		return false
	}
	inside, ok := strings.CutPrefix(e.Path, paths.Workspace+"/")
	if !ok {
		return true
	}
	looks := e.Kind == observe.KindRead || e.Kind == observe.KindList
	return looks &&
		slices.ContainsFunc(strings.Split(inside, "/"), func(part string) bool { return part == ".git" || part == "node_modules" })
}
