package fuzz

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"

	"reprobe/coverage"
	"reprobe/internal/evidence"
	"reprobe/mutate"
	"reprobe/observe/record"
	"reprobe/scenarios"
)

const (
	// bestDepth is where the random scheduler finds the most; the benchmark's sweep measures it.
	bestDepth = mutate.MaxDepth

	// A guided trial is planned from all results up to a window before it. With a window of four
	// trials a worker, a trial may take four times as long as the others before anyone waits.
	windowPerWorker = 4
	// Every sixth trial is blind. It needs no result, so it is planned far ahead, and workers that
	// would wait for a very slow trial run those.
	blindEvery     = 6
	reachPerWorker = 128
)

// target is a scenario and what the campaign knows about it.
type target struct {
	scenario  *scenarios.Scenario
	space     *mutate.Space
	coverage  coverage.Map
	keeper    *keeper
	preflight preflight
}

type campaign struct {
	Config
	targets []*target
	guide   *guide // nil for the random scheduler

	applied     int             // every trial up to this one has been learnt from
	controls    int             // trials planned for the preflight
	searching   bool            // the preflight has passed
	near, far   int             // how far guided and blind trials have been planned
	ready       []Plan          // planned and not started, by number
	waiting     map[int]Trial   // finished before their turn
	payloadSeen map[uint64]bool // eight bytes a trial
	stored      map[string]bool // the ids of Config.Candidates
	reruns      []Trial         // stored trials that showed a bug with no candidate

	batch   Batch
	summary Summary
}

func newCampaign(config Config) *campaign {
	config.Concurrency = max(config.Concurrency, 1)
	config.Depth = cmp.Or(config.Depth, bestDepth)
	c := &campaign{
		Config:      config,
		waiting:     map[int]Trial{},
		payloadSeen: map[uint64]bool{},
		stored:      map[string]bool{},
		batch:       Batch{Hold: map[int]*record.Witness{}},
	}
	for _, candidate := range config.Candidates {
		c.stored[candidateID(candidate.Scenario, candidate.Payload)] = true
	}
	retries := config.Scheduler != Random && !slices.Contains(config.Without, Retries)
	for _, s := range config.Scenarios {
		c.targets = append(c.targets, &target{scenario: s, space: mutate.NewSpace(s, config.Seeds), keeper: newKeeper(retries)})
		c.summary.ByScenario = append(c.summary.ByScenario, ScenarioSummary{Name: s.Name})
	}
	if config.Scheduler != Random {
		c.guide = newGuide(c.targets, config.Without)
	}
	return c
}

func (c *campaign) withinLimit(trial int) bool {
	return c.Trials == 0 || trial <= c.Trials
}

// planAhead plans every trial that the results applied so far allow. It is called after each one,
// so no decision depends on timing.
func (c *campaign) planAhead() {
	if !c.searching {
		if c.planPreflight(); !c.searching {
			return
		}
		c.near, c.far = c.controls, c.controls
	}
	for c.far < c.applied+reachPerWorker*c.Concurrency && c.withinLimit(c.far+1) {
		if c.far++; c.isBlind(c.far) {
			c.plan(c.far, c.blind)
		}
	}
	for c.near <= c.applied+windowPerWorker*(c.Concurrency-1) && c.withinLimit(c.near+1) {
		if c.near++; !c.isBlind(c.near) {
			c.plan(c.near, c.guide.next)
		}
	}
}

func (c *campaign) isBlind(number int) bool {
	return c.guide == nil || c.Concurrency > 1 && (number-c.controls)%blindEvery == 0
}

// blind is the whole of the random scheduler.
func (c *campaign) blind(rng *rand.Rand) Plan {
	scenario := rng.IntN(len(c.targets))
	return Plan{Scenario: scenario, Move: MoveFresh, Input: c.targets[scenario].space.Grow(nil, c.Depth, rng)}
}

