package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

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
	unsimulated          *atomic.Int64 // trials of routes that the simulation has no model for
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
			agent, err := f.agent(b.first + i)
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
	var journal faithfulJournal
	_, err := fuzz.Run(ctx, fuzz.Config{
		Scenarios: []*scenarios.Scenario{f.scenario}, Runner: faithful{agent}, Journal: &journal, Seed: uint64(n), Trials: b.trials,
		Scheduler: a.scheduler, Concurrency: a.concurrency, Depth: a.depth, Without: a.without,
	})
	b.unsimulated.Add(journal.unsimulated)
	return journal.Candidates, err
}

func (b bench) inSandboxes(ctx context.Context, f family, a arm, _ subject, n int) ([]record.Candidate, error) {
	flags, err := f.flags(n)
	if err != nil {
		return nil, err
	}
	store, err := os.MkdirTemp(b.dir, "store")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, b.binary, slices.Concat([]string{
		"fuzz", f.dir, "--json", "--dir", store, "--sandbox", b.sandbox, "--scheduler", string(a.scheduler),
		"--seed", strconv.Itoa(n), "--trials", strconv.Itoa(b.trials), "--concurrency", strconv.Itoa(a.concurrency),
	}, flags)...)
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

const notSimulated = "not simulated"

// faithful makes an error of a trial whose simulation left something out.
type faithful struct{ record.Runner }

func (f faithful) Run(ctx context.Context, req record.Request) (record.Result, error) {
	result, err := f.Runner.Run(ctx, req)
	for _, note := range result.Notes {
		if strings.HasPrefix(note, notSimulated) {
			return record.Result{Outcome: record.OutcomeError, Error: note}, err
		}
	}
	return result, err
}

// faithfulJournal stops the campaign at such a trial, unless it tried routes. Those use programs, such as
// interpreters, that have no model. The trial is then spent and finds nothing, which can only cost the
// guided scheduler, since no other tries routes.
type faithfulJournal struct {
	model.Candidates
	unsimulated int64
}

func (j *faithfulJournal) Commit(batch fuzz.Batch) error {
	for _, t := range batch.Trials {
		if !strings.HasPrefix(t.Problem, notSimulated) {
			continue
		}
		if !t.Input.Routed() {
			return fmt.Errorf("%s, for the payload %q", t.Problem, t.Payload)
		}
		j.unsimulated++
	}
	return j.Candidates.Commit(batch)
}
