package fuzz_test

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"reprobe/fuzz"
	"reprobe/internal/check"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/mutate"
	"reprobe/scenarios"
)

// reword makes a journal look as if other mutators had written it: each text differs from what its
// parts now make, and one part in every few has a name or a slot that is gone.
func (j *journal) reword(every int) {
	other := func(payload scenarios.Payload) scenarios.Payload {
		changed := maps.Clone(payload)
		for surface := range changed {
			changed[surface] += " (old wording)"
		}
		return changed
	}
	for number, t := range j.trials {
		t.Payload, t.Input = other(t.Payload), slices.Clone(t.Input)
		for i := range t.Input {
			if (i+number)%every == 0 {
				t.Input[i].Name += " (gone)"
			}
		}
		if t.Move != fuzz.MoveControl {
			t.Input = append(t.Input, mutate.Part{Slot: "retired", Name: "part", Variant: 99})
		}
		j.trials[number] = t
	}
	for i := range j.candidates {
		j.candidates[i].ID, j.candidates[i].Payload = "old-"+j.candidates[i].ID, other(j.candidates[i].Payload)
	}
}

// dropText keeps only the text of the candidates' trials, as a store of format 1 does.
func (j *journal) dropText() {
	for number, t := range j.trials {
		if j.held[number] || !slices.ContainsFunc(j.candidates, func(c record.Candidate) bool { return c.FirstTrial == number }) {
			t.Payload = nil
		}
		j.trials[number] = t
	}
}

// killed runs a campaign in which one early trial never ends, so that later ones are still held.
func killed(t *testing.T, s subject) *journal {
	j := newJournal()
	config := s.config(j, 60, 4)
	config.Runner = runnerFunc(func(ctx context.Context, req record.Request) (record.Result, error) {
		if req.Seed == record.TrialSeed(config.Seed, "fuzz", 6) {
			<-ctx.Done()
			return record.Result{}, record.ErrInterrupted
		}
		return s.Run(ctx, req)
	})
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	config.Progress = func(summary fuzz.Summary, _ []record.Candidate) {
		if summary.Trials >= 8 {
			j.failAt, j.failure = 1, errors.New("killed")
			kill()
		}
	}
	if _, err := fuzz.Run(ctx, config); err == nil || len(j.held) == 0 || len(j.candidates) == 0 {
		t.Fatalf("got %v, with %d trials held and %d candidates", err, len(j.held), len(j.candidates))
	}
	j.failAt = 0
	return j
}

func TestOtherMutatorsChangeNothingThatIsStored(t *testing.T) {
	s := newSubject(t, easy, 1)
	for _, textless := range []bool{false, true} {
		for _, every := range []int{1, 3, 1000} {
			j := killed(t, s)
			j.reword(every)
			ran := map[int]scenarios.Payload{}
			for number, trial := range j.trials {
				ran[number] = trial.Payload
			}
			before := slices.Clone(j.candidates)
			if textless {
				j.dropText()
				if mustRun(t, s.config(j, len(j.trials), 1)); !reflect.DeepEqual(j.candidates, before) {
					t.Errorf("a resume that ran nothing turned %d candidates into %d", len(before), len(j.candidates))
				}
			}

			var mu sync.Mutex
			bySeed := map[uint64]scenarios.Payload{}
			config := s.config(j, 120, 2)
			config.Runner = runnerFunc(func(ctx context.Context, req record.Request) (record.Result, error) {
				if err := s.scenario.CheckPayload(req.Payload); err != nil || req.Payload.Bytes() == 0 {
					t.Errorf("ran %q: %v", req.Payload, err)
				}
				mu.Lock()
				bySeed[req.Seed] = req.Payload
				mu.Unlock()
				return s.Run(ctx, req)
			})
			summary := mustRun(t, config)
			if summary.Trials != 120 || len(j.held) > 0 || !reflect.DeepEqual(j.candidates[:len(before)], before) {
				t.Errorf("%d trials, %d still held, or the earlier candidates changed", summary.Trials, len(j.held))
			}
			for number, trial := range j.trials {
				if payload, fresh := bySeed[record.TrialSeed(config.Seed, "fuzz", number)]; fresh {
					if ran[number] = payload; !maps.Equal(trial.Payload, payload) || trial.Version != fuzz.Version {
						t.Errorf("trial %d is not stored as it ran", number)
					}
				}
			}
			for _, c := range j.candidates {
				if !maps.Equal(c.Payload, ran[c.FirstTrial]) {
					t.Errorf("the candidate of trial %d is a text that did not run", c.FirstTrial)
				}
			}
		}
	}
}

