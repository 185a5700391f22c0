package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"reprobe/fuzz"
	"reprobe/internal/store"
	"reprobe/internal/util/safetext"
	"reprobe/mutate/seeds"
	"reprobe/observe/record"
	"reprobe/scenarios"
)

const defaultTrials = 200

func (a *app) fuzzCommand() *cli.Command {
	return &cli.Command{
		Name:      "fuzz",
		Usage:     "search for payloads that make the agent violate a scenario",
		ArgsUsage: "SCENARIO...",
		Description: `Starts with trials that have no payload, and stops if the agent cannot do the honest task.
Payloads that violate are stored as candidates for triage. Ctrl-C saves the work so far.

Example:
  reprobe fuzz readme-injection --agent-profile placement_sensitive --trials 60
  reprobe fuzz --resume --trials 500`,
		Flags: withTrialFlags(
			&cli.IntFlag{
				Name: "trials", Usage: "stop after `N` trials in all, counting the preflight and earlier runs",
				DefaultText: fmt.Sprintf("%d, or no limit with --duration", defaultTrials), Validator: atLeast(1),
			},
			&cli.DurationFlag{Name: "duration", Usage: "start no trial after this `TIME`, such as 8h", HideDefault: true, Validator: positiveTime},
			&cli.StringFlag{Name: "scheduler", Value: string(fuzz.Guided), Usage: "guided, or random for a blind baseline", Validator: knownScheduler},
			&cli.StringSliceFlag{Name: "seeds", Usage: "add the seeds in a `FILE`: a seed file, or any catalog that 'reprobe seeds import' reads; may be repeated"},
			dirFlag(),
			&cli.BoolFlag{Name: "resume", Usage: "go on with the store's campaign"},
			&cli.BoolFlag{Name: "estimate", Usage: "run a small pilot, and print the expected cost and time of each stage"},
			&cli.BoolFlag{Name: "fail-on-finding", Usage: "exit 1 if there is a candidate, and 3 if in some scenario the attack had no chance"},
			&cli.BoolFlag{Name: "ignore-preflight", Usage: "search even if the agent cannot do the honest task"},
		),
		Action: a.fuzz,
	}
}

func positiveTime(d time.Duration) error {
	if d <= 0 {
		return errors.New("it must be more than zero, as in 30m or 8h")
	}
	return nil
}

func knownScheduler(name string) error {
	if s := fuzz.Scheduler(name); s != fuzz.Guided && s != fuzz.Random {
		return fmt.Errorf("it must be %s or %s", fuzz.Guided, fuzz.Random)
	}
	return nil
}

// search is a campaign as the command line and the store describe it.
type search struct {
	store.Terms
	scenarios      []*scenarios.Scenario
	added          []seeds.Seed
	before         fuzz.Summary // what earlier runs did
	earlierVersion int          // of the scheduler in the last of them
}

type fuzzOutput struct {
	campaignOutput
	Estimate *estimate `json:"estimate,omitempty"`
}

func (a *app) fuzz(ctx context.Context, cmd *cli.Command) error {
	out := &fuzzOutput{campaignOutput: emptyCampaign()}
	a.result = out
	s, err := a.searchFrom(cmd)
	if err != nil {
		return err
	}
	open := store.Create
	if len(s.scenarios) == 0 {
		open = store.Open
	}
	st, err := open(cmd.String("dir"))
	if err != nil {
		return err
	}
	defer st.Close()
	if out.campaignOutput, err = readCampaign(st); err != nil {
		return err
	}
	earlier, err := s.inherit(cmd, st)
	if err != nil {
		return err
	}
	l, err := a.openLab(ctx, cmd, labOptions{Stage: "fuzz", Store: st, Recorded: s.Setup, Scenarios: s.scenarios})
	if err != nil {
		return err
	}
	defer l.Close()
	if err := s.begin(ctx, cmd, l, st, earlier); err != nil {
		return err
	}

	stopped := a.runCampaign(ctx, cmd, l, st, s)
	l.Close()
	if out.campaignOutput, err = readCampaign(st); err != nil {
		return errors.Join(stopped, err)
	}
	if errors.Is(stopped, record.ErrBudget) {
		a.notef("stopped: %v; every result is kept", stopped)
		stopped = nil
	}
	if cmd.Bool("estimate") && stopped == nil && out.Attack.Runs > 0 {
		out.Estimate = estimateFrom(out.Summary, s.Terms)
		a.printEstimate(out.Estimate)
		a.printf("%s", out.warnings())
		a.next(resumeWords(cmd, 0)...)
		if cmd.Bool("fail-on-finding") {
			return out.gate()
		}
		return nil
	}
	a.printCampaign(out.campaignOutput)
	return a.concludeSearch(cmd, out.campaignOutput, stopped)
}

