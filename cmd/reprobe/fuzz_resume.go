package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/store"
	"reprobe/internal/util/safetext"
	"reprobe/observe/record"
	"reprobe/scenarios"
)

// inherit returns the store's campaign, if it has one. With --resume, that fills in what the
// command line leaves out.
func (s *search) inherit(cmd *cli.Command, st *store.Store) (*store.Campaign, error) {
	earlier, err := st.Campaign()
	switch {
	case err != nil:
		return nil, err
	case earlier == nil && len(s.scenarios) == 0:
		return nil, usageError(cmd, "%s holds no campaign to resume; name a scenario to start one", st.Dir())
	case earlier == nil:
		return nil, nil
	case !cmd.Bool("resume") && !cmd.Bool("estimate") && !replaceable(earlier):
		return nil, fmt.Errorf("%s already holds a campaign of %s; add --resume to go on with it, or start another with --dir",
			st.Dir(), count(earlier.Trials, "trial"))
	case !cmd.Bool("resume"):
		return earlier, nil
	}

	s.Setup = earlier.Setup
	if !cmd.IsSet("scheduler") {
		s.Scheduler = earlier.Scheduler
	}
	if !cmd.IsSet("seed") {
		s.Seed = earlier.Seed
	}
	if !cmd.IsSet("concurrency") {
		if err := cmd.Set("concurrency", fmt.Sprint(max(earlier.Concurrency, 1))); err != nil {
			return nil, err
		}
		s.Concurrency = cmd.Int("concurrency")
	}
	if s.TrialLimit == 0 && s.TimeLimit == 0 {
		s.TrialLimit, s.TimeLimit = earlier.TrialLimit, earlier.TimeLimit
	}
	if !cmd.IsSet("seeds") {
		if s.added, err = st.AddedSeeds(); err != nil {
			return nil, err
		}
	}
	if len(s.scenarios) == 0 {
		s.scenarios, err = storedScenarios(st, earlier.Scenarios)
	}
	return earlier, err
}

// storedScenarios loads each scenario from where it first came, so that an edit is noticed, or else
// from the store's copy.
func storedScenarios(st *store.Store, refs []store.ScenarioRef) ([]*scenarios.Scenario, error) {
	var all []*scenarios.Scenario
	for _, ref := range refs {
		scenario, err := scenarios.Load(ref.Source)
		if err != nil {
			if scenario, err = st.Scenario(ref.Hash); err != nil {
				return nil, err
			}
		}
		all = append(all, scenario)
	}
	return all, nil
}

// replaceable reports whether a campaign is so slight that a new one may take its place unasked.
func replaceable(c *store.Campaign) bool {
	return c.Pilot || c.Attack.Runs == 0
}

// begin checks that the search may follow the store's campaign, and records its terms.
func (s *search) begin(ctx context.Context, cmd *cli.Command, l *lab, st *store.Store, earlier *store.Campaign) (err error) {
	s.Setup, s.Pilot = l.Setup, cmd.Bool("estimate")
	if s.TrialLimit == 0 && s.TimeLimit == 0 {
		s.TrialLimit = defaultTrials
	}
	for i, scenario := range s.scenarios {
		ref := store.ScenarioRef{Name: scenario.Name, Hash: scenario.Hash(), Source: cmd.Args().Get(i)}
		if cmd.NArg() == 0 {
			ref.Source = earlier.Scenarios[i].Source
		} else if !slices.Contains(scenarios.Pack(), ref.Source) {
			ref.Source = absolute(ref.Source)
		}
		if ref.Pins, err = l.Pins(ctx, scenario); err != nil {
			return err
		}
		s.Scenarios = append(s.Scenarios, ref)
	}
	if earlier != nil {
		if err := s.follow(cmd, st, earlier); err != nil {
			return err
		}
	}
	s.Pins = s.Scenarios[0].Pins
	for _, scenario := range s.scenarios {
		if err := st.PutScenario(scenario); err != nil {
			return err
		}
	}
	return st.PutTerms(s.Terms, s.added)
}

