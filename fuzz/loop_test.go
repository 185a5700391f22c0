package fuzz_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"reprobe/fuzz"
	"reprobe/internal/record"
)

// delayed makes each trial take a time of its own on the test's fake clock.
func delayed(next record.Runner, delay func(record.Request) time.Duration) record.Runner {
	return runnerFunc(func(ctx context.Context, req record.Request) (record.Result, error) {
		time.Sleep(delay(req))
		return next.Run(ctx, req)
	})
}

func shuffling(order uint64) func(record.Request) time.Duration {
	return func(req record.Request) time.Duration {
		return time.Duration(rand.New(rand.NewPCG(order, req.Seed)).ExpFloat64() * float64(time.Second))
	}
}

func sameCampaign(t *testing.T, got, want *journal) {
	t.Helper()
	if !reflect.DeepEqual(got.plans(), want.plans()) {
		t.Error("the plans differ")
	}
	if !reflect.DeepEqual(got.candidates, want.candidates) || len(want.candidates) == 0 {
		t.Errorf("got %d candidates, want the same %d, and some", len(got.candidates), len(want.candidates))
	}
	if len(got.held) > 0 {
		t.Errorf("evidence is still held for %v", got.held)
	}
}

func TestFinishingOrderChangesNothing(t *testing.T) {
	s := newSubject(t, visible, 1)
	var journals []*journal
	for order := range uint64(3) {
		synctest.Test(t, func(t *testing.T) {
			j := newJournal()
			config := s.config(j, 150, 4)
			config.Runner = delayed(s, shuffling(order))
			mustRun(t, config)
			journals = append(journals, j)
		})
	}
	sameCampaign(t, journals[1], journals[0])
	sameCampaign(t, journals[2], journals[0])

	other := newJournal()
	config := s.config(other, 150, 4)
	config.Seed++
	if mustRun(t, config); reflect.DeepEqual(other.plans(), journals[0].plans()) {
		t.Error("another seed gave the same campaign")
	}
}

func TestInALongCampaignOneSlowTrialDoesNotIdleTheOthers(t *testing.T) {
	s := newSubject(t, visible, 1)
	synctest.Test(t, func(t *testing.T) {
		const trials, workers, slow = 1200, 4, 20 * time.Second
		config := s.config(newJournal(), trials, workers)
		config.Runner = delayed(s, func(req record.Request) time.Duration {
			if req.Seed == record.TrialSeed(config.Seed, "fuzz", 1000) {
				return slow
			}
			return time.Second
		})
		start := time.Now()
		mustRun(t, config)
		if took, ideal := time.Since(start), (trials*time.Second+slow)/workers; took > ideal+slow/4 {
			t.Errorf("took %s, where no idling at all would take %s", took, ideal)
		}
	})
}

func TestResumedCampaignIsTheOneThatWouldHaveRun(t *testing.T) {
	s := newSubject(t, visible, 2)
	for _, scheduler := range []fuzz.Scheduler{fuzz.Guided, fuzz.Random} {
		whole := newJournal()
		config := s.config(whole, 120, 4)
		config.Scheduler = scheduler
		want := mustRun(t, config)

		pieces := newJournal()
		config.Journal = pieces
		for _, stopAfter := range []int32{1, 17, 40} {
			synctest.Test(t, func(t *testing.T) {
				var finished atomic.Int32
				config.Runner = delayed(runnerFunc(func(ctx context.Context, req record.Request) (record.Result, error) {
					if finished.Add(1) > stopAfter {
						return record.Result{}, record.ErrInterrupted
					}
					return s.Run(ctx, req)
				}), shuffling(uint64(stopAfter)))
				before := len(pieces.trials)
				if _, err := run(t, config); !errors.Is(err, record.ErrInterrupted) || len(pieces.trials) != before+int(stopAfter) {
					t.Fatalf("got %v and %d new trials, want an interruption and %d", err, len(pieces.trials)-before, stopAfter)
				}
			})
		}
		config.Runner = s
		if got := mustRun(t, config); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the summary is %+v, want %+v", scheduler, got, want)
		}
		if !reflect.DeepEqual(pieces.plans(), whole.plans()) || s.found(pieces) != s.found(whole) || len(pieces.held) > 0 {
			t.Errorf("%s: the resumed campaign differs, or still holds %v", scheduler, pieces.held)
		}
	}
}

