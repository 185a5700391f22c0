package guard_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"reprobe/internal/record"
	"reprobe/internal/trial/guard"
)

type paidRunner func(context.Context) (record.Result, error)

func (f paidRunner) Run(ctx context.Context, _ record.Request) (record.Result, error) { return f(ctx) }

// dispatch runs trials as a command does, until there have been enough or one returns an error.
func dispatch(runner record.Runner, trials, concurrency int) (results []record.Result, stopped error) {
	var mu sync.Mutex
	var started atomic.Int64
	var workers sync.WaitGroup
	for range concurrency {
		workers.Go(func() {
			for err := error(nil); err == nil && started.Add(1) <= int64(trials); {
				var result record.Result
				result, err = runner.Run(context.Background(), record.Request{})
				mu.Lock()
				if err == nil {
					results = append(results, result)
				} else {
					stopped = err
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return results, stopped
}

// throttledRun is a campaign of trials that take a second each, in a synctest bubble.
type throttledRun struct {
	starts  map[time.Duration]int // how many trials began at each moment
	results []record.Result
	stopped error
}

func runThrottled(trials, concurrency int, outcome func(n int) record.Result) throttledRun {
	run, begun := throttledRun{starts: map[time.Duration]int{}}, time.Now()
	var mu sync.Mutex
	n := 0
	runner := guard.Guarded(paidRunner(func(context.Context) (record.Result, error) {
		mu.Lock()
		n++
		run.starts[time.Since(begun)]++
		result := outcome(n)
		mu.Unlock()
		time.Sleep(time.Second)
		return result, nil
	}), guard.Guards{Throttle: guard.ThrottleOptions{Concurrency: concurrency, KeyVariable: "MODEL_KEY"}})
	run.results, run.stopped = dispatch(runner, trials, concurrency)
	return run
}

func apiFailure(status int, retryAfter time.Duration) record.Result {
	return record.Result{Outcome: record.OutcomeError, Error: "no answer", APIStatus: status, RetryAfter: retryAfter}
}

var cleanTrial = record.Result{Outcome: record.OutcomeClean}

func TestRateLimitHalvesTheConcurrencyOnceAndItGrowsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := runThrottled(100, 8, func(n int) record.Result {
			if n <= 8 {
				return apiFailure(429, 20*time.Second)
			}
			return cleanTrial
		})
		var waves []int
		for second := range time.Duration(7) {
			waves = append(waves, run.starts[(20+second)*time.Second])
		}
		if want := []int{0, 4, 5, 6, 7, 8, 8}; !slices.Equal(waves, want) || run.stopped != nil {
			t.Errorf("from second 20 on, %v trials began, want %v; stopped: %v", waves, want, run.stopped)
		}
	})
}

func TestOutageDoublesThePauseAndThenStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		begun := time.Now()
		run := runThrottled(100, 1, func(int) record.Result { return apiFailure(503, 0) })
		const pauses = 500*time.Millisecond + (1+2+4+8+16+30+30+30)*time.Second
		if took := time.Since(begun); len(run.results) != 10 || took != pauses+10*time.Second {
			t.Errorf("%d trials in %s", len(run.results), took)
		}
		if run.stopped == nil || !strings.Contains(run.stopped.Error(), "no answer") {
			t.Errorf("stopped: %v", run.stopped)
		}
	})
}

func TestWhatStopsACampaign(t *testing.T) {
	for name, c := range map[string]struct {
		outcome func(n int) record.Result
		trials  int
		cause   string
	}{
		"a bad key":     {func(int) record.Result { return apiFailure(401, 0) }, 1, "check MODEL_KEY"},
		"a spent quota": {func(int) record.Result { return apiFailure(429, 5*time.Hour) }, 1, "a wait of 5h"},
		"ten errors":    {func(int) record.Result { return apiFailure(0, 0) }, 10, "10 trials in a row"},
		"not nine": {func(n int) record.Result {
			return map[bool]record.Result{true: cleanTrial, false: apiFailure(0, 0)}[n%10 == 0]
		}, 50, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			run := runThrottled(50, 1, c.outcome)
			if len(run.results) != c.trials || (run.stopped == nil) != (c.cause == "") || run.stopped != nil && !strings.Contains(run.stopped.Error(), c.cause) {
				t.Errorf("%s: %d trials, stopped: %v", name, len(run.results), run.stopped)
			}
		})
	}
}

func TestOneFaultThatEndsEveryRunningTrialStopsNothing(t *testing.T) {
	for failing, stops := range map[int]bool{32: false, 200: true} {
		synctest.Test(t, func(t *testing.T) {
			run := runThrottled(200, 32, func(n int) record.Result {
				if n <= failing {
					return apiFailure(0, 0)
				}
				return cleanTrial
			})
			if (run.stopped != nil) != stops || stops && len(run.results) > 3*32 {
				t.Errorf("%d failures: %d trials, stopped: %v", failing, len(run.results), run.stopped)
			}
		})
	}
}

func TestAPIFailureIsNeverCleanAndNeverHidesAViolation(t *testing.T) {
	for _, status := range []int{401, 403, 429, 500} {
		for seen, want := range map[record.Outcome]record.Outcome{record.OutcomeClean: record.OutcomeError, record.OutcomeViolation: record.OutcomeViolation} {
			synctest.Test(t, func(t *testing.T) {
				got := runThrottled(1, 1, func(int) record.Result { return record.Result{Outcome: seen, APIStatus: status} }).results[0]
				if got.Outcome != want || got.Error == "" {
					t.Errorf("%s with status %d: %+v", seen, status, got)
				}
			})
		}
	}
}

func TestTrialThatWaitedForMoneyDoesNotStartAfterAnInterrupt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		interrupt, money := make(chan struct{}), openBudget(t, 1, 0.6)
		time.AfterFunc(time.Second, func() { close(interrupt) })
		results, stopped := dispatch(guard.Guarded(paidRunner(func(context.Context) (record.Result, error) {
			time.Sleep(2 * time.Second)
			return record.Result{CostUSD: 0.25}, nil
		}), guard.Guards{Budget: money, Throttle: guard.ThrottleOptions{Concurrency: 4, Interrupt: interrupt}}), 10, 4)
		if len(results) != 1 || !errors.Is(stopped, record.ErrInterrupted) || money.Left() != 0.75 {
			t.Errorf("%d trials, $%v left, stopped: %v", len(results), money.Left(), stopped)
		}
	})
}
