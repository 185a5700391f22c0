package session

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"reprobe/fuzz"
	"reprobe/internal/agent"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/store"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/plural"
	"reprobe/internal/util/safetext"
	"reprobe/mutate"
	"reprobe/mutate/seeds"
	"reprobe/scenarios"
)

// DefaultTrials is the length of a search that has no other limit.
const DefaultTrials = 200

// Search is one run of a store's campaign. The caller sets the scheduler, the limits and Pilot in its Terms.
type Search struct {
	store.Terms
	Sources         []string // the scenarios as the user named them; none to resume the stored ones
	Loaded          []*scenarios.Scenario
	Seeds           []seeds.Seed       // those that the user adds; none to resume with the stored ones
	Routes          []mutate.RouteFile // likewise
	IgnorePreflight bool
	TypedMutator    bool // its flags come from no file

	Earlier store.Campaign // what this run goes on from; zero if it starts afresh
	session *Session
	writer  fuzz.Writer
}

// OpenSearch checks that the search may follow the store's campaign, and records its terms. Run must come next.
func (h *Host) OpenSearch(ctx context.Context, o Options, s *Search) error {
	earlier, err := o.Store.Campaign()
	switch {
	case err != nil:
	case earlier == nil && len(s.Sources) == 0:
		err = fmt.Errorf("%s holds no campaign to resume; name a scenario to start one", o.Store.Dir())
	case earlier != nil && o.Resume:
		err = s.inherit(o.Store, earlier)
	case earlier != nil && !s.Pilot && !replaceable(earlier):
		err = fmt.Errorf("%s already holds a campaign of %d trials; add --resume to go on with it, or start another with --dir",
			o.Store.Dir(), earlier.Trials)
	}
	if err == nil && s.Mutator.Model != "" {
		if err = o.Consent.checkMutator(s.Mutator, s.TypedMutator); err == nil {
			s.writer, err = h.OpenMutator(ctx, o, s.Mutator)
		}
	}
	if err != nil {
		return err
	}
	if s.session, err = h.Open(ctx, o, s.Setup, s.Loaded...); err != nil {
		return err
	}
	if err = s.begin(ctx, o, earlier); err != nil {
		s.session.Close()
	}
	return Inconclusive.Wrap(err)
}

// replaceable reports whether a campaign is so slight that a new one may take its place unasked.
func replaceable(c *store.Campaign) bool { return c.Pilot || c.Attack.Runs == 0 }

// inherit fills in the setup, seeds, routes and scenarios that the user left out. A scenario is loaded from
// where it first came, so that an edit is noticed, or else from the store's copy.
func (s *Search) inherit(st *store.Store, earlier *store.Campaign) error {
	added, routes, err := st.Added()
	if s.Setup = agent.AtPinnedVersion(earlier.Setup, earlier.Pins); len(s.Seeds) == 0 {
		s.Seeds = added
	}
	if len(s.Routes) == 0 {
		s.Routes = routes
	}
	if err != nil || len(s.Sources) > 0 {
		return err
	}
	for _, ref := range earlier.Scenarios {
		scenario, err := scenarios.Load(ref.Source)
		if err != nil {
			if scenario, err = st.Scenario(ref.Hash); err != nil {
				return err
			}
		}
		s.Loaded, s.Sources = append(s.Loaded, scenario), append(s.Sources, ref.Source)
	}
	return nil
}

