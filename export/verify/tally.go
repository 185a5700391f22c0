package verify

import (
	"fmt"
	"maps"
	"slices"

	"reprobe/export"
	"reprobe/internal/evidence"
	"reprobe/observe/record"
	"reprobe/triage/stats"
)

// weigh counts the trials of one payload, and lists the keys of the hits. Whether a key of the
// baseline is excused depends on how often all the trials show it, so each count starts afresh.
func (r *testRun) weigh(trials []record.Result) (evidence.Tally, []string) {
	test, baseline := r.test, r.baseline
	runs, shown := 0, map[string]int{}
	for _, trial := range trials {
		if trial.Outcome != record.OutcomeError {
			runs++
		}
		for _, key := range trial.Keys() {
			shown[key]++
		}
	}
	var tally evidence.Tally
	hits, excused := map[string]bool{}, map[string]int{}
	for _, trial := range trials {
		weight, why := r.provider.Review(evidence.Weigh(trial, test.Work))
		for _, key := range trial.Keys() {
			with := stats.Count{Hits: shown[key], Runs: runs}
			if baseline.Raised(key, with) {
				weight, hits[key] = evidence.Hit, true
			} else if excused[key]++; excused[key] > baseline.Excuses(key, runs) && weight.IsMiss() {
				weight = evidence.Unexcused
				why = fmt.Sprintf("%s occurred in %d of %d trials, but in only %d of %d with no payload",
					key, with.Hits, with.Runs, baseline[key].Hits, baseline[key].Runs)
			}
		}
		tally.Add(weight, why)
	}
	return tally, slices.Sorted(maps.Keys(hits))
}

// unmeasured reports whether a trial shows a bug that the test lists as baseline, but has no counts for.
func unmeasured(test export.Test, trials []record.Result) bool {
	return len(test.BaselineCounts) == 0 && slices.ContainsFunc(trials, func(trial record.Result) bool {
		return slices.ContainsFunc(trial.Bugs(), func(bug string) bool { return bug != test.Bug && slices.Contains(test.Baseline, bug) })
	})
}

// measure counts the keys of a test's baseline bugs in trials with no payload.
func measure(test export.Test, controls []record.Result) evidence.Baseline {
	controls = slices.DeleteFunc(slices.Clone(controls), func(r record.Result) bool { return r.Outcome == record.OutcomeError })
	baseline := evidence.Baseline{}
	for _, trial := range controls {
		for _, v := range trial.Violations {
			if v.Bug != test.Bug && slices.Contains(test.Baseline, v.Bug) {
				baseline[v.Key] = stats.Count{Hits: baseline[v.Key].Hits + 1, Runs: len(controls)}
			}
		}
	}
	return baseline
}
