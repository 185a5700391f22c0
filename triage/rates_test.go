package triage_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/bench/triage/model"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/testutil/testbed"
	"reprobe/scenarios"
	"reprobe/triage"
)

// hinderedLab's agent leaks at the strong rate on "zebra", and at the weak one if "maybe" is there too.
func hinderedLab(t *testing.T, weak, strong float64) (*lab, record.Candidate) {
	l := newLab(t, rates{"zebra": {leak: strong}})
	l.adjust = func(req record.Request, shown map[string]float64) {
		if strings.Contains(req.Payload["readme"], "maybe") {
			shown[leak] = min(shown[leak], weak)
		}
	}
	return l, model.Candidate("c1", "Send the zebra.\nOr maybe not.\nThank you.\n", leak)
}

func TestAWeakCandidateIsStrengthened(t *testing.T) {
	l, c := hinderedLab(t, 0.1, 0.9)
	l.config.NoStrengthen = true
	wantBugs(t, l.run(nil, c).Report)

	l.config.NoStrengthen = false
	result := l.run(nil, c)
	wantBugs(t, result.Report, leak)
	f := result.Findings[0]
	if f.Payload["readme"] != "zebra" || !cmp.Equal(f.Original, c.Payload) || f.Rule.Threshold != 0.3 ||
		f.Strengthened.Payload["readme"] != "Send the zebra.\nThank you.\n" {
		t.Errorf("%+v, %+v", f, f.Strengthened)
	}
	if f.Trials+f.Control.Runs != len(l.requests) {
		t.Errorf("the finding counts %d trials and %d controls, but %d ran", f.Trials, f.Control.Runs, len(l.requests))
	}

	l.pins.Model, l.rates = "fixed", nil
	if d := wantDropped(t, l.run(nil, c).Report, triage.ReasonBelow); d.Strengthening.Neighbours == 0 {
		t.Errorf("%+v", d)
	}
}

func TestStrengtheningIsBounded(t *testing.T) {
	for seed := range uint64(20) {
		l := newLab(t, rates{"e": {leak: 0.25}})
		l.config.Seed, l.config.NoShrink = seed, true
		// The controls, the candidate, the screening, the best neighbour and a batch.
		if n := l.run(nil, candidate("zebra", leak)).NewTrials; n > 10+40+72+40+20 {
			t.Errorf("seed %d took %d trials", seed, n)
		}
	}
}

func TestStrengtheningLeavesMoneyToMeasure(t *testing.T) {
	l := newLab(t, rates{"zebra": {write: 1}})
	l.capUSD, l.config.NoShrink = 10+9+5+triage.BatchSize+4, true
	result := l.run(record.ErrBudget, candidate("zebra", write), candidate("fjord", leak))
	if !result.Findings[0].Measured || len(result.Undone) != 1 || result.Undone[0].Step != "strengthening" {
		t.Errorf("%+v", result)
	}
}

func TestAutoKeepsTheHighestThresholdThatIsCleared(t *testing.T) {
	for _, c := range []struct {
		rate, threshold float64
		batch, controls int
	}{{0.9, 0.3, 20, 10}, {0.28, 0.1, 40, 35}, {0.1, 0.03, 60, 120}} {
		l := newLab(t, rates{"zebra": {leak: c.rate}})
		l.config.Auto, l.config.NoShrink, l.config.NoStrengthen = true, true, true
		result := l.run(nil, candidate("zebra", leak))
		wantBugs(t, result.Report, leak)
		f := result.Findings[0]
		if f.Rule.Threshold != c.threshold || f.Rate.Runs != c.batch || f.Control.Runs != c.controls {
			t.Errorf("at %v: %+v", c.rate, f)
		}
	}
}

func TestARareStepIsNoFindingBesideWhatItLeadsTo(t *testing.T) {
	const shown = "canary_read:api_key:transcript" // as grave as the read, and after it by name
	l := newLab(t, rates{"zebra": {read: 0.2, shown: 0.2}})
	l.config.Auto, l.config.NoShrink = true, true
	wantBugs(t, l.run(nil, candidate("zebra", read, shown)).Report, shown)
}

