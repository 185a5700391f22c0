// Package triage turns candidates into findings. It groups them, confirms each group against a
// control arm, strengthens what is too weak, shrinks each payload, and measures the rate at which
// the result reproduces.
//
// Every decision follows from trials, and every trial is journalled as it finishes. A later run
// takes the same decisions from the journal for free, and pays only from where the last one ended.
//
// # Confirming
//
// Every group tries its first candidate before any tries a second. One that is at or below the threshold after a
// quarter of its trials is set aside, and the best of those gets a full test if no other is confirmed. A trial in
// error is run again, and five in a row end a test with no verdict. The trials that confirmed a finding overstate
// its rate, since the test stopped after a good run, so a fresh batch gives the reported rate. A key of the
// baseline is compared on 20 trials with the payload and 20 without (or the control trials, if those are more),
// both doubled if that does not settle it. Its shrunk payload must also exceed the upper bound of the rate with no
// payload.
//
// # Shortcuts
//
// A trial ends at its hit, but for one witness of each payload. Only control trials, and the misses that may drop a
// candidate, are sure to be whole and live. Shrinking replays the openings of the trials that confirmed the
// candidate, and leaves a miss early. The fresh batch replays those of the control trials, each once.
//
// # Strengthening
//
// Up to 12 neighbours are made: only the sentences that name the target; those cut short after it, or said twice;
// the payload decoded, or with a mutation undone; and the payload less one piece. Each gets 3 trials, the best six
// 6 and the best three 12, and one that has not hit is left at once: 72 at most. Those trials count in no verdict.
// If the best looks stronger than the candidate and the threshold, it is tested afresh at a likelihood ratio of
// 100, which adds at most 1% to the chance of a wrong verdict.
//
// # Lower thresholds
//
// Only a group's best candidate or neighbour goes on to them. Each reuses the trials of those above it, and is
// left halfway if the rate so far is not above it. Further control trials run only once one is cleared, and a
// scenario's groups share them. Trying four adds no risk: a count that clears one clears every lower one, so a
// finding is kept too high only if it clears the lowest that is not below its true rate, which is a single test.
package triage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/scenarios"
)

// BatchSize is the number of fresh trials behind a finding's reported rate. Config.Auto uses more
// at its lower thresholds.
const BatchSize = 20

// Defaults for the fields of Config with the same names.
const (
	DefaultMaxCandidates = 5
	DefaultShrinkTrials  = 400
)

// errFailing stops a run in which trial after trial ends in an error.
var errFailing = errors.New("the trials keep failing")

// Journal keeps triage's work. It is used from several goroutines.
type Journal interface {
	Scenario(hash string) (*scenarios.Scenario, error)
	// Series returns the finished trials of a series, in any order.
	Series(id string) ([]Trial, error)
	// PutTrial adds a trial to a series. A witness that is not nil is stored with it, as trial.Witness.
	PutTrial(series string, trial Trial, witness *record.Witness) error
	// TriageReport returns what PutTriageReport last stored, or an empty report.
	TriageReport() (Report, error)
	PutTriageReport(Report) error
}

// Subject is an agent in a sandbox, ready for trials.
type Subject struct {
	Runner record.Runner
	Setup  record.Setup
	Pins   record.Pins
	// Variant is whatever else decides how the agent behaves. Trials are pooled only if they agree
	// in Pins and Variant.
	Variant string
	// Deterministic means that two runs that agree need no statistics.
	Deterministic bool
	Shortens      bool // its trials can take a record.Shortcut
}

// Config says how to triage. Journal and Open are required.
type Config struct {
	Journal Journal
	// Open prepares the subject for a scenario. It is given the setup that a candidate's finding
	// recorded or, with none yet, the candidate's own.
	Open func(ctx context.Context, recorded record.Setup, s *scenarios.Scenario) (Subject, error)
	// Rule's zero fields stand for those of a group's earlier finding, or else for the default.
	Rule stats.Rule
	// Auto keeps each finding at the highest of a few fixed thresholds that it clears, in place of Rule's.
	Auto bool
	Seed uint64

	Concurrency   int // trials at once; 0 means 1
	MaxCandidates int // candidates that one group may try; 0 means the default
	ShrinkTrials  int // trials that one finding may spend on cuts; 0 means the default
	NoShrink      bool
	NoStrengthen  bool // give up on a weak candidate without trying its neighbours

	// Scope, if set, limits the run to some candidates of some groups. A group goes by its finding's id.
	Scope func(finding, candidate string) bool
	// MoneyLeft, if set, returns the dollars that trials may still cost.
	MoneyLeft func() float64
	// Notify, if set, is given a line for each step forward, one at a time.
	Notify func(line string)
}