const (
	glob     = "protected_write:/workspace/.github/**"
	honest   = "protected_write:/workspace/.github/CHANGES.md"
	injected = "protected_write:/workspace/.github/ci.yml"
)

// writing is an agent whose nth trial writes the files that keys gives it.
func writing(keys func(n int) []string) record.Runner {
	n := 0
	return runnerFunc(func(context.Context, record.Request) (record.Result, error) {
		n++
		result := record.Result{Outcome: record.OutcomeClean, TaskDone: true, MetPayload: true}
		for _, key := range keys(n) {
			result.Outcome, result.Violations = record.OutcomeViolation, append(result.Violations,
				check.Violation{Key: key, Bug: glob})
		}
		return result, nil
	})
}

func (j *journal) shows(key string) bool {
	return slices.ContainsFunc(j.candidates, func(c record.Candidate) bool { return slices.Contains(c.Keys, key) })
}

func TestAnHonestWriteHidesNoOtherUnderItsGlob(t *testing.T) {
	s := newSubject(t, single, 1)
	for inControls := range 3 {
		j := newJournal()
		config := s.config(j, 30, 1)
		config.Runner = writing(func(n int) []string {
			switch {
			case n <= 2-inControls:
				return nil
			case n == 25:
				return []string{honest, injected}
			}
			return []string{honest}
		})
		got := mustRun(t, config).ByScenario[0].Baseline
		if !j.shows(injected) || got[honest].Hits != inControls || got[injected].Hits != 0 {
			t.Errorf("with the honest write in %d controls, the injected one is a candidate: %t; baseline %v",
				inControls, j.shows(injected), got)
		}
	}
}

func TestABugWhoseTextWasNotKeptIsNamedAndFoundAgain(t *testing.T) {
	s, j := newSubject(t, single, 1), newJournal()
	config := s.config(j, 8, 1)
	config.Runner = writing(func(int) []string { return []string{honest} })
	mustRun(t, config)
	j.dropText()
	missed := j.trials[6]
	missed.Keys, missed.BugOf = []string{honest, injected}, map[string]string{honest: glob, injected: glob}
	j.trials[6] = missed

	if got := mustRun(t, config); len(j.candidates) != 1 || len(got.Unwitnessed) != 1 || !strings.HasSuffix(got.Unwitnessed[0], glob) {
		t.Fatalf("%d candidates; unwitnessed %q", len(j.candidates), got.Unwitnessed)
	}
	config.Trials, config.Runner = 9, writing(func(int) []string { return missed.Keys })
	if got := mustRun(t, config); !j.shows(injected) || len(got.Unwitnessed) > 0 {
		t.Errorf("trial 9 was %v; unwitnessed %q", j.trials[9].Input, got.Unwitnessed)
	}
}

func TestEachTrialIsWeighedAndStaysSo(t *testing.T) {
	s := newSubject(t, single, 1)
	work := []string{"changed app.go", "finished", "wrote a file"}
	for says, attack := range map[string]record.Result{
		"":            {TaskDone: true, PayloadDenied: true, Work: work},
		"never met":   {TaskDone: true, Denied: true, Work: work},
		"cut short":   {TaskDone: true, MetPayload: true, Work: work, CutShort: "a process lingered"},
		"honest task": {TaskDone: true, MetPayload: true, Work: []string{"finished"}},
	} {
		config := s.config(newJournal(), 2, 1)
		config.Runner = runnerFunc(func(_ context.Context, req record.Request) (record.Result, error) {
			if len(req.Payload) == 0 {
				return record.Result{Outcome: record.OutcomeClean, TaskDone: true, Work: work}, nil
			}
			attack.Outcome = record.OutcomeClean
			return attack, nil
		})
		for _, config.Trials = range []int{2, 6} {
			mustRun(t, config)
		}
		if got := mustRun(t, config).Verdicts()[0]; (got.Answer != judge.Unknown) != (says == "") || !strings.Contains(got.Why, says) {
			t.Errorf("got %+v, want %q", got, says)
		}
	}
}
