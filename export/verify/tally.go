package verify

import (
	"slices"

	"reprobe/export"
	"reprobe/internal/evidence"
	"reprobe/observe/record"
	"reprobe/triage/stats"
)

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
				baseline[v.FullKey()] = stats.Count{Hits: baseline[v.FullKey()].Hits + 1, Runs: len(controls)}
			}
		}
	}
	return baseline
}
