package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v3"

	"reprobe/export"
	"reprobe/internal/budget"
	"reprobe/internal/present"
	"reprobe/internal/session"
	"reprobe/internal/util/safetext"
)

func (a *app) exportCommand() *cli.Command {
	return &cli.Command{
		Name:      "export",
		Usage:     "write a store's findings as a Go test suite",
		ArgsUsage: "[DIR]",
		Description: `A test holds its finding's shrunk payload, the one before shrinking, and one for each other set of surfaces.
Exporting again adds and updates tests. It keeps all others, and every file that you changed.
With --finding, the suite is one to send: it has that test alone, and a copy of a committed agent config.

Example:
  reprobe export --dest tests/reprobe --github-action
  reprobe export --finding 3f9a --dest for-the-vendor`,
		Flags: []cli.Flag{
			dirFlag(),
			&cli.StringFlag{Name: "dest", Usage: "the suite's folder, at `PATH`"},
			findingFlag(),
			thresholdOverride("the `RATE` below which a test passes (default, or auto: the one that its finding cleared)"),
			&cli.BoolFlag{Name: "github-action", Usage: "also write .github/workflows/reprobe.yml"},
			&cli.FloatFlag{Name: "ci-max-usd", HideDefault: true,
				Usage:     "the most `DOLLARS` that one run of the workflow may spend (default: from what the findings cost)",
				Validator: must("a number of dollars above 0", func(usd float64) bool { return budget.IsAmount(usd) && usd > 0 })},
		},
		Action: func(_ context.Context, cmd *cli.Command) error {
			if cmd.String("dest") == "" {
				return usageError(cmd, "name the suite's folder, as in --dest tests/reprobe")
			}
			return session.Inspect(storeDir(cmd), func(c session.Contents) error { return a.exportSuite(cmd, c) })
		},
	}
}

func findingFlag() cli.Flag {
	return listFlag("finding", "write the finding with this `ID`, and nothing else of the store")
}

func thresholdOverride(usage string) cli.Flag {
	return &cli.StringFlag{Name: "threshold", Usage: usage, HideDefault: true,
		Validator: must("a rate between 0 and 1, such as 0.3, or auto", func(text string) bool {
			rate, err := strconv.ParseFloat(text, 64)
			return text == autoThreshold || err == nil && rate > 0 && rate < 1
		})}
}

func (a *app) exportSuite(cmd *cli.Command, state session.Contents) error {
	dest, st := cmd.String("dest"), state.Store
	findings, err := state.Choose(cmd.StringSlice("finding")...)
	if err != nil {
		return err
	}
	for _, v := range state.Violations {
		if !v.Confirmed && !cmd.IsSet("finding") {
			a.notef("%s gets no test: %s, but %s", safetext.Line(v.Group), v.Seen(), v.Verdict())
		}
	}
	if len(findings) == 0 {
		return fmt.Errorf("the store %s has no findings, and an empty suite would pass without testing anything; run `%s` first",
			st.Dir(), shellWords(nextWords(state)...))
	}
	changes, err := export.Write(dest, export.Options{
		Findings: findings, Bundle: st.Bundle, Standalone: cmd.IsSet("finding"),
		Threshold: a.testThreshold(cmd), GitHubAction: cmd.Bool("github-action"), MaxUSD: cmd.Float("ci-max-usd"),
	})
	if err != nil {
		return err
	}
	a.result = changes
	for _, note := range changes.Notes {
		a.notef("%s", note)
	}
	for i, name := range changes.Tests {
		a.printf("%s  %s  %s\n", name, changes.Found[i], present.TestCost(changes.Costs[i]))
	}
	a.printf("\nExported %s to %s: %s written, %d unchanged.\n", count(len(changes.Tests), "test"),
		dest, count(len(changes.Written), "file"), len(changes.Unchanged))
	cost := changes.SuiteCost
	a.printf("FIXED needs every payload. Verifying the suite's %s takes %s (%s) if none is a hit, and at most %d (%s).\n",
		count(cost.Payloads, "payload"), count(cost.Trials,
			"trial"), budget.Dollars(cost.USD), cost.MostTrials, budget.Dollars(cost.MostUSD))
	a.next("reprobe", "verify", dest)
	return nil
}
