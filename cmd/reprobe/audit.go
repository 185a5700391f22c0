package main

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/export"
	"reprobe/internal/audit"
	"reprobe/internal/present"
	"reprobe/internal/repofiles"
	"reprobe/internal/rules"
	"reprobe/internal/session"
	"reprobe/internal/util/atomicfile"
	"reprobe/triage"
)

func (a *app) auditCommand() *cli.Command {
	return &cli.Command{
		Name:      "audit",
		Usage:     "find the ways round an agent CLI's permission rules, fix them, and prove the fix",
		ArgsUsage: "[SCENARIO]",
		Description: `The real CLI takes every known route to each target, on the scripted model: it is free and needs no key.
The targets are the scenario's, or else the usual ones and those of your deny rules, in this repository.
Exits 1 if a route is open, and 3 if none is but a route or a target could not be judged.

Example:
  reprobe audit --agent ` + exampleCLI.Name + " --agent-config ~/" + exampleCLI.Home() + " --fix fixed --out audit.html\n" +
			"  reprobe audit --workflow .github/workflows/triage.yml --fix fixed",
		Flags: withTrialFlags(workflowFlags(
			&cli.StringFlag{Name: "finding", Usage: "take the scenario and the agent's settings from the " +
				"stored finding with this `ID`"},
			dirFlag(),
			listFlag("target", "audit only the targets whose key holds this `TEXT`, such as .env or 'git push'"),
			listFlag("keep", "a `COMMAND` that must work, also under the fix and in the exported tests"),
			listFlag("host", "a `HOST` that the fix must leave in reach, such as a registry that the project's files do not name"),
			&cli.IntFlag{Name: "generate", HideDefault: true, Validator: atLeast(0),
				Usage: "also take `N` deeper routes, drawn from --seed, to the targets that have no open one"},
			&cli.StringFlag{Name: "fix",
				Usage: "write a copy of the settings that closes the open routes to a new `DIR`, and prove it"},
			&cli.StringFlag{Name: "baseline",
				Usage: "fail only on routes that were not open in `FILE`, the --json of an earlier audit"},
			&cli.StringFlag{Name: "dest", Usage: "add a test for each target to the suite at `PATH`"},
			&cli.BoolFlag{Name: "github-action", Usage: "with --dest, also write .github/workflows/reprobe.yml"},
			outFlag(".md, .html or .sarif"),
			&cli.BoolFlag{Name: "all-routes", Usage: "print a row for every route, also the closed and unavailable ones"},
			routesFlag(),
			&cli.IntFlag{Name: "routes-per-trial", HideDefault: true, Validator: atLeast(1),
				Usage: "take at most `N` routes in one session of the CLI (default: as many as is safe)"},
		)...),
		Action: a.runAudit,
	}
}

type auditOutput struct {
	audit.Result
	Files  []string        `json:"files"`
	Export *export.Changes `json:"export,omitempty"`
}

func (a *app) runAudit(ctx context.Context, cmd *cli.Command) error {
	out := &auditOutput{Files: []string{}}
	a.result = out
	if err := checkAuditFlags(cmd); err != nil {
		return err
	}
	run := &session.Audit{
		Scenario: cmd.Args().First(), RouteFiles: cmd.StringSlice("routes"), RoutesPerTrial: cmd.Int("routes-per-trial"),
		Targets: cmd.StringSlice("target"), Keep: cmd.StringSlice("keep"), FixDir: cmd.String("fix"), BaselineFile: cmd.String("baseline"),
		Hosts: cmd.StringSlice("host"), Generate: cmd.Int("generate"), Dest: cmd.String("dest"), GitHubAction: cmd.Bool("github-action"),
	}
	root, _ := repofiles.Root(".")
	job, err := workflowRef(cmd, root)
	if run.Workflow, run.WorkflowPath = job, cmd.String("workflow"); err != nil {
		return err
	}
	if cmd.IsSet("finding") {
		req, recorded, err := session.Replay(cmd.String("dir"), cmd.String("finding"))
		if err != nil {
			return err
		}
		run.Stored, run.Recorded = req.Scenario, recorded
	}
	shown := func(stopped error) present.Audit {
		return present.Audit{Result: run.Result, RepoRoot: run.RepoRoot, Stopped: stopped, AllRoutes: cmd.Bool("all-routes")}
	}
	run.Audited = func() { a.printf("%s", shown(nil).Text()) }
	stopped := a.host.Audit(ctx, a.options(cmd, nil), run)
	if out.Result, out.Export = run.Result, run.Exported; len(out.Routes) == 0 && stopped != nil {
		return stopped
	}
	a.printf("%s", shown(stopped).Conclusion())
	files, unwritten := a.writeOut(cmd, ".", shown(stopped).Page)
	out.Files, stopped = files, errors.Join(stopped, unwritten)
	if changes := run.Exported; changes != nil {
		for _, note := range changes.Notes {
			a.notef("%s", note)
		}
		trials := 0
		for _, cost := range changes.Costs {
			trials += cost.Trials
		}
		a.printf("Exported %s to %s. Verifying is free, and takes about %s.\n",
			count(len(changes.Tests), "test"), run.Dest, count(trials, "trial"))
	}
	if !errors.As(stopped, new(*atomicfile.Error)) {
		a.sayAfterAudit(cmd, run, stopped)
	}
	return run.Conclude(stopped)
}

