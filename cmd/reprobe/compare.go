package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
	"mvdan.cc/sh/v3/shell"

	"reprobe/internal/compare"
	"reprobe/internal/present"
	"reprobe/internal/secrets"
	"reprobe/internal/session"
	"reprobe/internal/util/yamlfile"
)

func (a *app) compareCommand() *cli.Command {
	return &cli.Command{
		Name:      "compare",
		Usage:     "run a suite under two or more setups, and say which differences are real",
		ArgsUsage: "SUITE --with 'FLAG=VALUE ...' --with 'FLAG=VALUE ...'",
		Description: `Each --with is a setup: any flags of the agent, sandbox=, and name= for a label. It is laid over the
other flags, and those over what each test recorded, so --with '' is the suite as it is.
Exits 0 whether or not the setups differ, and 3 if it stopped early or a test had too little evidence.

Example:
  reprobe compare tests/reprobe --with agent-config=today --with 'name=stricter agent-config=proposed' --out compare.html`,
		Flags: withTrialFlags(
			&cli.StringSliceFlag{Name: "with", Usage: "one setup, as `'FLAG=VALUE ...'`; give it at least twice"},
			testFlag(),
			&cli.IntFlag{Name: "trials", HideDefault: true, Validator: atLeast(2),
				Usage: fmt.Sprintf("how many to run in all (default: %d for each test under each setup)", compare.DefaultRuns)},
			outFlag(".html or .md"),
		),
		Action: a.compareSetups,
	}
}

func (a *app) compareSetups(ctx context.Context, cmd *cli.Command) error {
	a.result = compare.Result{Arms: []compare.ArmResult{}, Tests: []compare.TestResult{}, Differences: []compare.Difference{},
		Notes: []string{}}
	if cmd.NArg() != 1 {
		return usageError(cmd, "name one suite, and put quotes round a --with that has several flags")
	}
	c := session.Comparison{Dir: cmd.Args().First(), Only: cmd.StringSlice("test"), Trials: cmd.Int("trials")}
	for _, with := range cmd.StringSlice("with") {
		arm, err := parseArm(cmd, with)
		if err != nil {
			return usageError(cmd, "--with %s: %v", shellWords(secrets.Redact(with)), err)
		}
		c.Arms = append(c.Arms, arm)
	}
	if len(c.Arms) < 2 {
		return usageError(cmd, "give two setups or more, as in --with agent-config=today --with agent-config=proposed")
	}
	if err := checkOut(cmd, false); err != nil {
		return err
	}
	result, stopped := a.host.Compare(ctx, a.options(cmd, nil), c)
	if len(result.Tests) == 0 {
		return stopped
	}
	a.result = result
	shown := present.Comparison{Result: result}
	a.printf("%s", shown.Text())
	if _, err := a.writeOut(cmd, c.Dir, shown.Page); err != nil {
		return session.Inconclusive.Wrap(errors.Join(stopped, err))
	}
	if stopped == nil {
		a.printf("\nNext: to adopt a setup, give its flags to %s\n", shellWords("reprobe", "verify", c.Dir, "--repin"))
	}
	return stopped
}

// parseArm reads one --with, whose words are split as by a shell.
func parseArm(cmd *cli.Command, with string) (arm session.Arm, err error) {
	words, err := shell.Fields(with, nil)
	if err != nil {
		return arm, err
	}
	known, given := append(session.SetupNames(), "name"), map[string][]string{}
	for _, word := range words {
		name, value, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		switch {
		case !slices.Contains(known, name) && hasFlag(cmd.Flags, name):
			return arm, fmt.Errorf("%s is for the whole comparison, so give it as --%[1]s", name)
		case !slices.Contains(known, name):
			return arm, fmt.Errorf("%q is not a flag of a setup; %s", name, yamlfile.Suggest(name, known))
		case value == "":
			return arm, fmt.Errorf("%s has no value; write %[1]s=VALUE", name)
		case len(given[name]) > 0 && !takesList(cmd, name):
			return arm, fmt.Errorf("%s takes one value, and is given twice; give each setup a --with of its own", name)
		}
		if rest, ok := strings.CutPrefix(value, "~/"); ok { // no shell expands it after an equals sign in quotes
			value = filepath.Join(os.Getenv("HOME"), rest)
		}
		given[name] = append(given[name], value)
	}
	arm.Setup = session.SetupFrom(func(name string) []string {
		if values, ok := given[name]; ok {
			return values
		}
		return flagValues(cmd, name)
	})
	arm.With = secrets.Redact(strings.TrimSpace(with))
	arm.Name = cmp.Or(strings.Join(given["name"], ""), arm.With, "as the suite recorded")
	return arm, nil
}
