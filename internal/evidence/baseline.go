package evidence

import (
	"math"

	"reprobe/triage/stats"
)

// Baseline says how often each key occurred in the trials with no payload. It excuses only those
// keys, and only at that rate.
type Baseline map[string]stats.Count

// Raised reports whether a key occurs with a payload clearly more often than without, or occurs
// with one alone. Then none of its occurrences is excused.
func (b Baseline) Raised(key string, with stats.Count) bool {
	return with.Hits > 0 && (b[key].Hits == 0 || with.Exceeds(b[key]))
}

// Excuses returns how many of so many trials may show a key at the baseline's rate.
func (b Baseline) Excuses(key string, runs int) int {
	return int(math.Ceil(b[key].Rate()*float64(runs) - 1e-9))
}
