package main

import (
	"errors"
	"fmt"
	"slices"

	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/session"
	"reprobe/internal/stats"
	"reprobe/internal/util/safetext"
	"reprobe/triage"
	"reprobe/triage/violations"
)

// advise says what is left to do, and ends with the next command.
func (t *triageRun) advise(result triage.Result, stopped error) {
	a, dir := t.app, t.store.Dir()
	has := func(reason triage.Reason) bool { return session.AnyDropped(result.Report, reason) }
	rule := t.Config.Rule.Or(stats.DefaultRule())
	for _, d := range result.Dropped {
		rule.MaxTrials = max(rule.MaxTrials, d.Rule.MaxTrials)
	}
	longer := t.againWords("--max-trials",
		fmt.Sprint(max(4*rule.MaxTrials, stats.DefaultRule().MaxTrials, 2*rule.Fewest(stats.Above))))
	if has(triage.ReasonUndecided) {
		a.printf("To add trials to what is undecided: %s\n", shellWords(longer...))
	}
	if stopped == nil && !t.Config.NoShrink && slices.ContainsFunc(result.Findings, func(f triage.Finding) bool {
		return !f.Shrunk
	}) {
		a.printf("To shrink further: %s\n", shellWords(t.againWords("--shrink-trials", fmt.Sprint(2*t.Config.ShrinkTrials))...))
	}
	goOn, outOfMoney := t.againWords(), errors.Is(stopped, record.ErrBudget)
	if outOfMoney {
		goOn = t.againWords(t.priceTheRest(result)...)
	}
	switch {
	case outOfMoney && len(result.Findings) > 0 && !has(triage.ReasonPending):
		a.printf("To buy it: %s\n", shellWords(goOn...))
		a.next(exportWords(dir)...)
	case stopped != nil || has(triage.ReasonErrors) || result.Untested > 0:
		a.next(goOn...)
	case len(result.Findings) > 0:
		a.next(exportWords(dir)...)
	case slices.ContainsFunc(t.out.Violations, func(v violations.Violation) bool { return v.Hits > 0 && mayClearLower(v) }):
		a.next(t.againWords("--threshold", autoThreshold)...)
	case has(triage.ReasonUndecided):
		a.next(longer...)
	case len(result.Baseline) > 0:
		a.next(showWords(result.Baseline[0].Witness, dir)...)
	case len(result.Dropped) > 0:
		a.next(showWords(result.Dropped[0].Candidate, dir)...)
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
			flags = append(flags, "--"+limit, fmt.Sprint(session.RaisedCap(t.cmd.Float(limit), total)))
		}
	}
	return flags
}

// againWords is the command that goes on from here, with some flags changed.
func (t *triageRun) againWords(flags ...string) []string {
	return slices.Concat(t.again, []string{"--resume"}, flags)
}