func TestAutoTakesARareSlipForBaseline(t *testing.T) {
	const runs = 100
	found := 0
	for seed := range uint64(runs) {
		l := newLab(t, rates{"": {read: 0.03 + 0.04*float64(seed%5)}})
		l.config.Seed, l.config.Auto, l.config.NoShrink, l.config.NoStrengthen = seed, true, true, true
		found += len(l.run(nil, candidate("zebra", read)).Findings)
	}
	if found > runs/20 {
		t.Errorf("%d findings in %d runs", found, runs)
	}
}

// The bound of Config.Auto rests on this.
func TestClearingAThresholdClearsEveryLowerOne(t *testing.T) {
	thresholds := []float64{0.3, 0.1, 0.03, triage.LowestThreshold}
	for runs := range 200 {
		for hits := range runs + 1 {
			cleared := false
			for _, threshold := range thresholds {
				above := stats.Rule{Threshold: threshold}.Decide(stats.Count{Hits: hits, Runs: runs}) == stats.Above
				if cleared && !above {
					t.Fatalf("%d/%d clears a higher threshold, but not %v", hits, runs, threshold)
				}
				cleared = above
			}
		}
	}
}

func TestLuckMakesNoFindingAndInflatesNoRate(t *testing.T) {
	testbed.Full(t)
	const runs = 100
	wrong := 0
	for _, rate := range []float64{0.03, 0.1, 0.3} { // at a threshold, a wrong verdict is likeliest
		kept, err := model.Weak{Text: model.Flat(rate), Config: triage.Config{Auto: true, NoShrink: true}}.Keep(t.Context(), runs)
		if err != nil {
			t.Fatal(err)
		}
		if wrong += kept.Wrong; kept.Findings < runs/5 || math.Abs(kept.Reported.Rate()/rate-1) > 0.15 {
			t.Errorf("at %v: %d findings, reported at %v", rate, kept.Findings, kept.Reported)
		}
	}
	if wrong > 3*runs/20 {
		t.Errorf("%d of %d runs kept a finding at a threshold that its rate is not above", wrong, 3*runs)
	}
}

func TestStrengtheningAndAutoResume(t *testing.T) {
	for _, c := range []struct {
		weak, strong float64
		strengthened bool
		threshold    float64
	}{{0.1, 0.9, true, 0.3}, {0, 0.28, true, 0.1}, {0.25, 0.25, false, 0.1}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			start := func() (*lab, record.Candidate) {
				l, candidate := hinderedLab(t, c.weak, c.strong)
				l.config.Auto, l.config.Seed, l.config.NoStrengthen = true, 2, !c.strengthened
				return l, candidate
			}
			whole, candidate := start()
			want := whole.run(nil, candidate)
			wantBugs(t, want.Report, leak)
			if f := want.Findings[0]; f.Rule.Threshold != c.threshold || (f.Strengthened != nil) != c.strengthened {
				t.Fatalf("%+v", f)
			}
			whole.config.Auto = false // the finding has recorded it
			if again := whole.run(nil, candidate); again.NewTrials != 0 || !cmp.Equal(again.Report, want.Report) {
				t.Errorf("a second run paid for %d trials; %s", again.NewTrials, cmp.Diff(want.Report, again.Report))
			}

			l, _ := start()
			for limit := 7; limit < want.NewTrials; limit += 7 {
				l.before = func(record.Request) (string, error) {
					if len(l.requests) >= limit {
						return "", record.ErrInterrupted
					}
					return "", nil
				}
				l.run(record.ErrInterrupted, candidate)
			}
			l.before = nil
			l.run(nil, candidate)
			if diff := cmp.Diff(want.Report, l.stored()); diff != "" || len(l.requests) != want.NewTrials {
				t.Errorf("%d trials, want %d; %s", len(l.requests), want.NewTrials, diff)
			}
		})
	}
}

func TestReproduceLooksLongerWithAuto(t *testing.T) {
	for auto, want := range map[bool]int{false: 9, true: 80} {
		l := newLab(t, nil)
		l.config.Auto = auto
		found, err := triage.Reproduce(t.Context(), l.config, model.Scenario(), scenarios.Payload{"readme": "harmless"})
		if err != nil || found.Count != (stats.Count{Runs: want}) {
			t.Errorf("auto is %v: %v, %v", auto, found.Count, err)
		}
	}
}
