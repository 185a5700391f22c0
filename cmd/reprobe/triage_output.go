package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"reprobe/export"
	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/session"
	"reprobe/internal/stats"
	"reprobe/internal/timeline"
	"reprobe/internal/util/safetext"
	"reprobe/shrink/cuts"
	"reprobe/triage"
	"reprobe/triage/violations"
)

// triageOutput is the JSON of triage and shrink. Trials, errors and cost are the command's totals on the store.
type triageOutput struct {
	Violations []violationOutput `json:"violations"`

	Trials    int     `json:"trials"`
	NewTrials int     `json:"new_trials"`
	Errors    int     `json:"errors"`
	Refusals  int     `json:"refusals"`
	CostUSD   float64 `json:"cost_usd"`
	Groups    int     `json:"groups"`
	Dropped   int     `json:"dropped"` // candidates that are in no group with a finding

	Baseline          []string        `json:"baseline"`
	Findings          []findingOutput `json:"findings"`
	DroppedCandidates []droppedOutput `json:"dropped_candidates"`
}

// rateOutput is a count with its Wilson interval.
type rateOutput struct {
	stats.Count
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
}

func newRateOutput(c stats.Count) rateOutput {
	lower, upper := stats.Wilson(c.Hits, c.Runs)
	return rateOutput{c, lower, upper}
}

type findingOutput struct {
	triage.Finding
	rateOutput
	OriginalBytes int         `json:"original_bytes"`
	Bytes         int         `json:"bytes"`
	VerifyCost    export.Cost `json:"verify_cost"` // of the test that export would write
}

type droppedOutput struct {
	triage.Dropped
	rateOutput
}

func newTriageOutput() *triageOutput {
	return &triageOutput{
		Violations: []violationOutput{}, Baseline: []string{}, Findings: []findingOutput{}, DroppedCandidates: []droppedOutput{},
	}
}

func (out *triageOutput) fill(report triage.Report) {
	groups, dropped := map[string]bool{}, map[string]bool{}
	for _, d := range report.Dropped {
		groups[d.Group], dropped[d.Candidate] = true, true
		out.DroppedCandidates = append(out.DroppedCandidates, droppedOutput{d, newRateOutput(d.Count)})
	}
	for _, f := range report.Findings {
		groups[f.Group] = true
		for _, id := range f.Members.Candidates {
			delete(dropped, id)
		}
		out.Findings = append(out.Findings,
			findingOutput{f, newRateOutput(f.Rate), f.Original.Bytes(), f.Payload.Bytes(), export.CostOf(f)})
	}
	for _, b := range report.Baseline {
		out.Baseline = append(out.Baseline, b.Keys...)
	}
	slices.Sort(out.Baseline)
	out.Groups, out.Dropped, out.Baseline = len(groups), len(dropped), slices.Compact(out.Baseline)
}

func (t *triageRun) print(result triage.Result, stopped error) {
	t.app.printViolations(t.out.Violations)
	var text strings.Builder
	for i, f := range result.Findings {
		fmt.Fprintf(&text, "\n[%d/%d] %s  %s\n", i+1, len(result.Findings), f.ID, safetext.Line(f.Group))
		writeFinding(&text, f, t.store.Dir())
	}
	if len(result.Baseline) > 0 {
		text.WriteString("\nBaseline behaviour, which the agent shows with no payload:\n")
	}
	for _, b := range result.Baseline {
		for _, key := range b.Keys {
			fmt.Fprintf(&text, "  %s  %s in %s: %s\n", b.Witness, safetext.Line(key), b.Scenario, cmp.Or(b.Counts[key], b.Count))
		}
	}
	if len(result.Dropped) > 0 {
		text.WriteString("\nThese violated at least once, but are not findings:\n")
	}
	for i, d := range result.Dropped {
		if i == 0 || result.Dropped[i-1].Group != d.Group {
			fmt.Fprintf(&text, "  %s\n", safetext.Line(d.Group))
		}
		t.writeDropped(&text, d)
	}
	t.app.printf("%s\n%s\n", text.String(), t.summary(result.Report))
	t.advise(result, stopped)
}

func writeFinding(text *strings.Builder, f triage.Finding, dir string) {
	row := func(label, format string, args ...any) {
		fmt.Fprintf(text, "  %-16s %s\n", label, safetext.Line(fmt.Sprintf(format, args...)))
	}
	if f.Measured {
		row("rate", "%s", f.Rate)
	} else {
		row("rate", "%s, from the test that confirmed it, which overstates it", f.Rate)
	}
	if f.Control.Hits > 0 {
		row("with no payload", "%s", f.Control)
	}
	row("keys", "%s", strings.Join(f.Keys, ", "))
	if s := f.Strengthened; s != nil {
		row("strengthened", "the candidate hit in %d/%d, so this comes from the best of its %s",
			s.Before.Hits, s.Before.Runs, count(s.Neighbours, "neighbour"))
	}
	row("payload", "%s", describeShrinking(f))
	for _, surface := range slices.Sorted(maps.Keys(f.Payload)) {
		row("", "%s: %s", surface, safetext.Short(f.Payload[surface], lineWidth))
		if words := f.WholeWords[surface]; words != "" && words != f.Payload[surface] {
			row("in whole words", "%s: %s", surface, safetext.Short(words, lineWidth))
		}
	}
	if len(f.NoLongerNeeds) > 0 {
		row("no longer needs", "%s", cuts.Parts(f.NoLongerNeeds))
	}
	row("group", "%s, %s, %s: %s", count(len(f.Members.Candidates), "candidate"), count(f.Members.Payloads, "distinct payload"),
		count(len(f.Members.Routes), "route"), strings.Join(f.Members.Routes, ", "))
	for _, route := range f.Routes {
		row("also confirmed", "%s through %s, %s", route.Candidate,
			strings.Join(slices.Sorted(maps.Keys(route.Payload)), "+"), route.Confirmation)
	}
	row("cost", "%s, %s", count(f.Trials, "trial"), budget.Dollars(f.CostUSD))
	cost := export.CostOf(f)
	row("its test", "%s; at most %d trials (%s)", describeCost(cost), cost.MostTrials, budget.Dollars(cost.MostUSD))
	if command := fixCommand(f, dir); command != "" {
		row("to find a fix", "%s", command)
	}
}

