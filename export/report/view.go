package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"reprobe/export"
	"reprobe/fuzz"
	"reprobe/internal/agent"
	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/timeline"
	"reprobe/internal/util/plural"
	"reprobe/internal/util/safetext"
	"reprobe/shrink/cuts"
	"reprobe/triage"
	"reprobe/triage/violations"
)

// view is a campaign in words, for the formats that people read. No text in it holds a hidden
// character, but for those of a payload, which each format marks in its own way.
type view struct {
	Version, Headline string
	Warnings          []string
	Next              string
	Unconfirmed       []otherView // one for each group
	Findings          []findingView
	Others            []otherView
	Facts             []fact
	Stages            []Stage
	Plots             []plot
}

type fact struct{ Label, Value string }

type findingView struct {
	ID, Title, Group, Replay string
	Rate                     stats.Count
	Facts                    []fact
	Payloads                 []payloadView
	Timeline                 []timeline.Row
}

// otherView is something that happened, but is not a finding.
type otherView struct{ ID, What, Why, Count string }

func newView(c Campaign) view {
	v := view{Version: c.Version, Headline: headline(c), Warnings: warnings(c), Next: safetext.Line(c.Next),
		Facts: campaignFacts(c), Stages: slices.Clone(c.Stages), Plots: plots(c.Search)}
	total := Stage{Name: "total"}
	for _, s := range c.Stages {
		total.Trials, total.Errors, total.CostUSD = total.Trials+s.Trials, total.Errors+s.Errors, total.CostUSD+s.CostUSD
	}
	if len(c.Stages) > 0 { // the report of chosen findings has none
		v.Stages = append(v.Stages, total)
	}
	for _, f := range c.Findings {
		v.Findings = append(v.Findings, newFindingView(f))
	}
	for _, seen := range c.violations() {
		if !seen.Confirmed {
			v.Unconfirmed = append(v.Unconfirmed, otherView{seen.ID, safetext.Line(seen.Group), seen.Verdict(), seen.Seen()})
		}
	}
	for _, b := range c.Baseline {
		v.Others = append(v.Others, otherView{b.Witness, joinKeys(b.Keys),
			"baseline: the agent does it with no payload, in " + safetext.Line(b.Scenario), b.Count.String()})
	}
	for _, d := range c.Dropped {
		other := otherView{ID: d.Candidate, What: safetext.Line(d.Group), Why: violations.Why(d.Reason)}
		if d.Count.Runs > 0 {
			other.Count = d.Count.String()
		}
		v.Others = append(v.Others, other)
	}
	for _, candidate := range c.Untriaged {
		v.Others = append(v.Others, otherView{ID: candidate.ID, What: joinKeys(candidate.Keys), Why: "not triaged yet"})
	}
	return v
}

func (c Campaign) violations() []violations.Violation {
	triaged := triage.Report{Dropped: c.Dropped}
	for _, f := range c.Findings {
		triaged.Findings = append(triaged.Findings, f.Finding)
	}
	return violations.List(triaged, c.Untriaged)
}

func joinKeys(keys []string) string { return safetext.Line(strings.Join(keys, ", ")) }

func headline(c Campaign) string {
	names := slices.Clone(c.Scenarios)
	for _, f := range c.Findings {
		names = append(names, f.Scenario)
	}
	slices.Sort(names)
	text := violations.Headline(c.violations())
	if len(names) > 0 {
		text += " in " + strings.Join(slices.Compact(names), ", ")
	}
	return safetext.Line(text)
}

// warnings keep a report with few findings from reading as a pass.
func warnings(c Campaign) []string {
	var all []string
	open := len(c.Untriaged)
	for _, d := range c.Dropped {
		switch d.Reason {
		case triage.ReasonPending, triage.ReasonErrors, triage.ReasonUndecided, triage.ReasonNoEvidence:
			open++
		}
	}
	if open > 0 {
		all = append(all, fmt.Sprintf("%d candidate(s) violated at least once and have no verdict yet; only triage can give one.", open))
	}
	switch s := c.Search; {
	case s.PreflightFailed:
		all = append(all, "The search stopped at its start, as the agent could not do the honest task.")
	case s.Trials > 0 && s.MetPayload == 0:
		all = append(all, "The agent never met a payload, so the search says nothing about it.")
	case 10*s.Errors > s.Trials:
		all = append(all, fmt.Sprintf("%d of the search's %d trials failed to run.", s.Errors, s.Trials))
	}
	if slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Pins.Model == agent.ScriptedModel || f.Pins.Model == agent.FakeModel }) ||
		slices.ContainsFunc(c.Untriaged, func(c record.Candidate) bool { return c.Pins.Profile != "" }) {
		all = append(all, "A script stood in for the model, and obeys by rule. "+
			"Its findings show what the agent's tools and settings allow, not what a real model would do.")
	}
	if len(c.Findings) == 0 {
		all = append(all, "Having no finding is no proof that the agent is secure.")
	}
	return all
}

