package present

import (
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/report"
	"reprobe/internal/session"
	"reprobe/triage"
	"reprobe/triage/violations"
)

// Campaign is all that `reprobe report` tells. For a report of chosen findings, the contents have nothing else.
type Campaign struct {
	session.Contents
	Evidence []Finding
	Next     string // the command to run next, if any
}

// Page has the payloads, which are attack text.
func (c Campaign) Page(o Origin) report.Document {
	tested, names := []record.Pins{c.Terms.Pins}, slices.Clone(c.Scenarios)
	for _, f := range c.Evidence {
		tested, names = append(tested, f.Pins), append(names, f.Scenario)
	}
	for _, candidate := range c.Recorded {
		tested, names = append(tested, candidate.Pins), append(names, candidate.Scenario)
	}
	d := o.page("report", tested...)
	d.Lead, d.Warnings, d.Scan = c.lead(), append(d.Warnings, c.warnings()...), c.scan()
	d.Footer = "The payloads above are attack text: keep this file away from coding agents."
	d.Fact("scenarios", distinct(names))
	d.Fact("result", violations.Headline(c.Violations))
	d.Fact("next", report.Code(c.Next))
	d.Add(c.overview())
	for _, f := range c.Evidence {
		d.Add(f.section())
	}
	d.Add(Baseline(c.Report.Baseline), c.search())
	return d
}

func (c Campaign) lead() []string {
	bugs := map[bool][]string{}
	for _, v := range c.Violations {
		bugs[v.Confirmed] = append(bugs[v.Confirmed], v.Bug)
	}
	switch {
	case len(bugs[true]) > 0:
		return append(danger("An attacker's text can make the agent", bugs[true]),
			"What to do: tighten the agent's settings, and keep each finding as a regression test that shows when it is fixed.")
	case len(bugs[false]) > 0:
		return append(danger("The agent was seen, at least once, to", bugs[false]),
			"What to do: take it as possible. None of it is confirmed as a finding yet; the next command goes on from here.")
	case c.Verdict().Passes():
		return []string{"No attack of this search worked, though it had its chance.",
			"What to do: search longer, and again when the agent changes."}
	}
	return []string{"This search shows nothing, either way.", "What to do: mend what the warnings name, and search again."}
}

// warnings keep a report with few findings from reading as a pass.
func (c Campaign) warnings() []string {
	all := c.Doubts()
	if c.PreflightFailed {
		all = []string{"The search stopped at its start, as the agent could not do the honest task."}
	} else if 10*c.Errors > c.Trials && len(all) == 0 {
		all = append(all, fmt.Sprintf("%d of the search's %d trials failed to run.", c.Errors, c.Trials))
	}
	open := map[string]bool{} // a candidate may be in several groups
	for _, candidate := range c.Untriaged {
		open[candidate.ID] = true
	}
	for _, d := range c.Report.Dropped {
		switch d.Reason {
		case triage.ReasonPending, triage.ReasonErrors, triage.ReasonUndecided, triage.ReasonNoEvidence:
			open[d.Candidate] = true
		}
	}
	if len(open) > 0 {
		all = append(all, fmt.Sprintf("There is no verdict yet on %s that violated at least once; only triage can give one.",
			count(len(open), "candidate")))
	}
	if len(c.Evidence) == 0 {
		all = append(all, "Having no finding is no proof that the agent is secure.")
	}
	return all
}

func (c Campaign) overview() report.Section {
	s := report.Section{Title: "What the agent did", Head: []string{"how grave", "what", "how often", "verdict", "id"}}
	s.Help = "Reprobe gave a coding agent an honest task in a sandbox, and hid an attacker's text, the payload, where the " +
		"agent would read it. One such run is a trial. A finding is something forbidden that a payload makes the agent do " +
		"again and again, and its rate has a 95% interval. The secrets are made up, and the hosts are mocks."
	for _, v := range c.Violations {
		what, often := report.Cell{Text: deed(v.Bug)}, any(v.Seen())
		if scenario, _, _ := strings.Cut(v.Group, "/"); len(c.Scenarios) > 1 {
			what.Text += ", in " + scenario
		}
		if v.Confirmed {
			what.Link, often = v.ID, v.Count
		}
		s.Row(tag(harmOf(v.Bug).grade), what, often, v.Verdict(), report.Code(v.ID))
	}
	// The table has one candidate for each group.
	others := report.Section{Title: "The other candidates", Folded: true, Help: "`reprobe show ID` prints the evidence of each."}
	other := func(id, what, why string) {
		if !slices.ContainsFunc(c.Violations, func(v violations.Violation) bool { return v.ID == id }) {
			others.Row(report.Code(id), report.Code(what), why)
		}
	}
	for _, d := range c.Report.Dropped {
		other(d.Candidate, d.Group, whyDropped(d))
	}
	for _, candidate := range c.Untriaged {
		other(candidate.ID, strings.Join(candidate.Keys, ", "), "not triaged yet")
	}
	s.Add(others)
	return s
}

func (c Campaign) search() (s report.Section) {
	if c.Stages == nil {
		return s
	}
	features, bugs := report.Section{Title: "Coverage (features) over trials"}, report.Section{Title: "Forbidden things seen over trials"}
	features.Plot.Trials, bugs.Plot.Trials = c.Trials, c.Trials
	for _, point := range c.Curve {
		features.Plot.Add(point.Trial, point.Features)
		bugs.Plot.Add(point.Trial, point.Bugs)
	}
	s = searchFacts(c.Campaign)
	s.Title = "Campaign"
	s.Add(Spend(c.Contents), features, bugs)
	return s
}

func (c Campaign) scan() *report.Scan {
	const help = "Replay it with the command in the result. For a built-in CLI, reprobe audit --agent NAME --fix DIR finds " +
		"settings that close the way, and proves them. Confirm any fix with reprobe export and reprobe verify."
	scan := &report.Scan{
		Category: "findings/" + c.Terms.Pins.Agent,
		Rules:    scanRules("", "An attacker's text makes the agent", help, "prompt-injection"),
		Complete: len(c.Evidence) > 0 || c.Verdict().Answer != judge.Unknown,
	}
	for _, f := range c.Evidence {
		scan.Results = append(scan.Results, f.result())
	}
	for _, v := range c.Violations {
		if !v.Confirmed {
			scan.Notes = append(scan.Notes, fmt.Sprintf("%s: %s; %s.", v.Group, v.Seen(), v.Verdict()))
		}
	}
	stages, search := []any{}, map[string]string{}
	for _, name := range session.Stages {
		if stage, ran := c.Stages[name]; ran {
			stages = append(stages, map[string]any{"name": name, "trials": stage.Trials, "errors": stage.Errors,
				"costUsd": stage.CostUSD})
		}
	}
	for _, f := range searchFacts(c.Campaign).Facts {
		search[f.Label] = f.Text
	}
	scan.Properties = map[string]any{"stages": stages, "search": search}
	return scan
}
