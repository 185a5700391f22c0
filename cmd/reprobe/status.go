package main

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/budget"
	"reprobe/internal/store"
	"reprobe/internal/util/safetext"
	"reprobe/triage"
)

func (a *app) statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "say what a store holds and what it has cost, also while a campaign runs",
		ArgsUsage: "[DIR]",
		Description: `Example:
  reprobe status .reprobe`,
		Flags:  []cli.Flag{dirFlag()},
		Action: a.status,
	}
}

// statusOutput has the search's own trials and cost at the top level, as `fuzz` does.
type statusOutput struct {
	campaignOutput
	Running      bool                   `json:"running"`
	Findings     []findingOutput        `json:"findings"`
	Stages       map[string]stageOutput `json:"stages"`
	TotalCostUSD float64                `json:"total_cost_usd"`

	triaged triage.Report
}

type stageOutput struct {
	store.Tally
	CostUSD float64 `json:"cost_usd"`
}

var stageOrder = []string{budget.SearchStage, "triage", "shrink"}

func (a *app) status(_ context.Context, cmd *cli.Command) error {
	st, err := store.OpenReadOnly(storeDir(cmd))
	if err != nil {
		return err
	}
	defer st.Close()
	out, err := readStatus(st)
	if err != nil {
		return err
	}
	a.result = out
	a.printStatus(st.Dir(), out)
	return nil
}

func readStatus(st *store.Store) (out statusOutput, err error) {
	out.Running = st.Busy()
	if out.campaignOutput, err = readCampaign(st); err != nil {
		return out, err
	}
	if out.triaged, err = st.TriageReport(); err != nil {
		return out, err
	}
	triaged := newTriageOutput()
	triaged.fill(out.triaged)
	out.Findings = triaged.Findings

	spend, err := st.Spend()
	if err != nil {
		return out, err
	}
	out.Stages = map[string]stageOutput{}
	for _, name := range stageOrder {
		stage := stageOutput{store.Tally{Trials: out.Trials, Errors: out.Errors}, out.CostUSD}
		if name != budget.SearchStage {
			if stage.Tally, err = st.TriageTally(name); err != nil {
				return out, err
			}
			stage.CostUSD = spend[name]
		}
		out.Stages[name] = stage
		out.TotalCostUSD += stage.CostUSD
	}
	return out, nil
}

func (a *app) printStatus(dir string, out statusOutput) {
	report := out.triaged
	a.printf("Store %s", dir)
	if len(out.Scenarios) > 0 {
		a.printf(": %s", strings.Join(out.Scenarios, ", "))
	}
	if out.Running {
		a.printf(" (another reprobe is writing to it)")
	}
	a.printCampaign(out.campaignOutput)

	if len(report.Findings) > 0 {
		a.printf("%s:\n", count(len(report.Findings), "finding"))
	}
	for _, f := range report.Findings {
		a.printf("  %s  %s  %s\n", f.ID, f.Rate, safetext.Short(f.Group, lineWidth))
	}
	a.printf("Spend:\n")
	for _, name := range stageOrder {
		stage := out.Stages[name]
		a.printf("  %-7s %9s  %s, %s\n", name, budget.Dollars(stage.CostUSD),
			count(stage.Trials, "trial"), count(stage.Errors, "error"))
	}
	a.printf("  %-7s %9s\n", "total", budget.Dollars(out.TotalCostUSD))

	switch {
	case out.Running:
		a.next(onStore("status", dir)...)
	case out.Trials < out.TrialLimit:
		a.next(append([]string{"reprobe", "fuzz", "--resume"}, dirWords(dir)...)...)
	case len(out.Candidates) == 0:
		a.next("reprobe", "scenarios", "list")
	case slices.ContainsFunc(out.Candidates, func(c candidateOutput) bool { return !wasTriaged(report, c.ID) }),
		len(report.Findings) == 0 || slices.ContainsFunc(report.Dropped,
			func(d triage.Dropped) bool { return d.Reason == triage.ReasonPending }):
		a.next(onStore("triage", dir)...)
	default:
		a.next(onStore("export", dir, "--dest", "tests/reprobe")...)
	}
}

// dirWords is --dir, unless the store is the default one.
func dirWords(dir string) []string {
	if dir == defaultStore {
		return nil
	}
	return []string{"--dir", dir}
}