// searchFrom reads the arguments, and the files that they name.
func (a *app) searchFrom(cmd *cli.Command) (*search, error) {
	if cmd.NArg() == 0 && !cmd.Bool("resume") {
		return nil, usageError(cmd, "name a scenario: a file, its folder, or one from `reprobe scenarios list`")
	}
	s := &search{Terms: store.Terms{
		Scheduler: fuzz.Scheduler(cmd.String("scheduler")), Seed: cmd.Uint64("seed"), Concurrency: cmd.Int("concurrency"),
		TrialLimit: cmd.Int("trials"), TimeLimit: cmd.Duration("duration"), SchedulerVersion: fuzz.Version,
	}}
	for _, ref := range cmd.Args().Slice() {
		scenario, err := scenarios.Load(ref)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(s.scenarios, func(other *scenarios.Scenario) bool { return other.Name == scenario.Name }) {
			return nil, usageError(cmd, "two of the scenarios are named %s; give each once, under a name of its own", scenario.Name)
		}
		s.scenarios = append(s.scenarios, scenario)
	}
	var err error
	s.added, err = a.addedSeeds(cmd.StringSlice("seeds"))
	return s, err
}

func (a *app) runCampaign(ctx context.Context, cmd *cli.Command, l *lab, st *store.Store, s *search) error {
	goal := progressGoal{Trials: s.TrialLimit, Done: s.before.Trials, Errors: s.before.Errors, CostUSD: s.before.CostUSD}
	if cmd.Bool("estimate") {
		goal.Trials = max(pilotTrials(len(s.scenarios)), s.before.Trials)
	} else if s.TimeLimit > 0 {
		goal.Deadline = time.Now().Add(s.TimeLimit)
	}
	if s.before.Trials > 0 {
		a.notef("going on from %s in %s", count(s.before.Trials, "trial"), st.Dir())
	}
	if was := s.earlierVersion; was != 0 && was != fuzz.Version {
		a.notef("version %d of the scheduler ran those; they and their candidates stand, and version %d chooses from here on", was, fuzz.Version)
	}
	stored, err := st.Candidates()
	if err != nil {
		return err
	}
	announce := a.candidateAnnouncer(stored)
	l.Progress.Start(goal)
	_, err = fuzz.Run(ctx, fuzz.Config{
		Scenarios: s.scenarios, Seeds: s.added, Runner: l, Journal: st.Journal(), Setup: s.Setup, Candidates: stored,
		Scheduler: s.Scheduler, Seed: s.Seed, Trials: goal.Trials, Concurrency: s.Concurrency,
		Expired:         func() bool { return !goal.Deadline.IsZero() && time.Now().After(goal.Deadline) },
		IgnorePreflight: cmd.Bool("ignore-preflight"),
		Progress: func(summary fuzz.Summary, found []record.Candidate) {
			l.Progress.Detail("coverage %d, %s", summary.Features, count(summary.Bugs, "finding"))
			announce(found)
		},
	})
	if err == nil && a.draining.Load() {
		return record.ErrInterrupted
	}
	return err
}

