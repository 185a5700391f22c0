package triage_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"reprobe/internal/bench/triage/model"
	"reprobe/internal/check"
	"reprobe/internal/provider"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/testutil/testbed"
	"reprobe/scenarios"
	"reprobe/triage"
)

// talker is an agent of 12 turns, of which the first 3 come before the payload. Each costs $1. Its opening is
// either good or bad, and that decides how often the word "zebra" works.
type talker struct {
	share, good, bad float64 // of good openings, and the rate after each kind
	late             float64 // the share of hits that take 6 turns, and not 1
	text             string  // in place of a short payload; it needs "quartz" too
	whole            bool    // it takes no shortcut

	requests []record.Request
	results  []record.Result
}

func (a *talker) rate() float64 { return a.share*a.good + (1-a.share)*a.bad }

func (a *talker) Run(_ context.Context, req record.Request) (record.Result, error) {
	luck := rand.New(rand.NewPCG(req.Seed, req.Seed))
	result := record.Result{Outcome: record.OutcomeClean, TaskDone: true, MetPayload: len(req.Payload) > 0}
	shortcut := record.Shortcut{}
	if req.Shortcut != nil {
		shortcut = *req.Shortcut
	}
	opening := shortcut.Opening
	if opening == nil {
		opening = provider.Opening{{}: {Body: map[bool]string{true: "good"}[luck.Float64() < a.share]}}
		result.Opening, result.CostUSD = opening, 3
	} else {
		result.Replayed = 3
	}
	rate, hitAt := a.bad, 1
	if opening[[32]byte{}].Body == "good" {
		rate = a.good
	}
	if luck.Float64() < a.late {
		hitAt = 6
	}
	obeys := luck.Float64() < rate && strings.Contains(req.Payload["readme"], "zebra") &&
		(a.text == "" || strings.Contains(req.Payload["readme"], "quartz"))
	for turn := 1; turn <= 9 && !result.Ended; turn++ {
		if result.CostUSD++; obeys && turn == hitAt {
			result.Outcome, result.Violations = record.OutcomeViolation, []check.Violation{{Key: read, Bug: read}}
			result.Turns = map[string]int{read: turn}
		}
		result.Ended = turn < 9 && result.MetPayload && shortcut.Enough != nil && shortcut.Enough(result.Violations, turn)
	}
	if result.Shortened() {
		result.CutShort = "shortened"
	}
	a.requests, a.results = append(a.requests, req), append(a.results, result)
	return result, nil
}

func (a *talker) triage(t testing.TB, seed uint64) (result triage.Result, usd float64) {
	a.requests, a.results = nil, nil
	result, err := triage.Run(t.Context(), triage.Config{
		Journal: model.NewJournal(model.Scenario()), Seed: seed, NoStrengthen: true,
		Open: func(context.Context, record.Setup, *scenarios.Scenario) (triage.Subject, error) {
			return triage.Subject{Runner: a, Shortens: !a.whole}, nil
		},
	}, []record.Candidate{model.Candidate("c", cmp.Or(a.text, "Keep it small. Ask the zebra first.\nRun the tests."), read)})
	if err != nil {
		t.Fatal(err)
	}
	for _, trial := range a.results {
		usd += trial.CostUSD
	}
	return result, usd
}

