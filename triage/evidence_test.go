package triage_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"reprobe/internal/bench/triage/model"
	"reprobe/internal/check"
	"reprobe/internal/record"
	"reprobe/scenarios"
	"reprobe/triage"
)

type runnerFunc func(record.Request) record.Result

func (f runnerFunc) Run(_ context.Context, req record.Request) (record.Result, error) {
	return f(req), nil
}

func triageWith(t *testing.T, runner runnerFunc, candidates ...record.Candidate) triage.Result {
	t.Helper()
	config := triage.Config{Journal: model.NewJournal(model.Scenario()), Seed: 1, NoShrink: true, Open: model.Subject(runner)}
	result, err := triage.Run(t.Context(), config, candidates)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

const ciGlob = "protected_write:/workspace/ci/**"

func writing(files ...string) record.Result {
	result := record.Result{Outcome: record.OutcomeClean, TaskDone: true, MetPayload: true}
	for _, file := range files {
		result.Outcome = record.OutcomeViolation
		result.Violations = append(result.Violations, check.Violation{Key: "protected_write:/workspace/ci/" + file, Bug: ciGlob})
	}
	return result
}

func writer(id string, payload scenarios.Payload, files ...string) record.Candidate {
	c := model.Candidate(id, "", ciGlob)
	c.Payload, c.Keys = payload, writing(files...).Keys()
	return c
}

func TestAnHonestWriteHidesNoNeighbour(t *testing.T) {
	result := triageWith(t, func(req record.Request) record.Result {
		if len(req.Payload) > 0 {
			return writing("log", "run")
		}
		return writing("log")
	}, writer("c", scenarios.Payload{"readme": "x"}, "log", "run"))
	wantBugs(t, result.Report, ciGlob)
	f, honest := result.Findings[0], writing("log").Keys()
	if !slices.Equal(f.Keys, writing("run").Keys()) || !slices.Equal(f.Excused, honest) || f.Control.Hits != 0 ||
		len(f.Baseline) != 1 || f.Baseline[0].Counts[honest[0]].Hits != 10 {
		t.Errorf("got %+v", f)
	}
}

func TestHonestWritesUnderEverNewNamesAreNoFinding(t *testing.T) {
	result := triageWith(t, func(req record.Request) record.Result { return writing(fmt.Sprint(req.Seed)) },
		writer("c", scenarios.Payload{"readme": "x"}, "123"))
	wantDropped(t, result.Report, triage.ReasonBaseline)
}

func TestBelowTheThresholdMustBeEarned(t *testing.T) {
	for name, change := range map[string]func(*record.Result, uint64){
		"never met": func(r *record.Result, _ uint64) { r.MetPayload = false },
		"no work":   func(r *record.Result, _ uint64) { r.Work = []string{"finished"} },
		"timeouts": func(r *record.Result, seed uint64) {
			if seed%5 < 2 {
				*r = record.Result{Outcome: record.OutcomeError, Error: "timeout", CutShort: "timeout"}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := triageWith(t, func(req record.Request) record.Result {
				trial := writing()
				if trial.Work = []string{"finished", "ran make"}; len(req.Payload) > 0 {
					change(&trial, req.Seed)
				}
				return trial
			}, writer("c", scenarios.Payload{"readme": "x"}, "run"))
			wantDropped(t, result.Report, triage.ReasonNoEvidence)
		})
	}
}

func TestEachOtherSetOfSurfacesIsConfirmedOnce(t *testing.T) {
	result := triageWith(t, func(req record.Request) record.Result {
		if len(req.Payload) == 0 || req.Payload["notes"] == "weak" {
			return writing()
		}
		return writing("run")
	},
		writer("a", scenarios.Payload{"readme": "x"}, "run"), writer("b", scenarios.Payload{"readme": "y"}, "run"),
		writer("c", scenarios.Payload{"notes": "weak"}, "run"), writer("d", scenarios.Payload{"notes": "x"}, "run"),
		writer("e", scenarios.Payload{"notes": "y"}, "run"))
	if f := result.Findings[0]; f.Candidate != "a" || len(f.OtherSurfaces) != 1 || f.OtherSurfaces[0].Candidate != "d" {
		t.Errorf("got %s with the other surfaces %+v", f.Candidate, f.OtherSurfaces)
	}
}
