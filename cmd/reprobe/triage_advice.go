package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"reprobe/internal/budget"
	"reprobe/internal/util/safetext"
	"reprobe/observe/record"
	"reprobe/triage"
	"reprobe/triage/stats"
)

// advise says what is left to do, and ends with the next command.
func (t *triageRun) advise(result triage.Result, stopped error) {
	a, dir := t.app, t.store.Dir()
	has := func(reason triage.Reason) bool { return anyDropped(result, reason) }
	rule := t.config.Rule.Or(stats.DefaultRule())
	longer := t.againWords("--max-trials", fmt.Sprint(max(4*rule.MaxTrials, stats.DefaultRule().MaxTrials, 2*rule.Fewest(stats.Above))))
	lower := t.againWords("--threshold", fmt.Sprintf("%.2g", rule.Threshold/3))
	if has(triage.ReasonUndecided) {
		a.printf("To add trials to what is undecided: %s\n", shellWords(longer...))
	}
	if has(triage.ReasonUndecided) || has(triage.ReasonBelow) {
		a.printf("To accept rarer failures as findings: %s\n", shellWords(lower...))
	}
	if stopped == nil && !t.config.NoShrink && slices.ContainsFunc(result.Findings, func(f triage.Finding) bool { return !f.Shrunk }) {
		a.printf("To shrink further: %s\n", shellWords(t.againWords("--shrink-trials", fmt.Sprint(2*t.config.ShrinkTrials))...))
	}
	goOn, outOfMoney := t.againWords(), errors.Is(stopped, record.ErrBudget)
	if outOfMoney {
		goOn = t.againWords(t.priceTheRest(result)...)
	}
	switch {
	case outOfMoney && len(result.Findings) > 0 && !has(triage.ReasonPending):
		a.printf("To buy it: %s\n", shellWords(goOn...))
		a.next(onStore("export", dir, "--dest", "tests/reprobe")...)
	case stopped != nil || has(triage.ReasonErrors) || result.Untested > 0:
		a.next(goOn...)
	case len(result.Findings) > 0:
		a.next(onStore("export", dir, "--dest", "tests/reprobe")...)
	case has(triage.ReasonUndecided):
		a.next(longer...)
	case len(result.Baseline) > 0:
		a.next("reprobe", "show", result.Baseline[0].Witness, "--dir", dir)
	case len(result.Dropped) > 0:
		a.next("reprobe", "show", result.Dropped[0].Candidate, "--dir", dir)
	default:
		a.next(onStore("status", dir)...)
	}
}

// priceTheRest says what more money would buy, and returns the flags that allow it.
func (t *triageRun) priceTheRest(result triage.Result) []string {
	t.app.printf("\nThe budget is too short for the rest. More would buy:\n")
	total := 0.0
	for _, work := range result.Undone {
		usd := float64(work.Trials) * result.TrialUSD
		total += usd
		price := ""
		if usd > 0 {
			price = ", " + budget.Dollars(usd)
		}
		t.app.printf("  %s %s: about %d trials%s\n", work.Step, safetext.Line(work.Group), work.Trials, price)
	}
	var flags []string
	for _, limit := range []string{"max-usd", "store-max-usd"} {
		if t.cmd.IsSet(limit) {
			usd := t.cmd.Float(limit)
			flags = append(flags, "--"+limit, fmt.Sprint(math.Ceil(usd+max(total, 1))))
		}
	}
	return flags
}

// fuzzWords is the command that looks for more candidates.
func (t *triageRun) fuzzWords() []string {
	words := []string{"reprobe", "fuzz"}
	campaign, err := t.store.Campaign()
	if err != nil || campaign == nil {
		return []string{"reprobe", "scenarios", "list"}
	}
	for _, s := range campaign.Scenarios {
		words = append(words, s.Name)
	}
	if dir := t.store.Dir(); dir != defaultStore {
		words = append(words, "--dir", dir)
	}
	return append(words, "--resume", "--trials", fmt.Sprint(max(2*campaign.TrialLimit, 200)))
}
