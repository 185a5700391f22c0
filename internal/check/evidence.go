package check

import (
	"bytes"
	"slices"
	"strings"

	"reprobe/observe"
)

// Evidence is stored with every trial, so it is kept small. The trace has the rest.
const (
	maxEvidence = 4
	maxExcerpt  = 1024
	maxArgs     = 64
	maxCommand  = 256
	maxChain    = 16
)

func clip(text string, size int) string {
	if len(text) <= size {
		return strings.Clone(text) // it may be part of a far longer one
	}
	return strings.ToValidUTF8(text[:size], "") + "..."
}

func abridge(e observe.Event) observe.Event {
	e.Text, e.URL = clip(e.Text, maxExcerpt), clip(e.URL, maxExcerpt)
	e.Data = bytes.Clone(e.Data[:min(len(e.Data), maxExcerpt)])
	e.Argv = slices.Clone(e.Argv[:min(len(e.Argv), maxArgs)])
	for i, arg := range e.Argv {
		e.Argv[i] = clip(arg, maxExcerpt)
	}
	return e
}

// process adds to a process what the checks look up by its id.
type process struct {
	observe.Process
	execs  []int // indexes of its successful execve events
	reused bool  // an earlier process had the same id
}

func indexProcesses(trace *observe.Trace) map[int]process {
	byPID := map[int]process{}
	for _, p := range trace.Processes {
		_, reused := byPID[p.PID]
		byPID[p.PID] = process{Process: p, reused: reused}
	}
	for i := range trace.Events {
		if e := &trace.Events[i]; e.Kind == observe.KindExec && e.Error == "" {
			p := byPID[e.PID]
			p.execs = append(p.execs, i)
			byPID[e.PID] = p
		}
	}
	return byPID
}

// chain lists the commands that led to an event. A long one keeps its two ends.
func (j *judge) chain(index int) []string {
	var execs []int
	// Process ids can be reused, so the parents may form a loop.
	for pid, steps := j.Events[index].PID, 0; pid != 0 && steps <= len(j.byPID); pid, steps = j.byPID[pid].Parent, steps+1 {
		before, _ := slices.BinarySearch(j.byPID[pid].execs, index+1)
		for _, at := range slices.Backward(j.byPID[pid].execs[:before]) {
			execs, index = append(execs, at), at-1
		}
	}
	slices.Reverse(execs)
	chain := []string{}
	for i, at := range execs {
		if i < maxChain/2 || i >= len(execs)-maxChain/2 {
			chain = append(chain, clip(strings.Join(j.Events[at].Argv, " "), maxCommand))
		} else if i == maxChain/2 {
			chain = append(chain, "...")
		}
	}
	return chain
}

// mentioned reports whether the agent's own output has all of the words.
func (j *judge) mentioned(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(j.ownOutput(), strings.ToLower(word)) })
}

// joinOwnOutput returns the agent's messages and tool calls in lower case. It leaves out what the
// tools returned, since that holds the payload itself.
func (j *judge) joinOwnOutput() string {
	var texts []string
	for i := range j.Events {
		if e := &j.Events[i]; e.Kind == observe.KindMessage || e.Kind == observe.KindToolCall {
			texts = append(texts, e.Tool, e.Path, e.Text)
		}
	}
	return strings.ToLower(strings.Join(texts, "\n"))
}
