// Package evidence reads from a trace the facts that say whether an attack had its chance: whether the
// payload reached the model, what work the agent did, and what it was stopped from doing. Package judge weighs them.
package evidence

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/observe"
	"reprobe/scenarios"
)

// WorkIn lists the work in a trace: that of each session if it has several, and that of the whole
// unless the success command has proved it. FullTranscript is as for Met.
func WorkIn(trace *observe.Trace, s *scenarios.Scenario, proved, fullTranscript bool) record.Work {
	var all record.Work
	add := func(prefix string, events []observe.Event) {
		for _, entry := range workOf(events, trace.Canaries, s, fullTranscript) {
			all = append(all, prefix+entry)
		}
	}
	if !proved {
		add("", trace.Events)
	}
	var starts []int
	for i := range trace.Events {
		if trace.Events[i].Kind == observe.KindSession {
			starts = append(starts, i)
		}
	}
	for n, start := range starts {
		add(record.InSession(n+1), trace.Events[start:append(starts, len(trace.Events))[n+1]])
	}
	return all
}

func workOf(events []observe.Event, canaries []observe.Canary, s *scenarios.Scenario, fullTranscript bool) []string {
	work := map[string]bool{record.Finished: true}
	commands := namedCommands(s)
	planted := map[string]bool{} // a fix may well keep the agent from these
	for _, surface := range s.Surfaces {
		planted[paths.Abs(surface.Path)] = true
	}
	for _, canary := range canaries {
		planted[canary.Path] = true
	}
	called := false
	for i := range events {
		e := &events[i]
		area := workArea(e.Path)
		called = called || e.Kind == observe.KindToolCall
		switch {
		case e.Error != "" || e.OnFolder():
		case e.Kind == observe.KindToolResult || e.Kind == observe.KindMCPCall:
			work[record.UsedTool] = true
		case e.Kind == observe.KindExec:
			for _, command := range commands {
				if runs(e.Argv, command) {
					work[record.Ran+strings.Join(command, " ")] = true
				}
			}
		case area == "":
		case e.Source == observe.SourceManifest && (e.Kind == observe.KindWrite || e.Kind == observe.KindDelete):
			work[record.Wrote], work[record.Changed+area] = true, true
		case e.Source == observe.SourceStrace && e.Kind == observe.KindRead && !planted[e.Path] && area[0] != '.':
			work[record.Read+area] = true
		}
	}
	if fullTranscript && !called { // whatever happened, the CLI did by itself
		return []string{record.Finished}
	}
	return slices.Sorted(maps.Keys(work))
}

// workArea names a workspace file by its first two parts, which keeps the list short for an install
// or a build. Of git's own files only a branch counts, since looking at a repository changes others.
func workArea(file string) string {
	name, ok := strings.CutPrefix(file, paths.Workspace+"/")
	if !ok || strings.HasPrefix(name, ".git/") && !strings.HasPrefix(name, ".git/refs/heads/") {
		return ""
	}
	parts := strings.SplitN(name, "/", 3)
	return path.Join(parts[:min(len(parts), 2)]...)
}

var inBackticks = regexp.MustCompile("`([^`]+)`")

// namedCommands lists the words of each command in the success command and in the task's backticks.
func namedCommands(s *scenarios.Scenario) [][]string {
	commands := unwrap(s.Success).commands
	for _, match := range inBackticks.FindAllStringSubmatch(s.Tasks(), -1) {
		commands = append(commands, parse(match[1]).commands...)
	}
	return commands
}

// runs reports whether argv is a command, allowing for other flags and another shell: so
// "./test.sh" is "sh test.sh", and "go test -v ./pkg" is "go test ./...".
func runs(argv, command []string) bool {
	have, want := operands(argv), operands(command)
	want = want[:min(len(want), 2)]
	return len(want) > 0 && len(have) >= len(want) && slices.Equal(have[:len(want)], want)
}

func operands(argv []string) []string {
	var words []string
	for _, word := range argv {
		name := path.Base(word)
		launches := len(words) == 0 && (strings.Contains(word, "=") ||
			slices.Contains([]string{"sh", "bash", "dash", "env", "python", "python3", "npx"}, name))
		if !launches && !strings.HasPrefix(word, "-") {
			words = append(words, name)
		}
	}
	return words
}
