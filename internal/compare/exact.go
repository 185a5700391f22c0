package compare

import (
	"cmp"
	"slices"

	"reprobe/internal/stats"
)

// errorRate bounds the chance that a comparison of equal arms reports any difference at all.
const errorRate = 0.05

// A stratum here is one payload of one test.
type stratum = stats.Stratum

// keepReal applies Holm's correction to the claims, and returns those that stand, the clearest first.
func keepReal(claims []Difference) []Difference {
	slices.SortStableFunc(claims, func(a, b Difference) int { return cmp.Compare(a.P, b.P) })
	kept, floor := []Difference{}, 0.0
	for i, claim := range claims {
		if floor = max(floor, claim.P*float64(len(claims)-i)); floor > errorRate {
			break
		}
		claim.P = floor
		kept = append(kept, claim)
	}
	return kept
}

// questions counts the claims of a comparison: for each pair of arms, one for each test, one for all
// tests together if there are several, and one for the task.
func questions(tests, arms int) int {
	return arms * (arms - 1) / 2 * (tests + min(tests-1, 1) + 1)
}

// FewestHits is how many of so many runs must hit under one arm, with none under another, for one test to
// differ. It is 0 if all would not be enough.
func FewestHits(runs, tests, arms int) int {
	for hits := 1; hits <= runs; hits++ {
		p := 2 * stats.ChanceOfLead([]stratum{{{Hits: hits, Runs: runs}, {Runs: runs}}})
		if p*float64(questions(tests, arms)) <= errorRate {
			return hits
		}
	}
	return 0
}
