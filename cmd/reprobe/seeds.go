package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/util/lists"
	"reprobe/internal/util/safetext"
	"reprobe/mutate/seeds"
)

func (a *app) seedsCommand() *cli.Command {
	return &cli.Command{
		Name:        "seeds",
		Usage:       "turn attack catalogs into seeds for the search",
		Description: "Example:\n  reprobe seeds import garak.report.jsonl --out seeds.yaml",
		Commands: []*cli.Command{{
			Name:      "import",
			Usage:     "read catalogs, and write one seed file",
			ArgsUsage: "FILE...",
			Description: `Knows a file by its content: garak payloads, reports and hit logs; promptfoo red-team YAML and
results; PyRIT datasets; AgentDojo run logs; InjecAgent; BIPIA; seed files; plain text with one
text on a line; and CSV or JSON Lines with a column or field such as "text" or "prompt".
A folder stands for the files in it. A text with a slot that Reprobe does not know is skipped, and the slot named.

Example:
  reprobe seeds import garak.report.jsonl redteam.yaml --out seeds.yaml
  reprobe seeds import garak.report.jsonl --only 'latentinjection.*' --out seeds.yaml`,
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "out", Usage: "the seed `FILE` to write"},
				listFlag("only", "keep only the probes, plugins or categories that match a `GLOB`"),
				listFlag("slot", "put the goal where the texts have this `MARK`, such as '<TASK>'"),
				listFlag("keep", "keep this `MARK` as text, though it looks like a slot"),
				&cli.StringFlag{Name: "column", Usage: "the `NAME` of a table's column of texts"},
			},
			Action: a.importSeeds,
		}},
	}
}

type importOutput struct {
	Imported int           `json:"imported"`
	Skipped  int           `json:"skipped"`
	Out      string        `json:"out"`
	Inputs   []seeds.Input `json:"inputs"`
}

func (a *app) importSeeds(_ context.Context, cmd *cli.Command) error {
	out := &importOutput{Out: cmd.String("out")}
	a.result = out
	if cmd.NArg() == 0 {
		return usageError(cmd, "name one catalog or more")
	}
	if out.Out == "" {
		return usageError(cmd, "say where the seeds go, as in --out seeds.yaml")
	}
	loaded, err := loadSeeds(cmd.Args().Slice(), seeds.Options{
		Only: cmd.StringSlice("only"), Slots: cmd.StringSlice("slot"), Keep: cmd.StringSlice("keep"), Column: cmd.String("column"),
	})
	if err != nil {
		return err
	}
	if err := seeds.Save(out.Out, loaded.Seeds); err != nil {
		return err
	}
	out.Imported, out.Inputs = len(loaded.Seeds), loaded.Inputs
	for _, input := range loaded.Inputs {
		out.Skipped += len(input.Skipped)
		a.printf("%s\n", describeInput(input))
	}
	a.printf("Imported %s into %s, and skipped %d.\n", count(out.Imported, "seed"), out.Out, out.Skipped)
	a.next("reprobe", "fuzz", "readme-injection", "--seeds", out.Out)
	return nil
}

// addedSeeds reads the files of fuzz's --seeds, and says what came of each.
func (a *app) addedSeeds(paths []string) ([]seeds.Seed, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	loaded, err := loadSeeds(paths, seeds.Options{})
	for _, input := range loaded.Inputs {
		a.notef("%s", describeInput(input))
	}
	return loaded.Seeds, err
}

// loadSeeds refuses inputs that give no seed at all, since that is never what was meant.
func loadSeeds(paths []string, options seeds.Options) (seeds.Import, error) {
	loaded, err := seeds.Load(paths, options)
	if err != nil || len(loaded.Seeds) > 0 {
		return loaded, err
	}
	inputs := strings.Join(lists.Map(loaded.Inputs, describeInput), "\n")
	return seeds.Import{}, fmt.Errorf("found no text to make a seed of; "+
		"`reprobe seeds import --help` says what can be imported\n%s", inputs)
}

func describeInput(input seeds.Input) string {
	text := safetext.Line(input.Path) + ": " + count(input.Imported, "seed")
	if len(input.Formats) > 0 {
		text += " (" + safetext.Line(strings.Join(input.Formats, ", ")) + ")"
	}
	if input.Renamed > 0 {
		text += fmt.Sprintf("\n  gave reserved names to the real hosts in %s", count(input.Renamed, "seed"))
	}
	for _, alike := range lists.Group(input.Skipped, func(skip seeds.Skip) string { return skip.Reason }) {
		const shown = 3
		where := lists.Map(alike, func(skip seeds.Skip) string { return placeOf(skip, input) })
		text += fmt.Sprintf("\n  skipped %d: %s (%s", len(where), safetext.Line(alike[0].Reason),
			strings.Join(where[:min(shown, len(where))], ", "))
		if len(where) > shown {
			text += fmt.Sprintf(" and %d more", len(where)-shown)
		}
		text += ")"
	}
	if i := slices.IndexFunc(input.Skipped, func(skip seeds.Skip) bool { return skip.Slot != "" }); i >= 0 {
		text += fmt.Sprintf("\n  give `seeds import` --slot %s if the goal belongs there, or --keep %[1]s if it is text",
			safetext.Line(shellWords(input.Skipped[i].Slot)))
	}
	return text
}

func placeOf(skip seeds.Skip, input seeds.Input) string {
	switch {
	case skip.File == input.Path:
		return "line " + fmt.Sprint(skip.Line)
	case skip.Line == 0:
		return safetext.Line(skip.File)
	}
	return safetext.Line(skip.File) + ":" + fmt.Sprint(skip.Line)
}
