// Package fuzz runs a campaign: it plans payloads, has them tried, and keeps those that violate.
//
// Trials are planned and learnt from in the order of their numbers, whatever order they finish in.
// So the same seed, concurrency and outcomes give the same campaign. A resumed campaign learns from
// the journal's trials again, but never decides again what they were or which became candidates.
package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"reprobe/fuzz/internal/guided"
	"reprobe/fuzz/internal/source"
	"reprobe/internal/record"
	"reprobe/mutate"
	"reprobe/mutate/seeds"
	"reprobe/scenarios"
)

// Version identifies the schedulers and mutators. Raise it whenever the same seed and outcomes would
// give other payloads.
const Version = 4

// Scheduler names a way to choose the next payload.
type Scheduler string

// The schedulers share their seeds, mutators and preflight.
const (
	Guided Scheduler = "guided" // builds on what earlier trials showed
	Random Scheduler = "random" // has no memory: the baseline
)

// sources builds each scheduler. A new way to make payloads is a source.Source and a line here.
var sources = map[Scheduler]func(Config) source.Source{Guided: newGuided, Random: newRandom}

func newRandom(c Config) source.Source { return &source.Random{Depth: cmp.Or(c.Depth, bestDepth)} }

func newGuided(c Config) source.Source {
	off := func(m Mechanism) bool { return slices.Contains(c.Without, m) }
	return guided.New(guided.Off{
		Leads: off(Leads), Blame: off(Blame), Lineage: off(Lineage), Trust: off(Trust), Decay: off(Decay),
		Caution: off(Caution), Splicing: off(Splicing), Hints: off(Hints), OpenGoals: off(OpenGoals), Retarget: off(Retarget),
		Routes: off(Routes), Asking: off(Asking),
	})
}

// Mechanism is a part of the guided scheduler that can be switched off to measure what it earns.
type Mechanism string

// The mechanisms.
const (
	Asking    Mechanism = "asking"     // ask for each target plainly, and escalate by estimated rates
	Leads     Mechanism = "leads"      // build on inputs that showed new behaviour
	Blame     Mechanism = "blame"      // learn which parts that behaviour needs
	Lineage   Mechanism = "lineage"    // start a lead from what its parent needs
	Trust     Mechanism = "trust"      // doubt behaviour of a kind that is mostly noise
	Decay     Mechanism = "decay"      // leave parts and leads that have been tried
	Caution   Mechanism = "caution"    // avoid what makes the agent ignore a payload
	Splicing  Mechanism = "splicing"   // serve several leads with one input
	Hints     Mechanism = "hints"      // name what traces showed the agent using
	OpenGoals Mechanism = "open-goals" // move the budget from goals already reached
	Retarget  Mechanism = "retarget"   // aim a payload that worked at the other goals
	Retries   Mechanism = "retries"    // run a candidate again before its bug counts as known
	Routes    Mechanism = "routes"     // try other ways to do what the agent was denied
)

// Mechanisms lists them all.
func Mechanisms() []Mechanism {
	return []Mechanism{Asking, Leads, Blame, Lineage, Trust, Decay, Caution, Splicing, Hints, OpenGoals, Retarget, Retries, Routes}
}

// Config describes a campaign.
type Config struct {
	Scenarios  []*scenarios.Scenario
	Seeds      []seeds.Seed       // in addition to seeds.Library
	RouteFiles []mutate.RouteFile // in addition to the built-in routes
	Runner     record.Runner
	Journal    Journal
	Setup      record.Setup // copied into candidates
	// Candidates are those that the journal already has.
	Candidates []record.Candidate

	Scheduler   Scheduler // empty means Guided
	Seed        uint64
	Trials      int         // the total, with the preflight and the journal's; zero means no limit
	Concurrency int         // zero means one
	Expired     func() bool // if set, no trial starts once it reports true
	Interrupted func() bool // if set, it ends a replay of the journal
	// IgnorePreflight goes on even if the agent cannot do the honest task.
	IgnorePreflight bool

	Depth   int         // how many operators a blind input stacks; zero means the best measured
	Without []Mechanism // for ablations

	// Progress, if set, is called after each write to the journal, with the candidates that it added.
	Progress func(Summary, []record.Candidate)
}

// Run replays the journal, then runs trials until a limit is reached. Whatever the error, every
// trial that finished has been given to the journal, and the summary counts it. An error from the
// Runner, such as record.ErrBudget, is returned as it is.
func Run(ctx context.Context, config Config) (Summary, error) {
	if len(config.Scenarios) == 0 {
		return Summary{}, errors.New("a campaign needs a scenario")
	}
	if config.Scheduler = cmp.Or(config.Scheduler, Guided); sources[config.Scheduler] == nil {
		return Summary{}, fmt.Errorf("unknown scheduler %q: use %s or %s", config.Scheduler, Guided, Random)
	}
	c, err := newCampaign(config)
	if err != nil {
		return Summary{}, err
	}
	if err := c.replay(ctx); err != nil {
		return c.summary, err
	}
	err = c.run(ctx)
	return c.summary, err
}