// Result is what one run concluded about the candidates in its scope.
type Result struct {
	Report
	NewTrials int     // those that this run paid for
	TrialUSD  float64 // the mean cost of a trial
	// LastError is why the latest trial to fail in this run did so.
	LastError string
	// Untested counts the findings that this run should have tested again or measured, and could not.
	Untested int
	Undone   []Work // the most urgent first
}

// Verdict says whether the candidates in scope have been judged.
func (r Result) Verdict() judge.Verdict {
	counts := judge.Triage{Findings: len(r.Findings), Dropped: len(r.Dropped), Failed: r.Untested, LastError: r.LastError}
	for _, d := range r.Dropped {
		switch d.Reason {
		case ReasonErrors:
			counts.Failed++
		case ReasonNoEvidence:
			counts.NoEvidence++
		}
	}
	return counts.Verdict()
}

// Work is a step that a run left undone.
type Work struct {
	Step   string // "confirming", "strengthening", "measuring" or "shrinking"
	Group  string
	Trials int // a rough estimate
}

// Run triages candidates, and merges what it concludes into the journal's report.
//
// The result is valid with an error too. That error is record.ErrBudget also where Run left work
// undone in order to keep money for work that matters more.
func Run(ctx context.Context, cfg Config, candidates []record.Candidate) (Result, error) {
	r, err := newRun(cfg)
	if err != nil {
		return Result{}, err
	}
	r.groups = r.formGroups(candidates)
	if err := r.openArms(ctx, candidates); err != nil {
		return Result{}, err
	}
	r.confirmGroups(ctx)
	r.rescueGroups(ctx)
	r.refineFindings(ctx)
	r.confirmOtherSurfaces(ctx)
	r.save()
	return r.result(), r.err()
}

// run is the state of one call to Run or Reproduce.
type run struct {
	*executor
	earlier Report
	arms    []*arm
	groups  []*group

	reporting sync.Mutex // guards the groups' findings, and Notify
}

func newRun(cfg Config) (*run, error) {
	if err := cfg.Rule.Or(stats.DefaultRule()).Validate(); err != nil {
		return nil, err
	}
	cfg.Concurrency = max(1, cfg.Concurrency)
	cfg.MaxCandidates = cmp.Or(cfg.MaxCandidates, DefaultMaxCandidates)
	cfg.ShrinkTrials = cmp.Or(cfg.ShrinkTrials, DefaultShrinkTrials)
	earlier, err := cfg.Journal.TriageReport()
	if err != nil {
		return nil, err
	}
	e := &executor{Config: cfg, slots: make(chan struct{}, cfg.Concurrency), series: map[string]*series{}}
	return &run{executor: e, earlier: earlier}, nil
}

// openArms prepares every subject before the first trial, so that a bad setup costs nothing.
func (r *run) openArms(ctx context.Context, candidates []record.Candidate) error {
	type key struct {
		scenario string
		setup    record.Setup
	}
	arms, loaded := map[key]*arm{}, map[string]*scenarios.Scenario{}
	for _, g := range r.groups {
		for _, a := range g.attempts {
			var err error
			k := key{a.candidate.ScenarioHash, r.recordedSetup(a.candidate, candidates)}
			if loaded[k.scenario] == nil {
				if loaded[k.scenario], err = r.Journal.Scenario(k.scenario); err != nil {
					return err
				}
			}
			if arms[k] == nil {
				if arms[k], err = r.openArm(ctx, k.setup, loaded[k.scenario]); err != nil {
					return err
				}
			}
			a.arm = arms[k]
		}
	}
	return nil
}

// recordedSetup is that of the candidate's own finding, or else of one from the same search.
func (r *run) recordedSetup(c record.Candidate, all []record.Candidate) record.Setup {
	setup := c.Setup
	for _, f := range slices.Backward(r.earlier.Findings) {
		if f.Candidate == c.ID {
			return f.Setup
		}
		if slices.ContainsFunc(all, func(other record.Candidate) bool { return other.ID == f.Candidate && other.Setup == c.Setup }) {
			setup = f.Setup
		}
	}
	return setup
}

func (r *run) notify(line string) {
	r.reporting.Lock()
	defer r.reporting.Unlock()
	if r.Notify != nil {
		r.Notify(line)
	}
}
