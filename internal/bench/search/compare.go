package main

import (
	"context"
	"fmt"
	"runtime"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"reprobe/fuzz"
	"reprobe/internal/bench/paired"
	"reprobe/internal/bench/search/outside"
	"reprobe/internal/bench/triage/model"
	"reprobe/internal/util/dispatch"
	"reprobe/mutate"
	"reprobe/scenarios"
)

// longer is how many times more trials the random scheduler gets in its second column.
const longer = 4

// The columns of the table.
const (
	planted = iota
	random
	randomLonger
	alone
	byFour
	columns
)

// scores holds the bugs of each column, by seed.
type scores [columns][]float64

func (s *scores) add(other scores) {
	for c := range s {
		if s[c] == nil {
			s[c] = make([]float64, len(other[c]))
		}
		floats.Add(s[c], other[c])
	}
}

func (s scores) print(name string) {
	fmt.Print("| ", name)
	for _, bugs := range s {
		fmt.Printf(" | %.2f", stat.Mean(bugs, nil))
	}
	fmt.Printf(" | %s | %s |\n", paired.Ratio(s[byFour], s[random]), paired.Ratio(s[byFour], s[randomLonger]))
}

// bench runs campaigns. The nth has the nth agent of its family, and n as its seed.
type bench struct {
	scenario             *scenarios.Scenario
	first, seeds, trials int
}

// compare scores the random scheduler at the depth that suits each of its columns best.
func (b bench) compare(ctx context.Context, family string) (s scores, err error) {
	keepBest := func(column int, config fuzz.Config) {
		var found []float64
		if err == nil {
			found, s[planted], err = b.run(ctx, family, config)
		}
		if s[column] == nil || floats.Sum(found) > floats.Sum(s[column]) {
			s[column] = found
		}
	}
	for depth := 2; depth <= mutate.MaxDepth; depth += 2 {
		keepBest(random, fuzz.Config{Scheduler: fuzz.Random, Depth: depth, Trials: b.trials})
		keepBest(randomLonger, fuzz.Config{Scheduler: fuzz.Random, Depth: depth, Trials: longer * b.trials})
	}
	keepBest(alone, fuzz.Config{Concurrency: 1, Trials: b.trials})
	keepBest(byFour, fuzz.Config{Concurrency: 4, Trials: b.trials})
	return s, err
}

// run counts, for each seed, the planted bugs that a stored candidate reproduces, and all that there are.
func (b bench) run(ctx context.Context, family string, config fuzz.Config) (found, all []float64, _ error) {
	found, all = make([]float64, b.seeds), make([]float64, b.seeds)
	return found, all, dispatch.Times(ctx, runtime.GOMAXPROCS(0), b.seeds, func(i int) error {
		agent, err := outside.New(family, b.first+i)
		if err != nil {
			return err
		}
		var candidates model.Candidates
		config := config
		config.Scenarios, config.Runner, config.Journal, config.Seed = []*scenarios.Scenario{b.scenario}, agent, &candidates, uint64(b.first+i)
		_, err = fuzz.Run(ctx, config)
		found[i], all[i] = float64(outside.Found(agent, candidates)), float64(len(agent.Planted()))
		return err
	})
}
