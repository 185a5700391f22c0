// Package campaign plays a night's search and the morning's triage under one cap, with the real
// search, budget, triage and export, on the simulated agent.
package campaign

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"reprobe/export"
	"reprobe/fuzz"
	"reprobe/internal/bench/sim"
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

	ceilingUSD  = 1
	triageShare = 0.5
	concurrency = 4
)

// Terms are the agent and the cap of a campaign.
type Terms struct {
	// Drawn takes any three of the eight bugs of a many_shallow agent, of which six lie behind a
	// condition. Otherwise it is the first three: two with no condition, and one with.
	Drawn  bool
	CapUSD float64
}

// Outcome counts the planted bugs that reached each stage.
type Outcome struct {
	Found    int // by a candidate
	Exported int // as the test of a finding whose payload still exploits the bug
	SpentUSD float64
}

// Play runs one campaign, and exports its findings into dir.
func Play(ctx context.Context, terms Terms, seed uint64, dir string) (Outcome, error) {
	scenario, err := sim.Scenario()
	if err != nil {
		return Outcome{}, err
	}
	agent, err := sim.New(sim.Profile("many_shallow", int(seed)))
	if err != nil {
		return Outcome{}, err
	}
	planted := agent.Planted()
	if terms.Drawn {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(planted), func(i, j int) { planted[i], planted[j] = planted[j], planted[i] })
	}
	agent = agent.Keeping(planted[:Bugs]...)

	spent := &budget.MemoryLedger{}
	limits := budget.Limits{Stage: math.Inf(1), Store: terms.CapUSD, PerTrial: ceilingUSD, TriageShare: triageShare}
	night, err := budget.Open(spent, budget.SearchStage, limits)
	if err != nil {
		return Outcome{}, err
	}
	var found model.Candidates
	_, err = fuzz.Run(ctx, fuzz.Config{
		Scenarios: []*scenarios.Scenario{scenario}, Runner: guard.Budgeted(priced{agent}, night),
		Journal: &found, Seed: seed, Concurrency: concurrency,
		Without: []fuzz.Mechanism{fuzz.Routes}, // the simulation has no model of most of their programs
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
	changes, err := export.Write(dir, export.Options{Findings: result.Findings, Bundle: bundle})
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
