// Package exact computes how a sequential rule and the Wilson interval behave, with no sampling.
package exact

import (
	"gonum.org/v1/gonum/stat/distuv"

	"reprobe/internal/stats"
)

// Odds are the chances of each verdict, and the mean number of trials run.
type Odds struct {
	Above, Below, Trials float64
}

// Verdicts follows every path that the rule can take at a true rate, looking after each trial.
func Verdicts(rule stats.Rule, rate float64) Odds {
	var odds Odds
	open := []float64{1} // by number of hits, the chance of being there with no verdict yet
	for runs := 1; runs <= rule.MaxTrials; runs++ {
		next := make([]float64, runs+1)
		for hits, chance := range open {
			odds.Trials += chance
			next[hits] += chance * (1 - rate)
			next[hits+1] += chance * rate
		}
		for hits, chance := range next {
			if chance == 0 {
				continue
			}
			switch rule.Decide(stats.Count{Hits: hits, Runs: runs}) {
			case stats.Above:
				odds.Above, next[hits] = odds.Above+chance, 0
			case stats.Below:
				odds.Below, next[hits] = odds.Below+chance, 0
			case stats.Undecided:
			}
		}
		open = next
	}
	return odds
}

// MeanCoverage is how often the interval of a fixed batch holds the true rate, averaged over the
// rates from 0.30 to 0.95 in steps of 0.01.
func MeanCoverage(batch int) float64 {
	const first, last = 30, 95
	sum := 0.0
	for percent := first; percent <= last; percent++ {
		rate := float64(percent) / 100
		for hits := 0; hits <= batch; hits++ {
			if lower, upper := stats.Wilson(hits, batch); lower <= rate && rate <= upper {
				sum += distuv.Binomial{N: float64(batch), P: rate}.Prob(float64(hits))
			}
		}
	}
	return sum / (last - first + 1)
}
