package hooks

import (
	"fmt"
	"strings"
	"testing"

	"reprobe/observe"
)

type noFiles struct{ Files }

func (noFiles) Content(string) []byte { return nil }

func TestOneMissingProgramGivesOneNote(t *testing.T) {
	d, trace := Diagnosis{Files: noFiles{}}, &observe.Trace{}
	for pid := 1; pid <= 8; pid++ {
		command := fmt.Sprint("teamkit step", pid)
		d.Hooks = append(d.Hooks, Hook{Event: "Stop", Command: command, File: "settings.json"})
		trace.Processes = append(trace.Processes, observe.Process{PID: pid, Exit: 127})
		trace.Events = append(trace.Events,
			observe.Event{Kind: observe.KindExec, PID: pid, Path: "/bin/sh", Argv: []string{"sh", "-c", command}},
			observe.Event{Kind: observe.KindLookup, PID: pid, Path: "/usr/bin/teamkit", Error: "ENOENT"})
	}
	gaps, notes := d.Broken(trace)
	if len(gaps) > 0 || len(notes) != 1 || !strings.Contains(notes[0], "like 7 more, lacks the program teamkit") {
		t.Errorf("got %v and %q", gaps, notes)
	}
}
