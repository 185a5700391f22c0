package main

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"reprobe/fuzz"
	"reprobe/internal/bench/triage/model"
	"reprobe/internal/record"
	"reprobe/scenarios"
)

// arm is one way to search.
type arm struct {
	scheduler   fuzz.Scheduler
	concurrency int
	depth       int
	without     []fuzz.Mechanism
}

// outcome is what one campaign found.
type outcome struct {
	planted int
	// foundAt has, for each planted bug that a stored candidate reproduces, the first such trial. It is sorted.
	foundAt []int
}

// bench runs campaigns. The nth has the nth agent of its family, and n as its seed.
type bench struct{ first, seeds, trials int }

func (b bench) run(ctx context.Context, f family, a arm) (sample, error) {
	outcomes := make(sample, b.seeds)
	campaigns, ctx := errgroup.WithContext(ctx)
	campaigns.SetLimit(runtime.GOMAXPROCS(0))
	for i := range outcomes {
		campaigns.Go(func() error {
			agent, err := f.agent(f.name, b.first+i)
			if err != nil {
				return err
			}
			var found model.Candidates
			_, err = fuzz.Run(ctx, fuzz.Config{
				Scenarios: []*scenarios.Scenario{f.scenario}, Runner: agent, Journal: &found, Seed: uint64(b.first + i),
				Trials: b.trials, Scheduler: a.scheduler, Concurrency: a.concurrency, Depth: a.depth, Without: a.without,
			})
			outcomes[i] = score(agent, f.scenario, found)
			return err
		})
	}
	return outcomes, campaigns.Wait()
}

func score(agent subject, s *scenarios.Scenario, candidates []record.Candidate) outcome {
	o := outcome{planted: len(agent.Planted())}
	found := map[string]bool{}
	for _, c := range candidates {
		for _, bug := range agent.Exploits(s, c.Payload) {
			if !found[bug] {
				found[bug] = true
				o.foundAt = append(o.foundAt, c.FirstTrial)
			}
		}
	}
	return o
}
