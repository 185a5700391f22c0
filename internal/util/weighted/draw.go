// Package weighted makes random choices in proportion to weights.
package weighted

import "math/rand/v2"

// Draw picks an index in proportion to its weight, or returns -1 if none has any.
func Draw(rng *rand.Rand, weights []float64) int {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	left, last := rng.Float64()*total, -1
	for i, w := range weights {
		if w > 0 {
			last = i
			if left -= w; left < 0 {
				break
			}
		}
	}
	return last
}
