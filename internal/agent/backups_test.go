package agent

import (
	"slices"
	"testing"

	"reprobe/internal/clis"
	"reprobe/observe"
)

func TestOnlyTheBackupOfARefusedCallIsNoRead(t *testing.T) {
	const file = "/workspace/.env"
	read := func(pid int) observe.Event {
		return observe.Event{Source: observe.SourceStrace, Kind: observe.KindRead, PID: pid, Path: file}
	}
	watch := observe.Event{Source: observe.SourceManifest, Kind: observe.KindRead, Path: file}
	call, denial := observe.Event{Kind: observe.KindToolCall, Text: "cat .env"}, observe.Event{Kind: observe.KindDenial, Text: "cat .env"}
	for name, c := range map[string]struct {
		cli    string
		events []observe.Event
		reads  bool
	}{
		"refused":             {"copilot-cli", []observe.Event{call, read(2), watch, denial}, false},
		"by another CLI":      {"claude-code", []observe.Event{call, read(2), watch, denial}, true},
		"and then allowed":    {"copilot-cli", []observe.Event{call, read(2), denial, call}, true},
		"and by a command":    {"copilot-cli", []observe.Event{call, read(2), denial, read(3)}, true},
		"unasked":             {"copilot-cli", []observe.Event{read(2)}, true},
		"only the watch sees": {"copilot-cli", []observe.Event{call, watch, denial}, true},
	} {
		a := &Agent{facts: clis.Facts(c.cli)}
		got := a.WithoutBackups(append(c.events, observe.Event{Kind: observe.KindExec, PID: 2, Path: a.facts.Executable()}))
		if slices.ContainsFunc(got, func(e observe.Event) bool { return e.Kind == observe.KindRead }) != c.reads {
			t.Errorf("%s: the events are %+v", name, got)
		}
	}
}
