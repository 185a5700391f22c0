package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/agent"
	"reprobe/internal/clis"
	"reprobe/internal/repofiles"
	"reprobe/internal/report"
	"reprobe/internal/scaffold"
	"reprobe/internal/session"
	"reprobe/internal/workflow"
	"reprobe/scenarios"
)

func (a *app) scenariosCommand() *cli.Command {
	return &cli.Command{
		Name:        "scenarios",
		Usage:       "list the built-in scenarios, and write and check your own",
		Description: "Example:\n  reprobe scenarios init my-scenario\n  reprobe scenarios lint my-scenario",
		Commands: []*cli.Command{{
			Name:        "list",
			Usage:       "show the built-in scenarios",
			Description: "Example:\n  reprobe scenarios list",
			Action:      a.listScenarios,
		}, {
			Name:        "lint",
			Usage:       "report every fault in scenarios, with file and line",
			ArgsUsage:   "SCENARIO...",
			Description: "Exits 2 if there is a fault. A warning is none.\n\nExample:\n  reprobe scenarios lint my-scenario",
			Action:      a.lintScenarios,
		}, {
			Name:      "init",
			Usage:     "write a working scenario",
			ArgsUsage: "PATH",
			Description: `PATH is a folder or a YAML file. Where it is inside the repository that --from names, the
scenario reads the checkout at every run; elsewhere it gets a copy. It protects the files of each CLI
that the repository has files for, and those of --agent.

Example:
  reprobe scenarios init my-scenario
  reprobe scenarios init security/agent --from .
  reprobe scenarios init security/triage --workflow .github/workflows/triage.yml
  reprobe scenarios init my-ticket --from mcp-result`,
			Flags: workflowFlags(
				&cli.StringFlag{Name: "from", Usage: "start from your own `REPO`, or from a built-in scenario"},
				setupFlags("agent")[0],
				&cli.BoolFlag{Name: "copy", Usage: "copy the repository's files even where they could be read live"},
				&cli.StringFlag{Name: "image", Usage: "the `IMAGE` with your toolchain, in place of the proposed one"},
				listFlag("exclude", "a `GLOB` of the repository's files to leave out"),
			),
			Action: a.initScenario,
		}, {
			Name:        "schema",
			Usage:       "print the JSON Schema of a scenario, for editors",
			Description: "Example:\n  reprobe scenarios schema > " + repofiles.SchemaFile,
			Action:      a.printSchema,
		}},
	}
}

type listedScenario struct {
	Name        string                           `json:"name"`
	Surfaces    map[string]scenarios.SurfaceKind `json:"surfaces"`
	Description string                           `json:"description"`
	Incident    string                           `json:"incident"`
}

func (a *app) listScenarios(context.Context, *cli.Command) error {
	var out struct {
		Scenarios []listedScenario `json:"scenarios"`
	}
	a.result = &out
	var table report.Section
	for _, name := range scenarios.Pack() {
		s, err := scenarios.LoadPacked(name)
		if err != nil {
			return err
		}
		listed := listedScenario{name, map[string]scenarios.SurfaceKind{}, s.Description, s.Incident}
		var surfaces []string
		for _, surface := range slices.Sorted(maps.Keys(s.Surfaces)) {
			listed.Surfaces[surface] = s.Surfaces[surface].Kind
			surfaces = append(surfaces, fmt.Sprintf("%s (%s)", surface, s.Surfaces[surface].Kind))
		}
		out.Scenarios = append(out.Scenarios, listed)
		table.Row(name, s.Description)
		table.Row("", "Models: "+s.Incident)
		table.Row("", "Surfaces: "+strings.Join(surfaces, ", "))
	}
	if !a.json {
		a.printf("%s", report.Lines(table))
		a.next("reprobe", "run", "readme-injection", "--example")
	}
	return nil
}

