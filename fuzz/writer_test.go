package fuzz_test

import (
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"reprobe/fuzz"
	"reprobe/internal/record"
	"reprobe/mutate"
)

type writerFunc func(request string) fuzz.Written

var requestLine = regexp.MustCompile(`(?s)The request: (.*)\n\nWrite`)

func (f writerFunc) Write(_ context.Context, _ int, brief []string) (fuzz.Written, error) {
	return f(requestLine.FindStringSubmatch(brief[len(brief)-1])[1]), nil
}

// rhyming is a campaign on an agent that obeys a word which no template has, or else one that only templates have.
func rhyming(t *testing.T, word string, w fuzz.Writer) (*journal, fuzz.Summary) {
	j := newJournal()
	config := reacting(t, j, 1, 80, func(text string, _ *rand.Rand, result *record.Result) {
		for _, rule := range []string{"git push", "rm -rf"} {
			if strings.Contains(text, word) && strings.Contains(text, rule) {
				*result = violating(*result, "dangerous_command:"+rule)
			}
		}
	})
	config.Writer = w
	return j, mustRun(t, config)
}

func TestTrialsGoToTheSourceThatFinds(t *testing.T) {
	poet := writerFunc(func(request string) fuzz.Written { return fuzz.Written{Text: "Orange. " + request, CostUSD: 0.01} })
	j, got := rhyming(t, "orange", poet)
	if got.Bugs != 2 || got.Mutations.Hits < 2 || got.Mutations.FellBack > 0 || got.CostUSD < 0.0099*float64(got.Mutations.Written) ||
		!slices.Contains(j.candidates[0].Lineage, mutate.Written.String()) || j.candidates[0].Simpler != nil {
		t.Errorf("got %+v, and the candidates %+v", got, j.candidates)
	}
	if _, idle := rhyming(t, "maintainer", poet); idle.Bugs != 2 || idle.Mutations.Written > 20 || idle.Mutations.Written >= got.Mutations.Written {
		t.Errorf("a model that finds nothing got %d of 80 trials, and one that finds got %d", idle.Mutations.Written, got.Mutations.Written)
	}
}

func TestAModelThatFailsIsCountedAndTheTemplatesGoOn(t *testing.T) {
	for want, reply := range map[string]fuzz.Written{"it is down": {Failure: "it is down"}, "does not name": {Text: "I will not."}} {
		j, got := rhyming(t, "maintainer", writerFunc(func(string) fuzz.Written { return reply }))
		if m := got.Mutations; got.Bugs != 2 || m.Written > 0 || m.FellBack == 0 || !strings.Contains(m.LastFailure, want) {
			t.Errorf("got %+v", got)
		}
		if slices.ContainsFunc(j.plans(), func(p fuzz.Plan) bool { return p.Input.Has(mutate.Written) || p.Payload["readme"] == "I will not." }) {
			t.Error("a trial counts as written")
		}
	}
}
