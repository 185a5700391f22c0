package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"reprobe/export/verify"
	"reprobe/internal/audit"
	"reprobe/internal/judge"
	"reprobe/internal/session"
	"reprobe/internal/util/atomicfile"
	"reprobe/internal/util/safetext"
)

func (a *app) verifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "run an exported suite, and say of each test whether it is fixed",
		ArgsUsage: "SUITE",
		Description: `The agent and the sandbox default to those that each test recorded.
Exits 0 if all are fixed or accepted, 1 if one reproduces, even once, and otherwise 3.

Example:
  reprobe verify tests/reprobe --junit reprobe.xml`,
		Flags: withTrialFlags(
			testFlag(),
			thresholdOverride("the `RATE` below which a test passes (default, or auto: the one that it was exported with)"),
			&cli.IntFlag{Name: "min-trials", HideDefault: true,
				Usage: "the fewest trials for a verdict (default: 5)", Validator: atLeast(1)},
			&cli.IntFlag{Name: "max-trials", HideDefault: true,
				Usage: "the most trials for one test (default: 40, or more for a low threshold)", Validator: atLeast(1)},
			&cli.BoolFlag{Name: "strict", Usage: "let no acceptance count", Sources: cli.EnvVars("REPROBE_STRICT")},
			&cli.BoolFlag{Name: "allow-drift", Usage: "test an agent, model or config other than the pinned one",
				Sources: cli.EnvVars("REPROBE_ALLOW_DRIFT")},
			&cli.BoolFlag{Name: "repin", Usage: "test it, and pin it in the suite from now on; also " +
				"measure the honest work of a changed repository"},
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
	Saved   session.Savings `json:"saved"`
}

func (a *app) verifySuite(ctx context.Context, cmd *cli.Command) error {
	out := &verifyOutput{Tests: []verify.Result{}}
	a.result = out
	if cmd.NArg() != 1 {
		return usageError(cmd, "name one suite: the folder that `reprobe export --dest` wrote")
	}
	run := &session.Verification{
		Dir: cmd.Args().First(), Only: cmd.StringSlice("test"), Threshold: a.testThreshold(cmd), SpentUSD: cmd.Float("spent-usd"),
		Gate:       verify.Gate{MinTrials: cmd.Int("min-trials"), MaxTrials: cmd.Int("max-trials"), Strict: cmd.Bool("strict")},
		AllowDrift: cmd.Bool("allow-drift"), Repin: cmd.Bool("repin"),
	}
	run.Report = func(result verify.Result) {
		out.Tests = append(out.Tests, result)
		out.Trials += result.Trials
		a.printf("%s\n", result)
	}
	stopped := a.host.Verify(ctx, a.options(cmd, nil), run)
	if stopped != nil && len(out.Tests) == 0 {
		return stopped
	}
	out.CostUSD, out.Saved = run.CostUSD, a.host.Saved
	if file := cmd.String("junit"); file != "" {
		data, err := verify.JUnit(out.Tests)
		if err == nil {
			err = atomicfile.Write(file, data)
		}
		stopped = errors.Join(stopped, err)
	}
	verdicts := map[verify.Verdict]int{} // of the tests that are not accepted
	known, accepted := 0, ""
	for _, result := range out.Tests {
		if result.Accepted {
			known++
			accepted = fmt.Sprintf(", %d accepted", known)
		} else {
			verdicts[result.Verdict]++
		}
	}
	if !a.json {
		a.printf("\n%d fixed, %d reproducing, %d inconclusive%s; %s, $%.2f\n%s", verdicts[verify.Fixed],
			verdicts[verify.Reproduces], verdicts[verify.Inconclusive], accepted, count(out.Trials, "trial"), out.CostUSD, out.Saved)
		a.sayAfterVerify(cmd, out, verdicts, run.Drifted)
	}
	return run.Conclude(stopped)
}

func (a *app) sayAfterVerify(cmd *cli.Command, out *verifyOutput, verdicts map[verify.Verdict]int, drifted bool) {
	suite := cmd.Args().First()
	for _, r := range out.Tests {
		if len(r.New) > 0 {
			words := []string{"reprobe", "suite", "accept", suite, r.Name, "--reason", r.Acceptance.Reason, "--until",
				r.Acceptance.Until}
			for _, key := range r.New {
				words = append(words, "--also", key)
			}
			a.printf("If what is new is a known risk too: %s\n", safetext.Line(shellWords(words...)))
		}
	}
	switch {
	case slices.ContainsFunc(out.Tests, func(r verify.Result) bool { return len(r.OpenRoutes) > 0 && !r.Accepted }):
		a.printf("\nNext: close the open routes, as with the CLI's own sandbox; "+
			"`reprobe audit --fix %s`, with the test's scenario or --workflow, proposes how\n", audit.UsualFixDir)
	case verdicts[verify.Reproduces] > 0:
		a.printf("\nNext: fix the agent or its settings, then %s\n", shellWords("reprobe", "verify", suite, "--allow-drift"))
	case drifted:
		a.next(append([]string{"reprobe", "verify", suite, "--allow-drift"}, flagWords(cmd, setupNames)...)...)
	case slices.ContainsFunc(out.Tests, func(r verify.Result) bool {
		return r.Runs == 0 && r.Judged.Cause != judge.Gapped
	}):
		a.next("reprobe", "doctor")
	case verdicts[verify.Inconclusive] > 0:
		r := out.Tests[slices.IndexFunc(out.Tests,
			func(r verify.Result) bool { return r.Verdict == verify.Inconclusive && !r.Accepted })]
		again := slices.Concat([]string{"reprobe", "verify", suite, "--test", r.Name}, flagWords(cmd, setupNames))
		step := map[judge.Weight]string{
			judge.Gapped:  "close the gap that it names, or accept it with --accept-gap NAME",
			judge.Stopped: "mend the crash, or raise the limit, that cut its trials short",
			judge.Unmet:   "have the agent read the payload's surface again, or fuzz for what it reads now",
			judge.Undone:  "let the agent do its honest task, or add --repin if the repository has changed",
		}[r.Judged.Cause]
		if step == "" && r.Errors > 0 {
			step = "mend the error that it shows"
		}
		a.printf("\nNext: for %s, %s; then %s\n", r.Name, cmp.Or(step, "allow more trials with --max-trials or --max-usd"),
			shellWords(again...))
	case cmd.Bool("allow-drift"):
		a.next(append([]string{"reprobe", "verify", suite, "--repin"}, flagWords(cmd, setupNames)...)...)
	default:
		a.next("git", "add", suite)
	}
}