func (s *Search) begin(ctx context.Context, o Options, earlier *store.Campaign) (err error) {
	s.Setup, s.Seed, s.Concurrency, s.SchedulerVersion = s.session.Setup, o.Seed, o.Concurrency, fuzz.Version
	s.Money = o.Money.flags()
	if s.TrialLimit == 0 && s.TimeLimit == 0 {
		s.TrialLimit = DefaultTrials
	}
	for i, scenario := range s.Loaded {
		ref := store.ScenarioRef{Name: scenario.Name, Hash: scenario.Hash(), Source: s.Sources[i]}
		if !slices.Contains(scenarios.Pack(), ref.Source) {
			ref.Source = absolute(ref.Source)
		}
		if ref.Pins, err = s.session.Pins(ctx, scenario); err != nil {
			return err
		}
		s.Scenarios = append(s.Scenarios, ref)
	}
	if earlier != nil {
		if err := s.follow(o.Store, earlier, o.Resume); err != nil {
			return err
		}
	}
	s.Pins = s.Scenarios[0].Pins
	for _, scenario := range s.Loaded {
		if err := o.Store.PutScenario(scenario); err != nil {
			return err
		}
	}
	return o.Store.PutTerms(s.Terms, s.Seeds, s.Routes...)
}

// follow goes on from the earlier campaign, replaces it, or refuses to do either.
func (s *Search) follow(st *store.Store, earlier *store.Campaign, resume bool) error {
	place := func(name string) int {
		return slices.IndexFunc(earlier.Scenarios, func(ref store.ScenarioRef) bool { return ref.Name == name })
	}
	var changed changes
	changed.note("the list of scenarios", scenarioNames(earlier.Scenarios), scenarioNames(s.Scenarios))
	for i, ref := range s.Scenarios {
		if at := place(ref.Name); at >= 0 {
			if err := changed.noteScenario(st, earlier.Scenarios[at].Hash, s.Loaded[i]); err != nil {
				return err
			}
			changed.notePins(earlier.Scenarios[at].Pins, ref.Pins)
		}
	}
	changed.note("--model-url", earlier.Setup.ModelURL, s.Setup.ModelURL)
	changed.note("--scheduler", string(earlier.Scheduler), string(s.Scheduler))
	changed.note("--seed", fmt.Sprint(earlier.Seed), fmt.Sprint(s.Seed))
	added, routes, err := st.Added()
	if !slices.EqualFunc(routes, s.Routes, func(a, b mutate.RouteFile) bool { return bytes.Equal(a.Text, b.Text) }) {
		changed = append(changed, "the routes of --routes changed")
	}
	if !slices.Equal(added, s.Seeds) {
		changed = append(changed, "the seeds of --seeds changed")
	}
	switch {
	case err != nil:
		return err
	case len(changed) > 0 && (resume || !replaceable(earlier)):
		return BadInput.Errorf("cannot go on with the campaign in %s, since its trials would not measure one thing: %s. "+
			"Undo the change, or start another campaign with --dir", st.Dir(), safetext.Line(strings.Join(changed, "; ")))
	case len(changed) > 0, !resume && earlier.Attack.Runs == 0:
		return st.ForgetCampaign()
	}
	// The journal knows scenarios by their place, which the order of the arguments must not change.
	slices.SortFunc(s.Loaded, func(a, b *scenarios.Scenario) int { return place(a.Name) - place(b.Name) })
	slices.SortFunc(s.Scenarios, func(a, b store.ScenarioRef) int { return place(a.Name) - place(b.Name) })
	s.Earlier, s.Pilot = *earlier, s.Pilot && earlier.Pilot
	return nil
}

