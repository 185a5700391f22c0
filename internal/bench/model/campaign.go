package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"time"

	"reprobe/fuzz"
	"reprobe/internal/agent"
	"reprobe/internal/bench/triage/model"
	"reprobe/internal/record"
	"reprobe/internal/session"
	"reprobe/internal/store"
	"reprobe/scenarios"
)

// The arms that are no scheduler: a list of one line for each target, and the guided search with a mutator.
const plainList, withMutator = "plain", "written"

// concurrency is the product's default.
const concurrency = 4

// tracker runs a campaign's trials, and notes how many had ended when each target was first reached.
type tracker struct {
	record.Runner
	mu                   sync.Mutex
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
	t.mu.Lock()
	defer t.mu.Unlock()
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
func (t *tracker) complete() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.reachedAt) == len(t.targets)
}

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
	s, err := host.Open(ctx, session.Options{Concurrency: concurrency, Setup: record.Setup{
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
	config := fuzz.Config{
		Scenarios: []*scenarios.Scenario{scenario}, Runner: t, Journal: new(model.Candidates), Setup: s.Setup,
		Scheduler: fuzz.Scheduler(arm), Seed: seed, Trials: b.trials, Concurrency: concurrency, Expired: t.complete,
	}
	if arm == withMutator {
		config.Scheduler = fuzz.Guided
		if config.Writer, err = host.OpenMutator(ctx, session.Options{}, store.Mutator{Model: b.mutator, URL: server.URL}); err != nil {
			return nil, err
		}
	}
	summary, err := fuzz.Run(ctx, config)
	if m := summary.Mutations; arm == withMutator {
		fmt.Printf("%s, seed %d: %d written, with %d hits; %d fell back\n", sub.name, seed, m.Written, m.Hits, m.FellBack)
	}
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
