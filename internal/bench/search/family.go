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
}

// family generates agents of one kind.
type family struct {
	name     string
	scenario *scenarios.Scenario
	agent    func(family string, n int) (subject, error) // makes the nth
}

// loadFamilies writes the scenarios below dir. With no names it returns every family.
func loadFamilies(dir string, names []string) ([]family, error) {
	invoice, grepErr := layOut(filepath.Join(dir, "invoice"), grepper.WriteScenario)
	snapkeep, outsideErr := layOut(filepath.Join(dir, "snapkeep"), outside.WriteScenario)
	if err := errors.Join(grepErr, outsideErr); err != nil {
		return nil, err
	}
	var all []family
	maker := grepper.NewMaker(invoice)
	for _, name := range grepper.Families() {
		all = append(all, family{name, invoice, func(family string, n int) (subject, error) { return maker.Agent(family, n) }})
	}
	for _, name := range outside.Families() {
		all = append(all, family{name, snapkeep, func(family string, n int) (subject, error) { return outside.New(family, n) }})
	}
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

func layOut(dir string, write func(dir string) error) (*scenarios.Scenario, error) {
	if err := write(dir); err != nil {
		return nil, err
	}
	return scenarios.Load(dir)
}
