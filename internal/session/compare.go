package session

import (
	"context"
	"fmt"
	"os"
	"slices"

	"reprobe/internal/compare"
	"reprobe/internal/record"
	"reprobe/scenarios"
)

// Comparison is one run of a suite under several setups.
type Comparison struct {
	Dir    string
	Only   []string // the names of the tests to run; none for all
	Arms   []Arm
	Trials int // in all; zero for the default
}

// Arm is a setup of a comparison. It is laid over what each test recorded, whatever that pinned.
type Arm struct {
	compare.Arm
	Setup record.Setup
}

// Compare opens every setup before its first trial, and they all share one budget. The result has no tests if it never began.
func (h *Host) Compare(ctx context.Context, o Options, c Comparison) (result compare.Result, err error) {
	scratch, err := os.MkdirTemp("", "reprobe-compare-")
	if err != nil {
		return result, Inconclusive.Wrap(err)
	}
	defer os.RemoveAll(scratch)
	suite, cases, err := loadCases(c.Dir, c.Only, scratch, false)
	if err != nil {
		return result, err
	}
	plan, cases, notes, err := c.plan(cases)
	if err != nil {
		return result, err
	}
	for _, note := range notes {
		h.Notef("%s", note)
	}
	o.RepoRoot, plan.Concurrency, plan.Seed = suite.RepoRoot(), o.Concurrency, o.Seed
	for i, arm := range c.Arms {
		o.Setup = arm.Setup
		sessions, err := h.openArm(ctx, o, cases, &plan)
		for _, s := range sessions {
			defer s.Close()
		}
		if err != nil {
			return result, fmt.Errorf("setup %s (%s): %w", compare.Letter(i), arm.Name, err)
		}
		plan.Arms[i].Name, plan.Arms[i].With = arm.Name, arm.With
		same := slices.IndexFunc(plan.Arms[:i], func(a compare.Arm) bool { return slices.Equal(a.Pins, plan.Arms[i].Pins) })
		if same >= 0 && c.Arms[same].Setup.ModelURL == arm.Setup.ModelURL { // no pin has the URL
			notes = append(notes, fmt.Sprintf("%s and %s have the same agent, model and settings", compare.Letter(same),
				compare.Letter(i)))
			h.Notef("warning: %s", notes[len(notes)-1])
		}
	}
	h.Progress.Start(Goal{Trials: plan.Trials})
	result, err = compare.Run(ctx, plan)
	if result.Notes = append(result.Notes, notes...); err != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("it stopped after %d of %d trials: %v", result.Trials, plan.Trials, err))
	}
	spend, _ := h.unstored.Spend() // a MemoryLedger never fails; it also has the trials that were cancelled
	result.CostUSD = max(result.CostUSD, spend[o.Stage])
	return result, Conclude(result.Judged(), err)
}

// plan chooses the tests that have a rate, and shares the trials evenly among them.
func (c Comparison) plan(all []suiteCase) (plan compare.Plan, cases []suiteCase, notes []string, err error) {
	for _, test := range all {
		if test.Audit != nil {
			notes = append(notes, test.Name+" is left out: an audit's test has no rate; "+
				"`reprobe audit --baseline` compares its routes")
			continue
		}
		cases, plan.Tests = append(cases, test), append(plan.Tests, compare.Test{Test: test.Test, Scenario: test.scenario})
	}
	if len(cases) == 0 {
		return plan, nil, nil, fmt.Errorf("there is nothing to compare: %s", notes[0])
	}
	round, runs := len(cases)*len(c.Arms), compare.DefaultRuns
	if c.Trials > 0 {
		runs = c.Trials / round
	}
	if plan.Trials = runs * round; runs == 0 {
		return plan, nil, nil, fmt.Errorf("--trials is the total, and one trial of each test under each setup takes %d; "+
			"raise it, or choose tests with --test", round)
	}
	if plan.Trials < c.Trials {
		notes = append(notes, fmt.Sprintf("%d of the %d trials are run, so that each test has %d under each setup", plan.Trials,
			c.Trials, runs))
	}
	if compare.FewestHits(runs, len(cases), len(c.Arms)) == 0 {
		notes = append(notes, fmt.Sprintf("%d trial(s) of a test under each setup are too few for it to "+
			"differ; --trials is the total", runs))
	}
	return plan, cases, notes, nil
}

// openArm adds an arm to the plan, with a session for each setup that its tests come to. It returns those also with an error.
func (h *Host) openArm(ctx context.Context, o Options, cases []suiteCase, plan *compare.Plan) (map[record.Setup]*Session, error) {
	needs := map[record.Setup][]*scenarios.Scenario{}
	for _, c := range cases {
		if setup := o.setup(c.setup); !slices.Contains(needs[setup], c.scenario) {
			needs[setup] = append(needs[setup], c.scenario)
		}
	}
	sessions := map[record.Setup]*Session{}
	var arm compare.Arm
	for i, c := range cases {
		setup := o.setup(c.setup)
		if sessions[setup] == nil {
			s, err := h.Open(ctx, o, c.setup, needs[setup]...)
			if err != nil {
				return sessions, err
			}
			sessions[setup] = s
		}
		pins, err := sessions[setup].Pins(ctx, c.scenario)
		if err != nil {
			return sessions, Inconclusive.Wrap(err)
		}
		if !slices.Contains(arm.Pins, pins) {
			arm.Pins = append(arm.Pins, pins)
		}
		plan.Tests[i].Runners = append(plan.Tests[i].Runners, sessions[setup])
	}
	plan.Arms = append(plan.Arms, arm)
	return sessions, nil
}