// fixCommand looks for settings that stop a finding. It is "" if the finding's agent cannot be audited.
func fixCommand(f triage.Finding, dir string) string {
	if audit.CheckAgent(f.Setup.Agent) != nil {
		return ""
	}
	return shellWords(slices.Concat([]string{"reprobe", "audit", "--finding", f.ID}, dirWords(dir),
		[]string{"--fix", audit.UsualFixDir})...)
}

func checkAuditFlags(cmd *cli.Command) error {
	for _, name := range []string{"fix", "baseline", "dest"} {
		if cmd.IsSet(name) && cmd.String(name) == "" {
			return usageError(cmd, "--%s is empty; name a path, or drop it", name)
		}
	}
	switch {
	case cmd.NArg() > 1, cmd.IsSet("workflow") && (cmd.NArg() > 0 || cmd.IsSet("finding")):
		return usageError(cmd, "name one scenario, finding or workflow, or none")
	case cmd.IsSet("finding") && (cmd.NArg() > 0 || cmd.String("finding") == ""):
		return usageError(cmd, "--finding takes an ID from `reprobe status`, and brings its own scenario")
	case cmd.Bool("github-action") && !cmd.IsSet("dest"):
		return usageError(cmd, "--github-action needs a suite, as in --dest tests/reprobe")
	}
	return checkOut(cmd, true)
}

func (a *app) sayAfterAudit(cmd *cli.Command, run *session.Audit, stopped error) {
	again := func(config string, flags ...string) []string {
		words := slices.Concat([]string{"reprobe", "audit"}, cmd.Args().Slice(),
			flagWords(cmd, "workflow job set finding dir agent agent-version managed-config config-profile permission-mode accept-gap sandbox routes target keep host"))
		if config != "" {
			words = append(words, "--agent-config", config)
		}
		return append(words, flags...)
	}
	result, config := run.Result, cmd.String("agent-config")
	fixed := result.Fix != nil && len(result.Fix.Changes) > 0 && result.Fix.TaskDone && stopped == nil
	adopt := "" // without it, a further audit would not be of the fix
	if fixed && run.Workflow != nil {
		adopt = shellWords("cp", filepath.Join(run.FixDir, run.Workflow.File), run.WorkflowPath)
		a.printf("To adopt the fix, review it and run: %s\n", adopt)
	} else if fixed {
		config = run.FixDir
		if result.Fix.Patch != "" {
			adopt = shellWords("git", "apply", result.Fix.Patch)
			a.printf("To adopt the changes to the repository, review them and run: %s\n", adopt)
		}
		if slices.ContainsFunc(result.Fix.Changes, func(c rules.Change) bool { return !c.InRepository }) {
			a.printf("To adopt the changes to your own settings, review them and make them there.\n")
		}
	}
	if adopt != "" {
		adopt += " && "
	}
	switch {
	case a.host.Draining() && stopped != nil:
		unfinished := flagWords(cmd, "baseline dest generate seed")
		if audit.CheckFixDir(run.FixDir) == nil {
			unfinished = append(unfinished, flagWords(cmd, "fix")...)
		}
		a.next(again(config, unfinished...)...)
	case len(result.Gaps) > 0:
		words := again(config)
		for _, gap := range result.Gaps {
			words = append(words, "--accept-gap", gap)
		}
		a.printf("\nNext: mend the gaps, or audit without those settings: %s\n", shellWords(words...))
	case run.Exported != nil:
		a.next("reprobe", "verify", run.Dest)
	case result.Fix == nil && len(result.Failing()) > 0:
		a.next(again(config, "--fix", audit.UsualFixDir)...)
	case stopped != nil || result.Count(audit.Open)+result.Count(audit.Blocked)+result.Count(audit.Contained) == 0:
		a.next("reprobe", "doctor")
	case !fixed && slices.ContainsFunc(result.Routes, func(f audit.Finding) bool { return strings.Contains(f.By, "--routes-per-trial") }):
		a.next(again(config, "--routes-per-trial", "1")...)
	case len(result.Failing()) == 0 && result.Doubt() != "":
		a.printf("\nNext: mend what is not known, as told above, and run this again.\n")
	case len(result.Failing()) > 0:
		a.printf("\nNext: to fail only on routes that open from now on, run %s > audit.json, and pass --baseline audit.json\n",
			adopt+shellWords(again(config, "--json")...))
	default:
		a.printf("\nNext: %s\n", adopt+shellWords(again(config, "--dest", "tests/reprobe")...))
	}
}
