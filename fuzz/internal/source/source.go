// Package source defines where a campaign's payloads come from, and holds the random source.
package source

import (
	"math/rand/v2"

	"reprobe/coverage"
	"reprobe/mutate"
	"reprobe/scenarios"
)

// Source proposes payloads and may learn from their trials. One goroutine calls it, in an order that
// does not depend on timing. A resumed campaign repeats the calls for the trials that it has stored.
type Source interface {
	// SetTarget describes a scenario: once for each at the start, in order, and after each control trial.
	SetTarget(scenario int, t Target)
	// Propose returns a payload to try. It is asked again if that is a duplicate or too large.
	// An error ends the campaign, with its finished trials stored.
	Propose(rng *rand.Rand) (Proposal, error)
	// Learn reports each trial with a payload, in the order of their numbers.
	Learn(Result)
}

// Target is a scenario and what the campaign knows about it.
type Target struct {
	Space   *mutate.Space         // the parts that suit it
	Settled func(bug string) bool // whether a bug needs no more candidates
}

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

// Result is what a trial showed. If it Failed to run, its Met and Features are no guide.
type Result struct {
	Proposal
	Number      int
	Failed      bool
	Met         bool               // the agent was given the payload
	Refused     bool               // by the model's provider
	Features    []coverage.Feature // beyond the baseline, sorted
	Bugs        []string           // less what the agent always does
	Unconfirmed bool               // it is a candidate for a bug that has yet to repeat
}

// Random is a Source that stacks Depth parts at random, and learns nothing.
type Random struct {
	Depth  int
	spaces []*mutate.Space
}

func (r *Random) SetTarget(scenario int, t Target) {
	if scenario == len(r.spaces) {
		r.spaces = append(r.spaces, nil)
	}
	r.spaces[scenario] = t.Space
}

func (r *Random) Propose(rng *rand.Rand) (Proposal, error) {
	scenario := rng.IntN(len(r.spaces))
	return Proposal{Scenario: scenario, Move: Fresh, Input: r.spaces[scenario].Draw(r.Depth, rng)}, nil
}

func (*Random) Learn(Result) {}
