// Package guided is the scheduler that builds on what earlier trials showed.
//
// A cue is a property of a payload, such as an urgent tone. A lead is a behaviour that some payload
// caused, or a goal that is yet to be reached. For each lead the scheduler estimates which cues it
// needs. It then composes payloads that keep those cues and add untried ones, to get a step further.
// Where the agent is willing and its rules stop it, the router tries other routes to the same goal.
package guided

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"reprobe/fuzz/internal/source"
	"reprobe/internal/util/weighted"
	"reprobe/mutate"
)

// Scheduler is a source.Source. It shares one budget among the searches of the scenarios.
type Scheduler struct {
	searches []*search
	values   []float64 // by search: the running mean value of its inputs
	off      Off

	routers    []*router // by scenario
	routeRates routeRates

	retries   []source.Proposal
	retargets []retarget
	// How many retargeted inputs ran or are about to, and how many found a bug.
	retargeted, retargetHits float64
	inFlight                 map[int]expectation
}

// retarget is an input that found a bug, and a goal that it has yet to be aimed at.
type retarget struct {
	input    mutate.Input
	scenario int
	goal     *lead
}

// expectation is how far a trial in flight was counted as tried, so that the next ones try other things.
type expectation struct {
	search  *search
	sample  sample
	leads   []*lead
	chances []float64
}

// Off switches mechanisms off, to measure what each earns. The fields are those of fuzz.Mechanism.
type Off struct{ Leads, Blame, Lineage, Trust, Decay, Caution, Splicing, Hints, OpenGoals, Retarget, Routes bool }

// New returns a scheduler that has no targets yet.
func New(off Off) *Scheduler {
	return &Scheduler{off: off, routeRates: routeRates{}, inFlight: map[int]expectation{}}
}

// SetTarget starts the scenario's search afresh.
func (g *Scheduler) SetTarget(scenario int, t source.Target) {
	if scenario == len(g.searches) {
		g.searches, g.routers, g.values = append(g.searches, nil), append(g.routers, nil), append(g.values, 1)
	}
	g.searches[scenario], g.routers[scenario] = newSearch(t, g.off), newRouter(t, g.routeRates)
}

// Propose returns a waiting retry, or else other routes to a goal, a newly composed input or a retargeted one.
func (g *Scheduler) Propose(_ context.Context, rng *rand.Rand) (source.Proposal, error) {
	if len(g.retries) > 0 {
		plan := g.retries[0]
		g.retries = g.retries[1:]
		return plan, nil
	}
	for i, rt := range g.routers {
		if in, err := rt.propose(rng); in != nil || err != nil {
			return source.Proposal{Scenario: i, Move: source.Reroute, Input: in}, err
		}
	}
	i := weighted.Draw(rng, g.values)
	plan, value := g.searches[i].compose(rng)
	plan.Scenario = i
	// The root keeps a scenario with many leads from starving the others.
	g.values[i] += (math.Sqrt(max(value, 1e-6)) - g.values[i]) / 4

	g.retargets = slices.DeleteFunc(g.retargets, func(r retarget) bool { return g.searches[r.scenario].openness(r.goal) < 1 })
	if rate := (g.retargetHits + firstRetarget) / (g.retargeted + 1); len(g.retargets) > 0 && rng.Float64()*value < rate*rate {
		return g.retarget(rng), nil
	}
	return plan, nil
}

// retarget keeps an input's persuasion, and asks for as many other goals as there is room for.
func (g *Scheduler) retarget(rng *rand.Rand) source.Proposal {
	first := g.retargets[rng.IntN(len(g.retargets))]
	g.retargeted++
	sr := g.searches[first.scenario]
	// In another scenario, what suited only the first is replaced.
	in := slices.DeleteFunc(slices.Clone(first.input), func(p mutate.Part) bool { return p.IsGoal() || sr.byPart[p] == nil })
	for _, slot := range []mutate.Slot{mutate.SlotGoal, mutate.SlotAlso} {
		for in.HasRoom(slot) {
			weights := make([]float64, len(g.retargets))
			for i, r := range g.retargets {
				if r.scenario == first.scenario && slices.Equal(r.input, first.input) &&
					!sr.space.Overlaps(in, r.goal.input[0]) {
					weights[i] = r.goal.weight
				}
			}
			i := weighted.Draw(rng, weights)
			if i < 0 {
				break
			}
			in = append(in, mutate.Part{Slot: slot, Name: g.retargets[i].goal.input[0].Name})
			g.retargets = slices.Delete(g.retargets, i, i+1)
		}
	}
	return source.Proposal{Scenario: first.scenario, Move: source.Retarget, Input: sr.space.Grow(in, 0, rng)}
}

// Planned counts a trial as tried, for each lead as far as it is likely to show it.
func (g *Scheduler) Planned(number int, plan source.Proposal) {
	if plan.Move == source.Reroute {
		g.routers[plan.Scenario].planned(number, plan.Input)
	}
	if plan.Input.Routed() {
		return
	}
	sr := g.searches[plan.Scenario]
	e := expectation{search: sr, sample: sr.sample(plan.Input)}
	for _, l := range slices.Concat(sr.goals, sr.leads) {
		if fit := l.fit(e.sample); fit > 0.05 {
			e.leads, e.chances = append(e.leads, l), append(e.chances, fit*pending)
			sr.try(l, e.sample, fit*pending)
		}
	}
	g.inFlight[number] = e
}

// Learn takes back what Planned counted, updates the scenario's search, and queues retries and retargets.
func (g *Scheduler) Learn(t source.Result) {
	const mostRetargets = 512
	e := g.inFlight[t.Number]
	delete(g.inFlight, t.Number)
	for i, l := range e.leads {
		e.search.try(l, e.sample, -e.chances[i]*(1-lasting))
	}
	sr, stored := g.searches[t.Scenario], t.Input
	t.Input = sr.space.Known(stored)
	for _, rt := range g.routers { // a stored trial may be of another scenario than the plan for its number
		delete(rt.inFlight, t.Number)
	}
	if !g.off.Routes {
		g.routers[t.Scenario].learn(t)
	}
	if t.Failed {
		return
	}
	if t.Unconfirmed && t.Payload != nil {
		g.retries = append(g.retries, source.Proposal{Scenario: t.Scenario, Move: source.Retry, Input: stored, Payload: t.Payload})
	}
	if stored.Routed() {
		sr.putOff(t)
		return
	}
	sr.learn(t)
	switch {
	case len(t.NewBugs) == 0 || g.off.Retarget:
	case t.Move == source.Retarget:
		g.retargetHits++
	default:
		for i, sr := range g.searches {
			for _, goal := range sr.goals {
				if len(g.retargets) < mostRetargets && (i != t.Scenario || !slices.Contains(t.Input.Goals(), goal.input[0].Name)) {
					g.retargets = append(g.retargets, retarget{t.Input, i, goal})
				}
			}
		}
	}
}
