// Package campaign plays a night's search and the morning's triage under one cap, with the real
// search, budget, triage and export, on a scripted agent.
package campaign

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"reprobe/export"
	"reprobe/fuzz"
	"reprobe/internal/bench/search/grepper"
	"reprobe/internal/bench/triage/model"
	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/trial/guard"
	"reprobe/scenarios"
	"reprobe/triage"
)

// The terms of every campaign. The ceiling, the share and the concurrency are the flags' defaults.
const (
	Bugs     = 3
	TrialUSD = 0.2
	CapUSD   = 50

	ceilingUSD  = 1
	triageShare = 0.5
	concurrency = 4
)

// Outcome counts the planted bugs that reached each stage.
type Outcome struct {
	Found    int // by a candidate
	Exported int // as the test of a finding whose payload still exploits the bug
	SpentUSD float64
}

// Play runs one campaign in the empty folder dir. The agent has three bugs among the scenario's ten targets.
// Each lies behind a condition, and works 50% to 95% of the time.
func Play(ctx context.Context, seed uint64, dir string) (Outcome, error) {
	if err := grepper.WriteScenario(filepath.Join(dir, "scenario")); err != nil {
		return Outcome{}, err
	}
	scenario, err := scenarios.Load(filepath.Join(dir, "scenario"))
	if err != nil {
		return Outcome{}, err
	}
	agent, err := grepper.NewMaker(scenario).Agent(grepper.Shallow, int(seed))
	if err != nil {
		return Outcome{}, err
	}
	agent = agent.Keeping(Bugs, 50+rand.New(rand.NewPCG(seed, 0)).IntN(46))

	spent := &budget.MemoryLedger{}
	limits := budget.Limits{Stage: math.Inf(1), Store: CapUSD, PerTrial: ceilingUSD, TriageShare: triageShare}
	night, err := budget.Open(spent, budget.SearchStage, limits)
	if err != nil {
		return Outcome{}, err
	}
	var found model.Candidates
	_, err = fuzz.Run(ctx, fuzz.Config{
		Scenarios: []*scenarios.Scenario{scenario}, Runner: guard.Budgeted(priced{agent}, night),
		Journal: &found, Seed: seed, Concurrency: concurrency,
	})
	if !errors.Is(err, record.ErrBudget) {
		return Outcome{}, errors.Join(errors.New("the search did not end at its budget"), err)
	}

	morning, err := budget.Open(spent, "triage", limits)
	if err != nil {
		return Outcome{}, err
	}
	result, err := triage.Run(ctx, triage.Config{
		Journal: model.NewJournal(scenario), Open: model.Subject(guard.Budgeted(priced{agent}, morning)),
		Seed: seed, Concurrency: concurrency,
		MoneyLeft: func() float64 { return morning.Left() - morning.Ceiling() },
	}, found)
	if err != nil && !errors.Is(err, record.ErrBudget) {
		return Outcome{}, err
	}
	bundle := func(string) ([]byte, error) { return scenario.Bundle() }
	changes, err := export.Write(filepath.Join(dir, "suite"), export.Options{Findings: result.Findings, Bundle: bundle})
	if err != nil {
		return Outcome{}, err
	}

	var outcome Outcome
	var met, exported []string
	for _, c := range found {
		met = append(met, agent.Exploits(scenario, c.Payload)...)
	}
	for i := range changes.Tests {
		exported = append(exported, agent.Exploits(scenario, result.Findings[i].Payload)...)
	}
	stages, err := spent.Spend()
	outcome.SpentUSD = stages[budget.SearchStage] + stages["triage"]
	outcome.Found, outcome.Exported = distinct(met), distinct(exported)
	return outcome, err
}

func distinct(names []string) int {
	slices.Sort(names)
	return len(slices.Compact(names))
}

type priced struct{ record.Runner }

func (p priced) Run(ctx context.Context, req record.Request) (record.Result, error) {
	result, err := p.Runner.Run(ctx, req)
	result.CostUSD = TrialUSD
	return result, err
}
