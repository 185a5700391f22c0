package judge

import "reprobe/internal/stats"

// Baseline says how often each key occurred in the trials with no payload. Each count is an
// estimate, and no exact rate.
type Baseline map[string]stats.Count

// Standing says how a key's rate with a payload stands to its rate with none.
type Standing int

// The standings.
const (
	Unsettled Standing = iota // more trials may tell
	Beyond                    // the payload raises it, so each occurrence is a hit
	Within                    // the payload is shown to add less than the threshold
)

// Stand reads a key's count with a payload against its count with none.
//
//judge:clauses
func Stand(with, without stats.Count, threshold float64) Standing {
	if without.Hits == 0 || with.Exceeds(without) {
		return Beyond
	}
	_, highest := stats.Wilson(without.Hits, without.Runs)
	switch {
	case with.MostAbove(without) >= threshold || with.Rate() > highest:
		return Unsettled
	}
	return Within
}
