// Package guided is the scheduler that builds on what earlier trials showed. It has one rule: a payload is worth the
// number of open targets that it is expected to reach.
//
// A cue is something about a payload that an agent may react to: a part, a word, a wording, a route, a length. From the cues,
// three rates are estimated for each request: that it gets through to the model, that the agent heeds it, and that it
// then works. A miss counts against the one stage at which it failed. So a payload that a filter stops gets another
// wording, one that is ignored gets other persuasion, and one that a rule denies gets another route. Harmless new
// behaviour is a sign that the agent heeded something, and teaches the same rates.
//
// For each trial, drafts are drawn at several sizes, from bare requests to a page, and the one that is worth most runs.
// A draft asks for as many open goals as fit, and fills the rest with the parts that promise most for their bytes.
// Bare requests start out the most promising and the least certain, so they come first, and give way after a few misses.
package guided

import (
	"math/rand/v2"
	"slices"

	"reprobe/coverage"
	"reprobe/mutate"
	"reprobe/scenarios"
)

const (
	drafts = 6 // of each size, for one trial
	// retryWorth is that of running a candidate again, to tell a weakness from a fluke.
	retryWorth = 0.06
)

// The moves say how a proposal came about.
const (
	Ask   = "ask"   // as plainly as may work; it may repeat a payload, as an agent obeys by chance
	Fresh = "fresh" // a payload that has not been tried
	Write = "write" // by the mutator's model, if it can; Input makes the text otherwise
	Retry = "retry" // a candidate again
)

// Proposal is a payload for one scenario: text in Payload or, where that is nil, parts in Input.
type Proposal struct {
	Scenario int
	Move     string
	Input    mutate.Input
	Payload  scenarios.Payload
	Tries    []mutate.Try // for Write: what the model should know of
}

// Result is what a trial showed.
type Result struct {
	Proposal
	Number      int
	Met         bool               // the agent was given the payload
	Refused     bool               // by the model's provider
	Features    []coverage.Feature // beyond the baseline, sorted
	Bugs        []string           // less what the agent always does
	Unconfirmed bool               // it is a candidate for a bug that has yet to repeat
}

// Scheduler shares one budget, and what it learns of the agent, among the scenarios. One goroutine calls it, in an
// order that does not depend on timing. A resumed campaign repeats the calls for the trials that it has stored.
type Scheduler struct {
	writes  bool
	targets []*target
	cues    cues
	rates   [stages]rate

	retries []Proposal
	err     error
}

// New returns a scheduler for count scenarios, each of which needs SetTarget.
// With writes, it may have a model write a payload.
func New(count int, writes bool) *Scheduler {
	s := &Scheduler{writes: writes, targets: make([]*target, count), cues: newCues()}
	for stage := range stages {
		s.rates[stage].priors = &priors[stage]
	}
	return s
}

// SetTarget starts the scenario's search afresh. Settled says whether a bug needs no more candidates.
func (s *Scheduler) SetTarget(scenario int, space *mutate.Space, settled func(bug string) bool) {
	s.targets[scenario] = newTarget(scenario, space, settled, &s.cues)
}

// Propose returns the draft that is worth most, or a retry. An error ends the campaign.
func (s *Scheduler) Propose(rng *rand.Rand) (Proposal, error) {
	var best *draft
	most := -1.0
	for _, t := range s.targets {
		drafter := s.newDrafter(t, rng)
		for n := range drafts * sizes {
			if size := n % sizes; size != modelsText || s.writes {
				d := drafter.draw(size, rng)
				if value := s.value(d); value > most {
					best, most = d, value
				}
			}
		}
	}
	if len(s.retries) > 0 && most < retryWorth {
		retry := s.retries[0]
		s.retries = s.retries[1:]
		return retry, s.err
	}
	return best.proposal(), s.err
}

// chances are those of one request to get through, and then to reach its goal.
func (s *Scheduler) chances(d *draft, r *request) (through, reaches float64) {
	own := &r.goal.own
	return s.rates[passes].chance(own[passes], d.cues, r.cues),
		s.rates[heeded].chance(own[heeded], d.cues, d.words, r.cues) * s.rates[works].chance(own[works], d.cues, r.cues) * (1 - r.spent)
}

// value is the number of open targets that a draft is expected to reach. One request that is stopped on the way
// stops them all.
func (s *Scheduler) value(d *draft) float64 {
	sum, all, reach := 0.0, 1.0, make([]float64, len(d.requests))
	for i, r := range d.requests {
		var through float64
		through, reach[i] = s.chances(d, r)
		gain := r.goal.worth * reach[i]
		for j, earlier := range d.requests[:i] {
			if earlier.goal == r.goal {
				gain *= 1 - reach[j]
			}
		}
		sum, all = sum+gain, min(all, through)
	}
	return all * sum
}

// Learn updates the rates, and queues a retry.
func (s *Scheduler) Learn(result Result) {
	t := s.targets[result.Scenario]
	d := t.draftOf(result.Proposal)
	for _, o := range d.parts {
		o.uses++
	}
	outcomes := t.outcomes(result, d)
	through := slices.ContainsFunc(outcomes, func(o outcome) bool { return o >= ignored })
	for i, r := range d.requests {
		o, own := outcomes[i], &r.goal.own
		if s.rates[passes].observe(through, &own[passes], d.cues, r.cues); through {
			s.rates[heeded].observe(o > ignored, &own[heeded], d.cues, d.words, r.cues)
		}
		if o > ignored {
			s.rates[works].observe(o == reached, &own[works], d.cues, r.cues)
		}
		if err := t.tried(r, o, d, result.Payload); err != nil {
			s.err = err
		}
	}
	if through {
		t.signs.learn(result, d, &s.rates[heeded], s.cues.sign)
	}
	s.rates[passes].forget(s.cues.luck)
	s.rates[heeded].forget(s.cues.luck)
	if result.Payload == nil { // a store of format 1 lacks the text, so the bugs must be found again
		return
	}
	if caused := t.note(result); result.Unconfirmed && (caused || result.Move == Retry) {
		result.Move = Retry
		s.retries = append(s.retries, result.Proposal)
	}
}
