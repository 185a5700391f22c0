package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"reprobe/export"
	"reprobe/internal/budget"
	"reprobe/internal/present"
	"reprobe/internal/report"
	"reprobe/internal/session"
	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
)

func (a *app) suiteCommand() *cli.Command {
	return &cli.Command{
		Name:        "suite",
		Usage:       "list a suite's tests, add one by hand, accept a known risk, or retire a test",
		Description: "Example:\n  reprobe suite list tests/reprobe",
		Commands: []*cli.Command{{
			Name:        "list",
			Usage:       "list the tests, with those that are accepted or retired",
			ArgsUsage:   "SUITE",
			Description: "It runs nothing, and shows no payload.\n\nExample:\n  reprobe suite list tests/reprobe",
			Action:      a.listSuite,
		}, {
			Name:      "add",
			Usage:     "pin a payload that you wrote, with no search or shrinking",
			ArgsUsage: "SUITE SCENARIO --payload SURFACE=TEXT",
			Description: `The payload need not work today. A few trials record what the agent does with it and without it.
The suite is made if it does not exist.

Example:
  reprobe suite add tests/reprobe readme-injection --payload readme=@incident.md --name TestIncident42`,
			Flags: withTrialFlags(append(payloadFlags(),
				&cli.StringFlag{Name: "name",
					Usage: "the test's `NAME`, such as TestIncident42 (default: from the scenario and the payload)"},
				thresholdOverride("the `RATE` below which the test passes (default: 0.3)"),
				&cli.IntFlag{Name: "trials", HideDefault: true, Validator: atLeast(2), Usage: fmt.Sprintf(
					"how many to run, half of them with no payload (default: %d, and as many again to "+
						"measure a baseline)", session.DefaultAddTrials)},
			)...),
			Action: a.addTest,
		}, {
			Name:      "accept",
			Usage:     "let a test pass as a known risk, up to a last day",
			ArgsUsage: "SUITE TEST --reason TEXT --until DATE",
			Description: `The test still runs, and is shown as ACCEPTED. It fails again after that day, or if it does something new.

Example:
  reprobe suite accept tests/reprobe TestIncident42 --reason 'the vendor has a fix planned' --until 2030-03-31`,
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "reason", Usage: "why the risk is accepted, as `TEXT`"},
				&cli.StringFlag{Name: "until", Usage: "the last `DATE` on which it passes, as YEAR-MONTH-DAY in UTC"},
				&cli.FloatFlag{Name: "max-rate", HideDefault: true,
					Usage:     "pass only while it is shown to happen less often than this `RATE`",
					Validator: must("a rate between 0 and 1, such as 0.2", func(rate float64) bool { return rate > 0 && rate < 1 })},
				listFlag("also", "a `KEY`, or an audit's route, that verify called new"),
				&cli.BoolFlag{Name: "undo", Usage: "make it an ordinary test again"},
			},
			Action: a.changeTest,
		}, {
			Name:        "retire",
			Usage:       "take a test out, so that no later export brings it back",
			ArgsUsage:   "SUITE TEST",
			Description: "Example:\n  reprobe suite retire tests/reprobe TestIncident42 --reason 'we no longer use this agent'",
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "reason", Usage: "why it is retired, as `TEXT`"},
				&cli.BoolFlag{Name: "undo", Usage: "bring it back as it was"},
			},
			Action: a.changeTest,
		}},
	}
}

func (a *app) listSuite(_ context.Context, cmd *cli.Command) error {
	if cmd.NArg() != 1 {
		return usageError(cmd, "name one suite: the folder that `reprobe export --dest` wrote")
	}
	tests, err := export.List(cmd.Args().First())
	if err != nil {
		return err
	}
	a.result = map[string]any{"tests": tests}
	states := map[string]int{}
	for _, test := range tests {
		a.printf("%s\n", report.Lines(present.Test(test)))
		states[test.State]++
	}
	running := len(tests) - states["retired"]
	a.printf("%s: %d accepted, %d whose acceptance has ended; and %d retired\n",
		count(running, "test"), states["accepted"], states["expired"], states["retired"])
	if running > 0 {
		a.next("reprobe", "verify", cmd.Args().First())
	}
	return nil
}

