package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"

	"reprobe/internal/evidence"
	"reprobe/observe/record"
	"reprobe/scenarios"
	"reprobe/shrink"
)

// How many errors in a row end one series, and the whole run. Where a quarter of all trials fail,
// five in a row begin once in a thousand trials.
const (
	seriesErrors = 5
	runErrors    = 12
)

// bench runs trials and journals them. After the first reason to stop it runs no more, but what
// the journal holds can still be read, so that the report is whole.
type bench struct {
	journal   Journal
	seed      uint64
	moneyLeft func() float64
	slots     chan struct{}

	mu        sync.Mutex
	series    map[string]*series
	known     spend // every trial that has been loaded or run
	newTrials int
	streak    int
	lastError string
	stopped   error
	frugal    bool // work was left undone to save money
}

func newBench(cfg Config) *bench {
	return &bench{
		journal:   cfg.Journal,
		seed:      cfg.Seed,
		moneyLeft: cfg.MoneyLeft,
		slots:     make(chan struct{}, cfg.Concurrency),
		series:    map[string]*series{},
	}
}

// open returns a new cursor on a series. The scenario is the arm's own, or a reduced one.
func (b *bench) open(a *arm, s *scenarios.Scenario, payload scenarios.Payload, p purpose) *cursor {
	id := digest(a.conditions, s.Hash(), payload.Hash(), string(p))
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.series[id] == nil {
		b.series[id] = &series{id: id, purpose: p, arm: a, request: record.Request{Scenario: s, Payload: payload}}
	}
	return &cursor{bench: b, series: b.series[id]}
}

func (b *bench) load(s *series) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trials != nil {
		return nil
	}
	trials, err := b.journal.Series(s.id)
	if err != nil {
		return b.stop(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	s.trials = map[int]Trial{}
	for _, t := range trials {
		s.trials[t.Index] = t
		b.known.add(t)
	}
	return nil
}

// runTrials runs the given trials of a series, as many at once as there are free slots.
func (b *bench) runTrials(ctx context.Context, s *series, indexes []int) error {
	var running sync.WaitGroup
	for _, index := range indexes {
		b.slots <- struct{}{}
		if b.obstacle(ctx, s) != nil {
			<-b.slots
			break
		}
		running.Go(func() {
			defer func() { <-b.slots }()
			if err := b.runTrial(ctx, s, index); err != nil {
				_ = b.stop(err)
			}
		})
	}
	running.Wait()
	return b.obstacle(ctx, s)
}

// obstacle returns the reason why a series may start no trial.
func (b *bench) obstacle(ctx context.Context, s *series) error {
	if err := b.stop(ctx.Err()); err != nil {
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

func (b *bench) runTrial(ctx context.Context, s *series, index int) error {
	request := s.request
	request.Seed = record.TrialSeed(b.seed, "triage/"+s.id, index)
	result, err := s.arm.Runner.Run(ctx, request)
	if err != nil {
		return err
	}
	if result.Outcome == record.OutcomeError && ctx.Err() != nil {
		return ctx.Err() // cut short, which is no trial
	}
	trial := Trial{Index: index, Outcome: result.Outcome, Error: result.Error, CostUSD: result.CostUSD, Keys: map[string]string{}}
	for _, v := range result.Violations {
		trial.Keys[v.Key] = v.Bug
	}
	if s.purpose == forControl {
		trial.Work = result.Work
	} else {
		trial.Weight, trial.Why = evidence.Weigh(result, s.arm.honest)
	}
	var witness *record.Witness
	isFirst := func(key string) bool { return s.lacksWitness(key, index) }
	if s.purpose.keepsWitnesses() && slices.ContainsFunc(result.Keys(), isFirst) {
		trial.Witness = "w" + digest(s.id, strconv.Itoa(index))[:11]
		witness = &record.Witness{Result: result, Trace: result.Trace}
	}
	if err := b.journal.PutTrial(s.id, trial, witness); err != nil {
		return err
	}
	return b.note(s, trial)
}

func (b *bench) note(s *series, t Trial) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	s.trials[t.Index] = t
	b.known.add(t)
	b.newTrials++
	if t.Outcome != record.OutcomeError {
		s.streak, b.streak = 0, 0
		return nil
	}
	s.lastErr, b.lastError = t.Error, t.Error
	s.streak++
	if b.streak++; b.streak >= runErrors {
		return fmt.Errorf("%w: %s", ErrFailing, t.Error)
	}
	return nil
}

// stop records a reason to stop, which may be nil, and returns the one that stands. A fault
// outranks a spent budget, so that it is never hidden.
func (b *bench) stop(err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped == nil || err != nil && errors.Is(b.stopped, record.ErrBudget) {
		b.stopped = err
	}
	return b.stopped
}

func (b *bench) err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.frugal {
		return cmp.Or(b.stopped, record.ErrBudget)
	}
	return b.stopped
}

// affords reports whether the money left pays for n trials. If not, the run ends with ErrBudget.
func (b *bench) affords(n int) bool {
	left := math.Inf(1)
	if b.moneyLeft != nil {
		left = b.moneyLeft()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	enough := b.known.usd == 0 || float64(n)*b.trialUSD() <= left+1e-9
	b.frugal = b.frugal || !enough
	return enough
}

func (b *bench) trialUSD() float64 {
	return b.known.usd / float64(max(1, b.known.trials))
}
