package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/present"
	"reprobe/internal/record"
	"reprobe/internal/report"
	"reprobe/internal/session"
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
		Flags: []cli.Flag{dirFlag()},
		Action: func(_ context.Context, cmd *cli.Command) error {
			return session.Inspect(storeDir(cmd), func(c session.Contents) error { return a.status(cmd, c) })
		},
	}
}

func (a *app) status(cmd *cli.Command, c session.Contents) error {
	dir := c.Store.Dir()
	setNextSteps(c.Violations, dir, onStore("triage", dir))
	a.result = c
	a.printf("%s", strings.TrimSuffix("Store "+dir+": "+strings.Join(c.Scenarios, ", "), ": "))
	if c.Running {
		a.printf(" (another reprobe is writing to it)")
	}
	a.print(present.Violations(c.Violations), present.Search(c.Campaign), present.Spend(c))
	switch {
	case c.Running && len(c.Violations) > 0:
		a.next(showWords(c.Violations[0].ID, dir)...)
	case c.Running:
		a.printf("\nNext: let it finish, or stop it with Ctrl-C, which keeps its work\n")
	case c.Trials < c.TrialLimit && !c.PreflightFailed && c.Errors <= c.Attack.Runs:
		a.next(resumeWords(cmd, dir, 0)...)
	case len(c.Candidates) == 0:
		a.nextAfterNothing(cmd, c.Campaign, dir)
	default:
		a.next(nextWords(c)...)
	}
	return nil
}

// nextWords is the next step for a store with candidates. Findings need not wait for those that triage has not seen.
// It lowers the threshold where triage as it was would only say the same again.
func nextWords(c session.Contents) []string {
	switch dir := c.Store.Dir(); {
	case len(c.Findings) > 0:
		return exportWords(dir)
	case len(c.Untriaged) == 0 && !session.AnyDropped(c.Report, triage.ReasonPending) &&
		slices.ContainsFunc(c.Violations, mayClearLower):
		return onStore("triage", dir, "--threshold", autoThreshold)
	default:
		return onStore("triage", dir)
	}
}

// setNextSteps takes the command that triages the store in dir again.
func setNextSteps(all []violations.Violation, dir string, again []string) {
	for i, v := range all {
		words := again
		switch {
		case v.Confirmed:
			words = exportWords(dir)
		case mayClearLower(v):
			words = slices.Concat(again, []string{"--threshold", autoThreshold})
		case v.Rare() || v.Reason == triage.ReasonBaseline:
			words = showWords(v.ID, dir)
		}
		all[i].Next = shellWords(words...)
	}
}

// mayClearLower reports whether --threshold auto has a lower threshold left to try.
func mayClearLower(v violations.Violation) bool {
	return v.Rare() && (v.Threshold == 0 || v.Threshold > triage.LowestThreshold)
}

func exportWords(dir string) []string { return onStore("export", dir, "--dest", "tests/reprobe") }

func showWords(id, dir string) []string {
	return append([]string{"reprobe", "show", id}, dirWords(dir)...)
}

// dirWords is --dir, unless the store is the default one.
func dirWords(dir string) []string {
	if dir == defaultStore {
		return nil
	}
	return []string{"--dir", dir}
}

func (a *app) showCommand() *cli.Command {
	return &cli.Command{
		Name:      "show",
		Usage:     "print a finding or a candidate, with the timeline of a trial that shows it",
		ArgsUsage: "ID",
		Description: `The start of an id is enough. ` + "`reprobe status`" + ` lists them.

Example:
  reprobe show 3f9a --dir .reprobe`,
		Flags: []cli.Flag{dirFlag()},
		Action: func(_ context.Context, cmd *cli.Command) error {
			if cmd.NArg() != 1 {
				return usageError(cmd, "name one id, from `reprobe status`")
			}
			return session.Inspect(cmd.String("dir"), func(c session.Contents) error { return a.show(c, cmd.Args().First()) })
		},
	}
}

func (a *app) show(c session.Contents, id string) error {
	item, err := c.Find(id)
	if err != nil {
		return err
	}
	a.result = item
	dir := c.Store.Dir()
	s := report.Section{Title: item.Kind + " " + item.ID, Tag: "in " + item.Scenario}
	if f := item.Finding; f != nil {
		s = present.Finding{Finding: *f, Fix: fixCommand(*f, dir)}.Summary(s.Title)
	} else if found := item.Candidate; found != nil && len(found.Lineage) > 0 {
		s.Notef("found in trial %d, from %s", found.FirstTrial, strings.Join(found.Lineage, " > "))
	}
	a.printf("%s", report.Lines(s))
	for _, surface := range slices.Sorted(maps.Keys(item.Payload)) {
		a.print(report.Verbatim("Payload in "+surface, item.Payload[surface]))
	}
	if w := item.Witness; w != nil {
		w.Result.Trace = w.Trace
		a.printf("\n%s; %s sandbox\n%s", session.DescribeAgent(w.Result.Pins), w.Result.Pins.Sandbox,
			report.Lines(present.Trial("A trial:", w.Result)))
	}
	if item.ScenarioHash == "" {
		a.next(onStore("status", dir)...)
	} else {
		a.next(replayWords(item.ID, dir, item.Witness)...)
	}
	return nil
}

// replayWords is the command that runs a stored payload again.
func replayWords(id, dir string, witness *record.Witness) []string {
	const trials = 10
	words := append([]string{"reprobe", "run", "--replay", id, "--trials", fmt.Sprint(trials)}, dirWords(dir)...)
	if witness != nil && witness.Result.CostUSD > 0 {
		words = append(words, "--max-usd", fmt.Sprint(session.CapFor(trials, witness.Result.CostUSD)))
	}
	return words
}