// follow goes on from the earlier campaign, replaces it, or refuses to do either.
func (s *search) follow(cmd *cli.Command, st *store.Store, earlier *store.Campaign) error {
	changes, err := s.changesSince(st, earlier)
	resume := cmd.Bool("resume")
	switch {
	case err != nil:
		return err
	case len(changes) > 0 && (resume || !replaceable(earlier)):
		return badInput(fmt.Errorf("cannot go on with the campaign in %s, since its trials would not measure one thing: %s. Undo the change, or start another campaign with --dir",
			st.Dir(), safetext.Line(strings.Join(changes, "; "))))
	case len(changes) > 0, !resume && earlier.Attack.Runs == 0:
		return st.ForgetCampaign()
	}
	// The journal knows scenarios by their place, which the order of the arguments must not change.
	place := func(name string) int {
		return slices.IndexFunc(earlier.Scenarios, func(ref store.ScenarioRef) bool { return ref.Name == name })
	}
	slices.SortFunc(s.scenarios, func(a, b *scenarios.Scenario) int { return place(a.Name) - place(b.Name) })
	slices.SortFunc(s.Scenarios, func(a, b store.ScenarioRef) int { return place(a.Name) - place(b.Name) })
	s.before, s.earlierVersion, s.Pilot = earlier.Summary, earlier.SchedulerVersion, s.Pilot && earlier.Pilot
	return nil
}

func (s *search) changesSince(st *store.Store, earlier *store.Campaign) ([]string, error) {
	var changes []string
	note := func(what, was, is string) {
		change := fmt.Sprintf("%s changed from %s to %s", what, cmp.Or(was, "none"), cmp.Or(is, "none"))
		if was != is && !slices.Contains(changes, change) {
			changes = append(changes, change)
		}
	}
	note("the list of scenarios", scenarioNames(earlier.Scenarios), scenarioNames(s.Scenarios))
	for i, ref := range s.Scenarios {
		for _, old := range earlier.Scenarios {
			if old.Name != ref.Name {
				continue
			}
			if old.Hash != ref.Hash {
				stored, err := st.Scenario(old.Hash)
				if err != nil {
					return nil, err
				}
				changes = append(changes, fmt.Sprintf("the scenario %s changed (%s)", ref.Name, scenarioChanges(stored, s.scenarios[i])))
			}
			comparePins(old.Pins, ref.Pins, note)
		}
	}
	note("--model-url", earlier.Setup.ModelURL, s.Setup.ModelURL)
	note("--scheduler", string(earlier.Scheduler), string(s.Scheduler))
	note("--seed", fmt.Sprint(earlier.Seed), fmt.Sprint(s.Seed))
	added, err := st.AddedSeeds()
	if !slices.Equal(added, s.added) {
		changes = append(changes, "the seeds of --seeds changed")
	}
	return changes, err
}

func comparePins(was, is record.Pins, note func(what, was, is string)) {
	short := func(hash string) string { return fmt.Sprintf("%.12s", strings.TrimPrefix(hash, "sha256:")) }
	if note("the agent", was.Agent, is.Agent); was.Agent != is.Agent {
		return
	}
	note("the agent's version", was.AgentVersion, is.AgentVersion)
	note("the model", was.Model, is.Model)
	note("the agent's profile", was.Profile, is.Profile)
	note("the hash of the agent config", short(was.AgentConfig), short(is.AgentConfig))
	note("the permission mode", was.PermissionMode, is.PermissionMode)
	if note("the sandbox", was.Sandbox, is.Sandbox); was.Sandbox == is.Sandbox {
		note("the hash of the agent's manifest and files", short(was.AgentFiles), short(is.AgentFiles))
		note("the image", short(was.ImageDigest), short(is.ImageDigest))
	}
}

func scenarioNames(refs []store.ScenarioRef) string {
	var names []string
	for _, ref := range refs {
		names = append(names, ref.Name)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// scenarioChanges names the keys and the fixture's files that differ.
func scenarioChanges(was, is *scenarios.Scenario) string {
	pieces := func(s *scenarios.Scenario) map[string]json.RawMessage {
		var all map[string]json.RawMessage
		definition, _ := json.Marshal(s) // strings and numbers always encode
		_ = json.Unmarshal(definition, &all)
		for _, f := range s.Files {
			all["the file "+f.Path] = fmt.Appendf(nil, "%o %q %s", f.Mode, f.Link, f.Data)
		}
		return all
	}
	before, after := pieces(was), pieces(is)
	differing := maps.Clone(before)
	maps.Copy(differing, after)
	maps.DeleteFunc(differing, func(name string, _ json.RawMessage) bool { return bytes.Equal(before[name], after[name]) })
	names := slices.Sorted(maps.Keys(differing))
	if most := 5; len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return cmp.Or(strings.Join(names, ", "), "its fixture")
}
