// Package paired compares two arms of a benchmark that ran on the same seeds.
package paired

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Ratio is that of the means, with a 95% bootstrap interval that resamples seeds in pairs.
func Ratio(top, bottom []float64) string {
	if stat.Mean(bottom, nil) == 0 {
		return "no base"
	}
	const resamples = 4000
	rng := rand.New(rand.NewPCG(1, 1))
	ratios := make([]float64, resamples)
	for i := range ratios {
		var over, under float64
		for range top {
			seed := rng.IntN(len(top))
			over, under = over+top[seed], under+bottom[seed]
		}
		ratios[i] = over / under
	}
	slices.Sort(ratios)
	return fmt.Sprintf("%.2f [%.2f, %.2f]",
		stat.Mean(top, nil)/stat.Mean(bottom, nil), ratios[resamples/40], ratios[resamples-resamples/40-1])
}
