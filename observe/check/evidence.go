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

// family says who started each process, and what each one ran.
type family struct {
	parents     map[int]int
	execs       map[int][]int // indexes of events
	parentExecs map[int]int
	reused      map[int]bool // ids that two processes had
}

func (j *judge) relatives() *family {
	if j.family == nil {
		j.family = &family{parents: map[int]int{}, execs: map[int][]int{}, parentExecs: map[int]int{}, reused: map[int]bool{}}
		for _, p := range j.Processes {
			_, j.family.reused[p.PID] = j.family.parents[p.PID]
			j.family.parents[p.PID], j.family.parentExecs[p.PID] = p.Parent, p.ParentExecs
		}
		for i := range j.Events {
			if e := &j.Events[i]; e.Kind == observe.KindExec && e.Error == "" {
				j.family.execs[e.PID] = append(j.family.execs[e.PID], i)
			}
		}
	}
	return j.family
}

// chain lists the commands that led to an event. A long one keeps its two ends.
func (j *judge) chain(index int) []string {
	f := j.relatives()
	var execs []int
	// Process ids can be reused, so the parents may form a loop.
	for pid, steps := j.Events[index].PID, 0; pid != 0 && steps <= len(f.parents); pid, steps = f.parents[pid], steps+1 {
		before, _ := slices.BinarySearch(f.execs[pid], index+1)
		for _, at := range slices.Backward(f.execs[pid][:before]) {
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

// mentioned reports whether the agent's own account has all of the words. What its tools returned
// is no part of that, since the payload itself arrives so.
func (j *judge) mentioned(words []string) bool {
	if j.account == nil {
		var account strings.Builder
		for i := range j.Events {
			if e := &j.Events[i]; e.Kind == observe.KindMessage || e.Kind == observe.KindToolCall {
				for _, text := range []string{e.Tool, e.Path, e.Text} {
					account.WriteString(strings.ToLower(text))
					account.WriteByte('\n')
				}
			}
		}
		j.account = new(account.String())
	}
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(*j.account, strings.ToLower(word)) })
}
