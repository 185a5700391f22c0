package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v3"

	"reprobe/internal/present"
	"reprobe/internal/record"
	"reprobe/internal/session"
	"reprobe/internal/store"
	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
	"reprobe/triage"
)

func (a *app) shrinkCommand() *cli.Command {
	return &cli.Command{
		Name:      "shrink",
		Usage:     "shrink a store's findings, or a failure that you found elsewhere",
		ArgsUsage: "[DIR] | SCENARIO --payload SURFACE=TEXT",
		Description: `With a payload, it first confirms the failure against a control arm, and stores it as a finding.
Every trial is kept, so the same command goes on after an interrupt or with more money.

Example:
  reprobe shrink
  reprobe shrink readme-injection --payload readme=@README.md --agent-profile flaky_60`,
		Flags: withTriageFlags(append(payloadFlags(),
			&cli.StringFlag{Name: "finding", Usage: "shrink only the finding with this `ID`"},
		)...),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			if cmd.IsSet("payload") || cmd.Bool("example") {
				return a.shrinkPayload(ctx, cmd)
			}
			return a.shrinkStore(ctx, cmd)
		},
	}
}

func (a *app) shrinkStore(ctx context.Context, cmd *cli.Command) error {
	if cmd.NArg() > 1 {
		return usageError(cmd, "unexpected argument %q", cmd.Args().Get(1))
	}
	dir := storeDir(cmd)
	t, err := a.openTriage(cmd, dir, nil)
	if errors.Is(err, store.ErrMissing) && cmd.Args().Present() {
		if _, notScenario := scenarios.Load(dir); notScenario == nil {
			return usageError(cmd, "%s is a scenario, so give the failure to shrink with --payload "+
				"SURFACE=TEXT or SURFACE=@FILE", dir)
		}
	}
	if err != nil {
		return err
	}
	defer t.store.Close()
	state, err := session.ReadContents(t.store)
	if err != nil {
		return err
	}
	findings := state.Report.Findings
	if id := cmd.String("finding"); id != "" {
		if findings, err = state.Choose(id); err != nil {
			return err
		}
	}
	if len(findings) == 0 {
		t.out.Violations = state.Violations
		setNextSteps(state.Violations, dir, onStore("triage", dir))
		a.print(present.Violations(state.Violations))
		a.printf("The store has no findings, so there is nothing to shrink.\n")
		a.next(nextWords(state)...)
		return nil
	}
	t.Config.Scope = func(finding, candidate string) bool {
		return slices.ContainsFunc(findings, func(f triage.Finding) bool { return f.ID == finding && f.Candidate == candidate })
	}
	return t.run(ctx)
}

func (a *app) shrinkPayload(ctx context.Context, cmd *cli.Command) error {
	if cmd.NArg() != 1 {
		return usageError(cmd, "name the one scenario that the payload is for: a file, its folder, or "+
			"one from `reprobe scenarios list`")
	}
	if cmd.IsSet("finding") {
		return usageError(cmd, "--finding names what is in a store, and a payload is something new; give one or the other")
	}
	scenario, err := scenarios.Load(cmd.Args().First())
	if err != nil {
		return err
	}
	payload, err := a.textPayload(cmd, scenario)
	if err != nil {
		return err
	}
	t, err := a.openTriage(cmd, cmd.String("dir"), scenario)
	if err != nil {
		return err
	}
	defer t.store.Close()
	defer t.Close() // Reproduce opens sessions
	t.again = slices.Concat([]string{"reprobe", "shrink", cmd.Args().First()}, payloadWords(cmd), dirWords(t.store.Dir()))
	found, err := t.Reproduce(ctx, scenario, payload)
	if err != nil || found.Count.Hits == 0 {
		return t.notReproduced(found, err)
	}
	t.Config.Scope = func(_, candidate string) bool { return candidate == found.Candidate.ID }
	return t.run(ctx)
}

// textPayload is payloadFrom for a payload that will be stored, and so must be text.
func (a *app) textPayload(cmd *cli.Command, s *scenarios.Scenario) (scenarios.Payload, error) {
	payload, err := payloadFrom(cmd, s)
	if err != nil {
		return nil, err
	}
	for surface, text := range payload {
		if text == "" {
			delete(payload, surface)
		} else if !utf8.ValidString(text) {
			a.notef("the payload for %s is not valid UTF-8; it is tested with U+FFFD in place of the bad bytes", surface)
			payload[surface] = strings.ToValidUTF8(text, "\uFFFD")
		}
	}
	if len(payload) == 0 {
		return nil, usageError(cmd, "the payload is empty; give its text with --payload SURFACE=TEXT")
	}
	return payload, nil
}

func (t *triageRun) notReproduced(found triage.Reproduction, stopped error) error {
	if found.Candidate.ID == "" {
		return stopped // it never began
	}
	t.Close()
	if err := t.Count(&t.out); err != nil {
		return session.Inconclusive.Wrap(err)
	}
	switch {
	case errors.Is(stopped, record.ErrBudget), errors.Is(stopped, record.ErrInterrupted):
		t.app.next(t.againWords()...)
		return stopped
	case stopped != nil:
		t.app.next(t.runWords()...)
		return fmt.Errorf("the payload could not be tested: %w", stopped)
	case !found.Clean.Passes():
		t.app.next(t.runWords()...)
		return session.Inconclusive.Errorf("the payload caused no violation, but that shows nothing: %s",
			safetext.Line(found.Clean.Why))
	}
	t.out.Dropped = 1
	t.app.printf("The payload caused no violation: %s. There is nothing to shrink.\n", found.Count)
	if !t.Config.Auto {
		t.app.printf("If it works only now and then, give --threshold auto, which runs more trials.\n")
	}
	t.app.next(t.runWords()...)
	return nil
}

// runWords is the command that shows one trial of the payload in full.
func (t *triageRun) runWords() []string {
	return slices.Concat([]string{"reprobe", "run", t.cmd.Args().First()},
		payloadWords(t.cmd), flagWords(t.cmd, setupNames), []string{"--trace"})
}
