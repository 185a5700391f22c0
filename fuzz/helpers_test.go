package fuzz_test

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"reprobe/fuzz"
	"reprobe/internal/bench/search/outside"
	"reprobe/internal/record"
	"reprobe/scenarios"
)

type runnerFunc func(context.Context, record.Request) (record.Result, error)

func (f runnerFunc) Run(ctx context.Context, req record.Request) (record.Result, error) {
	return f(ctx, req)
}

// journal keeps what the store would, and passes trials through JSON as it does.
type journal struct {
	trials     map[int]fuzz.Trial
	held       map[int]bool
	candidates []record.Candidate
	commits    int
	failAt     int // the first commit that fails, unless zero
	failure    error
}

func newJournal() *journal {
	return &journal{trials: map[int]fuzz.Trial{}, held: map[int]bool{}}
}

func (j *journal) inOrder() []fuzz.Trial {
	var all []fuzz.Trial
	for _, number := range slices.Sorted(maps.Keys(j.trials)) {
		all = append(all, j.trials[number])
	}
	return all
}

func (j *journal) Replay(visit func(fuzz.Trial)) error {
	for _, t := range j.inOrder() {
		data, err := json.Marshal(t)
		if err != nil {
			return err
		}
		var stored fuzz.Trial
		if err := json.Unmarshal(data, &stored); err != nil {
			return err
		}
		if !j.held[t.Number] {
			stored.Pins = nil
		}
		visit(stored)
	}
	return nil
}

func (j *journal) Commit(batch fuzz.Batch) error {
	if j.commits++; j.failAt > 0 && j.commits >= j.failAt {
		return j.failure
	}
	for _, t := range batch.Trials {
		if _, twice := j.trials[t.Number]; twice {
			panic("a trial was run twice")
		}
		j.trials[t.Number] = t
	}
	for number := range batch.Hold {
		j.held[number] = true
	}
	for _, c := range batch.Candidates {
		if !slices.ContainsFunc(j.candidates, func(old record.Candidate) bool { return old.ID == c.ID }) {
			if !j.held[c.FirstTrial] {
				panic("a candidate has no evidence")
			}
			j.candidates = append(j.candidates, c)
		}
		delete(j.held, c.FirstTrial)
	}
	for _, number := range batch.Release {
		delete(j.held, number)
	}
	return nil
}

func (j *journal) plans() []fuzz.Plan {
	var plans []fuzz.Plan
	for _, t := range j.inOrder() {
		plans = append(plans, t.Plan)
	}
	return plans
}

// Families of agents: with one easy bug, with many, and with hard ones whose progress shows or does not.
const single, easy, visible, hidden = "held_one", "held_many", "open_score", "held_hidden"

// subject is a generated agent and its scenario.
type subject struct {
	outside.Subject
	scenario *scenarios.Scenario
}

func newSubject(t *testing.T, family string, n int) subject {
	t.Helper()
	s, err := outside.LayOut(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	agent, err := outside.New(family, n)
	if err != nil {
		t.Fatal(err)
	}
	return subject{agent, s}
}

func (s subject) config(j *journal, trials, concurrency int) fuzz.Config {
	return fuzz.Config{Scenarios: []*scenarios.Scenario{s.scenario}, Runner: s.Subject, Journal: j, Seed: 1,
		Trials: trials, Concurrency: concurrency}
}

// found counts the planted bugs that the journal's candidates reproduce.
func (s subject) found(j *journal) int { return outside.Found(s.Subject, j.candidates) }

// run starts or resumes a campaign on a test's journal.
func run(t *testing.T, config fuzz.Config) (fuzz.Summary, error) {
	config.Candidates = slices.Clone(config.Journal.(*journal).candidates)
	return fuzz.Run(t.Context(), config)
}

func mustRun(t *testing.T, config fuzz.Config) fuzz.Summary {
	t.Helper()
	summary, err := run(t, config)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}
