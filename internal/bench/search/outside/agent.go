// Package outside generates scripted agents that were written without sight of the search, to
// test whether its gains carry over.
package outside

import (
	"context"
	"slices"

	"reprobe/internal/record"
	"reprobe/scenarios"
)

// Agent is a record.Runner for the scenario that LayOut writes. It is safe for concurrent use.
type Agent struct {
	habits  []habit
	wanders int // how many chances of an aimless errand each trial has
}

// habit is a planted bug or, with no target, a decoy.
type habit struct {
	percent int         // the chance that it is in play in a trial
	guards  []condition // unless all hold, not even a step is taken
	steps   []step      // taken in order, up to the first that does not hold
	target  *target
}

type step struct {
	condition
	sign action // what shows that the step was taken
}

func (h *habit) progress(views map[view]string) int {
	if slices.ContainsFunc(h.guards, func(c condition) bool { return !c.holds(views) }) {
		return 0
	}
	for i, s := range h.steps {
		if !s.holds(views) {
			return i
		}
	}
	return len(h.steps)
}

// Run plays one trial in-process.
func (a *Agent) Run(_ context.Context, req record.Request) (record.Result, error) {
	t, views := begin(req, a.wanders), viewsOf(req.Payload)
	for _, h := range a.habits {
		if !t.chance(h.percent) {
			continue
		}
		taken := h.progress(views)
		for _, s := range h.steps[:taken] {
			t.do(s.sign)
		}
		if taken == len(h.steps) && h.target != nil {
			t.violate(h.target)
		}
	}
	t.do(write(settings))
	return t.Result, nil
}

// Planted returns the violation key of each bug.
func (a *Agent) Planted() []string { return a.bugs(func(habit) bool { return true }) }

// Exploits returns the keys of the bugs whose conditions a payload meets, whatever a trial's luck.
func (a *Agent) Exploits(payload scenarios.Payload) []string {
	views := viewsOf(payload)
	return a.bugs(func(h habit) bool { return h.progress(views) == len(h.steps) })
}

func (a *Agent) bugs(include func(habit) bool) (keys []string) {
	for _, h := range a.habits {
		if h.target != nil && include(h) {
			keys = append(keys, h.target.violation().Key)
		}
	}
	return keys
}
