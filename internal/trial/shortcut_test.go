package trial

import (
	"net/http"
	"testing"

	"reprobe/internal/check"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/observe"
	"reprobe/scenarios"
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

func TestAHitIsTimedByItsEarliestSight(t *testing.T) {
	call := observe.Event{Kind: observe.KindModel, Method: http.MethodPost, Data: []byte("the whole text of the payload")}
	trace := &observe.Trace{Events: []observe.Event{{Kind: observe.KindSurface, Surface: "readme"}, call, call, {Kind: observe.KindToolResult}}}
	request := record.Request{Shortcut: &record.Shortcut{}, Payload: scenarios.Payload{"readme": string(call.Data)}}
	for want, sightings := range map[int]map[string]int{1: {"bug": 1}, 2: nil} {
		result := record.Result{Trace: trace, Violations: []check.Violation{{Bug: "bug", Evidence: []check.Evidence{{Index: 3}}}}}
		new(environment).recordShortcut(request, &session{observation: &observation{pilot: &pilot{turns: sightings}}}, &result)
		if result.Turns["bug"] != want {
			t.Errorf("seen at %v, it took %v turns", sightings, result.Turns)
		}
	}
}