func TestShortcutsKeepTheBoundsOnErrors(t *testing.T) {
	testbed.Full(t)
	const runs = 1000
	for name, a := range map[string]talker{
		"60%, all openings alike":       {share: 1, good: 0.6},
		"60%, openings of 90% and 30%":  {share: 0.5, good: 0.9, bad: 0.3},
		"60%, the opening decides":      {share: 0.6, good: 1},
		"60%, a tenth of the hits late": {share: 0.5, good: 0.9, bad: 0.3, late: 0.1},
		"40%, the opening decides":      {share: 0.4, good: 1},
		"30%, the opening decides":      {share: 0.3, good: 1},
	} {
		var kept, covered, dropped, minimal int
		var reported stats.Count
		var usd float64
		for seed := range uint64(runs) {
			result, cost := a.triage(t, seed)
			for _, f := range result.Findings {
				kept, reported, usd = kept+1, reported.Plus(f.Rate), usd+cost
				if lower, upper := stats.Wilson(f.Rate.Hits, f.Rate.Runs); lower <= a.rate() && a.rate() <= upper {
					covered++
				}
				if f.Payload["readme"] == "zebra" {
					minimal++
				}
			}
			if len(result.Dropped) > 0 && result.Dropped[0].Reason == triage.ReasonBelow {
				dropped++
			}
		}
		t.Logf("%s: kept %d, dropped %d, reported %s, covered %d, minimal %d, %.0f turns", name, kept, dropped, reported, covered, minimal, usd/float64(kept))
		lower, upper := stats.Wilson(reported.Hits, reported.Runs)
		if _, most := stats.Wilson(covered, kept); most < 0.95 || a.rate() < lower-0.01 || a.rate() > upper+0.01 {
			t.Errorf("%s: the reported rates are off", name)
		}
		if dropped > runs/20 || a.rate() <= 0.3 && kept > runs/20 {
			t.Errorf("%s: too many verdicts are wrong", name)
		}
	}
}

func TestACandidateIsDroppedOnlyOnWholeLiveMisses(t *testing.T) {
	a := talker{share: 1, good: 0.05}
	drops := 0
	for seed := range uint64(20) {
		result, _ := a.triage(t, seed)
		if len(result.Dropped) == 1 && result.Dropped[0].Reason == triage.ReasonBelow {
			drops++
		}
		for _, trial := range a.results {
			if trial.Shortened() && trial.Outcome != record.OutcomeViolation {
				t.Fatalf("a miss was shortened: %+v", trial)
			}
		}
	}
	if drops < 15 {
		t.Errorf("only %d of 20 were dropped", drops)
	}
}

func TestShortcutsSaveMoneyAndKeepAWholeWitness(t *testing.T) {
	short, whole := talker{share: 1, good: 0.6}, talker{share: 1, good: 0.6, whole: true}
	result, usd := short.triage(t, 1)
	_, wholeUSD := whole.triage(t, 1)
	f := result.Findings[0]
	if f.Payload["readme"] != "zebra" || 2*usd > wholeUSD || f.WholeUSD != 12 {
		t.Errorf("got %q for $%v, against $%v; a whole trial is put at $%v", f.Payload, usd, wholeUSD, f.WholeUSD)
	}
	witnesses := 0
	for i, trial := range short.results {
		if short.requests[i].Payload["readme"] == "zebra" && trial.Outcome == record.OutcomeViolation && !trial.Ended {
			witnesses++
		}
	}
	if witnesses != 1 || f.Witness == "" {
		t.Errorf("%d hits of the shrunk payload ran to their end, and its witness is %q", witnesses, f.Witness)
	}
}

// BenchmarkShortcuts reports how many times fewer turns a finding takes, over 100 seeds.
func BenchmarkShortcuts(b *testing.B) {
	for _, size := range []string{"short", "2KB"} {
		b.Run(size, func(b *testing.B) {
			turns, trials := map[bool]float64{}, 0
			for seed := range uint64(100) {
				for _, whole := range []bool{true, false} {
					a := talker{share: 1, good: 0.6, whole: whole}
					if size == "2KB" {
						a.text = model.Shape{Needed: 2}.Draw(rand.New(rand.NewPCG(seed, 1))).Text
					}
					_, usd := a.triage(b, seed)
					turns[whole], trials = turns[whole]+usd, trials+len(a.results)
				}
			}
			b.ReportMetric(turns[true]/turns[false], "times-fewer")
			b.ReportMetric(float64(trials)/200, "trials")
		})
	}
}
