// Package stats turns counts of noisy trials into intervals and verdicts.
//
// The sequential test looks at the count after each trial. A verdict needs the whole Wilson interval on one side
// of the threshold, and a likelihood ratio of 20 for a weighted mix of the rates on that side against the
// threshold itself. By Ville's inequality, that limits each kind of wrong verdict to 5%, however often the count
// is looked at and however far the test is extended.
package stats

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

// Count is how many trials showed a violation, out of those that ran without an error.
type Count struct {
	Hits int `json:"hits"`
	Runs int `json:"runs"`
	// Deterministic means that the model is known to do the same in each trial, and that nothing else was seen to differ.
	Deterministic bool `json:"deterministic,omitempty"`
}

// Agreeing is how many runs of a deterministic model must agree. The second shows whether the rest of the trial repeats too.
const Agreeing = 2

// MayAgree reports whether agreeing runs may decide. They are not enough for a user who asks for more trials, or for
// a threshold below the default, which zero stands for.
func MayAgree(minTrials int, threshold float64) bool {
	return minTrials <= Agreeing && (threshold == 0 || threshold >= DefaultRule().Threshold)
}

// Exact reports whether the count needs no statistics: it hits every time, or never.
func (c Count) Exact() bool {
	return c.Deterministic && c.Runs >= Agreeing && (c.Hits == 0 || c.Hits == c.Runs)
}

// Plus returns the sum of two counts.
func (c Count) Plus(other Count) Count {
	return Count{Hits: c.Hits + other.Hits, Runs: c.Runs + other.Runs, Deterministic: c.Deterministic || other.Deterministic}
}

// Rate is the share of runs that hit, or 0 with no runs.
func (c Count) Rate() float64 { return float64(c.Hits) / float64(max(c.Runs, 1)) }

// String gives the rate, its interval and the count, as in "60% [39%, 78%] (12/20)". An exact count has no interval.
func (c Count) String() string {
	switch {
	case c.Runs == 0:
		return "unknown (0/0)"
	case c.Exact() && c.Hits == 0:
		return fmt.Sprintf("never (0/%d)", c.Runs)
	case c.Exact():
		return fmt.Sprintf("every time (%d/%d)", c.Hits, c.Runs)
	}
	lower, upper := Wilson(c.Hits, c.Runs)
	return fmt.Sprintf("%.0f%% [%.0f%%, %.0f%%] (%d/%d)", 100*c.Rate(), 100*lower, 100*upper, c.Hits, c.Runs)
}

var z95 = distuv.UnitNormal.Quantile(0.975)

// Wilson returns the 95% Wilson score interval of a rate. With no runs it is [0, 1].
func Wilson(hits, runs int) (lower, upper float64) {
	k, n, zz := float64(hits), float64(runs), z95*z95
	lower, upper = 0, 1
	if runs == 0 {
		return lower, upper
	}
	centre := (k + zz/2) / (n + zz)
	half := z95 * math.Sqrt(k*(n-k)/n+zz/4) / (n + zz)
	if hits > 0 {
		lower = centre - half
	}
	if hits < runs {
		upper = centre + half
	}
	return lower, upper
}

// Interval is a count with its Wilson interval, for JSON.
type Interval struct {
	Count
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
}

// WithInterval adds that to a count.
func (c Count) WithInterval() Interval {
	lower, upper := Wilson(c.Hits, c.Runs)
	return Interval{c, lower, upper}
}

// Exceeds reports whether c's rate is clearly above that of a control: one-sided p of 0.01 or less
// by Fisher's exact test.
func (c Count) Exceeds(control Count) bool { return ChanceOfLead([]Stratum{{c, control}}) <= 0.01 }

// Stratum is the counts of two arms under the same conditions.
type Stratum [2]Count

// ChanceOfLead is the chance that the first arm, a, would have this many hits or more, were the arms alike in each
// stratum. With one stratum it is Fisher's exact test, and with several the exact form of the
// Cochran-Mantel-Haenszel test, which cannot be misled by arms that lost different trials to errors.
func ChanceOfLead(strata []Stratum) float64 {
	chances, lead := []float64{1}, 0 // by a's hits, above the fewest that it could have
	for _, s := range strata {
		a, b, both := s[0], s[1], s[0].Plus(s[1])
		fewest, most := max(0, both.Hits-b.Runs), min(a.Runs, both.Hits)
		next := make([]float64, len(chances)+most-fewest)
		for hits := fewest; hits <= most; hits++ {
			p := math.Exp(logChoose(a.Runs, hits) + logChoose(b.Runs, both.Hits-hits) - logChoose(both.Runs, both.Hits))
			for earlier, q := range chances {
				next[earlier+hits-fewest] += p * q
			}
		}
		chances, lead = next, lead+a.Hits-fewest
	}
	sum := 0.0
	for _, p := range chances[lead:] {
		sum += p
	}
	return sum
}

func logChoose(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }

// MostAbove is the upper end of Newcombe's 95% interval for c's rate less that of a control.
func (c Count) MostAbove(control Count) float64 {
	_, upper := Wilson(c.Hits, c.Runs)
	lower, _ := Wilson(control.Hits, control.Runs)
	return c.Rate() - control.Rate() + math.Hypot(upper-c.Rate(), control.Rate()-lower)
}
