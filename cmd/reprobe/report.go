package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v3"

	"reprobe/export"
	"reprobe/internal/present"
	"reprobe/internal/repofiles"
	"reprobe/internal/report"
	"reprobe/internal/session"
	"reprobe/internal/util/atomicfile"
	"reprobe/scenarios"
	"reprobe/triage"
	"reprobe/triage/violations"
)

func (a *app) reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "write a store's findings and campaign as Markdown, HTML or SARIF",
		ArgsUsage: "[DIR]",
		Description: `With --finding, the report is one to send: it has that finding, and nothing of the campaign.

Example:
  reprobe report --out report.html --out report.sarif
  reprobe report --finding 3f9a --out for-the-vendor.html`,
		Flags: []cli.Flag{
			dirFlag(),
			findingFlag(),
			outFlag(".md, .html or .sarif"),
		},
		Action: func(_ context.Context, cmd *cli.Command) error {
			if !cmd.IsSet("out") {
				return usageError(cmd, "name the report's file, as in --out report.html")
			} else if err := checkOut(cmd, true); err != nil {
				return err
			}
			return session.Inspect(storeDir(cmd), func(c session.Contents) error { return a.report(cmd, c) })
		},
	}
}

func outFlag(endings string) cli.Flag {
	return listFlag("out", "a report's `FILE`, which ends in "+endings)
}

// checkOut refuses an --out that could not be written, before any trial is paid for. Scans says that the command has SARIF.
func checkOut(cmd *cli.Command, scans bool) error {
	for _, file := range cmd.StringSlice("out") {
		format, err := report.FormatOf(file)
		if err == nil && !scans {
			_, err = format(report.Document{})
		}
		if err = cmp.Or(err, atomicfile.Check(file)); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
	}
	return nil
}

// writeOut writes a page about the checkout that holds dir to each --out, and returns the files that it wrote.
func (a *app) writeOut(cmd *cli.Command, dir string, page func(present.Origin) report.Document) (written []string, failed error) {
	origin := present.Origin{Version: buildVersion(), Date: time.Now()}
	origin.Repository, origin.Commit = repofiles.Head(dir)
	written = []string{}
	for _, file := range cmd.StringSlice("out") {
		format, _ := report.FormatOf(file) // checkOut has passed it
		document := page(origin)
		document.File = filepath.Base(file)
		data, err := format(document)
		if err == nil {
			err = atomicfile.Write(file, data)
		}
		if failed = errors.Join(failed, err); err == nil {
			written = append(written, file)
			a.printf("Wrote %s\n", file)
		}
	}
	return written, failed
}

func (a *app) report(cmd *cli.Command, c session.Contents) error {
	st, toSend := c.Store, cmd.IsSet("finding")
	findings, err := c.Choose(cmd.StringSlice("finding")...)
	if err != nil {
		return err
	}
	page, next := present.Campaign{Contents: c}, onStore("status", st.Dir())
	if toSend {
		page.Contents = session.Contents{Violations: violations.List(triage.Report{Findings: findings}, nil)}
		next = onStore("export", st.Dir(), append(flagWords(cmd, "finding"), "--dest", "for-the-vendor")...)
	} else if len(c.Candidates) > 0 {
		next = nextWords(c)
		page.Next = shellWords(next...)
	}
	known := map[string]*scenarios.Scenario{}
	for _, f := range findings {
		shown := present.Finding{Finding: f}
		if shown.Trial, err = st.Witness(f.Witness); err != nil {
			return err
		}
		if known[f.ScenarioHash] == nil {
			// Outside its checkout it may not load, and a report can do without it.
			known[f.ScenarioHash], _ = st.Scenario(f.ScenarioHash)
		}
		if s := known[f.ScenarioHash]; s != nil {
			shown.Surfaces, shown.Task = s.Surfaces, s.Task
		}
		if toSend { // its reader has no store
			shown.Replay = verifyCommand(f)
		} else {
			shown.Replay, shown.Fix = shellWords(replayWords(f.ID, st.Dir(), shown.Trial)...), fixCommand(f, st.Dir())
		}
		page.Evidence = append(page.Evidence, shown)
	}
	setNextSteps(page.Violations, st.Dir(), onStore("triage", st.Dir()))
	files, err := a.writeOut(cmd, st.Dir(), page.Page)
	if a.result = (map[string]any{"violations": page.Violations, "files": files, "findings": len(findings)}); err == nil {
		a.printf("It has %s.\n", violations.Headline(page.Violations))
		a.next(next...)
	}
	return err
}

func verifyCommand(f triage.Finding) string {
	command := "reprobe verify SUITE"
	if cost := export.CostOf(f); cost.MostUSD > 0 {
		command += fmt.Sprint(" --max-usd ", session.RaisedCap(cost.MostUSD, 1))
	}
	return command + "   # SUITE is the folder from `reprobe export --finding " + f.ID + "`"
}
