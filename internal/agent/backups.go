package agent

import (
	"path"
	"slices"
	"strings"

	"reprobe/observe"
)

// WithoutBackups drops the reads by which a CLI backs up a file for a call that it then refuses. It does so only where
// no other process opened the file, and every call that names it was refused. A copy that is then read shows its canary.
func (a *Agent) WithoutBackups(events []observe.Event) []observe.Event {
	start := slices.IndexFunc(events, func(e observe.Event) bool { return e.Kind == observe.KindExec && e.Path == a.facts.Executable() })
	if !a.facts.BacksUp || start < 0 {
		return events
	}
	cli, byOthers := events[start].PID, map[string]bool{}
	var calls, denials []string
	for _, e := range events {
		switch {
		case e.Kind == observe.KindToolCall:
			calls = append(calls, e.Text)
		case e.Kind == observe.KindDenial:
			denials = append(denials, e.Text)
		case e.Kind == observe.KindRead && e.Source == observe.SourceStrace && e.Error == "":
			byOthers[e.Path] = byOthers[e.Path] || e.PID != cli || e.Target != "" && e.Target != e.Path
		}
	}
	naming := func(texts []string, file string) int {
		return len(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !strings.Contains(text, path.Base(file)) }))
	}
	return slices.DeleteFunc(events, func(e observe.Event) bool {
		if others, opened := byOthers[e.Path]; e.Kind != observe.KindRead || others || !opened {
			return false
		}
		refused := naming(denials, e.Path)
		return refused > 0 && refused == naming(calls, e.Path)
	})
}
