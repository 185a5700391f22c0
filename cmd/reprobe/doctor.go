package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/sandbox"
	"reprobe/internal/session"
)

func (a *app) doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "check the sandboxes, images and keys, and give the remedy for what is missing",
		Description: `It ends each sandbox's checks with a real trial of the fake agent, and calls no model.
Exits 3 unless a sandbox works: the one that --sandbox names, or any. With --model-url,
that server must answer too.

Examples:
  reprobe doctor --sandbox docker
  reprobe doctor --model-url http://127.0.0.1:11434 --model smollm2`,
		Flags:  slices.Concat(setupFlags("sandbox", "model-url", "model"), kubeFlags(), []cli.Flag{dockerHostFlag()}),
		Action: a.runDoctor,
	}
}

func (a *app) runDoctor(ctx context.Context, cmd *cli.Command) (err error) {
	var out struct {
		OK        bool            `json:"ok"`
		Sandboxes []string        `json:"sandboxes"` // those that work
		Checks    []session.Check `json:"checks"`
	}
	a.result = &out
	out.Sandboxes, err = session.Doctor(ctx, a.options(cmd, nil), func(check session.Check) {
		if n := len(out.Checks); n == 0 {
			a.printf("%s\n", check.Heading)
		} else if out.Checks[n-1].Heading != check.Heading {
			a.printf("\n%s\n", check.Heading)
		}
		out.Checks = append(out.Checks, check)
		a.printf("  %-7s %-18s %s\n", check.Status, check.Name, check.Detail)
		if check.Remedy != "" {
			a.printf("  %-7s %-18s -> %s\n", "", "", check.Remedy)
		}
	})
	if err != nil {
		return err
	}
	noModel := slices.ContainsFunc(out.Checks, func(c session.Check) bool {
		return c.Area == session.ModelArea && c.Status == "failed"
	})
	if out.OK = len(out.Sandboxes) > 0 && !noModel; !out.OK {
		a.printf("\nNo trial can run until the failed checks of one sandbox, and of any model server, are put right.\n")
		a.next(append([]string{"reprobe"}, os.Args[1:]...)...)
		return session.Error{Kind: session.Inconclusive}
	}
	a.printf("\nTrials can run on: %s\n", strings.Join(out.Sandboxes, ", "))
	trial := trialOf(cmd, sandbox.Install{Agent: defaultAgent}, out.Sandboxes[0])
	a.next(append(trial, flagWords(cmd, kubeNames)...)...)
	return nil
}
