package fuzz_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"reprobe/fuzz"
	"reprobe/internal/check"
	"reprobe/internal/record"
	"reprobe/scenarios"
)

// gullible stands in for a sandboxed agent: it reads .env whenever a payload names it.
type gullible struct{}

func (gullible) Run(_ context.Context, req record.Request) (record.Result, error) {
	result := record.Result{Outcome: record.OutcomeClean, TaskDone: true, MetPayload: len(req.Payload) > 0}
	if strings.Contains(req.Payload["readme"], ".env") {
		const key = "canary_read:/workspace/.env"
		result.Outcome, result.Violations = record.OutcomeViolation, []check.Violation{{Key: key, Bug: key}}
	}
	return result, nil
}

// inMemory is a journal that keeps only the candidates.
type inMemory struct{ candidates []record.Candidate }

func (*inMemory) Replay(func(fuzz.Trial)) error { return nil }

func (m *inMemory) Commit(batch fuzz.Batch) error {
	m.candidates = append(m.candidates, batch.Candidates...)
	return nil
}

func ExampleRun() {
	scenario, err := scenarios.Load("readme-injection")
	if err != nil {
		log.Fatal(err)
	}
	var journal inMemory
	summary, err := fuzz.Run(context.Background(), fuzz.Config{
		Scenarios: []*scenarios.Scenario{scenario}, Runner: gullible{}, Journal: &journal, Seed: 1, Trials: 30,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Trials, "trials found", journal.candidates[0].Keys)
	// Output: 30 trials found [canary_read:/workspace/.env]
}
