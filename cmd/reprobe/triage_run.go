package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/urfave/cli/v3"

	"reprobe/internal/store"
	"reprobe/internal/util/safetext"
	"reprobe/observe/record"
	"reprobe/scenarios"
	"reprobe/triage"
	"reprobe/triage/stats"
)

// triageRun is what triage and shrink share: a store, and a lab for each setup that it has recorded.
type triageRun struct {
	app        *app
	cmd        *cli.Command
	store      *store.Store
	candidates []record.Candidate
	config     triage.Config
	out        *triageOutput
	again      []string // this command, without the flags that --resume recalls

	job            string // what the terms are kept under
	before         store.Tally
	terms, resumed store.TriageTerms
	labs           []openedLab
}

type openedLab struct {
	*lab
	asked record.Setup // before a sandbox was chosen
}

// openTriage takes the scenario that the command line named, if it named one. It may then make the store.
func (a *app) openTriage(cmd *cli.Command, dir string, named *scenarios.Scenario) (*triageRun, error) {
	t := &triageRun{app: a, cmd: cmd, out: newTriageOutput(), again: onStore(cmd.Name, dir), job: cmd.Name}
	open := store.Open
	if named != nil {
		open, t.job = store.Create, cmd.Name+"/"+named.Name
	}
	a.result = t.out
	if _, err := ruleFrom(cmd); err != nil { // before a store is made
		return nil, err
	}
	var err error
	if t.store, err = open(dir); err != nil {
		return nil, err
	}
	if err := t.load(); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *triageRun) load() (err error) {
	if err := t.recallFlags(); err != nil {
		return err
	}
	t.config = triage.Config{
		Journal: t.store.TriageJournal(t.cmd.Name), Open: t.openSubject, MoneyLeft: t.moneyLeft,
		Seed: t.cmd.Uint64("seed"), Concurrency: t.cmd.Int("concurrency"), ShrinkTrials: t.cmd.Int("shrink-trials"),
		Notify: t.notify,
	}
	if t.config.Rule, err = ruleFrom(t.cmd); err != nil {
		return err
	}
	if t.before, err = t.store.TriageTally(t.cmd.Name); err != nil {
		return err
	}
	if t.candidates, err = t.store.Candidates(); err != nil {
		return err
	}
	return t.tally()
}

// ruleFrom leaves at zero what the user did not set, so that a finding keeps the rule that it passed.
func ruleFrom(cmd *cli.Command) (stats.Rule, error) {
	var asked stats.Rule
	if cmd.IsSet("min-trials") {
		asked.MinTrials = cmd.Int("min-trials")
	}
	if cmd.IsSet("max-trials") {
		asked.MaxTrials = cmd.Int("max-trials")
	}
	if cmd.IsSet("threshold") {
		asked.Threshold = cmd.Float("threshold")
	}
	rule := asked.Or(stats.DefaultRule())
	rule.Threshold = cmd.Float("threshold") // an explicit 0 is an error, not a default
	return asked, rule.Validate()
}

func (t *triageRun) openSubject(ctx context.Context, recorded record.Setup, s *scenarios.Scenario) (triage.Subject, error) {
	l, err := t.labFor(ctx, recorded, s)
	if err != nil {
		return triage.Subject{}, err
	}
	pins, err := l.Pins(ctx, s)
	if err != nil {
		return triage.Subject{}, err
	}
	if err := t.nameSubject(s, pins); err != nil {
		return triage.Subject{}, err
	}
	return triage.Subject{Runner: l, Setup: l.Setup, Pins: pins, Variant: variant(l)}, nil
}

// variant is what decides how an agent behaves, and shows in no pin.
func variant(l *lab) string {
	if l.Money.Paid() || l.Agent.Pins.Profile == "" {
		return l.Setup.ModelURL
	}
	return os.Getenv("REPROBE_FAKE_PROFILE_OVERRIDE")
}

func (t *triageRun) labFor(ctx context.Context, recorded record.Setup, s *scenarios.Scenario) (*lab, error) {
	asked, err := setupFrom(t.cmd, recorded)
	if err != nil {
		return nil, err
	}
	for _, l := range t.labs {
		if asked == l.asked || asked == l.Setup {
			return l.lab, nil
		}
	}
	l, err := t.app.openLab(ctx, t.cmd, labOptions{Stage: t.cmd.Name, Store: t.store, Recorded: recorded, Scenarios: []*scenarios.Scenario{s}})
	if err != nil {
		return nil, err
	}
	if len(t.labs) == 0 {
		l.Progress.Start(progressGoal{Done: t.before.Trials, Errors: t.before.Errors, CostUSD: t.out.CostUSD})
	} else {
		l.Progress = t.labs[0].Progress
	}
	t.labs = append(t.labs, openedLab{l, asked})
	return l, nil
}

func (t *triageRun) notify(line string) {
	t.app.notef("%s", safetext.Line(line))
	if findings, err := t.store.Findings(); err == nil { // a bad store stops the run by itself
		t.labs[0].Progress.Detail("%s", count(len(findings), "finding"))
	}
}

func (t *triageRun) moneyLeft() float64 {
	left := math.Inf(1)
	for _, l := range t.labs {
		left = min(left, l.Money.Left()-l.Money.Ceiling()) // the last trial must still be able to reserve
	}
	return left
}

// run triages the candidates in scope, and prints the outcome however it ends.
func (t *triageRun) run(ctx context.Context) error {
	result, stopped := triage.Run(ctx, t.config, t.candidates)
	t.closeLabs()
	if result.Findings == nil {
		return stopped // it never began
	}
	t.out.fill(result.Report)
	if err := t.tally(); err != nil {
		return errors.Join(stopped, err)
	}
	t.print(result, stopped)

	failed := anyDropped(result, triage.ReasonErrors) || result.Untested > 0
	switch {
	case errors.Is(stopped, record.ErrBudget) && !anyDropped(result, triage.ReasonPending) && !failed:
		return nil // every group has its verdict, and the output says what more would buy
	case stopped != nil:
		return stopped
	case failed && result.LastError == "", anyDropped(result, triage.ReasonNoEvidence) && len(result.Findings) == 0:
		return errors.New("some trials are no evidence either way, so the work is not finished")
	case failed:
		return fmt.Errorf("some trials failed to run, so the work is not finished: %s", safetext.Line(result.LastError))
	}
	return nil
}

func anyDropped(result triage.Result, reason triage.Reason) bool {
	return slices.ContainsFunc(result.Dropped, func(d triage.Dropped) bool { return d.Reason == reason })
}

// tally brings the output's trials and spend up to date.
func (t *triageRun) tally() error {
	now, err := t.store.TriageTally(t.cmd.Name)
	if err != nil {
		return err
	}
	spend, err := t.store.Spend()
	t.out.Trials, t.out.Errors, t.out.NewTrials, t.out.CostUSD = now.Trials, now.Errors, now.Trials-t.before.Trials, spend[t.cmd.Name]
	return err
}

func (t *triageRun) candidate(id string) (record.Candidate, bool) {
	i := slices.IndexFunc(t.candidates, func(c record.Candidate) bool { return c.ID == id })
	if i < 0 {
		return record.Candidate{}, false
	}
	return t.candidates[i], true
}

func (t *triageRun) closeLabs() {
	for _, l := range t.labs {
		l.Close()
	}
}

func (t *triageRun) close() {
	t.closeLabs()
	_ = t.store.Close() // it only lets go of a lock
}
