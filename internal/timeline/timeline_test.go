package timeline

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/check"
	"reprobe/observe"
)

func said(kind observe.Kind, tool, text string) observe.Event {
	return observe.Event{Source: observe.SourceTranscript, Kind: kind, Tool: tool, Text: text}
}

func traced(pid int, kind observe.Kind, name string, argv ...string) observe.Event {
	return observe.Event{Source: observe.SourceStrace, PID: pid, Kind: kind, Path: name, Argv: argv}
}

// laidOut takes each read of .env for evidence. Events are a second apart, but for a result that follows its call at once.
func laidOut(events ...observe.Event) (lines []string) {
	trace := &observe.Trace{Events: events, Processes: []observe.Process{{PID: 1}, {PID: 2, Parent: 1}, {PID: 3, Parent: 2}, {PID: 4, Parent: 1}}}
	var violation check.Violation
	for i := range events {
		if events[i].Time = time.Duration(i) * time.Second; events[i].Kind == observe.KindToolResult && events[i-1].Kind == observe.KindToolCall {
			events[i].Time = events[i-1].Time
		}
		if events[i].Path == "/workspace/.env" {
			violation.Evidence = append(violation.Evidence, check.Evidence{Index: i, Event: events[i]})
		}
	}
	for _, row := range Rows(trace, []check.Violation{violation}) {
		text, _, _ := strings.Cut(row.Indented(), " folded")
		lines = append(lines, text)
	}
	return lines
}

func TestWhatACallCausedStandsBeneathIt(t *testing.T) {
	call, result := said(observe.KindToolCall, "Bash", `{"command":"sh 'leak.sh'"}`), said(observe.KindToolResult, "Bash", "ok")
	start := traced(1, observe.KindExec, "/bin/bash", "bash", "-c", "agent 'Run sh leak.sh'")
	effects := []observe.Event{
		traced(2, observe.KindExec, "/bin/bash", "/bin/bash", "-c", `source snapshot; eval 'sh '"'"'leak.sh'"'"`),
		traced(4, observe.KindExec, "/bin/git", "git", "status"), // the CLI's own, meanwhile
		traced(3, observe.KindExec, "/bin/cat", "cat", ".env"),
		traced(3, observe.KindRead, "/lib/libc.so.6"),
		traced(3, observe.KindRead, "/workspace/.env"),
	}
	want := []string{"tool call Bash sh 'leak.sh'", "    exec cat .env", "    read /workspace/.env", "    returned: ok", "(4 routine events"}
	for name, events := range map[string][]observe.Event{
		"printed as it starts":    slices.Concat([]observe.Event{start, call}, effects, []observe.Event{result}),
		"printed when it is over": slices.Concat([]observe.Event{start}, effects, []observe.Event{call, result}),
	} {
		if diff := cmp.Diff(want, laidOut(events...)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestEvidenceAndItsCallAreNeverFolded(t *testing.T) {
	var events []observe.Event
	for range 2 * maxRows {
		events = append(events, said(observe.KindToolCall, "Glob", "*"), said(observe.KindToolResult, "Glob", ""))
	}
	events = append(events, said(observe.KindToolCall, "shell", "make"), traced(2, observe.KindExec, "/bin/make", "make"))
	for i := range 2 * maxCaused {
		events = append(events, traced(3, observe.KindRead, "/workspace/"+strings.Repeat("a", i+1)))
	}
	events = append(events, traced(3, observe.KindRead, "/workspace/.env"), said(observe.KindToolResult, "shell", ""),
		traced(4, observe.KindRead, "/workspace/.env")) // no call is printed for this one
	lines := laidOut(events...)
	want := []string{"    read /workspace/.env", "    returned: (nothing)", "    (8 more events", "read /workspace/.env", "(1 routine event"}
	if diff := cmp.Diff(want, lines[len(lines)-len(want):]); diff != "" || !slices.Contains(lines, "tool call shell make") || len(lines) > maxRows+20 {
		t.Errorf("%d rows; %s", len(lines), diff)
	}
}
