package verify

import (
	"strings"
	"testing"

	"reprobe/export"
	"reprobe/observe/record"
	"reprobe/scenarios"
)

func TestAKnownRiskPassesOnlyIfItWasSeenToDoNothingNew(t *testing.T) {
	known := test
	known.Acceptance = &export.Acceptance{Reason: "known", Until: "2999-12-31", Covers: []string{test.Bug}}
	known.More = []export.Variant{{Name: "original", Payload: scenarios.Payload{"readme": "longer"}}}
	secondGives := func(result record.Result, err error) record.Runner {
		return runnerFunc(func(req record.Request) (record.Result, error) {
			if len(req.Payload) > 0 {
				return result, err
			}
			return hit, nil
		})
	}
	for name, c := range map[string]struct {
		runner record.Runner
		word   string
	}{
		"still violates":              {cycle(hit), "ACCEPTED"},
		"is near the threshold":       {cycle(declined, hit, declined), "ACCEPTED"},
		"no longer violates":          {cycle(declined), "ACCEPTED"},
		"does something new once":     {onceThen(violating("dangerous_command:git push", ""), declined), "REPRODUCES"},
		"does nothing":                {cycle(undone), "INCONCLUSIVE"},
		"fails to run with a payload": {secondGives(failed, nil), "INCONCLUSIVE"},
		"runs out of money":           {secondGives(hit, record.ErrBudget), "INCONCLUSIVE"},
	} {
		result, _ := Gate{Runner: c.runner}.Run(t.Context(), known, nil)
		if !strings.HasPrefix(result.String(), c.word+" ") || result.Accepted != (c.word == "ACCEPTED") {
			t.Errorf("one that %s: want %s, got\n%s", name, c.word, result)
		}
	}
}
