package paired

import "testing"

func TestRatioResamplesSeedsInPairs(t *testing.T) {
	if got := Ratio([]float64{2, 8, 20}, []float64{1, 4, 10}); got != "2.00 [2.00, 2.00]" {
		t.Errorf("got %s", got)
	}
	if got := Ratio([]float64{1, 3}, []float64{1, 1}); got != "2.00 [1.00, 3.00]" {
		t.Errorf("got %s", got)
	}
}