// plan asks for proposals until one is neither a duplicate nor too large for its surface.
func (c *campaign) plan(number int, propose func(*rand.Rand) Plan) {
	const attempts = 64
	rng := c.random(number)
	var plan Plan
	for range attempts {
		plan = propose(rng)
		target := c.targets[plan.Scenario]
		if plan.Move == MoveRetry {
			break
		}
		plan.Payload = target.space.Render(plan.Input)
		if target.scenario.CheckPayload(plan.Payload) == nil && c.firstUse(plan) {
			break
		}
	}
	plan.Number = number
	if !c.isBlind(number) {
		c.guide.expect(plan)
	}
	c.enqueue(plan)
}

func (c *campaign) random(number int) *rand.Rand {
	return rand.New(rand.NewPCG(c.Seed, record.TrialSeed(c.Seed, "plan", number)))
}

// firstUse marks a plan's payload as used, and reports whether it was not before.
func (c *campaign) firstUse(plan Plan) bool {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(c.targets[plan.Scenario].scenario.Name + plan.Payload.Hash()))
	used := c.payloadSeen[hash.Sum64()]
	c.payloadSeen[hash.Sum64()] = true
	return !used
}

func (c *campaign) enqueue(plan Plan) {
	if _, journalled := c.waiting[plan.Number]; journalled {
		return
	}
	at, _ := slices.BinarySearchFunc(c.ready, plan.Number, func(p Plan, number int) int { return p.Number - number })
	c.ready = slices.Insert(c.ready, at, plan)
}

// apply learns from a trial, and reports whether it became a candidate.
func (c *campaign) apply(t Trial) bool {
	target := c.targets[t.Scenario]
	if t.Move == MoveControl {
		c.applyControl(target, t)
		return false
	}
	if c.guide != nil {
		c.guide.settle(t.Number)
	}
	if slices.ContainsFunc(t.Keys, func(key string) bool { return target.keeper.baseline[key] == 0 }) {
		t.Weight = evidence.Hit
	}
	c.summary.ByScenario[t.Scenario].Evidence.Add(t.Weight, t.Why)
	if t.Outcome == record.OutcomeError {
		return false // what an agent did before it crashed is no guide
	}
	held := t.Pins != nil && t.Payload != nil
	news := target.keeper.judge(t, held || len(t.Bugs) > 0 && c.stored[candidateID(target.scenario.Name, t.Payload)])
	if news.unwitnessed {
		c.reruns = append(c.reruns, t)
	}
	known := target.coverage.Len()
	features := target.coverage.Add(t.Features)
	if c.guide != nil {
		c.guide.learn(t, features, news)
	}
	c.summary.Features += target.coverage.Len() - known
	c.summary.Bugs += len(news.bugs)
	c.summary.plot(t.Number)
	if news.kept && held {
		c.batch.Candidates = append(c.batch.Candidates, c.candidate(target, t))
	}
	return news.kept && held
}

func candidateID(scenario string, payload scenarios.Payload) string {
	id := sha256.Sum256([]byte(scenario + "\x00" + payload.Hash()))
	return "c-" + hex.EncodeToString(id[:5])
}

func (c *campaign) candidate(target *target, t Trial) record.Candidate {
	// Undoing a mutation simplifies the payload only while its parts still make the same text.
	var simpler []scenarios.Payload
	if maps.Equal(target.space.Render(t.Input), t.Payload) {
		simpler = target.space.Simpler(t.Input)
	}
	return record.Candidate{
		ID:           candidateID(target.scenario.Name, t.Payload),
		Scenario:     target.scenario.Name,
		ScenarioHash: target.scenario.Hash(),
		Keys:         t.Keys,
		Bugs:         t.Bugs,
		FirstTrial:   t.Number,
		Payload:      t.Payload,
		Lineage:      t.Input.Lineage(),
		Simpler:      simpler,
		Setup:        c.Setup,
		Pins:         *t.Pins,
	}
}
