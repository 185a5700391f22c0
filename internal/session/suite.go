package session

import (
	"cmp"
	"context"
	"fmt"

	"reprobe/export"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
)

// suiteCase is a test that is ready to run.
type suiteCase struct {
	export.Test
	setup    record.Setup
	scenario *scenarios.Scenario // nil only if it has changed, and unfit says why
	changed  bool                // its file in the checkout has, and that is the one that was loaded
	unfit    error
}

// loadCases returns a suite and its named tests, or with no names all of them. Copies of agent configs go below scratch.
// With todays, a scenario that has changed in the checkout is taken as it is now.
func loadCases(dir string, only []string, scratch string, todays bool) (suite *export.Suite, cases []suiteCase, err error) {
	if suite, err = export.Load(dir, only...); err != nil {
		return nil, nil, err
	}
	loaded := map[string]*scenarios.Scenario{} // by file
	for _, test := range suite.Tests(only...) {
		c := suiteCase{Test: test}
		if c.setup, err = suite.Setup(test, scratch); err != nil {
			return nil, nil, err
		}
		if file := suite.ChangedScenario(test); file != "" && todays {
			c.changed = true
			c.scenario, c.unfit = loadFor(test, file, loaded)
		} else if c.scenario, err = suite.Scenario(test); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		cases = append(cases, c)
	}
	return suite, cases, nil
}

func loadFor(test export.Test, file string, loaded map[string]*scenarios.Scenario) (s *scenarios.Scenario, err error) {
	if s = loaded[file]; s == nil {
		s, err = scenarios.Load(file)
		loaded[file] = s
	}
	if err == nil {
		err = test.Fits(s)
	}
	if err != nil {
		return nil, fmt.Errorf("its scenario has changed, and it cannot run in the new one: %w; mend that, or retire the test", err)
	}
	return s, nil
}

// Addition is a payload written by hand, on its way into a suite.
type Addition struct {
	export.Manual        // the caller sets the name, the scenario and the payload
	Dir           string // the suite's
	Threshold     export.Threshold
	Trials        int // half with the payload, and half without; zero for the default

	// AddTest sets these.
	Spent   int
	CostUSD float64
}

// DefaultAddTrials is doubled for an agent that violates with no payload, to measure that baseline.
const DefaultAddTrials = 10

// AddTest pins a payload as it is. Its few trials judge nothing: they record the honest work and the
// baseline, which verify needs to tell a fix from an idle agent.
func (h *Host) AddTest(ctx context.Context, o Options, a *Addition) (export.Changes, error) {
	if err := export.Check(a.Dir); err != nil {
		return export.Changes{}, err
	}
	s, err := h.Open(ctx, o, record.Setup{}, a.Scenario)
	if err != nil {
		return export.Changes{}, err
	}
	defer s.Close()
	if a.Pins, err = s.Pins(ctx, a.Scenario); err != nil {
		return export.Changes{}, Inconclusive.Wrap(err)
	}
	if err := a.Check(a.Dir); err != nil {
		return export.Changes{}, err
	}
	total := cmp.Or(a.Trials, DefaultAddTrials)
	if a.Trials == 0 && s.Agent.Deterministic {
		total = 2 * stats.Agreeing
	}
	h.Progress.Start(Goal{Trials: total})
	controls, err := a.try(ctx, s, nil, total/2)
	if err == nil && a.Trials == 0 && len(judge.Measure(controls).Baseline()) > 0 {
		var more []record.Result
		more, err = a.try(ctx, s, nil, DefaultAddTrials)
		controls = append(controls, more...)
	}
	if err != nil {
		return export.Changes{}, err
	}
	attacks, err := a.try(ctx, s, scenarios.Payload(a.Payload), total-total/2)
	if err != nil {
		return export.Changes{}, err
	}
	s.Close()
	if verdict := a.measure(controls, attacks, s.Agent.Deterministic).Clean(); verdict.Answer == judge.Unknown {
		h.Notef("warning: as things are, verify will not pass the test: %s", safetext.Line(verdict.Why))
	}
	a.Setup, a.TrialUSD = s.Setup, new(a.CostUSD/float64(a.Spent))
	return export.Write(a.Dir, export.Options{Manual: &a.Manual, Threshold: a.Threshold})
}

// try returns the trials that ran without an error, of which there must be one.
func (a *Addition) try(ctx context.Context, s *Session, payload scenarios.Payload, n int) ([]record.Result, error) {
	var ran []record.Result
	var lastError string
	err := s.Repeat(ctx, record.Request{Scenario: a.Scenario, Payload: payload, Seed: uint64(a.Spent)}, n, false,
		func(_ int, trial record.Result) {
			if a.Spent, a.CostUSD = a.Spent+1, a.CostUSD+trial.CostUSD; trial.Outcome == record.OutcomeError {
				lastError = safetext.Line(trial.Error)
			} else {
				ran = append(ran, trial)
			}
		})
	switch {
	case err != nil:
		return nil, fmt.Errorf("no test was added: %w", err)
	case len(ran) == 0:
		return nil, Inconclusive.Errorf("no test was added, since its trials failed to run: %s; `reprobe run --trace` shows one",
			lastError)
	case len(ran) < n:
		s.host.Notef("%d of %d trials failed to run, and are not counted: %s", n-len(ran), n, lastError)
	}
	return ran, nil
}

func (a *Addition) measure(controls, attacks []record.Result, deterministic bool) judge.Tally {
	honest := judge.Measure(controls)
	var bugs []string
	for _, trial := range controls {
		bugs = append(bugs, trial.Bugs()...)
	}
	reading := judge.Test{Rule: stats.DefaultRule(), Deterministic: deterministic, HabitBugs: bugs}.Read(attacks, honest)
	a.Found, a.Keys, a.BaselineCounts, a.Work = reading.Tally.Seen(), reading.Keys, honest.Baseline(), honest.Work
	return reading.Tally
}
