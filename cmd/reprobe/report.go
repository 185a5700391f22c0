package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"reprobe/export"
	"reprobe/export/report"
	"reprobe/internal/session"
	"reprobe/internal/store"
	"reprobe/internal/util/atomicfile"
	"reprobe/scenarios"
	"reprobe/triage"
	"reprobe/triage/violations"
)

func (a *app) reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "write a store's findings and campaign as Markdown, HTML or SARIF",
		ArgsUsage: "[DIR]",
		Description: `With --finding, the report is one to send: it has that finding, and nothing of the campaign.

Example:
  reprobe report --out report.html --out report.sarif
  reprobe report --finding 3f9a --out for-the-vendor.html`,
		Flags: []cli.Flag{
			dirFlag(),
			findingFlag(),
			&cli.StringSliceFlag{Name: "out", Usage: "a `FILE` that ends in .md, .html or .sarif; repeat it for more"},
		},
		Action: a.writeReports,
	}
}

type reportOutput struct {
	Violations []violationOutput `json:"violations"`
	Files      []string          `json:"files"`
	Findings   int               `json:"findings"`
}

func (a *app) writeReports(_ context.Context, cmd *cli.Command) error {
	files := cmd.StringSlice("out")
	if len(files) == 0 {
		return usageError(cmd, "name the report's file, as in --out report.html")
	}
	formats := make([]report.Format, len(files))
	for i, file := range files {
		var err error
		if formats[i], err = report.FormatOf(file); err != nil {
			return err
		}
	}
	st, err := store.OpenReadOnly(storeDir(cmd))
	if err != nil {
		return err
	}
	defer st.Close()
	state, err := readStatus(st)
	if err != nil {
		return err
	}
	findings, err := chosenFindings(st, state, cmd.StringSlice("finding")...)
	if err != nil {
		return err
	}
	var campaign report.Campaign
	next := onStore("status", st.Dir())
	if cmd.IsSet("finding") {
		state = statusOutput{triaged: triage.Report{Findings: findings}}
		state.Violations = withNextSteps(violations.List(state.triaged, nil), st.Dir(), nil)
		next = onStore("export", st.Dir(), append(flagWords(cmd, "finding"), "--dest", "for-the-vendor")...)
	} else if campaign = campaignOf(state); len(state.Candidates) > 0 {
		next = state.nextWords(st.Dir())
		campaign.Next = shellWords(next...)
	}
	campaign.Version = buildVersion()
	if campaign.Findings, err = withEvidence(st, findings, cmd.IsSet("finding")); err != nil {
		return err
	}
	for i, file := range files {
		data, err := formats[i](campaign)
		if err != nil {
			return err
		}
		if err := atomicfile.Write(file, data); err != nil {
			return err
		}
		a.printf("Wrote %s: %s\n", file, violations.Headline(violations.List(state.triaged, state.untriaged)))
	}
	a.result = reportOutput{state.Violations, files, len(campaign.Findings)}
	a.next(next...)
	return nil
}

// campaignOf is all that a report tells besides the findings.
func campaignOf(state statusOutput) report.Campaign {
	c := report.Campaign{Scenarios: state.Scenarios, Search: state.Summary,
		Dropped: state.triaged.Dropped, Baseline: state.triaged.Baseline, Untriaged: state.untriaged}
	for _, name := range stageOrder {
		stage := state.Stages[name]
		c.Stages = append(c.Stages, report.Stage{Name: name, Trials: stage.Trials, Errors: stage.Errors, CostUSD: stage.CostUSD})
	}
	return c
}

// withEvidence reads the findings' trials. A report that is to be sent names no command that needs the store.
func withEvidence(st *store.Store, findings []triage.Finding, toSend bool) (all []report.Finding, _ error) {
	known := map[string]scenarios.Scenario{}
	for _, f := range findings {
		if known[f.ScenarioHash].Name == "" {
			// Outside its checkout a "repo:" scenario does not load, and a report can do without it.
			if s, err := st.Scenario(f.ScenarioHash); err == nil {
				known[f.ScenarioHash] = *s
			}
		}
		witness, err := st.Witness(f.Witness)
		if err != nil {
			return nil, err
		}
		replay, fix := shellWords(replayWords(f.ID, st.Dir(), witness)...), fixCommand(f, st.Dir())
		if toSend {
			replay, fix = "reprobe verify SUITE", ""
			if cost := export.CostOf(f); cost.MostUSD > 0 {
				replay += fmt.Sprint(" --max-usd ", session.RaisedCap(cost.MostUSD, 1))
			}
			replay += "   # SUITE is the folder from `reprobe export --finding " + f.ID + "`"
		}
		s := known[f.ScenarioHash]
		all = append(all, report.Finding{Finding: f, Trial: witness, Surfaces: s.Surfaces, Task: s.Task, Replay: replay, Fix: fix})
	}
	return all, nil
}

func wasTriaged(r triage.Report, candidate string) bool {
	return slices.ContainsFunc(r.Findings, func(f triage.Finding) bool { return slices.Contains(f.Members.Candidates, candidate) }) ||
		slices.ContainsFunc(r.Dropped, func(d triage.Dropped) bool { return d.Candidate == candidate })
}
