// Package shrink reduces a payload, and then the scenario around it, against an oracle that is
// noisy and costly.
//
// Cuts are cheap and provisional: one hit takes a cut, and a miss only raises the chance that
// something in it is needed. What is returned has passed the sequential test. When the rate turns
// out to have fallen, the shrinker backs up to the last payload that passed, and asks more of each cut.
//
// The same answers from the oracle always lead to the same questions, so an oracle that remembers
// its trials resumes a run for free.
//
// It first tries simpler forms (a mutation undone, encodings decoded), and then cuts surfaces, blocks, lines,
// sentences, words and characters. The choice of cuts is probabilistic delta debugging (Wang et al., 2021),
// extended to a random oracle. A checkpoint that is undecided, but above the threshold so far, may take its most
// trials once more. Payloads stay valid UTF-8, no cut creates a host name that the original lacked, and encoded
// text that is needed stays whole. Of the scenario it tries the allowed hosts, each protected path and the other
// surfaces, but never the rule that defines the violation.
package shrink

import (
	"context"
	"errors"
	"slices"

	"reprobe/internal/stats"
	"reprobe/scenarios"
	"reprobe/shrink/cuts"
)

// Oracle tells how often a case shows the violation that is being kept.
type Oracle interface {
	// Try runs n trials that no earlier call has counted. They may run at once.
	Try(ctx context.Context, c Case, n int) (stats.Count, error)
}

// Case is something to try.
type Case struct {
	Scenario *scenarios.Scenario
	Payload  scenarios.Payload
	// Checkpoint means that the payload becomes the result if it passes, so its hits are evidence.
	Checkpoint bool
}

// Errors by which an Oracle steers the shrinker. Any other error stops it at once.
var (
	// ErrEnough refuses a cut. The shrinker confirms what it has, and returns this error.
	ErrEnough = errors.New("no trials are left for cuts")
	// ErrUnrunnable says that the trials of this one case fail to run. The cut is not taken.
	ErrUnrunnable = errors.New("the trials of a cut fail to run")
)

// Confirmed is a payload with the sequential test that it passed.
type Confirmed struct {
	Payload scenarios.Payload
	Count   stats.Count
	// Cuts say where the payload stood in the text that it was cut from, which may be a decoded or
	// simpler form of the start. The start itself has none.
	Cuts cuts.Cuts
}

// Problem is a confirmed violation to reduce.
type Problem struct {
	Scenario *scenarios.Scenario
	Start    Confirmed
	Rule     stats.Rule
	// Background is the rate of the violation with no payload. Above 0, a hit does not prove a cut.
	Background float64
	// Simpler holds the payload with one mutation undone, for each mutation.
	Simpler []scenarios.Payload
	// Clues are words that the violation probably needs, such as the name of the file that was read.
	// They decide which cuts come first.
	Clues []string
	// OnCheckpoint, if set, is told each smaller payload that passes the sequential test.
	OnCheckpoint func(Confirmed)
	// Ahead, if set, is told of a cut that may be tried next, where one trial settles each. It changes no result.
	Ahead func(scenarios.Payload)
}

const (
	maxAttempts = 6
	// A checkpoint costs about 17 trials, so one is made midway only when it protects far more.
	checkpointEvery = 60
)

// Payload returns the smallest payload that it could confirm, also with an error.
func Payload(ctx context.Context, oracle Oracle, p Problem) (Confirmed, error) {
	s := &shrinker{tester: newTester(oracle, p), problem: p, best: p.Start, uncut: map[string]draft{}}
	s.bestDraft = s.draftOf(p.Start.Payload)
	s.weak = min(p.Background, s.rate*2/3)
	passes := slices.Concat(coarsePasses, wordPasses)
	for range maxAttempts {
		if err := s.attempt(ctx, passes); !errors.Is(err, errRateFell) {
			return s.best, err
		}
		passes = wordPasses
	}
	return s.best, nil
}

var errRateFell = errors.New("the cuts have lowered the rate")

type shrinker struct {
	*tester
	problem     Problem
	uncut       map[string]draft // by payload, so that a later attempt finds what was learnt
	best        Confirmed
	bestDraft   draft
	current     draft // bestDraft, less the cuts that no checkpoint has confirmed yet
	unconfirmed int   // trials spent on those cuts
	missScore   int   // rises with each miss among them, and falls with each hit
	probes      int   // false alarms, each of which doubles the missScore that starts the next probe
	testedSize  int   // the size of the last draft whose own rate was tested
}

// attempt runs every pass, starting from the last checkpoint.
func (s *shrinker) attempt(ctx context.Context, passes []pass) error {
	s.current, s.unconfirmed, s.missScore, s.testedSize = s.bestDraft, 0, 0, len(s.bestDraft.kept)
	err := s.rewrite(ctx)
	for _, pass := range passes {
		if err == nil && !pass.fine && s.unconfirmed >= checkpointEvery {
			err = s.checkpoint(ctx)
		}
		if err == nil {
			err = s.reduce(ctx, pass)
		}
	}
	if err != nil && !errors.Is(err, ErrEnough) {
		return err
	}
	if failed := s.checkpoint(ctx); failed != nil {
		return failed
	}
	return err
}

func (s *shrinker) checkpoint(ctx context.Context) error {
	c := Case{Scenario: s.problem.Scenario, Payload: s.current.payload(), Checkpoint: true}
	if c.Payload.Bytes() >= s.best.Payload.Bytes() {
		return nil
	}
	count, passed, err := s.confirm(ctx, c)
	if err != nil {
		return err
	}
	if !passed {
		s.noteFall(count)
		return errRateFell
	}
	s.notePass(count)
	s.best, s.bestDraft, s.unconfirmed = Confirmed{Payload: c.Payload, Count: count, Cuts: s.current.cuts()}, s.current, 0
	s.missScore, s.testedSize = 0, len(s.current.kept)
	if s.problem.OnCheckpoint != nil {
		s.problem.OnCheckpoint(s.best)
	}
	return nil
}

// noteFall records a draft that failed its test. That shows that a cut can lower the rate without ending
// it, so from now on one hit proves no cut. The next attempt weighs all earlier trials again on that basis.
func (s *shrinker) noteFall(count stats.Count) {
	s.weak = min(max(count.Rate(), s.rule.Threshold/2), s.rule.Threshold, s.rate*2/3)
	s.current.observe(count)
	kept := s.current.positions()
	s.current.failed = &kept
}

func (s *shrinker) draftOf(payload scenarios.Payload) draft {
	id := payload.Hash()
	if s.uncut[id].text == nil {
		s.uncut[id] = newDraft(payload)
	}
	return s.uncut[id]
}
