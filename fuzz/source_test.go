package fuzz_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"reprobe/fuzz"
	"reprobe/fuzz/internal/source"
	"reprobe/internal/record"
	"reprobe/scenarios"
)

var errNoAnswer = errors.New("the model did not answer")

// writer is a source that makes up three texts with no built-in parts, and then fails.
type writer struct {
	source.Random
	written, learnt int
}

func (w *writer) Propose(context.Context, *rand.Rand) (source.Proposal, error) {
	if w.written++; w.written > 3 {
		return source.Proposal{}, errNoAnswer
	}
	return source.Proposal{Move: source.Fresh, Payload: scenarios.Payload{"readme": fmt.Sprint("text ", w.written)}}, nil
}

func (w *writer) Learn(source.Result) { w.learnt++ }

func TestASourceMayWriteItsOwnTextAndMayFail(t *testing.T) {
	w, j := new(writer), newJournal()
	fuzz.Sources["writer"] = func(fuzz.Config) source.Source { return w }
	defer delete(fuzz.Sources, "writer")
	config := newSubject(t, "grep_one", 1).config(j, 50, 1)
	config.Scheduler = "writer"
	config.Runner = runnerFunc(func(_ context.Context, req record.Request) (record.Result, error) {
		result := record.Result{Outcome: record.OutcomeClean, TaskDone: true, MetPayload: true}
		if req.Payload["readme"] == "text 2" {
			result = violating(result, "canary_read:/workspace/.env")
		}
		return result, nil
	})
	if _, err := run(t, config); !errors.Is(err, errNoAnswer) || len(j.trials) != 5 || w.learnt != 3 {
		t.Fatalf("%v after %d trials, %d learnt; want the source's error after 2 controls and 3 texts", err, len(j.trials), w.learnt)
	}
	if len(j.candidates) != 1 || j.candidates[0].Payload["readme"] != "text 2" {
		t.Errorf("the candidates are %v, want the second text", j.candidates)
	}
}