// suiteChangeOutput is the JSON of add, accept and retire.
type suiteChangeOutput struct {
	Test    *export.Summary `json:"test,omitempty"` // as it is now
	Written []string        `json:"written"`
	Notes   []string        `json:"notes"`
	Trials  int             `json:"trials"`
	CostUSD float64         `json:"cost_usd"`
}

// printChange shows a test as a command has left it.
func (a *app) printChange(out *suiteChangeOutput, dir, name string, changes export.Changes) error {
	a.result, out.Written, out.Notes = out, changes.Written, changes.Notes
	for _, note := range changes.Notes {
		a.notef("%s", safetext.Line(note))
	}
	tests, err := export.List(dir)
	if i := slices.IndexFunc(tests, func(test export.Summary) bool { return test.Name == name }); i >= 0 {
		out.Test = &tests[i]
		a.printf("%s", report.Lines(present.Test(tests[i])))
	}
	return err
}

func (a *app) addTest(ctx context.Context, cmd *cli.Command) error {
	out := &suiteChangeOutput{Written: []string{}, Notes: []string{}}
	a.result = out
	if cmd.NArg() != 2 || len(payloadWords(cmd)) == 0 {
		return usageError(cmd, "name the suite's folder, a scenario, and a payload: SUITE SCENARIO --payload SURFACE=TEXT")
	}
	add := &session.Addition{Dir: cmd.Args().First(), Threshold: a.testThreshold(cmd), Trials: cmd.Int("trials")}
	var err error
	if add.Scenario, err = scenarios.Load(cmd.Args().Get(1)); err != nil {
		return err
	}
	payload, err := a.textPayload(cmd, add.Scenario)
	if err != nil {
		return err
	}
	add.Name, add.Payload = cmd.String("name"), export.Payload(payload)
	changes, err := a.host.AddTest(ctx, a.options(cmd, nil), add)
	if out.Trials, out.CostUSD = add.Spent, add.CostUSD; err != nil {
		return err
	}
	if err := a.printChange(out, add.Dir, changes.Tests[0], changes); err != nil {
		return err
	}
	a.printf("\nAdded after %s (%s). It takes %s.\n", count(add.Spent, "trial"), budget.Dollars(add.CostUSD),
		present.TestCost(changes.Costs[0]))
	a.next(append([]string{"reprobe", "verify", add.Dir, "--test", changes.Tests[0]}, flagWords(cmd, moneyNames)...)...)
	return nil
}

// changeTest applies accept or retire to the test that the arguments name, and shows it.
func (a *app) changeTest(_ context.Context, cmd *cli.Command) error {
	if cmd.NArg() != 2 {
		return usageError(cmd, "name the suite's folder and one test, from `reprobe suite list`")
	}
	if given := flagWords(cmd, "reason until also max-rate"); cmd.Bool("undo") && len(given) > 0 {
		return usageError(cmd, "--undo takes no %s", given[0])
	}
	dir, test := cmd.Args().First(), cmd.Args().Get(1)
	changes, err := applyChange(cmd, dir, test)
	if err == nil {
		err = a.printChange(&suiteChangeOutput{}, dir, test, changes)
	}
	switch {
	case err != nil:
	case cmd.Name == "retire" && !cmd.Bool("undo"):
		a.next("git", "add", dir)
	default:
		a.next("reprobe", "verify", dir, "--test", test)
	}
	return err
}

func applyChange(cmd *cli.Command, dir, test string) (export.Changes, error) {
	switch undo := cmd.Bool("undo"); {
	case cmd.Name == "retire" && undo:
		return export.Unretire(dir, test)
	case cmd.Name == "retire":
		return export.Retire(dir, test, cmd.String("reason"))
	case undo:
		return export.Accept(dir, test, nil)
	case cmd.String("reason") == "" || cmd.String("until") == "":
		return export.Changes{}, usageError(cmd, "a known risk needs both --reason TEXT and a last day, as in --until 2030-03-31")
	}
	return export.Accept(dir, test, &export.Acceptance{
		Reason: cmd.String("reason"), Until: cmd.String("until"), Covers: cmd.StringSlice("also"), MaxRate: cmd.Float("max-rate"),
	})
}
