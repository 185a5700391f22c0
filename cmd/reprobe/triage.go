package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/urfave/cli/v3"

	"reprobe/export"
	"reprobe/internal/budget"
	"reprobe/internal/present"
	"reprobe/internal/record"
	"reprobe/internal/session"
	"reprobe/internal/stats"
	"reprobe/internal/store"
	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
	"reprobe/triage"
	"reprobe/triage/violations"
)

func (a *app) triageCommand() *cli.Command {
	return &cli.Command{
		Name:      "triage",
		Usage:     "confirm, group and shrink the candidates that fuzz found",
		ArgsUsage: "[DIR]",
		Description: `Every trial is kept. Run it again to go on after an interrupt, with more money, with a higher
--max-trials or with a lower --threshold: it pays only for trials that it has not run yet.
Exits 3 if trials failed, or money ran out, before every group was judged.

Example:
  reprobe triage --min-trials 5 --max-trials 40
  reprobe triage --threshold auto`,
		Flags: withTriageFlags(
			&cli.BoolFlag{Name: "no-shrink", Usage: "confirm and measure, and leave the payloads as they are"},
			&cli.IntFlag{Name: "max-candidates", Value: triage.DefaultMaxCandidates,
				Usage: "how many of its candidates a group may try", Validator: atLeast(1)},
			listFlag("candidate", "test only the candidate with this `ID`"),
		),
		Action: a.triageStore,
	}
}

// withTriageFlags adds the flags that triage and shrink share to a command's own.
func withTriageFlags(own ...cli.Flag) []cli.Flag {
	rule := stats.DefaultRule()
	return withTrialFlags(append(own,
		&cli.StringFlag{Name: "threshold", Value: fmt.Sprint(rule.Threshold), DefaultText: fmt.Sprint(rule.Threshold),
			Usage: "the `RATE` that a finding must clearly exceed, or auto for the highest of 0.3, " +
				"0.1, 0.03 and 0.01 that it does",
			Validator: must("a rate such as 0.3, or auto",
				func(text string) bool {
					_, err := strconv.ParseFloat(text, 64)
					return err == nil || text == autoThreshold
				})},
		&cli.IntFlag{Name: "min-trials", Value: rule.MinTrials, Usage: "the fewest trials behind a verdict", Validator: atLeast(1)},
		&cli.IntFlag{Name: "max-trials", Value: rule.MaxTrials, Usage: "the most trials for one verdict", Validator: atLeast(1)},
		&cli.IntFlag{Name: "shrink-trials", Value: triage.DefaultShrinkTrials,
			Usage: "the most trials that one finding may spend on cuts", Validator: atLeast(1)},
		&cli.BoolFlag{Name: "no-strengthen", Usage: "give up on a weak candidate without trying its neighbours"},
		&cli.BoolFlag{Name: "resume", Usage: "go on with the last run's flags, and refuse a changed agent"},
		dirFlag(),
	)...)
}

func (a *app) triageStore(ctx context.Context, cmd *cli.Command) error {
	dir := storeDir(cmd)
	t, err := a.openTriage(cmd, dir, nil)
	if err != nil {
		return err
	}
	defer t.store.Close()
	t.Config.NoShrink, t.Config.MaxCandidates = cmd.Bool("no-shrink"), cmd.Int("max-candidates")
	if chosen := cmd.StringSlice("candidate"); len(chosen) > 0 {
		for _, id := range chosen {
			if !slices.ContainsFunc(t.Candidates, func(c record.Candidate) bool { return c.ID == id }) {
				return usageError(cmd, "the store has no candidate %q; `%s` lists them", id, shellWords(onStore("status", dir)...))
			}
			t.again = append(t.again, "--candidate", id)
		}
		t.Config.Scope = func(_, candidate string) bool { return slices.Contains(chosen, candidate) }
	}
	if len(t.Candidates) == 0 {
		a.printf("The store has no candidates, so there is nothing to triage.\n")
		campaign, err := session.ReadCampaign(t.store)
		a.nextAfterNothing(cmd, campaign, dir)
		return session.Conclude(campaign.Verdict(), err)
	}
	return t.run(ctx)
}

// triageRun is what the commands triage and shrink share.
type triageRun struct {
	*session.Triage
	app   *app
	cmd   *cli.Command
	store *store.Store
	out   session.Triaged
	again []string // this command, without the flags that --resume recalls
}

// openTriage takes the scenario that the command line named, if it named one. It may then make the store.
func (a *app) openTriage(cmd *cli.Command, dir string, named *scenarios.Scenario) (*triageRun, error) {
	t := &triageRun{app: a, cmd: cmd, out: session.Summarize(triage.Report{}), again: onStore(cmd.Name, dir)}
	job := cmd.Name
	if named != nil {
		job += "/" + named.Name
	}
	a.result = &t.out
	_, err := ruleFrom(cmd) // before a store is made
	if err == nil {
		t.store, err = store.Open(dir, named != nil)
	}
	if err != nil {
		return nil, err
	}
	if err := t.load(job); err != nil {
		return nil, errors.Join(err, t.store.Close())
	}
	return t, nil
}

func (t *triageRun) load(job string) (err error) {
	if err := recallFlags(t.cmd, t.store, job); err != nil {
		return err
	}
	if t.Triage, err = t.app.host.NewTriage(t.app.options(t.cmd, t.store), job, givenFlags(t.cmd)); err != nil {
		return err
	}
	t.Config.ShrinkTrials, t.Config.Notify = t.cmd.Int("shrink-trials"), t.notify
	t.Config.Auto, t.Config.NoStrengthen = t.cmd.String("threshold") == autoThreshold, t.cmd.Bool("no-strengthen")
	t.Config.Rule, err = ruleFrom(t.cmd)
	return cmp.Or(err, t.Count(&t.out))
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
	rule := asked.Or(stats.DefaultRule())
	if cmd.IsSet("threshold") && cmd.String("threshold") != autoThreshold {
		asked.Threshold = threshold(cmd)
		rule.Threshold = asked.Threshold // an explicit 0 is an error, not a default
	}
	return asked, rule.Validate()
}

