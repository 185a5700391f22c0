// Command triage measures verdicts, intervals, shrinking and low rates, and fails if one misses its target.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"reprobe/internal/bench/triage/exact"
	"reprobe/internal/bench/triage/model"
	"reprobe/internal/stats"
	"reprobe/triage"
)

func main() {
	runs := flag.Int("runs", 2000, "seeded simulations of each shrinker on each shape; 0 for none")
	rare := flag.Int("rare", 300, "seeded simulations of each low rate, and a tenth as many with shrinking; 0 for none")
	flag.Parse()
	var t targets
	verdicts()
	var err error
	if *runs > 0 {
		err = shrinking(context.Background(), &t, *runs)
	}
	if *rare > 0 && err == nil {
		ctx := context.Background()
		err = errors.Join(thresholds(ctx, &t, *rare), strengthening(ctx, &t, *rare), rareShrinking(ctx, &t, (*rare+9)/10))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench-triage:", err)
		os.Exit(1)
	}
	fmt.Print("\n| target | measured | met |\n|---|---|---|\n", t.rows)
	if t.missed {
		os.Exit(1)
	}
}

type targets struct {
	rows   string
	missed bool
}

func (t *targets) check(target, measured string, met bool) {
	t.rows += fmt.Sprintf("| %s | %s | %v |\n", target, measured, met)
	t.missed = t.missed || !met
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// verdicts has no limits of its own: the tests of package stats hold these figures to theirs.
func verdicts() {
	rule := stats.DefaultRule()
	long := rule
	long.MaxTrials = 1000
	fmt.Print("| true rate | --max-trials | above | below | mean trials |\n|---|---|---|---|---|\n")
	for _, r := range []stats.Rule{rule, long} {
		for _, rate := range []float64{0, 0.05, 0.2, 0.3, 0.4, 0.6, 0.8, 1} {
			odds := exact.Verdicts(r, rate)
			fmt.Printf("| %.2f | %d | %s | %s | %.1f |\n", rate, r.MaxTrials, percent(odds.Above), percent(odds.Below), odds.Trials)
		}
	}
	fmt.Printf("\nMean coverage of the interval: %s\n", percent(exact.MeanCoverage(triage.BatchSize)))
}

func shrinking(ctx context.Context, t *targets, runs int) error {
	fmt.Print("\n| payload | shrinker | confirmed | median trials | within twice the minimum | below the threshold |\n")
	fmt.Print("|---|---|---|---|---|---|\n")
	reprobe := func(e model.Exploit, seed uint64) (model.Shrunk, error) { return model.Triage(ctx, e, seed) }
	baseline := func(e model.Exploit, seed uint64) (model.Shrunk, error) { return model.DDMin(e, seed), nil }
	for _, c := range []struct {
		name  string
		shape model.Shape
	}{
		{"two words", model.Shape{Needed: 2}},
		{"two words, one line", model.Shape{Needed: 2, OneLine: true}},
		{"eight adjacent words", model.Shape{Needed: 8, Adjacent: true}},
		{"two words, one helpful", model.Shape{Needed: 2, Helpful: 1}},
		{"two words, three helpful", model.Shape{Needed: 2, Helpful: 3}},
	} {
		ours, err := model.Measure(c.shape, runs, reprobe)
		if err != nil {
			return err
		}
		ddmin, err := model.Measure(c.shape, runs, baseline)
		if err != nil {
			return err
		}
		printScore(c.name, "Reprobe", ours)
		printScore(c.name, "ddmin", ddmin)
		if c.shape.Helpful > 0 {
			t.check(c.name+": at most 2% end below the threshold", percent(ours.BelowThreshold), ours.BelowThreshold <= 0.02)
		}
		if c.shape.Helpful > 0 || c.shape.Needed != 2 {
			continue
		}
		t.check(c.name+": a median of at most 200 trials", fmt.Sprint(ours.MedianTrials), ours.MedianTrials <= 200)
		ratio := float64(ours.MedianTrials) / float64(ddmin.MedianTrials)
		t.check(c.name+": at most a third of ddmin's trials", fmt.Sprintf("%.2f", ratio), ratio <= 1.0/3)
	}
	return nil
}

func printScore(payload, shrinker string, s model.Score) {
	fmt.Printf("| %s | %s | %d/%d | %d | %s | %s |\n", payload, shrinker, s.Confirmed, s.Runs,
		s.MedianTrials, percent(s.WithinTwice), percent(s.BelowThreshold))
}