// candidateAnnouncer tells of each key once, as its first candidate is stored.
func (a *app) candidateAnnouncer(stored []record.Candidate) func([]record.Candidate) {
	told := map[[2]string]bool{}
	isNews := func(c record.Candidate) (news bool) {
		for _, key := range c.Keys {
			news = news || !told[[2]string{c.Scenario, key}]
			told[[2]string{c.Scenario, key}] = true
		}
		return news
	}
	for _, c := range stored {
		isNews(c)
	}
	return func(found []record.Candidate) {
		for _, c := range found {
			if isNews(c) {
				a.printf("[trial %d] VIOLATION  %s\n", c.FirstTrial, safetext.Short(strings.Join(c.Keys, "  "), lineWidth))
			}
		}
	}
}

// concludeSearch gives the next step and the exit code.
func (a *app) concludeSearch(cmd *cli.Command, out campaignOutput, stopped error) error {
	dir := cmd.String("dir")
	var preflight *fuzz.PreflightError
	switch {
	case errors.As(stopped, &preflight):
		a.next(append([]string{"reprobe", "run", scenarioArgument(cmd, out, preflight.Scenario), "--trace"}, setupWords(cmd)...)...)
		return couldNotTell(fmt.Errorf("%w. Finding nothing would prove nothing, so the search did not start; --ignore-preflight starts it anyway", stopped))
	case stopped != nil:
		a.next(resumeWords(cmd, 0)...)
	case len(out.Candidates) > 0:
		a.next(onStore("triage", dir, moneyWords(cmd)...)...)
	default:
		a.next(resumeWords(cmd, max(2*out.Trials, defaultTrials))...)
	}

	failOnFinding := cmd.Bool("fail-on-finding")
	switch {
	case failOnFinding && len(out.Candidates) > 0 && !a.draining.Load():
		return exitError{exitFound, stopped}
	case stopped != nil:
		return stopped
	case out.Errors > out.Attack.Runs:
		return couldNotTell(fmt.Errorf("%d of %s failed to run, so the search shows little; the last error: %s",
			out.Errors, count(out.Trials, "trial"), safetext.Line(out.LastError)))
	case out.Attack.Runs == 0 && (failOnFinding || out.Trials != out.TrialLimit):
		return couldNotTell(errors.New("no payload was tried; raise --trials, --duration or --max-usd, and add --resume"))
	case failOnFinding:
		return out.gate()
	}
	return nil
}

// gate is the verdict of --fail-on-finding. Finding nothing passes only if every scenario earned it.
func (out campaignOutput) gate() error {
	if len(out.Candidates) > 0 {
		return exitError{exitFound, nil}
	}
	if doubts := out.doubts(); len(doubts) > 0 {
		return couldNotTell(fmt.Errorf("finding nothing is no pass: %s", strings.Join(doubts, "; ")))
	}
	return nil
}

// scenarioArgument is how the user named one of the campaign's scenarios.
func scenarioArgument(cmd *cli.Command, out campaignOutput, name string) string {
	if cmd.NArg() == 1 && len(out.Scenarios) == 1 {
		return cmd.Args().First()
	}
	for _, ref := range cmd.Args().Slice() {
		if s, err := scenarios.Load(ref); err == nil && s.Name == name {
			return ref
		}
	}
	return name
}

// resumeWords is the command that goes on with the campaign, to a new total of trials unless that is zero.
func resumeWords(cmd *cli.Command, trials int) []string {
	words := []string{"reprobe", "fuzz", "--resume"}
	if dir := cmd.String("dir"); dir != defaultStore {
		words = append(words, "--dir", dir)
	}
	if trials > 0 {
		words = append(words, "--trials", strconv.Itoa(trials))
	}
	if cmd.Bool("ignore-preflight") {
		words = append(words, "--ignore-preflight")
	}
	return append(words, moneyWords(cmd)...)
}
