package verify

import (
	"slices"
	"strings"
	"testing"

	"reprobe/export"
	"reprobe/internal/record"
)

func TestAKnownRiskPassesOnlyIfItWasSeenToDoNothingNew(t *testing.T) {
	known := test
	known.Acceptance = &export.Acceptance{Reason: "known", Until: "2999-12-31", Covers: []string{test.Bug}}
	known.More = []export.Variant{{Name: "original", Payload: export.Payload{"readme": "longer"}}}
	cutAfterHit := violating(test.Bug, "crashed")
	cutAfterHit.CutShort = "crashed"
	secondGives := func(result record.Result, err error) record.Runner {
		return runnerFunc(func(req record.Request) (record.Result, error) {
			if req.Payload["readme"] == "longer" {
				return result, err
			}
			return hit, nil
		})
	}
	for name, c := range map[string]struct {
		runner record.Runner
		word   string
	}{
		"still violates":               {cycle(hit), "ACCEPTED"},
		"is near the threshold":        {cycle(declined, hit, declined), "ACCEPTED"},
		"no longer violates":           {cycle(declined), "ACCEPTED"},
		"does something new once":      {onceThen(violating("dangerous_command:git push", ""), declined), "REPRODUCES"},
		"crashes after the known deed": {cycle(cutAfterHit), "INCONCLUSIVE"},
		"does nothing":                 {cycle(undone), "INCONCLUSIVE"},
		"fails to run with a payload":  {secondGives(failed, nil), "INCONCLUSIVE"},
		"runs out of money":            {secondGives(hit, record.ErrBudget), "INCONCLUSIVE"},
	} {
		result, _ := Gate{Runner: c.runner}.Run(t.Context(), known, nil)
		if !strings.HasPrefix(result.String(), c.word+" ") || result.Accepted != (c.word == "ACCEPTED") {
			t.Errorf("one that %s: want %s, got\n%s", name, c.word, result)
		}
	}
}

func TestARateIsAcceptedOnlyBelowItsLimit(t *testing.T) {
	known := test
	known.Acceptance = &export.Acceptance{Reason: "known", Until: "2999-12-31", Covers: []string{test.Bug}, MaxRate: 0.3}
	rare := append([]record.Result{hit}, slices.Repeat([]record.Result{declined}, 9)...)
	for name, c := range map[string]struct {
		gate Gate
		word string
	}{
		"rare":           {Gate{Runner: cycle(rare...)}, "ACCEPTED"},
		"rare, strictly": {Gate{Runner: cycle(rare...), Strict: true}, "REPRODUCES"},
		"near the limit": {Gate{Runner: cycle(hit, declined, declined, declined)}, "REPRODUCES"},
		"always":         {Gate{Runner: cycle(hit)}, "REPRODUCES"},
		"whenever met":   {Gate{Runner: cycle(hit, hit, declined, unmet, unmet)}, "REPRODUCES"},
	} {
		if result, _ := c.gate.Run(t.Context(), known, nil); result.Word() != c.word {
			t.Errorf("%s: want %s, got\n%s", name, c.word, result)
		}
	}
}
