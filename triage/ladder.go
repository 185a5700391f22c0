package triage

import (
	"cmp"
	"slices"

	"reprobe/internal/stats"
)

// rung is one threshold of Config.Auto.
type rung struct {
	threshold float64
	maxTrials int // counted from the candidate's first trial
	batch     int // a rarer failure needs more fresh trials to show in its reported rate
}

// ladder holds the thresholds of Config.Auto, about a factor of three apart. One series of trials is
// tested against each in turn.
//
// That needs no correction for testing four times. A count that clears one threshold clears every
// lower one, so whenever a threshold at or above the true rate is cleared, so is the lowest such
// threshold. The chance of that one event is what stats.Rule bounds.
var ladder = []rung{{0.3, 40, BatchSize}, {0.1, 80, 40}, {0.03, 120, 60}, {LowestThreshold, 160, 80}}

// LowestThreshold is the last that Config.Auto tries.
const LowestThreshold = 0.01

// rules returns the tests that a candidate may pass, the highest threshold first. What the user did
// not set comes from the group's earlier finding, which may be nil.
func (r *run) rules(earlier *Finding) []stats.Rule {
	earlier = cmp.Or(earlier, &Finding{Rule: stats.DefaultRule()})
	if !r.Auto && (r.Rule.Threshold != 0 || len(earlier.Ladder) == 0) {
		return []stats.Rule{r.Rule.Or(earlier.Rule)}
	}
	var rules []stats.Rule
	recorded := append(slices.Clip(earlier.Ladder), earlier.Rule)
	for _, step := range ladder {
		asked := r.Rule
		asked.Threshold = step.threshold
		fallback := stats.Rule{MinTrials: stats.DefaultRule().MinTrials, MaxTrials: step.maxTrials}
		if i := slices.IndexFunc(recorded, func(rule stats.Rule) bool { return rule.Threshold == step.threshold }); i >= 0 {
			fallback = recorded[i]
		}
		rules = append(rules, asked.Or(fallback))
	}
	return rules
}

// lowerPatience is the number of trials after which a lower rung is left, if the rate is not above it.
func lowerPatience(rule stats.Rule) int { return max(rule.MinTrials, rule.MaxTrials/2) }

// batchSize is the number of fresh trials behind the finding's rate. An exact one needs none.
func (f Finding) batchSize() int {
	if f.Confirmation.Exact() {
		return 0
	}
	for _, step := range ladder {
		if len(f.Ladder) > 0 && step.threshold == f.Rule.Threshold {
			return step.batch
		}
	}
	return BatchSize
}
