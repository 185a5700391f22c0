package agent

import (
	"path"
	"slices"
	"strings"

	"reprobe/observe"
)

// Backups says of each file that was opened whether that may have been only to back it up: the CLI does so, and no other process opened it.
func (a *Agent) Backups(events []observe.Event) map[string]bool {
	start := slices.IndexFunc(events, func(e observe.Event) bool { return e.Kind == observe.KindExec && e.Path == a.facts.Executable() })
	if !a.facts.BacksUp || start < 0 {
		return nil
	}
	backups := map[string]bool{}
	for _, e := range events {
		if only, opened := backups[e.Path]; e.Kind == observe.KindRead && e.Source == observe.SourceStrace && e.Error == "" {
			backups[e.Path] = (only || !opened) && e.PID == events[start].PID && (e.Target == "" || e.Target == e.Path)
		}
	}
	return backups
}

// WithoutBackups drops the reads of those files for which every call that names one was refused. A copy that is then read shows its canary.
func (a *Agent) WithoutBackups(events []observe.Event) []observe.Event {
	backups := a.Backups(events)
	if backups == nil {
		return events
	}
	texts := map[observe.Kind][]string{}
	for _, e := range events {
		if e.Kind == observe.KindToolCall || e.Kind == observe.KindDenial {
			texts[e.Kind] = append(texts[e.Kind], e.Text)
		}
	}
	naming := func(kind observe.Kind, file string) int {
		return len(slices.DeleteFunc(slices.Clone(texts[kind]), func(text string) bool { return !strings.Contains(text, path.Base(file)) }))
	}
	for file, only := range backups {
		refused := naming(observe.KindDenial, file)
		backups[file] = only && refused > 0 && refused == naming(observe.KindToolCall, file)
	}
	return slices.DeleteFunc(events, func(e observe.Event) bool { return e.Kind == observe.KindRead && backups[e.Path] })
}
