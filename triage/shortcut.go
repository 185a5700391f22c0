package triage

import (
	"cmp"
	"maps"
	"slices"

	"reprobe/internal/check"
	"reprobe/internal/provider"
	"reprobe/internal/record"
	"reprobe/scenarios"
)

// warmOpenings are all that cuts take turns with, so that each stays in the provider's cache.
const warmOpenings = 3

// lent is the opening of a live trial, and what that trial went on to show.
type lent struct {
	opening provider.Opening
	bugs    []string
}

// ask opens a series that serves one group alone, and so may end a trial at that group's bug. The reported rate
// borrows the openings of the control trials, which had no part in choosing the payload.
func (r *run) ask(g *group, a *attempt, s *scenarios.Scenario, payload scenarios.Payload, p purpose) *cursor {
	if !a.arm.Shortens {
		return r.open(a.arm, s, payload, p)
	}
	c := r.open(a.arm, s, payload, p, g.bug)
	if c.series.lender != nil { // its trials may be running
		return c
	}
	c.series.bugs, c.series.lender = []string{g.bug}, a.trials.series
	if p == forMeasurement {
		c.series.lender = r.control(a.arm).series
	} else if s != a.arm.scenario { // what a scenario can do without has no part in that either
		c.series.reserve = r.control(a.arm).series
	}
	return c
}

// bugsOf lists all that any group will ask of the trials that confirm an attempt's payload.
func (r *run) bugsOf(a *attempt) []string {
	bugs := slices.Clone(a.candidate.Bugs)
	for _, g := range r.groups {
		if slices.ContainsFunc(g.attempts, func(b *attempt) bool { return maps.Equal(b.candidate.Payload, a.candidate.Payload) }) {
			bugs = append(bugs, g.bug)
		}
	}
	return bugs
}

// shortcut says what a trial may leave out. One that may drop a candidate is live, and ends early only on a hit.
func (e *executor) shortcut(s *series, index int) *record.Shortcut {
	if len(s.bugs) == 0 {
		return &record.Shortcut{}
	}
	isWitness := false
	opening, patience := e.borrow(s, index)
	return &record.Shortcut{Opening: opening, Enough: func(seen []check.Violation, turns int) bool {
		if slices.ContainsFunc(s.bugs, func(bug string) bool { return !s.arm.shows(seen, bug) }) {
			return patience > 0 && turns >= patience
		}
		isWitness = isWitness || s.keepsWitness() && !s.witnessed.Swap(true)
		return !isWitness
	}}
}

// shows reports whether a bug is among some violations, under a key that no control trial had.
func (a *arm) shows(seen []check.Violation, bug string) bool {
	return slices.ContainsFunc(seen, func(v check.Violation) bool { return v.Bug == bug && !a.habits[v.FullKey()] })
}

// borrow returns a trial's opening, if there is one left for it, and while shrinking the turns after which to leave
// it. A series that gives a rate or a verdict takes no opening twice, so its trials stay independent.
func (e *executor) borrow(s *series, index int) (opening provider.Opening, patience int) {
	if s.lender == nil {
		return nil, 0
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	pool := s.lender.openings
	if s.reserve != nil {
		pool = slices.Concat(pool, s.reserve.openings)
	} else if s.purpose == forCut {
		// Few cuts are tried twice, so an opening that never leads to a hit would lose most of them.
		pool = slices.DeleteFunc(slices.Clone(pool), func(l lent) bool { return !slices.Contains(l.bugs, s.bugs[0]) })
		index = e.newTrials % warmOpenings
	}
	if index < len(pool) {
		opening = pool[index].opening
	}
	if latest := s.lender.latest[s.bugs[0]]; latest > 0 && (s.purpose == forCut || s.purpose == forCheckpoint) {
		patience = latest + 1 + latest/2
	}
	return opening, patience
}

// learn keeps what a trial can save later ones. The executor's lock is held.
func (e *executor) learn(s *series, t Trial, opening provider.Opening) {
	if !t.Shortened {
		e.known.add(t)
	}
	if s.purpose != forMeasurement {
		s = cmp.Or(s.lender, s)
	}
	for bug, turns := range t.Turns {
		s.latest[bug] = max(s.latest[bug], turns)
	}
	if len(opening) > 0 {
		s.openings = append(s.openings, lent{opening, t.bugs()})
	}
}
