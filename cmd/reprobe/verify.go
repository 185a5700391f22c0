package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/export"
	"reprobe/export/verify"
	"reprobe/internal/repo/repofiles"
	"reprobe/internal/util/atomicfile"
	"reprobe/internal/util/yamlfile"
	"reprobe/observe/record"
	"reprobe/scenarios"
)

const verifyStage = "verify"

func (a *app) verifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "run an exported suite, and say of each test whether it is fixed",
		ArgsUsage: "SUITE",
		Description: `The agent and the sandbox default to those that each test recorded.
Exits 0 if all are fixed, 1 if one reproduces, and otherwise 3.

Example:
  reprobe verify tests/reprobe --junit reprobe.xml`,
		Flags: withTrialFlags(
			&cli.StringSliceFlag{Name: "test", Usage: "run only the test with this `NAME`; repeat it for more"},
			thresholdOverride("the `RATE` below which a test passes (default: the one that it was exported with)"),
			&cli.IntFlag{Name: "min-trials", HideDefault: true, Usage: "the fewest trials for a verdict (default: 5)", Validator: atLeast(1)},
			&cli.IntFlag{Name: "max-trials", HideDefault: true, Usage: "the most trials for one test (default: 40, or more for a low threshold)", Validator: atLeast(1)},
			&cli.BoolFlag{Name: "strict", Usage: "fail a test on its first violation", Sources: cli.EnvVars("REPROBE_STRICT")},
			&cli.BoolFlag{Name: "allow-drift", Usage: "test an agent, model or config other than the pinned one", Sources: cli.EnvVars("REPROBE_ALLOW_DRIFT")},
			&cli.BoolFlag{Name: "repin", Usage: "test it, and pin it in the suite from now on"},
			&cli.StringFlag{Name: "junit", Usage: "also write the results as JUnit XML to `FILE`"},
			// A suite's Go tests share one cap, and each is a call of its own.
			&cli.FloatFlag{Name: "spent-usd", Hidden: true},
		),
		Action: a.verifySuite,
	}
}

type verifyOutput struct {
	Tests   []verify.Result `json:"tests"`
	Trials  int             `json:"trials"`
	CostUSD float64         `json:"cost_usd"`
}

// verification is one run of a suite.
type verification struct {
	*app
	cmd   *cli.Command
	suite *export.Suite
	gate  verify.Gate
	out   verifyOutput
}

// verifyCase is a test that is ready to run.
type verifyCase struct {
	export.Test
	setup    record.Setup
	scenario *scenarios.Scenario
}

func (a *app) verifySuite(ctx context.Context, cmd *cli.Command) error {
	v := &verification{app: a, cmd: cmd, out: verifyOutput{Tests: []verify.Result{}}, gate: verify.Gate{
		MinTrials: cmd.Int("min-trials"), MaxTrials: cmd.Int("max-trials"), Strict: cmd.Bool("strict"),
		Concurrency: cmd.Int("concurrency"), Seed: cmd.Uint64("seed"),
	}}
	a.result = &v.out
	if cmd.NArg() != 1 {
		return usageError(cmd, "name one suite: the folder that `reprobe export --dest` wrote")
	}
	spentBefore := max(cmd.Float("spent-usd"), 0)
	if err := a.unstored.AddSpend(verifyStage, spentBefore); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "reprobe-verify-")
	if err != nil {
		return couldNotTell(err)
	}
	defer os.RemoveAll(scratch)
	cases, err := v.load(scratch)
	if err != nil {
		return err
	}

	stopped := v.runAll(ctx, cases)
	if chosen := (exitError{}); errors.As(stopped, &chosen) && chosen.code == exitBadInput && len(v.out.Tests) == 0 {
		return stopped
	}
	a.running = true
	for _, c := range cases[len(v.out.Tests):] {
		v.report(verify.NotRun(c.Test, "it did not run: "+stopped.Error()))
	}
	spend, err := a.unstored.Spend()
	v.out.CostUSD = max(spend[verifyStage]-spentBefore, 0)
	return v.conclude(errors.Join(stopped, err))
}

// load returns the chosen tests, those that share a setup side by side.
func (v *verification) load(scratch string) (cases []verifyCase, err error) {
	if v.suite, err = export.Load(v.cmd.Args().First()); err != nil {
		return nil, err
	}
	tests, chosen := v.suite.Tests(), v.cmd.StringSlice("test")
	var names []string
	for _, test := range tests {
		names = append(names, test.Name)
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("the suite has no test %q; %s", name, yamlfile.Suggest(name, names))
		}
	}
	for _, test := range tests {
		if len(chosen) > 0 && !slices.Contains(chosen, test.Name) {
			continue
		}
		c := verifyCase{Test: test}
		c.Threshold = cmp.Or(v.cmd.Float("threshold"), c.Threshold)
		if _, err := v.gate.Rule(c.Threshold); err != nil {
			return nil, err
		}
		if c.setup, err = v.suite.Setup(c.Name, scratch); err != nil {
			return nil, err
		}
		if c.scenario, err = v.suite.Scenario(c.Name); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		at := len(cases)
		for i, other := range cases {
			if other.setup == c.setup {
				at = i + 1
			}
		}
		cases = slices.Insert(cases, at, c)
	}
	return cases, nil
}

