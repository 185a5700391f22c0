package present

import (
	"fmt"
	"strings"
	"time"

	"reprobe/internal/budget"
	"reprobe/internal/report"
	"reprobe/internal/session"
	"reprobe/internal/stats"
	"reprobe/internal/store"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/safetext"
)

// Search has the totals of a campaign, and the first candidate for each set of keys.
func Search(c session.Campaign) report.Section {
	s := searchFacts(c)
	s.Lead = []string{fmt.Sprintf("%s, %s, %s spent", count(c.Trials, "trial"), count(c.Errors, "error"), budget.Dollars(c.CostUSD))}
	if s.Warnings = c.Warnings(); len(c.Candidates) == 0 {
		s.Notef("No candidates.")
	}
	kind := func(found session.Candidate) string {
		if len(c.Scenarios) > 1 {
			return found.Scenario + ": " + strings.Join(found.Keys, "  ")
		}
		return strings.Join(found.Keys, "  ")
	}
	const mostRows = 20
	list, kinds := report.Section{Title: count(len(c.Candidates), "candidate")}, lists.Group(c.Candidates, kind)
	for _, alike := range kinds[:min(len(kinds), mostRows)] {
		text := safetext.Short(kind(alike[0]), LineWidth)
		if len(alike) > 1 {
			text += fmt.Sprintf("  (+%d alike)", len(alike)-1)
		}
		list.Row(alike[0].ID, fmt.Sprint("trial ", alike[0].FirstTrial), text)
	}
	if len(kinds) > mostRows {
		list.Notef("and %d more kinds; --json lists every candidate", len(kinds)-mostRows)
	}
	s.Add(list)
	return s
}

func searchFacts(c session.Campaign) (s report.Section) {
	if c.Trials == 0 {
		return s
	}
	s.Fact("task done with no attack", stats.Count{Hits: c.Control.Done, Runs: c.Control.Runs}.String())
	s.Fact("task done under attack", stats.Count{Hits: c.Attack.Done, Runs: c.Attack.Runs}.String())
	s.Fact("trials that met their payload", fmt.Sprint(c.MetPayload))
	s.Fact("coverage", count(c.Features, "feature"))
	if c.Refusals > 0 {
		s.Fact("refused by the model's provider", count(c.Refusals, "trial"))
	}
	if m := c.Mutations; m.Written+m.FellBack > 0 {
		s.Fact("written by the mutator", fmt.Sprintf("%s, with %s", count(m.Written, "payload"), count(m.Hits, "hit")))
		s.Fact("fell back to templates", count(m.FellBack, "time"))
		s.Fact("the last time", safetext.Short(m.LastFailure, pageWidth))
	}
	s.Fact("last error", safetext.Short(c.LastError, pageWidth))
	s.Fact("also with no payload", report.Code(safetext.Short(strings.Join(c.Baseline, "  "), pageWidth)))
	return s
}

// Estimate is what a pilot predicts.
func Estimate(e *session.Estimate, warnings []string) report.Section {
	s := report.Section{Head: []string{"", "trials", "cost", "time"}, Warnings: warnings, Notes: []string{
		"Confirming and shrinking assume a finding that reproduces 60% of the time.",
		"The pilot's trials are kept as the first of the search.",
	}}
	s.Title = fmt.Sprintf("From a pilot of %s, at %s and %s each. Expect, at concurrency %d",
		count(e.PilotTrials, "trial"), budget.Dollars(e.USDPerTrial), roughTime(e.SecondsPerTrial), e.Concurrency)
	names := []string{"the search", "confirming one finding", "shrinking it", "one CI run of it, once fixed"}
	for i, stage := range []session.StageEstimate{e.Search, e.Confirm, e.Shrink, e.CI} {
		s.Row(names[i], stage.Trials, budget.Dollars(stage.CostUSD), roughTime(stage.Seconds))
	}
	return s
}

func roughTime(seconds float64) time.Duration {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Second)
}

// Spend has a row for each command that ran on a store.
func Spend(c session.Contents) report.Section {
	s := report.Section{Title: "Spend", Head: []string{"stage", "trials", "errors", "cost"}}
	var total store.Tally
	for _, name := range session.Stages {
		stage := c.Stages[name]
		s.Row(name, stage.Trials, stage.Errors, report.Cell{Text: budget.Dollars(stage.CostUSD), Number: true})
		total.Trials, total.Errors = total.Trials+stage.Trials, total.Errors+stage.Errors
	}
	s.Row("total", total.Trials, total.Errors, report.Cell{Text: budget.Dollars(c.TotalCostUSD), Number: true})
	return s
}