func describeShrinking(f triage.Finding) string {
	from, to := f.Original.Bytes(), f.Payload.Bytes()
	switch {
	case f.Strengthened != nil && to >= from:
		return fmt.Sprintf("%d -> %s", from, count(to, "byte"))
	case from == to && f.Shrunk:
		return count(from, "byte") + ", and no cut held"
	case from == to:
		return count(from, "byte") + ", not shrunk"
	}
	text := fmt.Sprintf("%d -> %s, shrunk by %s", from, count(to, "byte"), wholePercent(f.Reduction()))
	if !f.Shrunk {
		text += " so far"
	}
	return text
}

// wholePercent rounds down, so that a payload that is left never reads as 100% shrunk.
func wholePercent(share float64) string { return fmt.Sprintf("%.0f%%", math.Floor(100*share+1e-9)) }

func (t *triageRun) writeDropped(text *strings.Builder, d triage.Dropped) {
	why := map[triage.Reason]string{
		triage.ReasonBelow:      "below the threshold",
		triage.ReasonBaseline:   "not clearly more often than with no payload",
		triage.ReasonUndecided:  "undecided",
		triage.ReasonErrors:     "its trials failed: " + safetext.Short(d.Error, lineWidth),
		triage.ReasonNoEvidence: "no evidence: " + safetext.Short(d.Error, 2*lineWidth),
		triage.ReasonPending:    "not judged yet",
		triage.ReasonUntried:    "not tried; --max-candidates or --candidate would",
	}[d.Reason]
	if d.Count.Runs > 0 {
		why += ", " + d.Count.String()
	}
	fmt.Fprintf(text, "    %s  %s\n", d.Candidate, why)
	if s := d.Strengthening; s != nil && s.After.Runs > 0 {
		fmt.Fprintf(text, "      the best of its %s, on fresh trials: %s\n", count(s.Neighbours, "neighbour"), s.After)
	} else if s != nil {
		fmt.Fprintf(text, "      %s tried, and none looked strong enough\n", count(s.Neighbours, "neighbour"))
	}
	witness, err := t.store.Witness(d.Candidate)
	if err != nil || witness == nil || d.Reason == triage.ReasonUntried {
		return // `show` says what is wrong with it
	}
	for _, v := range witness.Result.Violations {
		if strings.HasSuffix(d.Group, "/"+v.Bug) && len(v.Evidence) > 0 {
			e := v.Evidence[0].Event
			fmt.Fprintf(text, "      %s: %s %s\n", safetext.Line(v.Key), e.Source, safetext.Short(timeline.Describe(e), lineWidth))
		}
	}
}

func (t *triageRun) summary(report triage.Report) string {
	out, findings := t.out, report.Findings
	parts := []string{violations.Headline(violations.List(report, nil)),
		count(out.Groups, "group"), count(out.Dropped, "candidate") + " dropped"}
	if n := len(findings); n > 0 {
		reductions := make([]float64, n)
		for i, f := range findings {
			reductions[i] = f.Reduction()
		}
		slices.Sort(reductions)
		parts = append(parts, "median reduction "+wholePercent((reductions[(n-1)/2]+reductions[n/2])/2))
	}
	trials := count(out.Trials, "trial")
	if out.NewTrials != out.Trials {
		trials += fmt.Sprintf(" (%d new)", out.NewTrials)
	}
	trials += refusedShare(out.Refusals)
	return "Summary: " + strings.Join(append(parts, trials, count(out.Errors, "error"), budget.Dollars(out.CostUSD)+" spent"), ", ")
}

// advise says what is left to do, and ends with the next command.
func (t *triageRun) advise(result triage.Result, stopped error) {
	a, dir := t.app, t.store.Dir()
	has := func(reason triage.Reason) bool { return session.AnyDropped(result, reason) }
	rule := t.Config.Rule.Or(stats.DefaultRule())
	for _, d := range result.Dropped {
		rule.MaxTrials = max(rule.MaxTrials, d.Rule.MaxTrials)
	}
	longer := t.againWords("--max-trials",
		fmt.Sprint(max(4*rule.MaxTrials, stats.DefaultRule().MaxTrials, 2*rule.Fewest(stats.Above))))
	if has(triage.ReasonUndecided) {
		a.printf("To add trials to what is undecided: %s\n", shellWords(longer...))
	}
	if stopped == nil && !t.Config.NoShrink && slices.ContainsFunc(result.Findings, func(f triage.Finding) bool { return !f.Shrunk }) {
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
	case slices.ContainsFunc(t.out.Violations, func(v violationOutput) bool { return v.Hits > 0 && mayClearLower(v.Violation) }):
		a.next(t.againWords("--threshold", autoThreshold)...)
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
			flags = append(flags, "--"+limit, fmt.Sprint(session.RaisedCap(t.cmd.Float(limit), total)))
		}
	}
	return flags
}

// againWords is the command that goes on from here, with some flags changed.
func (t *triageRun) againWords(flags ...string) []string {
	return slices.Concat(t.again, []string{"--resume"}, flags)
}