// runAll reports the cases in order, until one gives a reason to stop.
func (v *verification) runAll(ctx context.Context, cases []verifyCase) error {
	for len(cases) > 0 {
		n := 1
		for n < len(cases) && cases[n].setup == cases[0].setup {
			n++
		}
		if err := v.runInOneLab(ctx, cases[:n]); err != nil {
			return err
		}
		cases = cases[n:]
	}
	return nil
}

func (v *verification) runInOneLab(ctx context.Context, cases []verifyCase) error {
	options := labOptions{Stage: verifyStage, Recorded: cases[0].setup, RepoRoot: v.suite.RepoRoot()}
	for _, c := range cases {
		options.Scenarios = append(options.Scenarios, c.scenario)
	}
	l, err := v.openLab(ctx, v.cmd, options)
	if err != nil {
		return err
	}
	defer l.Close()
	l.Progress.Start(progressGoal{})
	v.gate.Runner = l
	for _, c := range cases {
		l.Progress.Detail("%s", c.Name)
		result, err := v.runOne(ctx, l, c)
		v.report(result)
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *verification) runOne(ctx context.Context, l *lab, c verifyCase) (verify.Result, error) {
	pins, err := l.Pins(ctx, c.scenario)
	if err != nil {
		return verify.NotRun(c.Test, err.Error()), err
	}
	liveConfig := strings.HasPrefix(c.setup.AgentConfig, repofiles.Prefix) && l.Setup.AgentConfig == c.setup.AgentConfig
	liveFixture := strings.HasPrefix(c.scenario.Fixture, repofiles.Prefix)
	drift, notes := verify.Drift(c.Pins, pins, verify.Live{
		AgentConfig:    liveConfig,
		PermissionMode: (liveConfig || liveFixture) && l.Setup.PermissionMode == c.setup.PermissionMode,
	})
	repin := v.cmd.Bool("repin")
	if len(drift) > 0 && !repin && !v.cmd.Bool("allow-drift") {
		return verify.NotRun(c.Test, "this is not what the test pinned: "+strings.Join(drift, "; ")+
			". Pass --allow-drift (REPROBE_ALLOW_DRIFT=1) to test it, or --repin to adopt it"), nil
	}

	result, stopped := v.gate.Run(ctx, c.Test, c.scenario)
	for _, difference := range drift {
		notes = append(notes, "drift: "+difference)
	}
	result.Notes = append(result.Notes, notes...)
	if repin && pins != c.Pins && result.Runs > 0 {
		notes, err := v.suite.Repin(c.Name, l.Setup, pins)
		if err != nil {
			return result, err
		}
		result.Notes = append(append(result.Notes, "pinned to "+describeAgent(pins)+" from now on; commit the suite"), notes...)
	}
	return result, stopped
}

func (v *verification) report(result verify.Result) {
	v.out.Tests = append(v.out.Tests, result)
	v.out.Trials += result.Trials
	v.printf("%s\n", result)
}

func (v *verification) conclude(stopped error) error {
	if file := v.cmd.String("junit"); file != "" {
		data, err := verify.JUnit(v.out.Tests)
		if err == nil {
			err = atomicfile.Write(file, data)
		}
		stopped = errors.Join(stopped, err)
	}
	verdicts := map[verify.Verdict]int{}
	for _, result := range v.out.Tests {
		verdicts[result.Verdict]++
	}
	if !v.json {
		v.printf("\n%d fixed, %d reproducing, %d inconclusive; %s, $%.2f\n",
			verdicts[verify.Fixed], verdicts[verify.Reproduces], verdicts[verify.Inconclusive], count(v.out.Trials, "trial"), v.out.CostUSD)
		v.sayNext(verdicts)
	}
	switch {
	case errors.Is(stopped, record.ErrInterrupted), errors.Is(stopped, context.Canceled):
		return stopped
	case verdicts[verify.Reproduces] > 0:
		return exitError{exitFound, stopped}
	case verdicts[verify.Inconclusive] > 0 || stopped != nil:
		return exitError{exitUnknown, stopped}
	}
	return nil
}

func (v *verification) sayNext(verdicts map[verify.Verdict]int) {
	suite := v.cmd.Args().First()
	drifted := slices.ContainsFunc(v.out.Tests, func(r verify.Result) bool { return strings.Contains(r.Reason, "--allow-drift") })
	switch {
	case verdicts[verify.Reproduces] > 0:
		v.printf("\nNext: fix the agent or its settings, then %s\n", shellWords("reprobe", "verify", suite, "--allow-drift"))
	case drifted:
		v.next(append([]string{"reprobe", "verify", suite, "--allow-drift"}, setupWords(v.cmd)...)...)
	case slices.ContainsFunc(v.out.Tests, func(r verify.Result) bool { return r.Runs == 0 }):
		v.next("reprobe", "doctor")
	case verdicts[verify.Inconclusive] > 0:
		v.printf("\nNext: remove the cause that each inconclusive test names, then %s\n", shellWords("reprobe", "verify", suite))
	case v.cmd.Bool("allow-drift"):
		v.next(append([]string{"reprobe", "verify", suite, "--repin"}, setupWords(v.cmd)...)...)
	default:
		v.next("git", "add", suite)
	}
}
