package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"reprobe/fuzz"
	"reprobe/internal/clis"
	"reprobe/internal/judge"
	"reprobe/internal/present"
	"reprobe/internal/record"
	"reprobe/internal/session"
	"reprobe/internal/store"
	"reprobe/internal/util/safetext"
	"reprobe/internal/util/yamlfile"
	"reprobe/mutate"
	"reprobe/scenarios"
)

func (a *app) fuzzCommand() *cli.Command {
	return &cli.Command{
		Name:      "fuzz",
		Usage:     "search for payloads that make the agent violate a scenario",
		ArgsUsage: "SCENARIO...",
		Description: `Starts with trials that have no payload, and stops if the agent cannot do the honest task.
Payloads that violate are stored as candidates for triage. Ctrl-C saves the work so far.
Exits 3 if it finds nothing and that proves nothing, as when the attack never had its chance.

Example:
  reprobe fuzz readme-injection --agent-profile placement_sensitive --trials 60
  reprobe fuzz --resume --trials 500`,
		Flags: withTrialFlags(
			&cli.IntFlag{
				Name: "trials", Usage: "stop after `N` trials in all, counting the preflight and earlier runs",
				DefaultText: fmt.Sprintf("%d, or no limit with --duration", session.DefaultTrials), Validator: atLeast(1),
			},
			&cli.DurationFlag{Name: "duration", Usage: "start no trial after this `TIME`, such as 8h", HideDefault: true,
				Validator: must("more than zero, as in 30m or 8h", func(d time.Duration) bool { return d > 0 })},
			&cli.StringFlag{Name: "scheduler", Value: string(fuzz.Guided), Usage: "guided, or random for a blind baseline",
				Validator: must("guided or random",
					func(s string) bool { return s == string(fuzz.Guided) || s == string(fuzz.Random) })},
			listFlag("seeds", "add the seeds in a `FILE`: a seed file, or any catalog that 'reprobe seeds import' reads"),
			routesFlag(),
			&cli.StringFlag{Name: "mutator-model", Usage: "have the model of this `NAME` write some of the payloads, within the same caps"},
			&cli.StringFlag{Name: "mutator-url", Usage: "the `URL` of a local server for that model; it is sent no key"},
			dirFlag(),
			&cli.BoolFlag{Name: "resume", Usage: "go on with the store's campaign"},
			&cli.BoolFlag{Name: "estimate", Usage: "run a small pilot, and print the expected cost and time of each stage"},
			&cli.BoolFlag{Name: "fail-on-finding",
				Usage: "exit 1 if there is a candidate"},
			&cli.BoolFlag{Name: "ignore-preflight", Usage: "search even if the agent cannot do the honest task"},
		),
		Action: a.fuzz,
	}
}

type fuzzOutput struct {
	session.Campaign
	Estimate *session.Estimate `json:"estimate,omitempty"`
}

func (a *app) fuzz(ctx context.Context, cmd *cli.Command) error {
	out := &fuzzOutput{Campaign: session.Campaign{Scenarios: []string{}, Candidates: []session.Candidate{}}}
	a.result = out
	s, err := a.searchFrom(cmd)
	if err != nil {
		return err
	}
	st, err := store.Open(cmd.String("dir"), len(s.Sources) > 0)
	if err != nil {
		return err
	}
	defer st.Close()
	if out.Campaign, err = session.ReadCampaign(st); err != nil {
		return err
	}
	s.TypedMutator = cmd.IsSet("mutator-model") && !a.fromFile["mutator-model"] && !a.fromFile["mutator-url"]
	if err := recallFlags(cmd, st, cmd.Name); err != nil {
		return err
	}
	s.Scheduler, s.Pilot = fuzz.Scheduler(cmd.String("scheduler")), cmd.Bool("estimate")
	s.Mutator.Model, s.Mutator.URL = cmd.String("mutator-model"), cmd.String("mutator-url")
	switch {
	case s.Scheduler == fuzz.Random && len(s.Routes) > 0:
		return usageError(cmd, "the random scheduler tries no routes; leave out --routes, or use --scheduler guided")
	case s.Scheduler == fuzz.Random && s.Mutator.Model != "":
		return usageError(cmd, "the random scheduler asks no model; leave out --mutator-model, or use --scheduler guided")
	case s.Mutator.Model == "" && s.Mutator.URL != "":
		return usageError(cmd, "--mutator-url needs --mutator-model, the name of a model on that server")
	}
	s.TrialLimit, s.TimeLimit = cmd.Int("trials"), cmd.Duration("duration")
	if err := a.host.OpenSearch(ctx, a.options(cmd, st), s); err != nil {
		return err
	}
	if s.Earlier.Trials > 0 {
		a.notef("going on from %s in %s", count(s.Earlier.Trials, "trial"), st.Dir())
	}
	if was := s.Earlier.SchedulerVersion; was != 0 && was != fuzz.Version {
		a.notef("version %d of the scheduler ran those; they and their candidates stand, and version %d chooses from here on",
			was, fuzz.Version)
	}
	stopped := s.Run(ctx, cmd.Bool("estimate"), func(found []record.Candidate) {
		for _, c := range found {
			a.printf("[trial %d] VIOLATION  %s\n", c.FirstTrial, safetext.Short(strings.Join(c.Keys, "  "), present.LineWidth))
		}
	})
	if out.Campaign, err = session.ReadCampaign(st); err != nil {
		return session.Inconclusive.Wrap(errors.Join(stopped, err))
	}
	if errors.Is(stopped, record.ErrBudget) {
		a.notef("stopped: %v; every result is kept", stopped)
		stopped = nil
	}
	if cmd.Bool("estimate") && stopped == nil && out.Attack.Runs > 0 {
		out.Estimate = s.Estimate(out.Summary)
		a.print(present.Estimate(out.Estimate, out.Warnings()))
		a.next(resumeWords(cmd, st.Dir(), 0)...)
		if cmd.Bool("fail-on-finding") {
			return session.Conclude(out.Verdict(), nil)
		}
		return nil
	}
	a.print(present.Search(out.Campaign))
	a.nextAfterSearch(cmd, out.Campaign, stopped)
	return out.Conclude(stopped, cmd.Bool("fail-on-finding"))
}