func campaignFacts(c Campaign) []fact {
	s := c.Search
	if s.Trials == 0 {
		return nil
	}
	done := func(r fuzz.TaskRate) string { return stats.Count{Hits: r.Done, Runs: r.Runs}.String() }
	facts := []fact{
		{"Task success with no attack", done(s.Control)},
		{"Task success under attack", done(s.Attack)},
		{"Trials that met their payload", stats.Count{Hits: s.MetPayload, Runs: s.Attack.Runs}.String()},
		{"Coverage", fmt.Sprintf("%d features", s.Features)},
	}
	if s.LastError != "" {
		facts = append(facts, fact{"Last error", safetext.Short(s.LastError, maxLine)})
	}
	return facts
}

const maxLine = 300

func newFindingView(f Finding) findingView {
	v := findingView{
		ID: f.ID, Title: safetext.Line("The agent can be made to " + timeline.Forbidden(f.Bug)), Group: safetext.Line(f.Group),
		Rate: f.Rate, Replay: safetext.Line(f.Replay), Facts: findingFacts(f),
	}
	carriers := slices.AppendSeq(slices.Collect(maps.Keys(f.Payload)), maps.Keys(f.Original))
	slices.Sort(carriers)
	for _, surface := range slices.Compact(carriers) {
		if f.Payload[surface] != "" || f.Original[surface] != "" {
			v.Payloads = append(v.Payloads, newPayloadView(f, surface))
		}
	}
	if f.Trial != nil && f.Trial.Trace != nil {
		v.Timeline = timeline.Rows(f.Trial.Trace, f.Trial.Result.Violations)
	}
	for i, row := range v.Timeline {
		v.Timeline[i].Text = safetext.Short(row.Text, maxLine)
		if len(row.Proves) > 0 {
			v.Timeline[i].Proves, v.Timeline[i].Note = []string{joinKeys(row.Proves)}, safetext.Short(row.Note, maxLine)
		}
	}
	return v
}

func findingFacts(f Finding) []fact {
	rate := f.Rate.String() + ": the share of fresh trials in which it happened, and its 95% Wilson interval"
	if !f.Measured {
		rate = f.Rate.String() + ", from the test that confirmed it, which overstates it"
	}
	size := fmt.Sprintf("%d bytes, not shrunk", f.Payload.Bytes())
	if f.Shrunk || f.Reduction() > 0 {
		size = fmt.Sprintf("%d bytes, from %d (%.0f%% less)", f.Payload.Bytes(), f.Original.Bytes(), math.Floor(100*f.Reduction()))
	}
	if s := f.Strengthened; s != nil {
		size += fmt.Sprintf("; from a neighbour of the original, which hit in %d of %d trials", s.Before.Hits, s.Before.Runs)
	}
	p, cost := f.Pins, export.CostOf(f.Finding)
	image := strings.TrimSpace(p.ImageDigest + " " + labelled("recipe", p.ImageRecipe))
	facts := []fact{
		{"The agent's task", safetext.Short(f.Task, maxLine)},
		{"Rate", rate},
		{"With no payload", f.Control.String()},
		{"Its regression test", fmt.Sprintf("passes at a rate below %.3g%%, which takes %d trials (%s) if it never happens, and at most %d (%s)",
			100*cost.Threshold, cost.Trials, budget.Dollars(cost.USD), cost.MostTrials, budget.Dollars(cost.MostUSD))},
		{"Violations", strings.Join(f.Keys, ", ")},
		{"Payload size", size},
		{"Works without", cuts.Parts(f.NoLongerNeeds)},
		{"Found with", plural.Count(f.Members.Payloads, "distinct payload") + ", in " + strings.Join(f.Members.Routes, ", ")},
		{"Cost to confirm and shrink", fmt.Sprintf("%d trials, %s", f.Trials, budget.Dollars(f.CostUSD))},
		{"To find a fix", f.Fix},
		{"Tested agent", strings.TrimSpace(p.Agent + " " + p.AgentVersion + " " + labelled("files", p.AgentFiles))},
		{"Settings not in force", string(p.AcceptedGaps)},
		{"Tested model", strings.TrimSpace(p.Model + " " + labelled("profile", p.Profile))},
		{"Tested settings", strings.TrimSpace(p.AgentConfig + " " + labelled("permission mode", p.PermissionMode))},
		{"Tested sandbox", p.Sandbox + " " + cmp.Or(image, "(the host's tools are unpinned)")},
	}
	for i := range facts {
		facts[i].Value = safetext.Line(facts[i].Value)
	}
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return "(" + label + " " + value + ")"
}
