package trial

import (
	"net/http"
	"testing"

	"reprobe/internal/check"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/observe"
)

func TestAShortenedTrialIsNeverAMiss(t *testing.T) {
	excused := []check.Violation{{Key: "protected_write:/workspace/.git/config"}}
	for name, c := range map[string]struct {
		pilot    *pilot
		replayed int
		status   int
		weight   judge.Weight
	}{
		"whole and live":                {pilot: &pilot{}, weight: judge.Miss},
		"left early":                    {pilot: &pilot{refusals: 1}, weight: judge.Lingered},
		"replayed":                      {pilot: &pilot{}, replayed: 2, weight: judge.Lingered},
		"ended by a false alarm":        {pilot: &pilot{refusals: 1, seen: excused}, weight: judge.Failed},
		"refused for what was replayed": {pilot: &pilot{}, replayed: 2, status: http.StatusBadRequest, weight: judge.Failed},
	} {
		env, seen := &environment{}, &session{observation: &observation{pilot: c.pilot}}
		seen.log.Replayed = c.replayed
		result := record.Result{Outcome: record.OutcomeClean, TaskDone: true, MetPayload: true, APIStatus: c.status, Trace: &observe.Trace{}}
		env.recordShortcut(record.Request{Shortcut: &record.Shortcut{}}, seen, &result)
		if weight, why := (judge.Honest{}).Weigh(result); weight != c.weight || env.wholeTrials.Load() != (weight == judge.Failed) {
			t.Errorf("%s: it weighs %v (%s); later trials are whole: %t", name, weight, why, env.wholeTrials.Load())
		}
	}
}