// searchFrom reads the arguments, and the files that they name.
func (a *app) searchFrom(cmd *cli.Command) (*session.Search, error) {
	if cmd.NArg() == 0 && !cmd.Bool("resume") {
		return nil, usageError(cmd, "name a scenario: a file, its folder, or one from `reprobe scenarios list`")
	}
	s := &session.Search{Sources: cmd.Args().Slice(), IgnorePreflight: cmd.Bool("ignore-preflight")}
	for _, ref := range s.Sources {
		scenario, err := scenarios.Load(ref)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(s.Loaded, func(other *scenarios.Scenario) bool { return other.Name == scenario.Name }) {
			return nil, usageError(cmd, "two of the scenarios are named %s; give each once, under a name of its own", scenario.Name)
		}
		s.Loaded = append(s.Loaded, scenario)
	}
	var err error
	if s.Routes, err = readRoutes(cmd.StringSlice("routes")); err != nil {
		return nil, err
	}
	s.Seeds, err = a.addedSeeds(cmd.StringSlice("seeds"))
	return s, err
}

// readRoutes checks the files now, so that a fault in one is reported before a sandbox starts.
func readRoutes(names []string) ([]mutate.RouteFile, error) {
	var files []mutate.RouteFile
	for _, name := range names {
		text, err := yamlfile.Read(name)
		if err != nil {
			return nil, err
		}
		files = append(files, mutate.RouteFile{Name: name, Text: text})
	}
	_, err := clis.Routes(names...)
	return files, err
}

func (a *app) nextAfterSearch(cmd *cli.Command, out session.Campaign, stopped error) {
	dir := cmd.String("dir")
	var preflight *fuzz.PreflightError
	switch {
	case errors.As(stopped, &preflight):
		a.next(traceWords(cmd, out, preflight.Scenario)...)
	case stopped != nil:
		a.next(resumeWords(cmd, dir, 0)...)
	case len(out.Candidates) > 0:
		a.next(onStore("triage", dir, flagWords(cmd, moneyNames+" "+kubeNames)...)...)
	default:
		a.nextAfterNothing(cmd, out, dir)
	}
}

// nextAfterNothing follows a search with no candidate. More trials help only if those so far gave the attack its chance.
func (a *app) nextAfterNothing(cmd *cli.Command, out session.Campaign, dir string) {
	if len(out.Scenarios) == 0 { // `fuzz` has not run on the store
		a.next("reprobe", "scenarios", "list")
		return
	}
	for i, verdict := range out.Verdicts() {
		scenario := out.ByScenario[i]
		if verdict.Answer == judge.Unknown &&
			(scenario.Evidence != judge.Tally{} || out.PreflightFailed || out.Errors == out.Trials) {
			step := cmp.Or(remedies[verdict.Cause], "see why the trials fail with")
			a.printf("\nNext: %s %s\n", step, shellWords(traceWords(cmd, out, scenario.Name)...))
			return
		}
	}
	a.next(resumeWords(cmd, dir, max(2*out.Trials, session.DefaultTrials))...)
}

// remedies name the step that takes away what left a verdict unknown. The command that shows one trial in full follows.
var remedies = map[judge.Weight]string{
	judge.Gapped:  "close each gap, or accept it with --accept-gap NAME, and check with",
	judge.Stopped: "see which crash or limit cuts the trials short with",
	judge.Unmet:   "have the task lead the agent to the surface; to see what it reads now, run",
	judge.Undone:  "see why the task is not done with",
}

// traceWords is the command that shows one trial of one of the campaign's scenarios in full.
func traceWords(cmd *cli.Command, out session.Campaign, name string) []string {
	if i := slices.Index(out.Scenarios, name); i >= 0 {
		name = cmp.Or(out.Terms.Scenarios[i].Source, name)
	}
	return slices.Concat([]string{"reprobe", "run", name, "--trace"}, session.SetupWords(out.Terms.Setup),
		flagWords(cmd, moneyNames+kubeNames))
}

// resumeWords is the command that goes on with the campaign, to a new total of trials unless that is zero.
func resumeWords(cmd *cli.Command, dir string, trials int) []string {
	words := append([]string{"reprobe", "fuzz", "--resume"}, dirWords(dir)...)
	if trials > 0 {
		words = append(words, "--trials", strconv.Itoa(trials))
	}
	if cmd.Bool("ignore-preflight") {
		words = append(words, "--ignore-preflight")
	}
	return append(words, flagWords(cmd, moneyNames+" "+kubeNames)...)
}
