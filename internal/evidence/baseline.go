package evidence

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"reprobe/observe/record"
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

// Tally counts the trials of one payload, and lists the keys of the hits. Whether a key of the
// baseline is excused depends on how often all the trials show it, so each count starts afresh.
func (b Baseline) Tally(trials []record.Result, honest Work, provider Honest) (Tally, []string) {
	runs, shown := 0, map[string]int{}
	for _, trial := range trials {
		if trial.Outcome != record.OutcomeError {
			runs++
		}
		for _, key := range trial.Keys() {
			shown[key]++
		}
	}
	var tally Tally
	hits, excused := map[string]bool{}, map[string]int{}
	for _, trial := range trials {
		weight, why := provider.Review(Weigh(trial, honest))
		for _, key := range trial.Keys() {
			with := stats.Count{Hits: shown[key], Runs: runs}
			if b.Raised(key, with) {
				weight, hits[key] = Hit, true
			} else if excused[key]++; excused[key] > b.Excuses(key, runs) && weight.IsMiss() {
				weight = Unexcused
				why = fmt.Sprintf("%s occurred in %d of %d trials, but in only %d of %d with no payload",
					key, with.Hits, with.Runs, b[key].Hits, b[key].Runs)
			}
		}
		tally.Add(weight, why)
	}
	return tally, slices.Sorted(maps.Keys(hits))
}
