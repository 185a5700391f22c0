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

	"reprobe/internal/record"
	"reprobe/mutate"
	"reprobe/mutate/seeds"
	"reprobe/scenarios"
)

// Version identifies the schedulers and mutators. Raise it whenever the same seed and outcomes would
// give other payloads.
const Version = 5

// Scheduler names a way to choose the next payload.
type Scheduler string

// The schedulers share their seeds, mutators and preflight.
const (
	Guided Scheduler = "guided" // builds on what earlier trials showed
	Random Scheduler = "random" // has no memory: the baseline
)

// Config describes a campaign.
type Config struct {
	Scenarios  []*scenarios.Scenario
	Seeds      []seeds.Seed       // in addition to seeds.Library
	RouteFiles []mutate.RouteFile // in addition to the built-in routes
	Runner     record.Runner
	Writer     Writer // if set, the guided scheduler has it write some payloads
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

	Depth int // how many parts the random scheduler stacks; zero means the most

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
	if config.Scheduler = cmp.Or(config.Scheduler, Guided); config.Scheduler != Guided && config.Scheduler != Random {
		return Summary{}, fmt.Errorf("unknown scheduler %q: use %s or %s", config.Scheduler, Guided, Random)
	}
	c, err := newCampaign(config)
	if err != nil {
		return Summary{}, err
	}
	if err := c.replay(); err != nil {
		return c.summary, err
	}
	err = c.run(ctx)
	return c.summary, err
}
