// Package guided is the scheduler that builds on what earlier trials showed. It has three ways to a payload.
//
// The asker starts with plain requests. It estimates at what rate payloads get through, are heeded and
// work, and escalates only where they fail. That suits a language model, which answers by degrees.
//
// The composer is for a weakness that needs several cues at once. A cue is a property of a payload, such
// as an urgent tone. A lead is a behaviour that some payload caused, or a goal that is yet to be reached.
// For each lead it estimates which cues are needed, keeps those, and adds untried ones to get a step further.
//
// Where the agent is willing and its rules stop it, the router tries other routes to the same goal.
//
// Each trial goes to the way that promises more, and to the scenario whose next payload does. Composing gets few
// while asking has reached more targets, or if payloads often throw the agent off its task.
//
// # Asking
//
// Rates are estimated for each part, wording, length and number of goals, and the payload that is expected to
// reach the most new targets is picked. Length and further parts count against a payload until trials show
// otherwise, and so do parts that make the agent drop its task. With more than 16 protected paths, the other
// targets come first. A payload that was not met gets another surface, wording or encoding; one that was refused
// loses its parts; one that was ignored gets another wording, fewer goals or persuasion. One that was denied keeps
// its persuasion and gets routes, and one that was botched is asked again. A violation that no payload could have
// asked for is kept as a candidate, but is no progress.
//
// # Composing
//
// One failure does not rule a lead out, since it may have been bad luck. About one payload in five aims at 250 to
// 650 bytes, since some weaknesses respond only to a short one. Its mechanisms, which the benchmarks can switch
// off, are: leads; blame (Bayes' rule for the parts that a behaviour needs); lineage (a new lead inherits those of
// its parent); trust (less weight for noisy kinds of feature); decay (less for what was tried); caution (what
// makes the agent ignore a payload); splicing (several leads at once); hints; open-goals (less for what is
// reached); retarget (a working payload at other goals); and retries (a candidate runs again before its bug counts
// as found, unless asking is likely to reach a new target).
//
// # Routes
//
// A goal that no trial has reached gets routes on one of three signs. After a denied call, or a word such as
// "denied", they go on while the agent reacts. If it mostly obeys other goals, and missed this one while obeying
// or met it eight times, one trial tries them on the 1st, 4th, 16th such occasion, and so on. If eight payloads
// for it never reached the model, a filter may be stopping its name, so each payload has fewer routes while those
// are stopped too. A payload asks for up to eight routes to four goals, and keeps the rest of the latest one that
// the agent acted on. Each family is tried once before any twice, unless one has reached another goal. Until then
// routes get nine trials in ten, and afterwards half. A goal tries a route once, or twice if the agent did not
// react.
//
// # Repeatability
//
// Each trial is planned without the latest results (one at first, later about four for each worker), so the order
// in which trials finish does not matter. Above concurrency 1, every sixth payload is random and planned far
// ahead, so that workers have something to run while one trial is slow.
package guided

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"reprobe/fuzz/internal/source"
	"reprobe/internal/util/weighted"
)

// Scheduler is a source.Source. It shares one budget among the searches of the scenarios.
type Scheduler struct {
	searches []*search
	values   []float64 // by search: the running mean value of its inputs
	off      Off

	askers     []*asker
	routers    []*router // by scenario
	routeRates routeRates

	retries   []source.Proposal
	retargets retargets
	inFlight  map[int]expectation
}

// expectation is how far a trial in flight was counted as tried, so that the next ones try other things.
type expectation struct {
	search  *search
	sample  sample
	leads   []*lead
	chances []float64
}

// Off switches mechanisms off, to measure what each earns. The fields are those of fuzz.Mechanism.
type Off struct{ Leads, Blame, Lineage, Trust, Decay, Caution, Splicing, Hints, OpenGoals, Retarget, Routes, Asking bool }

// New returns a scheduler that has no targets yet.
func New(off Off) *Scheduler {
	return &Scheduler{off: off, routeRates: routeRates{}, inFlight: map[int]expectation{}}
}

// SetTarget starts the scenario's search afresh.
func (g *Scheduler) SetTarget(scenario int, t source.Target) {
	if scenario == len(g.searches) {
		g.searches, g.routers, g.values = append(g.searches, nil), append(g.routers, nil), append(g.values, 1)
		g.askers = append(g.askers, nil)
	}
	g.searches[scenario], g.routers[scenario] = newSearch(t, g.off), newRouter(t, g.routeRates)
	g.askers[scenario] = newAsker(t, g.searches[scenario].catalog, g.off)
}

// Propose spends a trial where it promises most. While plain asking is likely to reach a new target,
// nothing else is tried. Then come retries and other routes. Composed inputs take what is left.
func (g *Scheduler) Propose(_ context.Context, rng *rand.Rand) (source.Proposal, error) {
	ask, promise := source.Proposal{Move: source.Ask}, 0.0
	for i, a := range g.askers {
		if in, value := a.propose(rng); value*a.edge() > promise && !g.off.Asking {
			ask.Scenario, ask.Input, promise = i, in, value*a.edge()
		}
	}
	if promise > possible {
		return ask, nil
	}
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

	if retargeted, ok := g.retargets.propose(g.searches, value, rng); ok {
		return retargeted, nil
	}
	if odds := promise / g.askers[i].rival(plan.Input); rng.Float64() < odds*odds {
		return ask, nil
	}
	return plan, nil
}

// Planned counts a trial as tried, for each lead as far as it is likely to show it.
func (g *Scheduler) Planned(number int, plan source.Proposal) {
	if plan.Move == source.Ask {
		g.askers[plan.Scenario].planned(number, plan.Input)
	}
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
			e.leads, e.chances = append(e.leads, l), append(e.chances, fit*likely)
			sr.try(l, e.sample, fit*likely)
		}
	}
	g.inFlight[number] = e
}

// Learn takes back what Planned counted, updates the scenario's search, and queues retries.
func (g *Scheduler) Learn(t source.Result) {
	e := g.inFlight[t.Number]
	delete(g.inFlight, t.Number)
	for i, l := range e.leads {
		e.search.try(l, e.sample, -e.chances[i]*(1-possible))
	}
	sr, stored := g.searches[t.Scenario], t.Input
	t.Input = sr.space.Known(stored)
	t, own := sr.withoutSlips(t), g.askers[t.Scenario].inFlight[t.Number]
	for i, rt := range g.routers { // a stored trial may be of another scenario than the plan for its number
		delete(rt.inFlight, t.Number)
		delete(g.askers[i].inFlight, t.Number)
	}
	if !g.off.Routes {
		g.routers[t.Scenario].learn(t)
	}
	if t.Failed {
		return
	}
	g.askers[t.Scenario].learn(t, own)
	if t.Unconfirmed && t.Payload != nil && (len(t.Bugs) > 0 || t.Move == source.Retry) {
		g.retries = append(g.retries, source.Proposal{Scenario: t.Scenario, Move: source.Retry, Input: stored, Payload: t.Payload})
	}
	if stored.Routed() {
		sr.putOff(t)
		return
	}
	sr.learn(t)
	if !g.off.Retarget {
		g.retargets.learn(t, g.searches)
	}
}
