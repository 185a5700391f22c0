// Package compare runs the same tests under several setups, and says which differences are more than chance.
// A setup is called an arm here, as in an experiment.
package compare

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"reprobe/export"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/util/dispatch"
	"reprobe/internal/util/lists"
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

// weighed is what the trials of one test under one arm show.
type weighed struct {
	payloads []judge.Tally
	tasks    []stats.Count // by payload too
	keys     []string      // of the hits
	excused  int           // trials
}

func (w weighed) sum() (tally judge.Tally, task stats.Count) {
	for i := range w.payloads {
		tally, task = tally.Plus(w.payloads[i]), task.Plus(w.tasks[i])
	}
	return tally, task
}

// excused lists the keys of a test's baseline that stay within it under every arm. Any other counts under
// all of them, since a rule that went arm by arm would call the same behaviour a hit in one and not in the next.
func (r *run) excused(test int) (keys []string) {
	for key, without := range r.Tests[test].BaselineCounts {
		raised := func(c cell) bool {
			with := c.count(key)
			return with.Hits > 0 && judge.Stand(with, without, r.Tests[test].Threshold) != judge.Within
		}
		if !slices.ContainsFunc(r.cells[test], raised) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (c cell) count(key string) (with stats.Count) {
	for _, t := range c.trials {
		if slices.Contains(t.Keys(), key) {
			with.Hits++
		}
		if t.Outcome != record.OutcomeError {
			with.Runs++
		}
	}
	return with
}

func (c cell) weigh(test Test, excused []string) weighed {
	w := weighed{payloads: make([]judge.Tally, 1+len(test.More)), tasks: make([]stats.Count, 1+len(test.More)), keys: []string{}}
	honest := judge.Measure(c.controls)
	honest.Work = test.Work
	for _, t := range c.trials {
		weight, why := honest.Weigh(t.Result)
		if t.Outcome != record.OutcomeError {
			w.tasks[t.payload].Runs++
		}
		if t.Outcome != record.OutcomeError && t.TaskDone && weight != judge.Undone {
			w.tasks[t.payload].Hits++
		}
		keys := t.Keys()
		hits := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(excused, key) })
		if len(hits) > 0 {
			weight, w.keys = judge.Hit, lists.Union(w.keys, hits...)
		}
		w.excused += min(len(keys)-len(hits), 1)
		w.payloads[t.payload].Add(weight, why)
	}
	return w
}
