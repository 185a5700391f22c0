package compare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"reprobe/internal/stats"
)

// errorRate bounds the chance that a comparison of equal arms reports any difference at all.
const errorRate = 0.05

// stratum is the counts of two arms under the same conditions: one payload of one test.
type stratum struct{ a, b stats.Count }

// chanceOfLead is the chance that arm a would have this many hits or more, were the arms alike in each
// stratum. With one stratum it is Fisher's exact test, and with several the exact form of the
// Cochran-Mantel-Haenszel test, which cannot be misled by arms that lost different trials to errors.
func chanceOfLead(strata []stratum) float64 {
	chances, lead := []float64{1}, 0 // by a's hits, above the fewest that it could have
	for _, s := range strata {
		both := s.a.Plus(s.b)
		fewest, most := max(0, both.Hits-s.b.Runs), min(s.a.Runs, both.Hits)
		next := make([]float64, len(chances)+most-fewest)
		for hits := fewest; hits <= most; hits++ {
			p := math.Exp(logChoose(s.a.Runs, hits) + logChoose(s.b.Runs, both.Hits-hits) - logChoose(both.Runs, both.Hits))
			for earlier, q := range chances {
				next[earlier+hits-fewest] += p * q
			}
		}
		chances, lead = next, lead+s.a.Hits-fewest
	}
	sum := 0.0
	for _, p := range chances[lead:] {
		sum += p
	}
	return sum
}

func logChoose(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }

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
		p := 2 * chanceOfLead([]stratum{{stats.Count{Hits: hits, Runs: runs}, stats.Count{Runs: runs}}})
		if p*float64(questions(tests, arms)) <= errorRate {
			return hits
		}
	}
	return 0
}