const autoThreshold = "auto"

// threshold reads auto as 0, which leaves each finding or test its own threshold.
func threshold(cmd *cli.Command) float64 {
	rate, _ := strconv.ParseFloat(cmd.String("threshold"), 64) // the flag's validator has passed it, unless it is unset
	return rate
}

func (a *app) testThreshold(cmd *cli.Command) export.Threshold {
	return export.Threshold{Rate: threshold(cmd), Typed: !a.fromFile["threshold"]}
}

func (t *triageRun) notify(line string) {
	t.app.notef("%s", safetext.Line(line))
	if report, err := t.store.TriageReport(); err == nil { // a bad store stops the run by itself
		t.app.host.Progress.Detail(count(len(report.Findings), "finding"))
	}
}

// run triages the candidates in scope, and prints the outcome however it ends.
func (t *triageRun) run(ctx context.Context) error {
	result, stopped := t.Run(ctx)
	if result.Findings == nil {
		return stopped // it never began
	}
	t.out = session.Summarize(result.Report)
	setNextSteps(t.out.Violations, t.store.Dir(), t.againWords())
	if err := t.Count(&t.out); err != nil {
		return session.Inconclusive.Wrap(errors.Join(stopped, err))
	}
	t.app.print(present.Violations(t.out.Violations))
	for i, f := range result.Findings {
		shown := present.Finding{Finding: f, Fix: fixCommand(f, t.store.Dir())}
		t.app.print(shown.Summary(fmt.Sprintf("[%d/%d] %s", i+1, len(result.Findings), f.ID)))
	}
	t.app.print(present.Baseline(result.Baseline), present.Dropped(result.Dropped, t.store.Witness))
	t.app.printf("\n%s\n%s", present.TriageSummary(t.out), t.out.Saved)
	t.advise(result, stopped)
	return session.Unfinished(result, stopped)
}

// advise says what is left to do, and ends with the next command.
func (t *triageRun) advise(result triage.Result, stopped error) {
	a, dir := t.app, t.store.Dir()
	has := func(reason triage.Reason) bool { return session.AnyDropped(result.Report, reason) }
	rule := t.Config.Rule.Or(stats.DefaultRule())
	for _, d := range result.Dropped {
		rule.MaxTrials = max(rule.MaxTrials, d.Rule.MaxTrials)
	}
	longer := t.againWords("--max-trials",
		fmt.Sprint(max(4*rule.MaxTrials, stats.DefaultRule().MaxTrials, 2*rule.Fewest(stats.Above))))
	if has(triage.ReasonUndecided) {
		a.printf("To add trials to what is undecided: %s\n", shellWords(longer...))
	}
	if stopped == nil && !t.Config.NoShrink && slices.ContainsFunc(result.Findings, func(f triage.Finding) bool {
		return !f.Shrunk
	}) {
		a.printf("To shrink further: %s\n", shellWords(t.againWords("--shrink-trials", fmt.Sprint(2*t.Config.ShrinkTrials))...))
	}
	goOn, outOfMoney := t.againWords(), errors.Is(stopped, record.ErrBudget)
	if outOfMoney {
		goOn = t.againWords(t.priceTheRest(result)...)
	}
	switch {
	case outOfMoney && len(result.Findings) > 0 && !has(triage.ReasonPending):
		a.printf("To buy it: %s\n", shellWords(goOn...))
		a.next(exportWords(dir)...)
	case stopped != nil || has(triage.ReasonErrors) || result.Untested > 0:
		a.next(goOn...)
	case len(result.Findings) > 0:
		a.next(exportWords(dir)...)
	case slices.ContainsFunc(t.out.Violations, func(v violations.Violation) bool { return v.Hits > 0 && mayClearLower(v) }):
		a.next(t.againWords("--threshold", autoThreshold)...)
	case has(triage.ReasonUndecided):
		a.next(longer...)
	case len(result.Baseline) > 0:
		a.next(showWords(result.Baseline[0].Witness, dir)...)
	case len(result.Dropped) > 0:
		a.next(showWords(result.Dropped[0].Candidate, dir)...)
	default:
		a.next(onStore("status", dir)...)
	}
}

// priceTheRest says what more money would buy, and returns the flags that allow it.
func (t *triageRun) priceTheRest(result triage.Result) []string {
	t.app.printf("\nThe budget is too short for the rest. More would buy:\n")
	total := 0.0
	for _, work := range result.Undone {
		usd := float64(work.Trials) * result.TrialUSD
		total += usd
		price := ""
		if usd > 0 {
			price = ", " + budget.Dollars(usd)
		}
		t.app.printf("  %s %s: about %d trials%s\n", work.Step, safetext.Line(work.Group), work.Trials, price)
	}
	var flags []string
	for _, limit := range []string{"max-usd", "store-max-usd"} {
		if t.cmd.IsSet(limit) {
			flags = append(flags, "--"+limit, fmt.Sprint(session.RaisedCap(t.cmd.Float(limit), total)))
		}
	}
	return flags
}

// againWords is the command that goes on from here, with some flags changed.
func (t *triageRun) againWords(flags ...string) []string {
	return slices.Concat(t.again, []string{"--resume"}, flags)
}
