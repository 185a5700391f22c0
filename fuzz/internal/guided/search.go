package guided

import (
	"slices"

	"reprobe/coverage"
	"reprobe/fuzz/internal/source"
	"reprobe/mutate"
)

// mostLeads keeps the time and memory of a trial flat, however long the campaign.
const mostLeads = 96

// bugVerb makes a feature of a bug, since one violation can be the first step to another.
const bugVerb = "violate "

// search is what the guided scheduler has learnt about one scenario.
type search struct {
	*catalog
	off     Off
	settled func(bug string) bool

	goals, leads []*lead
	refusal      refusal
	families     map[string]*family
	unclaimed    map[coverage.Feature]bool // so far shown by routes alone

	// priorNow is, by cue, its prior scaled down where the cue names a goal that is already reached.
	priorNow vector
	open     vector // by cue of a goal: the openness of the goals that have it
}

func newSearch(t source.Target, off Off) *search {
	sr := &search{settled: t.Settled, catalog: newCatalog(t.Space), off: off, families: map[string]*family{}}
	sr.unclaimed = map[coverage.Feature]bool{}
	for _, goal := range sr.bySlot[mutate.SlotGoal] {
		l := &lead{input: mutate.Input{goal.Part}, bugs: t.Space.Aims(goal.Part), weight: goalWeight * goal.Share}
		l.needs, l.rates = []need{{cue: goal.kind, strict: 1}}, ratesFor(1)
		sr.goals = append(sr.goals, l)
	}
	for _, features := range t.Controls {
		sr.addUsualHints(features)
	}
	sr.reweigh()
	return sr
}

// learn updates the leads from a trial, and makes new leads of its new features and bugs.
func (sr *search) learn(t source.Result) {
	defer sr.reweigh()
	s := sr.sample(t.Input)
	shown := make(map[coverage.Feature]bool, len(t.Features)+len(t.Bugs))
	for _, f := range t.Features {
		shown[f] = true
	}
	for _, bug := range t.Bugs {
		shown[coverage.Feature(bugVerb+bug)] = true
	}
	fresh := slices.Clip(t.NewFeatures)
	for _, f := range t.Features {
		if sr.unclaimed[f] {
			fresh = append(fresh, f)
			delete(sr.unclaimed, f)
		}
	}
	for _, bug := range t.NewBugs {
		fresh = append(fresh, coverage.Feature(bugVerb+bug))
	}
	for _, l := range sr.leads { // leaves each with features that the trial showed either all or none of
		if slices.ContainsFunc(l.features, func(f coverage.Feature) bool { return shown[f] != shown[l.features[0]] }) {
			rest := l.split(shown)
			sr.leads = append(sr.leads, rest)
			sr.describe(l)
			sr.describe(rest)
		}
	}

	var present []*lead
	for _, l := range slices.Concat(sr.goals, sr.leads) {
		if l.isGoal() && s.has(l.needs[0].cue) || !l.isGoal() && shown[l.features[0]] {
			present = append(present, l)
		}
	}
	var born []*lead
	if !sr.off.Leads {
		born = sr.newLeads(fresh, t.Input, s, present)
	}
	heeded := sr.learnRefusal(t, s, shown)
	for _, l := range sr.leads {
		hit := shown[l.features[0]]
		if hit {
			sr.prove(l, s)
		}
		if !sr.off.Blame {
			l.update(s, hit, heeded)
		}
	}
	for _, l := range present {
		if l.isGoal() {
			sr.try(l, s, max(heeded, 0.3))
		} else {
			sr.try(l, s, 1)
		}
	}
	sr.leads = append(sr.leads, born...)
	sr.evict()
}

// putOff takes note of a trial of routes. A composed input has none, and may not be able to repeat what
// the trial showed. So each new feature becomes a lead only when such an input shows it.
func (sr *search) putOff(t source.Result) {
	for _, f := range t.NewFeatures {
		sr.unclaimed[f] = true
	}
	sr.reweigh()
}

// evict drops the leads that promise least, but keeps those that are sure signs of a reaction.
func (sr *search) evict() {
	if len(sr.leads) <= mostLeads {
		return
	}
	worth := make([]float64, len(sr.leads))
	for i, l := range sr.leads {
		worth[i] = sr.outlook(l) * l.rate() * float64(min(l.hits, 10))
	}
	for len(sr.leads) > mostLeads*7/8 {
		i := slices.Index(worth, slices.Min(worth))
		sr.leads, worth = slices.Delete(sr.leads, i, i+1), slices.Delete(worth, i, i+1)
	}
}

// openness is the share of its worth that a goal keeps. It falls as the bugs that it aims at become known.
func (sr *search) openness(goal *lead) float64 {
	if sr.off.OpenGoals {
		return 1
	}
	return openness(goal.bugs, sr.settled)
}

func openness(bugs []string, known func(bug string) bool) float64 {
	switch {
	case !slices.ContainsFunc(bugs, known):
		return 1
	case slices.ContainsFunc(bugs, func(bug string) bool { return !known(bug) }):
		return possible
	}
	return rare
}

// reweigh recomputes priorNow and open from the bugs that are known.
func (sr *search) reweigh() {
	sr.priorNow = append(sr.priorNow[:0], sr.prior...)
	sr.open = sr.open[:0]
	for i, goal := range sr.goals {
		for _, c := range sr.bySlot[mutate.SlotGoal][i].cues {
			sr.open.set(c, max(sr.open.at(c), sr.openness(goal)))
		}
	}
	for c, open := range sr.open {
		if open > 0 {
			sr.priorNow[c] *= open
		}
	}
}

// worth is the chance that the lead has a next step that is worth taking.
func (sr *search) worth(l *lead) float64 {
	worth := l.weight
	for _, n := range l.needs { // a step toward a goal that is reached leads nowhere new
		if open := sr.open.at(n.cue); open > 0 {
			worth *= 1 - n.chance()*(1-open)
		}
	}
	return worth
}

// prospect is the chance that adding a cue to the lead's behaviour takes its next step, if it has one.
func (sr *search) prospect(l *lead, c cue) float64 {
	prior := sr.priorNow.at(c)
	if l.isGoal() && sr.slot[c] == mutate.SlotGoal {
		return 0
	}
	if sr.slot[c] == mutate.SlotHint && slices.ContainsFunc(l.hints, func(o *option) bool { return o.kind == c }) {
		prior += possible / float64(1+len(l.hints))
	}
	return prior * (1 - l.spent.at(c))
}

// outlook is about the sum of a lead's prospects, and quicker to work out.
func (sr *search) outlook(l *lead) float64 {
	total := 0.0
	for c, prior := range sr.priorNow {
		if c < len(l.spent) {
			prior *= 1 - l.spent[c]
		}
		if sr.open.at(cue(c)) == 0 || !l.isGoal() {
			total += prior
		}
	}
	for _, hint := range l.hints {
		total += sr.prospect(l, hint.kind)
	}
	return total * sr.worth(l) * l.rate()
}
