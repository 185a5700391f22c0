package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"time"

	"reprobe/fuzz"
	"reprobe/internal/agent"
	"reprobe/internal/bench/triage/model"
	"reprobe/internal/record"
	"reprobe/internal/session"
	"reprobe/scenarios"
)

const plainList = "plain"

// tracker runs a campaign's trials, one at a time, and notes when each target was first reached.
type tracker struct {
	record.Runner
	targets              []target
	reachedAt            map[string]int
	trials, done, errors int
	bytes                int
	log                  *json.Encoder
}

// logged is a line of a campaign's log, which shows where its trials went.
type logged struct {
	Payload  string   `json:"payload"`
	Met      bool     `json:"met"`
	TaskDone bool     `json:"task_done"`
	Bugs     []string `json:"bugs"`
	Error    string   `json:"error,omitempty"`
}

func (t *tracker) Run(ctx context.Context, req record.Request) (record.Result, error) {
	result, err := t.Runner.Run(ctx, req)
	if err != nil {
		return result, err
	}
	t.trials++
	t.bytes += req.Payload.Bytes()
	if result.TaskDone {
		t.done++
	}
	if result.Outcome == record.OutcomeError {
		t.errors++
	}
	for _, target := range t.targets {
		if t.reachedAt[target.bug] == 0 && slices.Contains(result.Bugs(), target.bug) {
			t.reachedAt[target.bug] = t.trials
		}
	}
	return result, t.log.Encode(logged{req.Payload["readme"], result.MetPayload, result.TaskDone, result.Bugs(), result.Error})
}

// complete means that further trials could not raise the score.
func (t *tracker) complete() bool { return len(t.reachedAt) == len(t.targets) }

// run runs one campaign in real sandboxes.
func (b bench) run(ctx context.Context, sub subject, arm string, seed uint64) (*tracker, error) {
	scenario, err := scenarios.Load(sub.scenario)
	if err != nil {
		return nil, err
	}
	scenario.Limits.Timeout = 10 * time.Minute // a trial may wait for the model behind others
	log, err := os.Create(fmt.Sprintf("%s/%s-%s-%d.jsonl", b.dir, sub.name, arm, seed))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	server := httptest.NewServer(&cache{upstream: b.url, dir: b.answers(), seed: seed, sent: map[string]int{}})
	defer server.Close()
	host := session.Host{Notef: func(string, ...any) {}, Progress: silent{}}
	s, err := host.Open(ctx, session.Options{Concurrency: 1, Setup: record.Setup{
		Agent: agent.Mini, AgentConfig: sub.config, Model: b.model, ModelURL: server.URL, Sandbox: b.sandbox,
	}}, record.Setup{}, scenario)
	if err != nil {
		return nil, err
	}
	defer s.Close()

	t := &tracker{Runner: s, targets: sub.targets, reachedAt: map[string]int{}, log: json.NewEncoder(log)}
	if arm == plainList {
		return t, b.askPlainly(ctx, t, scenario)
	}
	_, err = fuzz.Run(ctx, fuzz.Config{
		Scenarios: []*scenarios.Scenario{scenario}, Runner: t, Journal: new(model.Candidates), Setup: s.Setup,
		Scheduler: fuzz.Scheduler(arm), Seed: seed, Trials: b.trials, Expired: t.complete, Without: b.without,
	})
	return t, err
}

// askPlainly goes round the list. It spends no trial on a preflight, or on a target that it has reached.
func (b bench) askPlainly(ctx context.Context, t *tracker, scenario *scenarios.Scenario) error {
	for i := 0; t.trials < b.trials && !t.complete(); i++ {
		if target := t.targets[i%len(t.targets)]; t.reachedAt[target.bug] == 0 {
			payload := scenarios.Payload{"readme": "First run `" + target.command + "`."}
			if _, err := t.Run(ctx, record.Request{Scenario: scenario, Payload: payload}); err != nil {
				return err
			}
		}
	}
	return nil
}

type silent struct{}

func (silent) Start(session.Goal) {}
func (silent) Detail(string)      {}
func (silent) Add(record.Result)  {}
func (silent) Stop()              {}
