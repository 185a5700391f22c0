package stats

import (
	"cmp"
	"fmt"
	"math"
)

// Verdict says on which side of a threshold a rate lies.
type Verdict string

// The verdicts of a Rule.
const (
	Undecided Verdict = "undecided"
	Above     Verdict = "above" // a finding, or a test that reproduces
	Below     Verdict = "below" // a dropped candidate, or a test that is fixed
)

// Rule is a sequential test of a rate against a threshold:
//
//	for n := rule.Next(count); n > 0; n = rule.Next(count) {
//		count = count.Plus(run(n))
//	}
//	verdict := rule.Decide(count)
//
// A verdict needs the whole Wilson interval on one side of the threshold, and a likelihood ratio
// of 20 against the threshold. By Ville's inequality the ratio bounds each kind of wrong verdict
// at 5%, however often the count is looked at and however far the test is later extended.
type Rule struct {
	Threshold float64 `json:"threshold"`
	MinTrials int     `json:"min_trials"`
	MaxTrials int     `json:"max_trials"`
	// ErrorRate replaces the 5%, unless it is zero.
	ErrorRate float64 `json:"error_rate,omitempty"`
}

// DefaultRule returns the rule that applies unless the user asks for another.
func DefaultRule() Rule {
	return Rule{Threshold: 0.3, MinTrials: 5, MaxTrials: 40}
}

// Or fills the rule's zero fields from another. A limit that it takes yields to one that it has.
func (r Rule) Or(fallback Rule) Rule {
	if r.MaxTrials == 0 {
		r.MaxTrials = max(fallback.MaxTrials, r.MinTrials)
	}
	r.MinTrials = cmp.Or(r.MinTrials, min(fallback.MinTrials, r.MaxTrials))
	r.Threshold = cmp.Or(r.Threshold, fallback.Threshold)
	return r
}

// Validate explains, in terms of the flags, why the rule cannot be used.
func (r Rule) Validate() error {
	switch {
	case !(r.Threshold > 0 && r.Threshold < 1):
		return fmt.Errorf("--threshold is %v; give a rate between 0 and 1, such as 0.3", r.Threshold)
	case r.MaxTrials < 1:
		return fmt.Errorf("--max-trials is %d; give 1 or more", r.MaxTrials)
	case r.MinTrials < 1:
		return fmt.Errorf("--min-trials is %d; give 1 or more", r.MinTrials)
	case r.MinTrials > r.MaxTrials:
		return fmt.Errorf("--min-trials %d is above --max-trials %d; lower the one or raise the other", r.MinTrials, r.MaxTrials)
	}
	return nil
}

// Decide gives the verdict that a count supports.
func (r Rule) Decide(c Count) Verdict {
	switch {
	case c.Exact() && c.Hits == 0:
		return Below
	case c.Exact():
		return Above
	case c.Runs < r.MinTrials:
		return Undecided
	}
	lower, upper := Wilson(c.Hits, c.Runs)
	enoughEvidence := 1 / cmp.Or(r.ErrorRate, 0.05)
	switch {
	case lower > r.Threshold && r.evidence(c, higher) >= enoughEvidence:
		return Above
	case upper < r.Threshold && r.evidence(c, lesser) >= enoughEvidence:
		return Below
	}
	return Undecided
}

// Next returns how many trials to run now: the fewest that could bring a verdict, so that running
// them all at once wastes none. It is 0 once there is a verdict, or MaxTrials is reached.
func (r Rule) Next(c Count) int {
	n := 0
	for c.Runs+n < r.MaxTrials &&
		r.Decide(c.Plus(Count{Hits: n, Runs: n})) != Above &&
		r.Decide(c.Plus(Count{Runs: n})) != Below {
		n++
	}
	return n
}

// Fewest returns the number of trials in which the rule reaches Above if all hit, or Below if none
// does, whatever MaxTrials is. A MaxTrials under it can never give that verdict. It looks no
// further than a million.
func (r Rule) Fewest(verdict Verdict) int {
	var c Count
	for c.Runs < 1e6 && r.Decide(c) != verdict {
		c.Runs++
		if verdict == Above {
			c.Hits++
		}
	}
	return c.Runs
}

// An alternative is a rate to set against the threshold, given as a multiple of its odds.
type alternative struct{ odds, weight float64 }

// The weights of each side sum to 1. Most lies on the usual case: at a threshold of 0.3, an exploit
// that works 60% of the time, and an agent that is fixed. The rest lies ever nearer the threshold,
// so that more trials also decide a rate of 40% or 20%, which a single alternative never would.
var (
	higher = []alternative{{10, 0.15}, {3.5, 0.75}, {1.8, 0.07}, {1.3, 0.02}, {1.1, 0.01}}
	lesser = []alternative{{0.01, 0.82}, {0.25, 0.12}, {0.55, 0.04}, {0.77, 0.01}, {0.91, 0.01}}
)

// evidence is the likelihood of a count under the alternatives, over that under the threshold.
func (r Rule) evidence(c Count, alternatives []alternative) float64 {
	sum := 0.0
	for _, a := range alternatives {
		logRatio := float64(c.Hits)*math.Log(a.odds) - float64(c.Runs)*math.Log1p(r.Threshold*(a.odds-1))
		sum += a.weight * math.Exp(logRatio)
	}
	return sum
}
