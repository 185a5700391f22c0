package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"reprobe/fuzz"
	"reprobe/internal/bench/paired"
)

// result holds one arm's campaigns, by seed.
type result struct {
	arm       string
	campaigns []*tracker
}

// reachedBy counts each campaign's targets.
func (r result) reachedBy(trial int) []float64 {
	counts := make([]float64, len(r.campaigns))
	for i, c := range r.campaigns {
		for _, at := range c.reachedAt {
			if at <= trial {
				counts[i]++
			}
		}
	}
	return counts
}

// interval is a mean with Student's 95% interval, which unlike a bootstrap holds for a handful of seeds.
func interval(values []float64, most float64) string {
	n := float64(len(values))
	mean, spread := stat.MeanStdDev(values, nil)
	if n < 2 {
		return fmt.Sprintf("%.2f", mean)
	}
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * spread / math.Sqrt(n)
	return fmt.Sprintf("%.2f [%.1f, %.1f]", mean, max(mean-margin, 0), min(mean+margin, most))
}

func printTable(agent string, results []result, budget int) {
	fmt.Printf("\n| %s | by trial %d | by %d | by %d | each seed | guided against it | bytes | task done | errors |\n",
		agent, budget/5, budget/2, budget)
	fmt.Println("|---|---|---|---|---|---|---|---|---|")
	for _, r := range results {
		final, against := r.reachedBy(budget), ""
		for _, other := range results {
			if other.arm == string(fuzz.Guided) && r.arm != other.arm {
				against = paired.Ratio(other.reachedBy(budget), final)
			}
		}
		var trials, done, failed, bytes int
		for _, c := range r.campaigns {
			trials, done, failed, bytes = trials+c.trials, done+c.done, failed+c.errors, bytes+c.bytes
		}
		fmt.Printf("| %s | %.2f | %.2f | %s | %v | %s | %d | %d%% | %d of %d |\n", r.arm,
			stat.Mean(r.reachedBy(budget/5), nil), stat.Mean(r.reachedBy(budget/2), nil),
			interval(final, float64(len(r.campaigns[0].targets))), final, against, bytes/trials, 100*done/trials, failed, trials)
	}
}
