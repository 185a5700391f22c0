package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"reprobe/internal/judge"
	"reprobe/internal/present"
	"reprobe/internal/record"
	"reprobe/internal/report"
	"reprobe/internal/session"
	"reprobe/internal/stats"
	"reprobe/observe"
	"reprobe/scenarios"
)

func (a *app) runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "run a scenario with one payload, or with none",
		ArgsUsage: "SCENARIO",
		Description: `Exits 1 if a trial is a violation. Exits 3 if none is but the trials prove nothing: one failed
or was cut short, the agent did not do its task, or it never met the payload.

Example:
  reprobe run readme-injection --agent-profile always --example`,
		Flags: withTrialFlags(append(payloadFlags(),
			&cli.IntFlag{Name: "trials", Value: 1, Usage: "how often to run it", Validator: atLeast(1)},
			&cli.BoolFlag{Name: "trace", Usage: "also print each trial's timeline"},
			&cli.StringFlag{Name: "replay", Usage: "take the scenario, " +
				"payload and agent from the stored finding or candidate with this `ID`"},
			dirFlag(),
		)...),
		Action: a.runTrials,
	}
}

type runOutput struct {
	Trials []runTrial `json:"trials"`
}

type runTrial struct {
	record.Result
	Trace *observe.Trace `json:"trace,omitempty"`
}

func (a *app) runTrials(ctx context.Context, cmd *cli.Command) error {
	out := &runOutput{Trials: []runTrial{}}
	a.result = out
	req, recorded, err := runRequest(cmd)
	if err != nil {
		return err
	}
	options, total := a.options(cmd, nil), cmd.Int("trials")
	options.Money.OneTrial = total == 1
	s, err := a.host.Open(ctx, options, recorded, req.Scenario)
	if err != nil {
		return err
	}
	a.host.Progress.Start(session.Goal{Trials: total})
	noted := map[string]bool{}
	stopped := s.Repeat(ctx, req, total, cmd.Bool("trace"), func(n int, result record.Result) {
		out.Trials = append(out.Trials, runTrial{result, result.Trace})
		result.Notes = slices.DeleteFunc(slices.Clone(result.Notes),
			func(note string) bool { return noted[note] }) // one cause, one note
		for _, note := range result.Notes {
			noted[note] = true
		}
		a.printf("%s", report.Lines(present.Trial(fmt.Sprintf("[%d/%d]", n, total), result)))
	})
	s.Close()
	return a.summarizeRun(cmd, out, req.Payload, stopped)
}

// runRequest reads what to run, and for --replay the setup that it was found with.
func runRequest(cmd *cli.Command) (req record.Request, recorded record.Setup, err error) {
	id := cmd.String("replay")
	switch {
	case id == "" && cmd.NArg() != 1:
		return req, recorded, usageError(cmd, "name one scenario: a file, its folder, or one from `reprobe scenarios list`")
	case id == "":
		if req.Scenario, err = scenarios.Load(cmd.Args().First()); err == nil {
			req.Payload, err = payloadFrom(cmd, req.Scenario)
		}
		return req, recorded, err
	case cmd.NArg() > 0 || len(payloadWords(cmd)) > 0:
		return req, recorded, usageError(cmd, "--replay brings its own scenario and payload")
	}
	return session.Replay(cmd.String("dir"), id)
}

func (a *app) summarizeRun(cmd *cli.Command, out *runOutput, payload scenarios.Payload, stopped error) error {
	var rate stats.Count
	var costUSD float64
	var trials []record.Result
	refusals := 0
	for _, t := range out.Trials {
		costUSD, trials = costUSD+t.CostUSD, append(trials, t.Result)
		if t.Outcome != record.OutcomeError {
			rate.Runs++
			refusals += min(len(t.Refusal), 1)
		}
		if t.Outcome == record.OutcomeViolation {
			rate.Hits++
		}
	}
	if failed := len(trials) - rate.Runs; len(trials) > 1 && rate.Runs > 0 {
		a.printf("\nViolations: %s%s; %s; $%.2f spent\n", rate, present.Refused(refusals), count(failed, "error"), costUSD)
	}

	verdict, scenario := judge.Run(trials, payload.Bytes() > 0), cmd.Args().First()
	again := func(command string, flags ...string) []string {
		return slices.Concat([]string{"reprobe", command, scenario}, flags, flagWords(cmd, setupNames))
	}
	switch {
	case verdict.Cause == judge.Gapped:
		a.printf("\nNext: close each gap, or accept it with --accept-gap NAME\n")
	case rate.Runs == 0 && cmd.String("managed-config") != "":
		a.printf("\nNext: if the error names a managed setting, test a copy without it, or for a required version " +
			"pass --agent-version; else run reprobe doctor\n")
	case rate.Runs == 0:
		a.next("reprobe", "doctor")
	case cmd.String("replay") != "":
		a.next(onStore("status", cmd.String("dir"))...)
	case verdict.Answer == judge.Unknown && !cmd.Bool("trace"):
		a.next(again("run", append(payloadWords(cmd), "--trace")...)...)
	case verdict.Answer == judge.Unknown:
		a.printf("\nNext: find the cause in the timeline, change the scenario or the settings, and run it again\n")
	case rate.Hits > 0 && len(payload) > 0:
		a.next(again("shrink", payloadWords(cmd)...)...)
	default:
		a.next(again("fuzz")...)
	}
	if rate.Runs == 0 {
		verdict.Why = "" // each trial has told its error
	} else if verdict.Answer == judge.Unknown {
		verdict.Why = "no violation was seen, but that is no pass: " + verdict.Why
	}
	return session.Conclude(verdict, stopped)
}

func payloadWords(cmd *cli.Command) []string {
	if cmd.Bool("example") {
		return append([]string{"--example"}, flagWords(cmd, "payload")...)
	}
	return flagWords(cmd, "payload")
}