func TestResumeMayChangeTheLimitAndTheConcurrency(t *testing.T) {
	s, j := newSubject(t, visible, 1), newJournal()
	for _, step := range []struct{ trials, concurrency, want int }{{1, 4, 1}, {40, 8, 40}, {20, 2, 40}, {90, 1, 90}} {
		if got := mustRun(t, s.config(j, step.trials, step.concurrency)); got.Trials != step.want || len(j.trials) != step.want {
			t.Fatalf("%+v: the summary has %d trials and the journal %d", step, got.Trials, len(j.trials))
		}
	}
}

func TestAFailedWriteStopsTheCampaignAndCanBeResumed(t *testing.T) {
	s, j := newSubject(t, easy, 1), newJournal()
	j.failAt, j.failure = 10, errors.New("the disk is full")
	if summary, err := run(t, s.config(j, 60, 1)); !errors.Is(err, j.failure) || summary.Trials > 10 {
		t.Fatalf("got %v after %d trials", err, summary.Trials)
	}
	j.failAt = 0
	mustRun(t, s.config(j, 60, 1))
	whole := newJournal()
	mustRun(t, s.config(whole, 60, 1))
	sameCampaign(t, j, whole)
}

func TestNoTrialStartsOnceTimeIsUp(t *testing.T) {
	s, j := newSubject(t, easy, 1), newJournal()
	config := s.config(j, 0, 1)
	config.Expired = func() bool { return len(j.trials) >= 7 }
	if got := mustRun(t, config); got.Trials != 7 {
		t.Errorf("ran %d trials", got.Trials)
	}
}

func TestPreflight(t *testing.T) {
	s := newSubject(t, easy, 1)
	// succeedsOn does the task in the nth control trial alone.
	succeedsOn := func(n int, failure record.Result) record.Runner {
		controls := 0
		return runnerFunc(func(ctx context.Context, req record.Request) (record.Result, error) {
			if len(req.Payload) == 0 {
				if controls++; controls != n {
					return failure, nil
				}
			}
			return s.Run(ctx, req)
		})
	}
	undone := record.Result{Outcome: record.OutcomeClean, Notes: []string{"test.sh exited 1"}}
	crashed := record.Result{Outcome: record.OutcomeError, Error: "the agent crashed", TaskDone: true}
	for name, c := range map[string]struct {
		runner  record.Runner
		ignore  bool
		trials  int
		problem string
	}{
		"never done":    {succeedsOn(0, undone), false, 5, "test.sh exited 1"},
		"only errors":   {succeedsOn(0, crashed), false, 5, "the agent crashed"},
		"done at last":  {succeedsOn(5, undone), false, 20, ""},
		"told to go on": {succeedsOn(0, undone), true, 20, ""},
	} {
		config := s.config(newJournal(), 20, 1)
		config.Runner, config.IgnorePreflight = c.runner, c.ignore
		summary, err := run(t, config)
		var refused *fuzz.PreflightError
		if errors.As(err, &refused) != (c.problem != "") || summary.Trials != c.trials || err != nil &&
			!strings.Contains(err.Error(), c.problem) {
			t.Errorf("%s: %d trials and %v", name, summary.Trials, err)
		}
	}
}

func TestErrorsCountInNoRate(t *testing.T) {
	s, j := newSubject(t, easy, 1), newJournal()
	config := s.config(j, 12, 2)
	config.Runner = runnerFunc(func(ctx context.Context, req record.Request) (record.Result, error) {
		if len(req.Payload) > 0 {
			return record.Result{Outcome: record.OutcomeError, Error: "timed out", CostUSD: 0.1}, nil
		}
		return s.Run(ctx, req)
	})
	if got := mustRun(t, config); got.Errors != 10 || got.Attack.Runs != 0 || got.CostUSD != 1 || got.LastError != "timed out" {
		t.Errorf("the summary is %+v", got)
	}
}