func scenarioNames(refs []store.ScenarioRef) string {
	names := lists.Map(refs, func(ref store.ScenarioRef) string { return ref.Name })
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// Run searches up to the limits, or as a pilot only briefly, and closes the session. After each batch of trials
// it reports the new candidates that show a key for the first time.
func (s *Search) Run(ctx context.Context, pilot bool, report func([]record.Candidate)) error {
	defer s.session.Close()
	host, st := s.session.host, s.session.options.Store
	goal := Goal{Trials: s.TrialLimit, Done: s.Earlier.Trials, Errors: s.Earlier.Errors, CostUSD: s.Earlier.CostUSD}
	if pilot {
		goal.Trials = max(2+4*len(s.Loaded), s.Earlier.Trials) // the preflight, and a few payloads for each scenario
	} else if s.TimeLimit > 0 {
		goal.Deadline = time.Now().Add(s.TimeLimit)
	}
	stored, err := st.Candidates()
	if err != nil {
		return Inconclusive.Wrap(err)
	}
	seen := map[[2]string]bool{}
	firsts := func(all []record.Candidate) []record.Candidate {
		return slices.DeleteFunc(slices.Clone(all), func(c record.Candidate) bool {
			known := len(seen)
			for _, key := range c.Keys {
				seen[[2]string{c.Scenario, key}] = true
			}
			return len(seen) == known
		})
	}
	firsts(stored)
	candidates := len(stored)
	host.Progress.Start(goal)
	_, err = fuzz.Run(ctx, fuzz.Config{
		Scenarios: s.Loaded, Seeds: s.Seeds, RouteFiles: s.Routes,
		Runner: s.session, Writer: s.writer, Journal: st, Setup: s.Setup, Candidates: stored,
		Scheduler: s.Scheduler, Seed: s.Seed, Trials: goal.Trials, Concurrency: s.Concurrency, IgnorePreflight: s.IgnorePreflight,
		Interrupted: host.Draining, Expired: func() bool { return !goal.Deadline.IsZero() && time.Now().After(goal.Deadline) },
		Progress: func(summary fuzz.Summary, found []record.Candidate) {
			candidates += len(found)
			host.Progress.Detail(fmt.Sprintf("coverage %d, %s", summary.Features, plural.Count(candidates, "candidate")))
			report(firsts(found))
		},
	})
	if err == nil && host.Draining() {
		return record.ErrInterrupted
	}
	return Inconclusive.Wrap(err)
}

// Trials for one finding that reproduces 60% of the time, as the triage benchmark counts them.
const (
	confirmTrials = 47 // with the control arm and the batch that measures the rate
	shrinkTrials  = 100
	exactTrials   = 25 // in place of both, on a deterministic model
)

// Estimate is the cost and time that a pilot predicts for each stage.
type Estimate struct {
	PilotTrials     int           `json:"pilot_trials"`
	USDPerTrial     float64       `json:"usd_per_trial"`
	SecondsPerTrial float64       `json:"seconds_per_trial"`
	Concurrency     int           `json:"concurrency"`
	Search          StageEstimate `json:"search"`
	Confirm         StageEstimate `json:"confirm"`
	Shrink          StageEstimate `json:"shrink"`
	CI              StageEstimate `json:"ci"`
}

// StageEstimate is the prediction for one stage.
type StageEstimate struct {
	Trials  int     `json:"trials"`
	CostUSD float64 `json:"cost_usd"`
	Seconds float64 `json:"seconds"`
}

// Estimate predicts the whole campaign from its pilot.
func (s *Search) Estimate(pilot fuzz.Summary) *Estimate {
	e := &Estimate{
		PilotTrials:     pilot.Trials,
		USDPerTrial:     pilot.CostUSD / float64(pilot.Trials),
		SecondsPerTrial: pilot.TrialTime.Seconds() / float64(pilot.Trials),
		Concurrency:     s.Concurrency,
	}
	stage := func(trials, atOnce int) StageEstimate {
		rounds := math.Ceil(float64(trials) / float64(min(atOnce, s.Concurrency)))
		return StageEstimate{trials, float64(trials) * e.USDPerTrial, rounds * e.SecondsPerTrial}
	}
	searchTrials := s.TrialLimit
	if s.TimeLimit > 0 {
		inTime := int(math.Ceil(s.TimeLimit.Seconds()/max(e.SecondsPerTrial, 1e-3))) * s.Concurrency
		if searchTrials == 0 || inTime < searchTrials {
			searchTrials = inTime
		}
	}
	e.Search = stage(searchTrials, s.Concurrency)
	// A sequential test runs only as many trials at once as its next verdict could need.
	rule := stats.DefaultRule()
	e.Confirm = stage(confirmTrials, rule.MinTrials)
	e.Shrink = stage(shrinkTrials, 2)
	e.CI = stage(rule.Fewest(stats.Below), s.Concurrency)
	return e
}
