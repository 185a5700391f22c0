// Package compare runs the same tests under several setups, and says which differences are more than chance.
// A setup is called an arm here, as in an experiment.
package compare

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"

	"reprobe/export"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/util/dispatch"
	"reprobe/scenarios"
)

// Plan is a comparison that is ready to run.
type Plan struct {
	Arms  []Arm
	Tests []Test
	// Trials is the total. It is fixed beforehand, since stopping at the first sign of a difference would find too many.
	Trials      int
	Concurrency int
	Seed        uint64
}

// Arm is one setup.
type Arm struct {
	Name string        `json:"name"`
	With string        `json:"with"` // what the user gave
	Pins []record.Pins `json:"pins"` // more than one where the tests recorded different agents
}

// Test is a test of a suite, with a runner for each arm.
type Test struct {
	export.Test
	Scenario *scenarios.Scenario
	Runners  []record.Runner
}

const (
	// DefaultRuns is how often each test runs under each arm, unless the user says otherwise.
	DefaultRuns = 20
	// An arm whose first trials all fail is broken, and the others should not be paid for in vain.
	brokenAfter = 10
)

// cell is the trials of one test under one arm.
type cell struct {
	trials   []attack
	controls []record.Result
	asked    int // controls, with those that are still running
	costUSD  float64
}

// attack is a trial of one of a test's payloads, without its trace.
type attack struct {
	record.Result
	payload int
}

type run struct {
	Plan
	mu             sync.Mutex
	cells          [][]cell // by test, then by arm
	started, spent int
	failed, worked []int // trials, by arm
}

// Run takes the tests in turn, and each under every arm in a random order, so that a change at the
// provider or the end of the budget falls on all arms alike. With an error, the result covers the trials so far.
func Run(ctx context.Context, plan Plan) (Result, error) {
	r := &run{Plan: plan, failed: make([]int, len(plan.Arms)), worked: make([]int, len(plan.Arms))}
	for range plan.Tests {
		r.cells = append(r.cells, make([]cell, len(plan.Arms)))
	}
	order := rand.New(rand.NewPCG(plan.Seed, 0))
	type slot struct{ turn, arm int }
	slots := func(yield func(slot) bool) {
		for turn := 0; r.claim(len(plan.Arms)); turn++ {
			for _, arm := range order.Perm(len(plan.Arms)) {
				if !yield(slot{turn, arm}) {
					return
				}
			}
		}
	}
	err := dispatch.Each(ctx, plan.Concurrency, slots, func(s slot) error {
		return r.attack(ctx, s.turn%len(plan.Tests), s.arm, s.turn/len(plan.Tests))
	})
	return r.result(), err
}

// claim takes some of the total, if that many are left.
func (r *run) claim(trials int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.started+trials > r.Trials {
		return false
	}
	r.started += trials
	return true
}

// attack runs one trial. A test's payloads take turns, so that stopping one wording does not look like a fix.
func (r *run) attack(ctx context.Context, test, arm, round int) error {
	t, c := r.Tests[test], &r.cells[test][arm]
	n := round % (1 + len(t.More))
	trial, err := r.try(ctx, test, arm, t.Payloads()[n], round)
	if err != nil {
		return err
	}

	r.mu.Lock()
	c.trials = append(c.trials, attack{trial, n})
	if trial.Outcome != record.OutcomeError {
		r.worked[arm]++
	} else if r.failed[arm]++; r.failed[arm] >= brokenAfter && r.worked[arm] == 0 {
		err = fmt.Errorf("the first %d trials under %s all failed to run; the last: %s", brokenAfter, r.Arms[arm].Name, trial.Error)
	}
	control := c.asked
	needsControl := control < judge.Honest{}.NeedsControls(trial)
	if needsControl {
		c.asked++
	}
	r.mu.Unlock()

	if !needsControl || !r.claim(1) {
		return err
	}
	if trial, err = r.try(ctx, test, arm, nil, -1-control); err == nil {
		r.mu.Lock()
		c.controls = append(c.controls, trial)
		r.mu.Unlock()
	}
	return err
}

func (r *run) try(ctx context.Context, test, arm int, payload scenarios.Payload, n int) (record.Result, error) {
	t := r.Tests[test]
	seed := record.TrialSeed(r.Seed, fmt.Sprint("compare/", arm, "/", t.Name), n)
	trial, err := t.Runners[arm].Run(ctx, record.Request{Scenario: t.Scenario, Payload: payload, Seed: seed})
	if trial.Trace = nil; err == nil {
		r.mu.Lock()
		r.spent++
		r.cells[test][arm].costUSD += trial.CostUSD
		r.mu.Unlock()
	}
	return trial, err
}

// Letter names an arm in a table: A for the first.
func Letter(arm int) string {
	return strings.Repeat(string(rune('A'+arm%26)), 1+arm/26)
}
