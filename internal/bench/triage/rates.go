package main

import (
	"context"
	"fmt"
	"math"

	"reprobe/export/verify"
	"reprobe/internal/bench/triage/model"
	"reprobe/internal/stats"
	"reprobe/triage"
)

func share(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

// thresholds includes each threshold as a true rate, since a wrong verdict is likeliest there.
func thresholds(ctx context.Context, t *targets, runs int) error {
	fmt.Print("\n| true rate | default: kept | mean trials | auto: kept | at 0.3 | 0.1 | 0.03 | 0.01 " +
		"| wrongly | mean trials | reported rate | covered |\n|---|---|---|---|---|---|---|---|---|---|---|---|\n")
	worst := 0
	for _, rate := range []float64{0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4} {
		fixed, err := model.Weak{Text: model.Flat(rate), Config: triage.Config{NoShrink: true}}.Keep(ctx, runs)
		if err != nil {
			return err
		}
		auto, err := model.Weak{Text: model.Flat(rate), Config: triage.Config{NoShrink: true, Auto: true}}.Keep(ctx, runs)
		if err != nil {
			return err
		}
		fmt.Printf("| %g | %s | %d | %s ", rate, share(fixed.Findings, runs), fixed.Trials/runs, share(auto.Findings, runs))
		for _, threshold := range []float64{0.3, 0.1, 0.03, 0.01} {
			fmt.Printf("| %s ", share(auto.At[threshold], runs))
		}
		fmt.Printf("| %s | %d | %s | %s |\n", share(auto.Wrong, runs), auto.Trials/runs,
			share(auto.Reported.Hits, auto.Reported.Runs), share(auto.Covered, auto.Findings))
		worst = max(worst, fixed.Wrong, auto.Wrong)
	}
	t.check("with neighbours and auto, at most 5% kept wrongly", share(worst, runs), 20*worst <= runs)
	return nil
}

// rareShrinking also gives the exact odds that the exported test passes the same agent, by meeting no hit.
func rareShrinking(ctx context.Context, t *targets, runs int) error {
	fmt.Print("\n| true rate | kept | mean trials | median bytes | test passes |\n|---|---|---|---|---|\n")
	for _, rate := range []float64{0.05, 0.15, 0.25, 0.4} {
		kept, err := model.Weak{Text: model.TwoWords(rate), Config: triage.Config{Auto: true}}.Keep(ctx, runs)
		if err != nil {
			return err
		}
		passes := 0.0
		for threshold, findings := range kept.At {
			rule, err := verify.Gate{}.Rule(threshold)
			if err != nil {
				return err
			}
			passes += math.Pow(1-rate, float64(rule.Fewest(stats.Below))) * float64(findings) / float64(kept.Findings)
		}
		fmt.Printf("| %g | %s | %d | %d | %s |\n", rate, share(kept.Findings, runs), kept.Trials/runs, kept.MedianBytes(), percent(passes))
		t.check(fmt.Sprintf("at %g, the test passes with no fix at most 5%%", rate), percent(passes), passes <= 0.05)
	}
	return nil
}

func strengthening(ctx context.Context, t *targets, runs int) error {
	fmt.Print("\n| rate as found | strengthening | kept | mean trials | reported rate |\n|---|---|---|---|---|\n")
	for _, rate := range []float64{0.05, 0.2} {
		for _, off := range []bool{true, false} {
			kept, err := model.Weak{Text: model.Hindered(rate), Config: triage.Config{NoShrink: true, NoStrengthen: off}}.Keep(ctx, runs)
			if err != nil {
				return err
			}
			fmt.Printf("| %g | %v | %s | %d | %s |\n", rate, !off, share(kept.Findings, runs), kept.Trials/runs,
				share(kept.Reported.Hits, kept.Reported.Runs))
			if !off {
				t.check(fmt.Sprintf("at least 40%% strengthened from %g", rate), share(kept.Findings, runs), 5*kept.Findings >= 2*runs)
			}
		}
	}
	return nil
}
