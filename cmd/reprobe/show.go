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
)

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
