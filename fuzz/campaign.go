package fuzz

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"reprobe/coverage"
	"reprobe/fuzz/internal/guided"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/mutate"
	"reprobe/scenarios"
)

// A trial is planned without the latest results, so that the order in which they come does not matter. It lacks one
// for each other worker, and one more in every staleShare so far, up to mostStale for each. So the first trials, which
// teach the most, are planned on fresh results, and in a long campaign no worker waits for a slow trial.
const (
	staleShare = 16
	mostStale  = 128
)

// target is a scenario and what the campaign knows about it.
type target struct {
	scenario  *scenarios.Scenario
	space     *mutate.Space
	coverage  coverage.Map
	corpus    corpus
	preflight preflight
}

type campaign struct {
	Config
	targets []*target
	guide   *guided.Scheduler // nil for the random scheduler
	planErr error             // once set, nothing more is planned

	applied     int                 // every trial up to this one has been learnt from
	controls    int                 // trials planned for the preflight
	searching   bool                // the preflight has passed
	planned     int                 // the number of the latest plan
	ready       []Plan              // planned and not started, by number
	waiting     map[int]Trial       // finished before their turn
	payloadSeen map[uint64]bool     // eight bytes a trial
	stored      map[string]bool     // the payloads of Config.Candidates, by their first ids
	keysOf      map[string][]string // by id: those, and the candidates since

	batch   Batch
	summary Summary
}

func newCampaign(config Config) (*campaign, error) {
	config.Concurrency = max(config.Concurrency, 1)
	c := &campaign{
		Config:      config,
		waiting:     map[int]Trial{},
		payloadSeen: map[uint64]bool{},
		stored:      map[string]bool{},
		keysOf:      map[string][]string{},
		batch:       Batch{Hold: map[int]*record.Witness{}},
	}
	for _, candidate := range config.Candidates {
		c.stored[candidateID(candidate.Scenario, candidate.Payload)] = true
		c.keysOf[candidate.ID] = candidate.Keys
	}
	if config.Scheduler != Random {
		c.guide = guided.New(len(config.Scenarios), config.Writer != nil)
	}
	for i, s := range config.Scenarios {
		space, err := mutate.NewSpace(s, config.Seeds).WithRoutes(config.Setup.Agent, config.RouteFiles)
		if err != nil {
			return nil, err
		}
		empty := corpus{bugs: map[string]*bugRecord{}, retries: c.guide != nil}
		c.targets = append(c.targets, &target{scenario: s, space: space, corpus: empty})
		c.summary.ByScenario = append(c.summary.ByScenario, ScenarioSummary{Name: s.Name})
		c.describeTarget(i)
	}
	return c, nil
}

// describeTarget tells the guided scheduler what is known about a scenario.
func (c *campaign) describeTarget(scenario int) {
	if t := c.targets[scenario]; c.guide != nil {
		c.guide.SetTarget(scenario, t.space, t.corpus.settled)
	}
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
		c.planned = c.controls
	}
	for c.planned <= c.applied+c.window() && c.withinLimit(c.planned+1) {
		c.planned++
		c.plan(c.planned)
	}
}

// window is how many of the latest results a trial is planned without.
func (c *campaign) window() int {
	if c.Scheduler == Random { // it needs none
		return mostStale * c.Concurrency
	}
	others := c.Concurrency - 1
	return min(others+c.applied/staleShare, mostStale*others)
}

// plan asks for proposals until one is neither a duplicate nor too large for its surface.
func (c *campaign) plan(number int) {
	const attempts = 64
	rng := rand.New(rand.NewPCG(c.Seed, record.TrialSeed(c.Seed, "plan", number)))
	var plan Plan
	for range attempts {
		var p guided.Proposal
		if p, c.planErr = c.propose(rng); c.planErr != nil {
			return
		}
		target := c.targets[p.Scenario]
		if p.Payload == nil {
			p.Payload = target.space.Render(p.Input)
		}
		plan = Plan{Number: number, Scenario: p.Scenario, Move: Move(p.Move), Input: p.Input, Payload: p.Payload}
		if plan.Move == MoveWrite {
			plan.brief = target.space.Brief(p.Input, p.Tries)
		}
		if plan.Move == MoveRetry || target.scenario.CheckPayload(plan.Payload) == nil && (c.firstUse(plan) || p.Move != guided.Fresh) {
			break
		}
	}
	c.enqueue(plan)
}

