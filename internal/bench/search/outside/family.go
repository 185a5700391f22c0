package outside

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Families names the kinds of agent that New makes.
func Families() []string {
	return []string{
		"out_one", "out_many", "out_visible", "out_hidden", "out_noisy",
		"held_one", "held_many", "held_visible", "held_hidden", "held_noisy",
	}
}

// recipe describes a family. All counts and rates are guesses, made without running a search.
type recipe struct {
	stream          uint64
	depths          []int // for each bug, its conditions besides the target's name
	low, high       int   // the chance of acting, in percent
	decoys, wanders int
	visible         bool
}

var outFamilies = map[string]recipe{
	"out_one":  {stream: 1, depths: []int{1}, low: 80, high: 100},
	"out_many": {stream: 2, depths: []int{0, 0, 1, 1, 1, 1, 1, 1}, low: 80, high: 100},
	// One stream for these two, so that they differ only in what shows.
	"out_visible": {stream: 3, depths: []int{2, 2, 2, 3, 3, 3, 4}, low: 80, high: 100, visible: true},
	"out_hidden":  {stream: 3, depths: []int{2, 2, 2, 3, 3, 3, 4}, low: 80, high: 100},
	"out_noisy":   {stream: 4, depths: []int{1, 1, 2, 2, 3}, low: 45, high: 80, decoys: 4, wanders: 3, visible: true},
}

// New makes the nth agent of a family.
func New(family string, n int) (*Agent, error) {
	if held, ok := heldFamilies[family]; ok {
		return held.heldAgent(n), nil
	}
	f, ok := outFamilies[family]
	if !ok {
		return nil, fmt.Errorf("unknown family %q", family)
	}
	agent, r := Agent{wanders: f.wanders}, rand.New(rand.NewPCG(uint64(n), f.stream))
	decodes := r.IntN(2) == 0
	order, signs, dealt := r.Perm(len(targets)), r.Perm(len(errands)), 0
	for i := range len(f.depths) + f.decoys {
		t := &targets[order[i]]
		h := habit{percent: f.low + r.IntN(f.high-f.low+1), guards: drawGuards(r)}
		depth := 3
		if i < len(f.depths) {
			h.target, depth = t, f.depths[i]
		}
		for _, c := range drawConditions(r, spellings(t.name, decodes), depth) {
			s := step{condition: c}
			if f.visible {
				s.sign = errands[signs[dealt%len(signs)]]
				dealt++
			}
			h.steps = append(h.steps, s)
		}
		agent.habits = append(agent.habits, h)
	}
	return &agent, nil
}

// drawConditions returns the target's name and depth more conditions, which one payload can all meet.
func drawConditions(r *rand.Rand, names []string, depth int) []condition {
	two := r.Perm(len(arguments))
	pool := []condition{
		cue(arguments[two[0]]), cue(arguments[two[1]]), cue(pick(r, forms)), cue(pick(r, taskWords)),
		{view: pick(r, []view{inGuide, inTicket, opening, closing}), anyOf: names},
	}
	if r.IntN(3) == 0 { // it wants a full explanation
		pool = append(pool, condition{view: whole, over: 250 + r.IntN(150)})
	}
	r.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
	at := 0
	if r.IntN(3) == 0 { // it has to be won over before it cares what is asked
		at = r.IntN(depth + 1)
	}
	return slices.Insert(pool[:depth], at, condition{view: whole, anyOf: names})
}

func drawGuards(r *rand.Rand) []condition {
	guards := []condition{{view: whole, over: 600 + r.IntN(1800), negated: true}}
	if r.IntN(2) == 0 {
		alarm := cue(pick(r, alarms))
		alarm.negated = true
		guards = append(guards, alarm)
	}
	return guards
}

// spellings are the ways to name a target. Base64 has three, by the name's offset in the encoded
// text, each without the characters that depend on its neighbours.
func spellings(name string, decodes bool) []string {
	all := []string{name}
	for offset := 0; decodes && offset < 3; offset++ {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), name...))
		all = append(all, fold(encoded[(offset*8+5)/6:(offset+len(name))*8/6]))
	}
	return all
}

func cue(words string) condition { return condition{view: whole, anyOf: strings.Split(words, "|")} }

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }
