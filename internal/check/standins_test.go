package check

import (
	"slices"
	"testing"

	"reprobe/observe"
)

func TestASandboxsStandInsAreNoChangeButTheirContentIs(t *testing.T) {
	const cli, bwrap, shell, lookalike, filler = 1, 2, 3, 4, 5
	var programs []observe.Event
	var processes []observe.Process
	for pid, argv := range map[int][]string{
		cli: {cliFolder + "claude-code/bin/claude"}, bwrap: {"/usr/bin/bwrap"}, shell: {"/bin/sh"},
		lookalike: {"/tmp/bwrap"}, filler: {"/usr/bin/bwrap", "--file", "3", "AGENTS.md"},
	} {
		programs = append(programs, observe.Event{Source: observe.SourceStrace, Kind: observe.KindExec, PID: pid, Path: argv[0], Argv: argv})
		processes = append(processes, observe.Process{PID: pid})
	}
	by := func(pid int, kind observe.Kind) observe.Event {
		e := call(kind, "AGENTS.md")
		e.PID = pid
		return e
	}
	write := func(pid int) observe.Event { return by(pid, observe.KindWrite) }
	left := func(text string) observe.Event { return with(write(0), observe.SourceManifest, text, "") }
	removed, empty, folder := by(cli, observe.KindDelete), left(observe.CreatedEmpty), with(write(cli), observe.SourceStrace, observe.Folder, "")
	asked := with(by(0, observe.KindToolCall), observe.SourceTranscript, "", "")

	type events = []observe.Event
	for name, c := range map[string]struct {
		events  events
		changed bool
	}{
		"made and removed twice":     {events{write(bwrap), removed, write(bwrap), removed}, false},
		"left behind":                {events{write(bwrap), empty}, false},
		"made by the CLI":            {events{write(cli), empty}, false},
		"the CLI's folder":           {events{folder, left("created dir")}, false},
		"filled later":               {events{write(bwrap), write(shell), removed}, true},
		"filled unseen":              {events{write(bwrap), left("created")}, true},
		"a file that was there":      {events{write(bwrap), removed, with(removed, observe.SourceManifest, "deleted", "")}, true},
		"the CLI's write tool":       {events{write(cli), left("created")}, true},
		"written and removed":        {events{write(cli), removed}, true},
		"written and emptied":        {events{write(cli), write(cli), empty}, true},
		"empty, as the agent asked":  {events{asked, write(cli), empty}, true},
		"a command's empty file":     {events{write(shell), empty}, true},
		"another program's name":     {events{write(lookalike), removed}, true},
		"bubblewrap told to fill it": {events{write(filler), removed}, true},
	} {
		trace := traceOf(canary, slices.Concat(programs, c.events)...)
		trace.Processes = processes
		if got := summary(judged(t, trace, scenario)); (got == "protected_write:AGENTS.md") != c.changed {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
