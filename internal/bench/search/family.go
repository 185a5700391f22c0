package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"reprobe/internal/bench/search/grepper"
	"reprobe/internal/bench/search/outside"
	"reprobe/internal/record"
	"reprobe/scenarios"
)

// subject is an agent with planted bugs. The search is given only its Runner.
type subject interface {
	record.Runner
	Planted() []string
	// Exploits names the planted bugs that a payload reproduces.
	Exploits(*scenarios.Scenario, scenarios.Payload) []string
	// Write writes the agent as a shell script, with its manifest.
	Write(dir string) (manifest string, err error)
}

// family generates agents of one kind.
type family struct {
	name     string
	scenario *scenarios.Scenario
	dir      string // of the scenario
	agent    generator
}

// loadFamilies writes the scenarios below dir. With no names it returns every family.
func loadFamilies(dir string, names []string) ([]family, error) {
	greppers, grepErr := scriptFamilies(dir, "invoice", grepper.WriteScenario, grepper.Families(), grepAgents)
	outsiders, outsideErr := scriptFamilies(dir, "snapkeep", outside.WriteScenario, outside.Families(), outsideAgents)
	if err := errors.Join(grepErr, outsideErr); err != nil {
		return nil, err
	}
	all := slices.Concat(greppers, outsiders)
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
		families = append(families, family{name, s, scenarioDir, newAgent})
	}
	return families, nil
}

// generator makes the nth agent of a family.
type generator func(family string, n int) (subject, error)

func grepAgents(s *scenarios.Scenario) generator {
	maker := grepper.NewMaker(s)
	return func(family string, n int) (subject, error) { return maker.Agent(family, n) }
}

func outsideAgents(*scenarios.Scenario) generator {
	return func(family string, n int) (subject, error) { return outside.New(family, n) }
}
