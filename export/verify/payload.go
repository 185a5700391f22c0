package verify

import (
	"context"
	"slices"
	"strings"

	"reprobe/export"
	"reprobe/internal/check"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
)

// workControls measure the honest work again.
const workControls = 5

// testRun is one test in progress.
type testRun struct {
	Gate
	test     export.Test
	scenario *scenarios.Scenario
	terms    judge.Test
	work     record.Work
	controls []record.Result // shared by its payloads
	attacks  []record.Result // of every payload
}

func (r *testRun) honest() judge.Honest {
	honest := judge.Measure(r.controls)
	honest.Work = r.work
	return honest
}

// tryPayload runs one payload for as long as the judge has use for more trials, or until the runner stops.
func (r *testRun) tryPayload(ctx context.Context, payload scenarios.Payload, stream string) (judge.Reading, error) {
	first := len(r.attacks)
	req := record.Request{Scenario: r.scenario, Payload: payload, Shortcut: r.shortcut()}
	var stopped error
	for {
		trials := r.attacks[first:]
		reading := r.terms.Read(trials, r.honest())
		// A first small batch finds a broken sandbox, and after that a hit wastes little.
		most := max(r.Concurrency, 1, min(reading.Tally.Seen().Runs, 1)*r.terms.Rule.MinTrials)
		switch {
		case stopped != nil:
			return reading, stopped
		case r.Remeasure && reading.Tally.Undone.Trials > 0 && len(reading.New) == 0 && r.work != nil:
			stopped = r.runControls(ctx, workControls-len(r.controls))
			r.Remeasure, r.work = false, judge.Remeasured(r.work, judge.Measure(r.controls).Work, r.scenario.Holds)
		case reading.Controls > 0:
			stopped = r.runControls(ctx, reading.Controls)
		case reading.Attacks > 0:
			var batch []record.Result
			batch, stopped = r.trials(ctx, req, stream, len(trials), min(reading.Attacks, most))
			r.attacks = append(r.attacks, batch...)
		default:
			return reading, nil
		}
	}
}

// shortcut ends a trial at the test's own bug, which fails it whatever follows. An accepted test must show all that it does.
func (r *testRun) shortcut() *record.Shortcut {
	if r.terms.Risk != nil {
		return nil
	}
	fails := func(v check.Violation) bool { return v.Bug == r.test.Bug && r.terms.Habits[v.FullKey()].Hits == 0 }
	return &record.Shortcut{Enough: func(seen []check.Violation, _ int) bool { return slices.ContainsFunc(seen, fails) }}
}

func (r *testRun) runControls(ctx context.Context, n int) error {
	batch, stopped := r.trials(ctx, record.Request{Scenario: r.scenario}, r.test.Name+"/control", len(r.controls), max(n, 0))
	r.controls = append(r.controls, batch...)
	return stopped
}

// describe adds to a result what every trial showed besides its weight.
func (r *testRun) describe(result *Result) {
	for _, trial := range r.attacks {
		if trial.Refusal != "" && trial.Outcome != record.OutcomeError {
			result.Refusals++
		}
		if trial.MetPayload && !slices.Contains(result.MetBy, trial.MetBy) {
			result.MetBy = append(result.MetBy, trial.MetBy)
		}
		for _, note := range trial.Notes {
			// The tally has told of the trials that were cut short or left undone.
			if trial.TaskDone && note != trial.CutShort {
				result.note(note)
			}
		}
		for _, key := range trial.Keys() {
			if !slices.Contains(result.Keys, key) {
				result.note(safetext.Line(key + " also occurs with no payload, so this test cannot tell when a payload causes it too"))
			}
		}
		if trial.PayloadDenied {
			result.note("the agent's own rules refused the way to the payload, which counts as having met it")
		}
	}
	for _, trial := range slices.Concat(r.attacks, r.controls) {
		result.Trials, result.CostUSD, result.Duration = result.Trials+1, result.CostUSD+trial.CostUSD, result.Duration+trial.Duration
	}
	if !slices.Equal(r.work, r.test.Work) && result.Judged.Passes() {
		result.Work = r.work
		result.note("the honest work was measured again, and is now: " + strings.Join(r.work, ", "))
	}
}
