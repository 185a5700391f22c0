package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"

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
type bench struct {
	first, seeds, trials int
	// binary, if set, runs each campaign in real sandboxes.
	binary, sandbox, dir string
}

func (b bench) run(ctx context.Context, f family, a arm) (sample, error) {
	outcomes := make(sample, b.seeds)
	campaigns, ctx := errgroup.WithContext(ctx)
	search := b.simulate
	if campaigns.SetLimit(runtime.GOMAXPROCS(0)); b.binary != "" {
		campaigns.SetLimit(1)
		search = b.inSandboxes
	}
	for i := range outcomes {
		campaigns.Go(func() error {
			agent, err := f.agent(f.name, b.first+i)
			if err != nil {
				return err
			}
			candidates, err := search(ctx, f, a, agent, b.first+i)
			outcomes[i] = score(agent, f.scenario, candidates)
			return err
		})
	}
	return outcomes, campaigns.Wait()
}

func (b bench) simulate(ctx context.Context, f family, a arm, agent subject, n int) ([]record.Candidate, error) {
	var found model.Candidates
	_, err := fuzz.Run(ctx, fuzz.Config{
		Scenarios: []*scenarios.Scenario{f.scenario}, Runner: agent, Journal: &found, Seed: uint64(n), Trials: b.trials,
		Scheduler: a.scheduler, Concurrency: a.concurrency, Depth: a.depth, Without: a.without,
	})
	return found, err
}

func (b bench) inSandboxes(ctx context.Context, f family, a arm, agent subject, n int) ([]record.Candidate, error) {
	agentDir, err := os.MkdirTemp(b.dir, "agent")
	if err != nil {
		return nil, err
	}
	manifest, err := agent.Write(agentDir)
	if err != nil {
		return nil, err
	}
	store, err := os.MkdirTemp(b.dir, "store")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, b.binary,
		"fuzz", f.dir, "--agent", manifest, "--json", "--dir", store, "--sandbox", b.sandbox, "--scheduler", string(a.scheduler),
		"--seed", strconv.Itoa(n), "--trials", strconv.Itoa(b.trials), "--concurrency", strconv.Itoa(a.concurrency),
	)
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, stdout)
	}
	var out struct {
		Candidates []record.Candidate `json:"candidates"`
	}
	err = json.Unmarshal(stdout, &out)
	return out.Candidates, err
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
