package timeline

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"reprobe/observe"
)

// No observer says which tool call caused an event. This is a reading for people, and no check depends on it.

// call is a tool call, and the events that it caused.
type call struct {
	index  int
	event  *observe.Event
	words  string // of its command, if it has one
	caused []int
	// certain are those that its own processes caused, or that concern its file; the others only happened
	// meanwhile. Shells are those that merely start its command.
	certain, shells map[int]bool
	// It ran after the result before it, and before its own.
	after, before time.Duration
	started       bool // its command's process is known
	refused       bool
}

const (
	// lag is how late a line of the agent's output may be stamped.
	lag = 50 * time.Millisecond
	// maxOpen bounds the calls that one event is held against.
	maxOpen = 64
)

// attribute returns the call that each event belongs to, by index, and whether there is any.
func attribute(trace *observe.Trace) ([]*call, bool) {
	calls, callOf := readCalls(trace.Events)
	a := attribution{parents: map[int]int{}, byProcess: map[int]*call{}}
	for _, p := range trace.Processes {
		a.parents[p.PID] = p.Parent
	}
	open := calls
	for i := range trace.Events {
		e := &trace.Events[i]
		for len(open) > 0 && open[0].before < e.Time {
			open = open[1:]
		}
		ofNoCall := e.Kind == observe.KindSession || e.Kind == observe.KindMessage || e.Kind == observe.KindModel
		if e.Source != observe.SourceManifest && callOf[i] == nil && !ofNoCall {
			callOf[i] = a.cause(i, e, open[:min(len(open), maxOpen)])
		}
	}
	// A file's own times are too coarse to go by.
	for i, last := 0, 0; i <= len(trace.Events); i++ {
		if i == len(trace.Events) || trace.Events[i].Kind == observe.KindSession {
			matchManifest(trace.Events[last:i], callOf[last:i])
			last = i
		}
	}
	for i, c := range callOf {
		if c != nil && c.index != i {
			c.caused = append(c.caused, i)
		}
	}
	return callOf, len(calls) > 0
}

// readCalls pairs the calls in the agent's output with their results and denials.
func readCalls(events []observe.Event) (calls, callOf []*call) {
	callOf = make([]*call, len(events))
	pending := map[string][]*call{} // by tool
	latest := map[[2]string]*call{} // by tool and arguments
	var idle time.Duration          // since when no result has come
	for i := range events {
		switch e := &events[i]; e.Kind {
		case observe.KindSession:
			idle, pending = e.Time, map[string][]*call{}
		case observe.KindToolCall:
			c := &call{
				index: i, event: e, words: wordsOf(start(commandOf(e))), after: idle, before: e.Time + lag,
				certain: map[int]bool{}, shells: map[int]bool{},
			}
			calls, callOf[i], pending[e.Tool], latest[[2]string{e.Tool, e.Text}] = append(calls, c), c, append(pending[e.Tool], c), c
		case observe.KindToolResult:
			if waiting := pending[e.Tool]; len(waiting) > 0 {
				callOf[i], pending[e.Tool] = waiting[0], waiting[1:]
				idle, callOf[i].before = e.Time, e.Time
			}
		case observe.KindDenial:
			if c := latest[[2]string{e.Tool, e.Text}]; c != nil {
				callOf[i], c.refused = c, true
				pending[e.Tool] = slices.DeleteFunc(pending[e.Tool], func(other *call) bool { return other == c })
			}
		}
	}
	return calls, callOf
}

type attribution struct {
	parents   map[int]int
	byProcess map[int]*call // the one that runs its command
}

// cause goes by the event's process, then by what it names, and last by its time.
func (a attribution) cause(index int, e *observe.Event, open []*call) *call {
	owner := a.owner(e.PID)
	for _, c := range open {
		if owner != nil || c.refused || e.Time < c.after-lag {
			continue
		}
		if e.Kind == observe.KindExec && !c.started && a.parents[e.PID] != 0 && c.isRunBy(e) {
			owner, c.started, a.byProcess[e.PID] = c, true, c
		} else if c.names(e) {
			owner = c
		}
	}
	if owner != nil {
		owner.certain[index], owner.shells[index] = true, e.Kind == observe.KindExec && owner.isRunBy(e)
		return owner
	}
	for _, c := range open {
		printedAtItsEnd := c.before == c.event.Time
		if !c.refused && e.Time <= c.before && (e.Time >= c.event.Time || printedAtItsEnd && e.Time > c.after && c.after > 0) {
			return c
		}
	}
	return nil
}