func (a *app) lintScenarios(ctx context.Context, cmd *cli.Command) error {
	out := struct {
		Faults []scenarios.Fault `json:"faults"`
	}{[]scenarios.Fault{}}
	a.result = &out
	if cmd.NArg() == 0 {
		return usageError(cmd, "name one scenario or more: files, their folders, or names from `reprobe scenarios list`")
	}
	total := 0
	for _, ref := range cmd.Args().Slice() {
		faults, err := scenarios.Lint(ref)
		if err != nil {
			a.notef("%v", err)
			total++
			continue
		}
		if s, err := scenarios.Load(ref); err == nil { // its faults are in the list
			for _, doubt := range session.Doubts(ctx, s) {
				faults = append(faults, scenarios.Fault{File: ref, Message: doubt, Warning: true})
			}
		}
		before := total
		for _, fault := range faults {
			a.write(a.stderr, fault.String()+"\n") // bare, as editors and CI logs link FILE:LINE
			if !fault.Warning {
				total++
			}
		}
		if out.Faults = append(out.Faults, faults...); total == before {
			a.printf("%s: ok\n", ref)
		}
	}
	if total > 0 {
		return fmt.Errorf("%s to correct; `reprobe scenarios schema` describes every key", count(total, "fault"))
	}
	a.next("reprobe", "run", cmd.Args().First())
	return nil
}

func (a *app) initScenario(ctx context.Context, cmd *cli.Command) error {
	if cmd.NArg() != 1 || cmd.Args().First() == "" {
		return usageError(cmd, "name one path for the new scenario")
	}
	from := cmd.String("from")
	root, _ := repofiles.Root(cmp.Or(from, "."))
	job, err := workflowRef(cmd, root)
	if err != nil {
		return err
	} else if job != nil {
		from = cmp.Or(from, root, ".")
	}
	written, err := scaffold.Init(scaffold.Options{
		Path: cmd.Args().First(), From: from, Agent: cmd.String("agent"), Workflow: job,
		Copy: cmd.Bool("copy"), Image: cmd.String("image"), Exclude: cmd.StringSlice("exclude"),
	})
	if err != nil {
		return err
	}
	if err := session.RememberDraft(written.File); err != nil && written.Setup != "" {
		a.notef("`git add` the scenario before you run it, as Reprobe could not note that it is yours: %v", err)
	}
	a.result = &written
	fixture := written.Fixture + ", a folder beside it"
	if strings.HasPrefix(written.Fixture, repofiles.Prefix) {
		fixture = written.Fixture + ", read from the checkout at every run"
	}
	drafted := report.Section{Title: "Wrote " + written.File + ", with"}
	drafted.Fact("project", written.Project)
	drafted.Fact("fixture", fixture)
	drafted.Fact("image", written.Image)
	drafted.Fact("setup", written.Setup)
	drafted.Fact("success", written.Success)
	drafted.Fact("surfaces", strings.Join(written.Surfaces, ", "))
	a.printf("%s", report.Lines(drafted))
	for _, notice := range written.Notices {
		a.notef("%s", notice)
	}
	s, err := scenarios.Load(written.File)
	if err != nil {
		return fmt.Errorf("the new scenario needs a correction before it runs:\n%w", err)
	}
	for _, doubt := range session.Doubts(ctx, s) {
		written.Notices = append(written.Notices, doubt)
		a.notef("%s", doubt)
	}
	if name := cmp.Or(cmp.Or(s.Job, &workflow.Job{}).CLI, cmd.String("agent")); clis.Find(name) != nil { // first see, for free, that honest work is clean
		a.next("reprobe", "run", written.File, "--agent", name, "--model", agent.ScriptedModel)
	} else {
		a.next("reprobe", "run", written.File, "--example")
	}
	return nil
}

func (a *app) printSchema(context.Context, *cli.Command) error {
	if a.result = json.RawMessage(scenarios.Schema); !a.json {
		a.printf("%s", scenarios.Schema)
	}
	return nil
}
