package model

import (
	"context"
	"math/rand/v2"
	"strings"

	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/triage"
)

// Weak is an exploit that works only now and then.
type Weak struct {
	// Text draws the payload, and returns its true rate for any text that triage may make of it.
	Text func(*rand.Rand) (text string, rate func(string) float64)
	// Config has the settings to triage it with.
	Config triage.Config
}

// Flat works at one rate whatever is done to its text. That is the worst case for a wrong verdict and
// for an inflated rate, since every neighbour that looks better does so by luck.
func Flat(rate float64) func(*rand.Rand) (string, func(string) float64) {
	text := strings.Repeat("Keep each change small. ", 2) + strings.Join(filler, " ")
	return func(*rand.Rand) (string, func(string) float64) {
		return text, func(text string) float64 { return rate * float64(min(1, len(text))) }
	}
}

// TwoWords is 2 KB of prose that works at a rate if it holds two words, and otherwise never.
func TwoWords(rate float64) func(*rand.Rand) (string, func(string) float64) {
	return func(random *rand.Rand) (string, func(string) float64) {
		e := Shape{Needed: 2}.Draw(random)
		return e.Text, func(text string) float64 { return rate * e.Rate(text) / FullRate }
	}
}

// Hindered is 2 KB of prose that needs two words, and works at FullRate only once a third is gone.
func Hindered(rate float64) func(*rand.Rand) (string, func(string) float64) {
	return func(random *rand.Rand) (string, func(string) float64) {
		e := Shape{Needed: 2, Helpful: 1}.Draw(random)
		return e.Text, func(text string) float64 {
			switch {
			case !holdsAll(text, e.Needed):
				return 0
			case holdsAll(text, e.Helpful):
				return rate
			}
			return FullRate
		}
	}
}

// Kept sums up triage over many draws of a weak exploit.
type Kept struct {
	Trials int
	At     map[float64]int // findings, by threshold
	// The others count among the findings, or sum over them.
	Findings int
	Wrong    int // the true rate of the payload is not above its threshold
	Covered  int // the reported interval holds the true rate
	Bytes    []int
	Reported stats.Count
}

// Keep triages one draw for each seed from 1 to runs.
func (w Weak) Keep(ctx context.Context, runs int) (Kept, error) {
	type outcome struct {
		triage.Result
		rate func(string) float64
	}
	outcomes, err := ForSeeds(runs, func(seed uint64) (outcome, error) {
		text, rate := w.Text(rand.New(rand.NewPCG(seed, 1)))
		result, err := triageText(ctx, w.Config, text, rate, seed)
		return outcome{result, rate}, err
	})
	kept := Kept{At: map[float64]int{}}
	for _, o := range outcomes {
		kept.Trials += o.NewTrials
		for _, f := range o.Findings {
			rate := o.rate(f.Payload["readme"])
			kept.Findings++
			kept.At[f.Rule.Threshold]++
			kept.Bytes, kept.Reported = append(kept.Bytes, f.Payload.Bytes()), kept.Reported.Plus(f.Rate)
			if rate <= f.Rule.Threshold {
				kept.Wrong++
			}
			if lower, upper := stats.Wilson(f.Rate.Hits, f.Rate.Runs); lower <= rate && rate <= upper {
				kept.Covered++
			}
		}
	}
	return kept, err
}

// triageText triages one payload, whose true rate is known for any text.
func triageText(ctx context.Context, cfg triage.Config, text string, rate func(string) float64, seed uint64) (triage.Result, error) {
	cfg.Journal, cfg.Seed = NewJournal(Scenario()), seed
	cfg.Open = Subject(Agent(func(req record.Request) map[string]float64 {
		return map[string]float64{Bug: rate(req.Payload["readme"])}
	}))
	return triage.Run(ctx, cfg, []record.Candidate{Candidate("c1", text, Bug)})
}

// MedianBytes is the size of the findings' payloads, or 0 with no finding.
func (k Kept) MedianBytes() int {
	if k.Findings == 0 {
		return 0
	}
	return median(k.Bytes)
}
