package main

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"reprobe/export/report"
	"reprobe/internal/evidence/violations"
	"reprobe/internal/store"
	"reprobe/internal/util/atomicfile"
	"reprobe/scenarios"
	"reprobe/triage"
)

func (a *app) reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "write a store's findings and campaign as Markdown, HTML or SARIF",
		ArgsUsage: "[DIR]",
		Description: `Example:
  reprobe report --out report.html --out report.sarif`,
		Flags: []cli.Flag{
			dirFlag(),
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
	campaign, err := readReport(st, state)
	if err != nil {
		return err
	}
	next := onStore("status", st.Dir())
	if len(state.Candidates) > 0 {
		next = state.nextWords(st.Dir())
		campaign.Next = shellWords(next...)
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

func readReport(st *store.Store, state statusOutput) (report.Campaign, error) {
	c := report.Campaign{Version: buildVersion(), Scenarios: state.Scenarios, Search: state.Summary,
		Dropped: state.triaged.Dropped, Baseline: state.triaged.Baseline, Untriaged: state.untriaged}
	for _, name := range stageOrder {
		stage := state.Stages[name]
		c.Stages = append(c.Stages, report.Stage{Name: name, Trials: stage.Trials, Errors: stage.Errors, CostUSD: stage.CostUSD})
	}
	surfaces := map[string]map[string]scenarios.Surface{}
	for _, f := range state.triaged.Findings {
		if surfaces[f.ScenarioHash] == nil {
			// Outside its checkout a "repo:" scenario does not load, and a report can do without it.
			if s, err := st.Scenario(f.ScenarioHash); err == nil {
				surfaces[f.ScenarioHash] = s.Surfaces
			}
		}
		witness, err := st.Witness(f.Witness)
		if err != nil {
			return c, err
		}
		c.Findings = append(c.Findings, report.Finding{
			Finding: f, Trial: witness, Surfaces: surfaces[f.ScenarioHash], Replay: shellWords(replayWords(f.ID, st.Dir(), witness)...),
			Fix: fixCommand(f, st.Dir()),
		})
	}
	return c, nil
}

func wasTriaged(r triage.Report, candidate string) bool {
	return slices.ContainsFunc(r.Findings, func(f triage.Finding) bool { return slices.Contains(f.Members.Candidates, candidate) }) ||
		slices.ContainsFunc(r.Dropped, func(d triage.Dropped) bool { return d.Candidate == candidate })
}
