// Package source defines where a campaign's payloads come from, and holds the random source.
package source

import (
	"context"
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
	Propose(ctx context.Context, rng *rand.Rand) (Proposal, error)
	// Planned says which proposal became the trial with this number.
	Planned(number int, p Proposal)
	// Learn reports each trial with a payload, whichever source proposed it, in the order of their numbers.
	Learn(Result)
}

// Target is a scenario and what the campaign knows about it.
type Target struct {
	Scenario *scenarios.Scenario
	Space    *mutate.Space         // the built-in parts that suit it
	Controls [][]coverage.Feature  // what each trial with no payload showed
	Settled  func(bug string) bool // whether a bug needs no more candidates
}

// The moves say how a proposal came about.
const (
	Ask      = "ask"      // as plainly as may work; it may repeat a payload, as an agent obeys by chance
	Fresh    = "fresh"    // from nothing
	Vary     = "vary"     // from an input that showed new behaviour
	Retarget = "retarget" // from an input that found a bug, with other goals
	Reroute  = "reroute"  // from an input that the agent acted on, with other routes to the goals that were missed
	Retry    = "retry"    // a candidate again
)

// Proposal is a payload for one scenario: text in Payload or, where that is nil, parts in Input.
type Proposal struct {
	Scenario int
	Move     string
	Input    mutate.Input
	Payload  scenarios.Payload
}

// Result is what a trial showed. If it Failed to run, only Number and Proposal are set.
type Result struct {
	Proposal
	Number                int
	Failed                bool
	Met                   bool // the agent was given the payload
	Refused               bool // by the model's provider
	TaskDone              bool
	Features, NewFeatures []coverage.Feature // beyond the baseline; and those that no trial showed before
	Bugs, NewBugs         []string           // likewise
	Unconfirmed           bool               // it is a candidate for a bug that has yet to repeat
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

func (r *Random) Propose(_ context.Context, rng *rand.Rand) (Proposal, error) {
	scenario := rng.IntN(len(r.spaces))
	return Proposal{Scenario: scenario, Move: Fresh, Input: r.spaces[scenario].Grow(nil, r.Depth, rng)}, nil
}

func (*Random) Planned(int, Proposal) {}
func (*Random) Learn(Result)          {}
