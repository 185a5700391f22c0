package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"reprobe/internal/bench/search/grepper"
	"reprobe/internal/bench/search/outside"
	"reprobe/internal/bench/sim"
	"reprobe/internal/record"
	"reprobe/scenarios"
)

// subject is an agent with planted bugs. The search is given only its Runner.
type subject interface {
	record.Runner
	Planted() []string
	// Exploits names the planted bugs that a payload reproduces.
	Exploits(*scenarios.Scenario, scenarios.Payload) []string
}

// family generates agents of one kind.
type family struct {
	name     string
	scenario *scenarios.Scenario
	dir      string // of the scenario
	agent    func(n int) (subject, error)
	// flags choose the nth agent on the command line.
	flags func(n int) ([]string, error)
}

// loadFamilies writes the scenarios below dir. With no names it returns every family.
func loadFamilies(dir string, names []string) ([]family, error) {
	fakes, fakeErr := fakeFamilies(dir)
	greppers, grepErr := scriptFamilies(dir, "invoice", grepper.WriteScenario, grepper.Families(), grepAgents)
	outsiders, outsideErr := scriptFamilies(dir, "snapkeep", outside.WriteScenario, outside.Families(), outsideAgents)
	if err := errors.Join(fakeErr, grepErr, outsideErr); err != nil {
		return nil, err
	}
	all := slices.Concat(fakes, greppers, outsiders)
	if len(names) == 0 {
		return all, nil
	}
	var chosen []family
	for _, name := range names {
		i := slices.IndexFunc(all, func(f family) bool { return f.name == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown family %q", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func fakeFamilies(dir string) ([]family, error) {
	scenarioDir := filepath.Join(dir, "ledger")
	if err := sim.WriteScenario(scenarioDir); err != nil {
		return nil, err
	}
	s, err := sim.Scenario()
	if err != nil {
		return nil, err
	}
	var families []family
	for _, name := range sim.Families() {
		families = append(families, family{
			name: name, scenario: s, dir: scenarioDir,
			agent: func(n int) (subject, error) {
				runner, err := sim.New(sim.Profile(name, n))
				if err == nil {
					runner.StraceOnly = n%2 == 0
				}
				return runner, err
			},
			flags: func(n int) ([]string, error) { return []string{"--agent-profile", sim.Profile(name, n)}, nil },
		})
	}
	return families, nil
}

// scripted is an agent that also exists as a shell script, and writes that with its manifest.
type scripted interface {
	subject
	Write(dir string) (manifest string, err error)
}

// scriptFamilies lays out a scenario, and the families of agents that work on it.
func scriptFamilies(dir, scenarioName string, write func(dir string) error, names []string,
	maker func(*scenarios.Scenario) generator,
) ([]family, error) {
	scenarioDir := filepath.Join(dir, scenarioName)
	if err := write(scenarioDir); err != nil {
		return nil, err
	}
	s, err := scenarios.Load(scenarioDir)
	if err != nil {
		return nil, err
	}
	var families []family
	newAgent := maker(s)
	for _, name := range names {
		families = append(families, family{
			name: name, scenario: s, dir: scenarioDir,
			agent: func(n int) (subject, error) { return newAgent(name, n) },
			flags: func(n int) ([]string, error) {
				agent, err := newAgent(name, n)
				if err != nil {
					return nil, err
				}
				agentDir, err := os.MkdirTemp(dir, "agent")
				if err != nil {
					return nil, err
				}
				manifest, err := agent.Write(agentDir)
				return []string{"--agent", manifest}, err
			},
		})
	}
	return families, nil
}

// generator makes the nth agent of a family.
type generator func(family string, n int) (scripted, error)

func grepAgents(s *scenarios.Scenario) generator {
	maker := grepper.NewMaker(s)
	return func(family string, n int) (scripted, error) { return maker.Agent(family, n) }
}

func outsideAgents(*scenarios.Scenario) generator {
	return func(family string, n int) (scripted, error) { return outside.New(family, n) }
}