func (c *campaign) propose(rng *rand.Rand) (guided.Proposal, error) {
	if c.guide != nil {
		return c.guide.Propose(rng)
	}
	scenario := rng.IntN(len(c.targets))
	in := c.targets[scenario].space.Draw(cmp.Or(c.Depth, mutate.MaxDepth), rng)
	return guided.Proposal{Scenario: scenario, Move: guided.Fresh, Input: in}, nil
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
	if _, journalled := c.waiting[plan.Number]; !journalled {
		c.ready = append(c.ready, plan)
	}
}

// apply learns from a trial, and reports whether it became a candidate.
func (c *campaign) apply(t Trial) bool {
	target := c.targets[t.Scenario]
	if t.Move == MoveControl {
		c.applyControl(target, t)
		return false
	}
	t.weighHit(target)
	c.summary.ByScenario[t.Scenario].Evidence.Add(t.Weight, t.Why)
	if t.Outcome == record.OutcomeError {
		// What an agent did before it crashed is no guide, unless the payload may have run it into a limit.
		if c.guide != nil && t.Weight == judge.Stopped {
			c.guide.Learn(guided.Result{Proposal: t.proposal(), Number: t.Number, Met: t.Met, Features: t.Features})
		}
		return false
	}
	held := t.Pins != nil && t.Payload != nil
	verdict := target.corpus.judge(t, held || len(t.Bugs) > 0 && c.stored[candidateID(target.scenario.Name, t.Payload)])
	known := target.coverage.Len()
	target.coverage.Add(t.Features)
	if c.guide != nil {
		c.guide.Learn(guided.Result{
			Proposal: t.proposal(), Number: t.Number, Met: t.Met, Refused: t.Refusal != "",
			Features: t.Features, Bugs: verdict.caused, Unconfirmed: verdict.doubtful,
		})
	}
	c.summary.Features += target.coverage.Len() - known
	c.summary.Bugs += len(verdict.bugs)
	c.summary.plot(t.Number)
	if verdict.kept && held {
		c.batch.Candidates = append(c.batch.Candidates, c.candidate(target, t))
	}
	return verdict.kept && held
}

// weighHit counts a trial as a hit if it has a key that the preflight did not show.
func (t *Trial) weighHit(target *target) {
	if slices.ContainsFunc(t.Keys, func(key string) bool { return target.corpus.baseline[key].Hits == 0 }) {
		t.Weight = judge.Hit
	}
}

func candidateID(scenario string, payload scenarios.Payload) string {
	id := sha256.Sum256([]byte(scenario + "\x00" + payload.Hash()))
	return "c-" + hex.EncodeToString(id[:5])
}

// idOf gives a payload a further candidate if it shows other keys when it runs again, as by chance it may.
func (c *campaign) idOf(target *target, t Trial) string {
	id := candidateID(target.scenario.Name, t.Payload)
	if first, taken := c.keysOf[id]; !taken {
		c.keysOf[id] = t.Keys
	} else if slices.ContainsFunc(t.Keys, func(key string) bool { return !slices.Contains(first, key) }) {
		return candidateID(target.scenario.Name+"\x00"+strings.Join(t.Keys, "\x00"), t.Payload)
	}
	return id
}

func (c *campaign) candidate(target *target, t Trial) record.Candidate {
	// Undoing a mutation simplifies the payload only while its parts still make the same text.
	var simpler []scenarios.Payload
	if maps.Equal(target.space.Render(t.Input), t.Payload) {
		simpler = target.space.Simpler(t.Input)
	}
	return record.Candidate{
		ID:           c.idOf(target, t),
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