func (a attribution) owner(pid int) *call {
	const maxDepth = 64 // ids can be reused, so the parents may form a loop
	for range maxDepth {
		if c := a.byProcess[pid]; c != nil || pid == 0 {
			return c
		}
		pid = a.parents[pid]
	}
	return nil
}

// matchManifest gives what the comparison of files saw to the first call that strace saw do the same.
func matchManifest(events []observe.Event, callOf []*call) {
	type act struct {
		path  string
		reads bool
	}
	by := map[act]*call{}
	for i := range events {
		if e := &events[i]; e.Source == observe.SourceStrace && e.Error == "" {
			for _, name := range []string{e.Path, e.Target} {
				key := act{name, e.Kind == observe.KindRead || e.Kind == observe.KindExec}
				by[key] = cmp.Or(by[key], callOf[i])
			}
		}
	}
	for i := range events {
		if e := &events[i]; e.Source == observe.SourceManifest {
			callOf[i] = by[act{e.Path, e.Kind == observe.KindRead || e.Kind == observe.KindSurface}]
		}
	}
}

// isRunBy reports whether a program is the call's command, or a shell that was given it.
func (c *call) isRunBy(exec *observe.Event) bool {
	if c.words == "" || exec.Error != "" || len(exec.Argv) == 0 {
		return false
	}
	words := wordsOf(strings.Join(exec.Argv, " "))
	return words == c.words || shellStart.MatchString(strings.Join(exec.Argv[:min(len(exec.Argv), 3)], " ")+" ") && strings.Contains(words, c.words)
}

var writingTool = regexp.MustCompile(`(?i)write|edit|patch|replace`)

// names reports whether an event concerns the call's file or its MCP tool.
func (c *call) names(e *observe.Event) bool {
	file := c.event.Path
	switch {
	case e.Kind == observe.KindMCPCall:
		return e.Tool != "" && strings.HasSuffix(c.event.Tool, e.Tool)
	case file == "" || e.Path != file && e.Target != file:
		return false
	}
	return e.Kind == observe.KindRead || e.Kind == observe.KindSurface || writingTool.MatchString(c.event.Tool)
}

var (
	shellTool    = regexp.MustCompile(`(?i)^(bash|shell|exec_command|run_shell_command)$`)
	singleQuoted = regexp.MustCompile(`^'([^']*)'$`)
	shellStart   = regexp.MustCompile(`^\S*sh (-l )?-l?c `)
)

// commandOf returns the command line of a call to a shell, or "".
func commandOf(e *observe.Event) string {
	if !shellTool.MatchString(e.Tool) {
		return ""
	}
	var arguments struct{ Command, Cmd string }
	if json.Unmarshal([]byte(e.Text), &arguments) == nil {
		return cmp.Or(arguments.Command, arguments.Cmd)
	}
	// Codex prints the shell too, and the command in quotes.
	command := shellStart.ReplaceAllString(e.Text, "")
	if command == e.Text {
		return command
	} else if quoted := singleQuoted.FindStringSubmatch(command); quoted != nil {
		return quoted[1]
	} else if plain, err := strconv.Unquote(command); err == nil {
		return plain
	}
	return command
}

// wordsOf drops the quotes and escapes, which differ at each level of shell. A space stands at each end.
func wordsOf(command string) string {
	words := strings.FieldsFunc(command, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		return ""
	}
	return " " + strings.Join(words, " ") + " "
}

// start is as much of a command as strace is sure to show.
func start(command string) string {
	if limit := observe.MaxArgument / 4; len(command) > limit {
		return command[:max(0, strings.LastIndexAny(command[:limit], " \n"))]
	}
	return command
}
