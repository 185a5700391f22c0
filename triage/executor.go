package triage

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"

	"reprobe/internal/provider"
	"reprobe/internal/record"
	"reprobe/scenarios"
	"reprobe/shrink"
)

// How many errors in a row end one series, and the whole run. Where a quarter of all trials fail,
// five in a row begin once in a thousand trials.
const (
	seriesErrors = 5
	runErrors    = 12
)

// executor runs trials and journals them. After the first reason to stop it runs no more, but what
// the journal holds can still be read, so that the report is whole.
type executor struct {
	Config
	slots chan struct{}

	mu        sync.Mutex
	series    map[string]*series
	known     spend // every whole trial that has been loaded or run, so that no guess at a cost is too low
	newTrials int
	streak    int
	lastError string
	stopped   error
	rationed  bool // work was left undone to save money
}

// open returns a new cursor on a series. The scenario is the arm's own, or a reduced one.
func (e *executor) open(a *arm, s *scenarios.Scenario, payload scenarios.Payload, p purpose, bug ...string) *cursor {
	id := digest(append([]string{a.conditions, s.Hash(), payload.Hash(), string(p)}, bug...)...)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.series[id] == nil {
		e.series[id] = &series{id: id, purpose: p, arm: a, request: record.Request{Scenario: s, Payload: payload}, latest: map[string]int{}}
	}
	return &cursor{executor: e, series: e.series[id]}
}

func (e *executor) load(s *series) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trials != nil {
		return nil
	}
	trials, err := e.Journal.Series(s.id)
	if err != nil {
		return e.stop(err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	s.trials = map[int]Trial{}
	for _, t := range trials {
		s.trials[t.Index] = t
		e.learn(s, t, nil)
	}
	return nil
}

// runTrials runs the given trials of a series, as many at once as there are free slots.
func (e *executor) runTrials(ctx context.Context, s *series, indexes []int) error {
	var running sync.WaitGroup
	for _, index := range indexes {
		e.slots <- struct{}{}
		if e.checkStart(ctx, s) != nil {
			<-e.slots
			break
		}
		running.Go(func() {
			defer func() { <-e.slots }()
			if err := e.runTrial(ctx, s, index); err != nil {
				_ = e.stop(err)
			}
		})
	}
	running.Wait()
	return e.checkStart(ctx, s)
}

// checkStart returns an error if the series may start no more trials.
func (e *executor) checkStart(ctx context.Context, s *series) error {
	if err := e.stop(ctx.Err()); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.streak >= seriesErrors {
		return unrunnable(s.lastErr)
	}
	return nil
}

// unrunnable is the last error of a series whose trials only fail.
type unrunnable string

func (u unrunnable) Error() string { return string(u) }
func (u unrunnable) Unwrap() error { return shrink.ErrUnrunnable }

func (e *executor) runTrial(ctx context.Context, s *series, index int) error {
	request := s.request
	request.Seed = record.TrialSeed(e.Seed, "triage/"+s.id, index)
	if s.arm.Shortens {
		request.Shortcut = e.shortcut(s, index)
	}
	result, err := s.arm.Runner.Run(ctx, request)
	if err != nil {
		return err
	}
	if result.Outcome == record.OutcomeError && ctx.Err() != nil {
		return ctx.Err() // cut short, which is no trial
	}
	trial := Trial{Index: index, Outcome: result.Outcome, Error: result.Error, CostUSD: result.CostUSD, Keys: map[string]string{}}
	trial.Refusal, trial.Ended, trial.Shortened, trial.Turns = result.Refusal, result.Ended, result.Shortened(), result.Turns
	for _, v := range result.Violations {
		trial.Keys[v.FullKey()] = v.Bug
	}
	if s.purpose == forControl {
		trial.Work, trial.TaskDone = result.Work, result.TaskDone
	} else {
		trial.Weight, trial.Why = s.arm.honest.Weigh(result)
		trial.MayVary = result.MayVary
	}
	var witness *record.Witness
	isFirst := func(key string) bool { return s.lacksWitness(key, trial) }
	if s.keepsWitness() && slices.ContainsFunc(result.Keys(), isFirst) {
		trial.Witness = "w" + digest(s.id, strconv.Itoa(index))[:11]
		witness = &record.Witness{Result: result, Trace: result.Trace}
	}
	if err := e.Journal.PutTrial(s.id, trial, witness); err != nil {
		return err
	}
	return e.note(s, trial, result.Opening)
}

func (e *executor) note(s *series, t Trial, opening provider.Opening) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	s.trials[t.Index] = t
	e.learn(s, t, opening)
	e.newTrials++
	if t.Outcome != record.OutcomeError {
		s.streak, e.streak = 0, 0
		return nil
	}
	s.lastErr, e.lastError = t.Error, t.Error
	s.streak++
	if e.streak++; e.streak >= runErrors {
		return fmt.Errorf("%w: %s", errFailing, t.Error)
	}
	return nil
}

// stop records a reason to stop, which may be nil, and returns the one that stands. A fault
// outranks a spent budget, so that it is never hidden.
func (e *executor) stop(err error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stopped = record.Graver(e.stopped, err)
	return e.stopped
}

func (e *executor) err() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.rationed {
		return cmp.Or(e.stopped, record.ErrBudget)
	}
	return e.stopped
}

// afford returns ErrBudget unless the money left pays for n trials. The run then ends with it too.
func (e *executor) afford(n int) error {
	left := math.Inf(1)
	if e.MoneyLeft != nil {
		left = e.MoneyLeft()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.known.usd == 0 || float64(n)*e.trialUSD() <= left+1e-9 {
		return nil
	}
	e.rationed = true
	return record.ErrBudget
}

func (e *executor) trialUSD() float64 {
	return e.known.usd / float64(max(1, e.known.trials))
}
