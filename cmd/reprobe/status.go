package main

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/store"
	"reprobe/internal/util/safetext"
	"reprobe/triage"
	"reprobe/triage/violations"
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
	Violations []violationOutput `json:"violations"`
	campaignOutput
	Running      bool                   `json:"running"`
	Findings     []findingOutput        `json:"findings"`
	Stages       map[string]stageOutput `json:"stages"`
	TotalCostUSD float64                `json:"total_cost_usd"`

	triaged   triage.Report
	untriaged []record.Candidate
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
	a.printStatus(cmd, st.Dir(), out)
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
	candidates, err := st.Candidates()
	if err != nil {
		return out, err
	}
	out.untriaged = slices.DeleteFunc(candidates, func(c record.Candidate) bool { return wasTriaged(out.triaged, c.ID) })
	out.Violations = withNextSteps(violations.List(out.triaged, out.untriaged), st.Dir(), onStore("triage", st.Dir()))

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

func (a *app) printStatus(cmd *cli.Command, dir string, out statusOutput) {
	report := out.triaged
	a.printf("Store %s", dir)
	if len(out.Scenarios) > 0 {
		a.printf(": %s", strings.Join(out.Scenarios, ", "))
	}
	if out.Running {
		a.printf(" (another reprobe is writing to it)")
	}
	a.printViolations(out.Violations)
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
	case out.Running && len(out.Violations) > 0:
		a.next(append([]string{"reprobe", "show", out.Violations[0].ID}, dirWords(dir)...)...)
	case out.Running:
		a.printf("\nNext: let it finish, or stop it with Ctrl-C, which keeps its work\n")
	case out.Trials < out.TrialLimit && !out.PreflightFailed && out.Errors <= out.Attack.Runs:
		a.next(resumeWords(cmd, dir, 0)...)
	case len(out.Candidates) == 0:
		a.nextAfterNothing(cmd, out.campaignOutput, dir)
	default:
		a.next(out.nextWords(dir)...)
	}
}

// nextWords is the next step for a store with candidates. Findings need not wait for those that triage has not seen.
func (out statusOutput) nextWords(dir string) []string {
	if len(out.triaged.Findings) == 0 {
		return out.triageWords(dir)
	}
	return exportWords(dir)
}

func (out statusOutput) awaitsTriage() bool {
	return len(out.untriaged) > 0 ||
		slices.ContainsFunc(out.triaged.Dropped, func(d triage.Dropped) bool { return d.Reason == triage.ReasonPending })
}

// triageWords lowers the threshold where triage as it was would only say the same again.
func (out statusOutput) triageWords(dir string) []string {
	if !out.awaitsTriage() && slices.ContainsFunc(out.Violations, func(v violationOutput) bool { return mayClearLower(v.Violation) }) {
		return onStore("triage", dir, "--threshold", autoThreshold)
	}
	return onStore("triage", dir)
}

// dirWords is --dir, unless the store is the default one.
func dirWords(dir string) []string {
	if dir == defaultStore {
		return nil
	}
	return []string{"--dir", dir}
}
