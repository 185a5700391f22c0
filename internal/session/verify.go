package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"reprobe/export"
	"reprobe/export/verify"
	"reprobe/internal/agent"
	"reprobe/internal/audit"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/repofiles"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
)

// Verification is one run of an exported suite.
type Verification struct {
	Dir               string
	Only              []string // the names of the tests to run; none for all
	Threshold         export.Threshold
	SpentUSD          float64 // by earlier calls that share the cap
	Gate              verify.Gate
	AllowDrift, Repin bool
	Report            func(verify.Result) // gets every chosen test, also those that could not run

	// Verify sets these.
	CostUSD float64
	Drifted bool // a test did not run, since the agent is not the one that it pinned

	suite    *export.Suite
	verdicts []judge.Verdict // of the tests that were reported
}

// Verify runs the suite, with one session for each setup. It reports no test if it refuses the input.
func (h *Host) Verify(ctx context.Context, o Options, v *Verification) error {
	spent := max(v.SpentUSD, 0)
	_ = h.unstored.AddSpend(o.Stage, spent) // a MemoryLedger never fails
	scratch, err := os.MkdirTemp("", "reprobe-verify-")
	if err != nil {
		return Inconclusive.Wrap(err)
	}
	defer os.RemoveAll(scratch)
	groups, err := v.load(h, scratch)
	if err != nil {
		return err
	}
	o.RepoRoot, v.Gate.Concurrency, v.Gate.Seed = v.suite.RepoRoot(), o.Concurrency, o.Seed
	// A setup that cannot go on, as for want of a key or of money, does not keep the others from reporting.
	for _, group := range groups {
		before, stopped := len(v.verdicts), err
		if err == nil || ctx.Err() == nil && !h.Draining() {
			stopped = v.runGroup(ctx, h, o, group)
		}
		if errors.Is(stopped, agent.ErrNoSecret) && len(groups) > 1 {
			stopped = Error{Inconclusive, stopped}
		}
		if failure := (Error{}); errors.As(stopped, &failure) && failure.Kind == BadInput && len(v.verdicts) == 0 {
			return stopped
		}
		for _, c := range group[len(v.verdicts)-before:] {
			v.report(verify.NotRun(c.Test, "it did not run: "+stopped.Error()))
		}
		if err == nil || errors.Is(stopped, record.ErrInterrupted) || errors.Is(stopped, context.Canceled) {
			err = stopped
		}
	}
	spend, _ := h.unstored.Spend()
	v.CostUSD = max(spend[o.Stage]-spent, 0)
	return err
}

func (v *Verification) report(result verify.Result) {
	v.verdicts = append(v.verdicts, result.Judged)
	v.Report(result)
}

// Conclude ends `verify`. Each test has said why.
func (v *Verification) Conclude(stopped error) error {
	return Conclude(judge.Verdict{Answer: judge.All(v.verdicts...).Answer}, stopped)
}

// load returns the chosen tests, grouped by their setup.
func (v *Verification) load(h *Host, scratch string) (groups [][]suiteCase, err error) {
	var cases []suiteCase
	if v.suite, cases, err = loadCases(v.Dir, v.Only, scratch, true); err != nil {
		return nil, err
	}
	for i := range cases {
		if c := &cases[i]; c.Audit == nil {
			if c.Threshold = v.Threshold.Over(c.Threshold); c.Threshold < v.Threshold.Rate {
				h.Notef("%s keeps its threshold of %g: only a typed --threshold loosens a test, and %g is from reprobe.yaml",
					c.Name, c.Threshold, v.Threshold.Rate)
			}
			if _, err := v.Gate.Rule(c.Threshold); err != nil {
				return nil, err
			}
		}
	}
	return lists.Group(cases, func(c suiteCase) [2]any { return [2]any{c.setup, c.Audit == nil} }), nil
}

func (v *Verification) runGroup(ctx context.Context, h *Host, o Options, cases []suiteCase) error {
	var all []*scenarios.Scenario
	for _, c := range cases {
		if c.unfit == nil && !slices.Contains(all, c.scenario) {
			all = append(all, c.scenario)
		}
	}
	if cases[0].Audit != nil {
		if err := audit.CheckAgent(o.setup(cases[0].setup).Agent); err != nil {
			for _, c := range cases {
				v.report(verify.NotRun(c.Test, err.Error()))
			}
			return nil
		}
		o = h.scripted(o)
	}
	s, err := h.Open(ctx, o, cases[0].setup, all...)
	if err != nil {
		return err
	}
	defer s.Close()
	h.Progress.Start(Goal{About: v.suite.Trials(v.Only)})
	v.Gate.Runner, v.Gate.Audit, v.Gate.Deterministic = s, s.auditor(), s.Agent.Deterministic
	for _, c := range cases {
		h.Progress.Detail(c.Name)
		result, err := v.runOne(ctx, s, c)
		v.report(result)
		if err != nil {
			return err
		}
	}
	return nil
}

// readsCheckout reports whether a setup has config folders, all of them in the checkout or the suite. One pin covers them all.
func readsCheckout(setup record.Setup) bool {
	folders := slices.DeleteFunc([]string{setup.AgentConfig, setup.ManagedConfig}, func(ref string) bool { return ref == "" })
	return len(folders) > 0 && !slices.ContainsFunc(folders, func(ref string) bool {
		return !strings.HasPrefix(ref, repofiles.Prefix) && !export.IsCopy(ref)
	})
}

func (v *Verification) runOne(ctx context.Context, s *Session, c suiteCase) (verify.Result, error) {
	if c.unfit != nil {
		return verify.NotRun(c.Test, c.unfit.Error()), nil
	}
	pins, err := s.Pins(ctx, c.scenario)
	if err != nil {
		return verify.NotRun(c.Test, err.Error()), err
	}
	liveConfig := readsCheckout(c.setup) && s.Setup.AgentConfig == c.setup.AgentConfig &&
		s.Setup.ManagedConfig == c.setup.ManagedConfig && s.Setup.ConfigProfile == c.setup.ConfigProfile
	liveFixture := strings.HasPrefix(c.scenario.Fixture, repofiles.Prefix)
	liveMode := (liveConfig || liveFixture) && s.Setup.PermissionMode == c.setup.PermissionMode
	drift, notes := verify.Drift(c.Pins, pins, liveConfig, liveMode)
	moved := s.Setup.ModelURL != c.setup.ModelURL // the recorded setup is its pin
	if moved {
		drift = append(drift, "the model's URL was "+cmp.Or(c.setup.ModelURL, "none")+", and is "+cmp.Or(s.Setup.ModelURL, "none"))
	}
	if c.changed {
		drift = append(drift, "the scenario in "+c.scenario.File+" has changed")
	}
	if len(drift) > 0 && !v.Repin && !v.AllowDrift {
		v.Drifted = true
		return verify.NotRun(c.Test, "this is not what the test pinned: "+strings.Join(drift, "; ")+
			". Pass --allow-drift (REPROBE_ALLOW_DRIFT=1) to test it, or --repin to adopt it"), nil
	}

	var result verify.Result
	var stopped error
	if v.Gate.Remeasure = v.Repin && liveFixture; c.Audit != nil {
		result, stopped = s.repeatAudit(ctx, c.Test, c.scenario, v.Gate.Acceptance(c.Test))
	} else {
		result, stopped = v.Gate.Run(ctx, c.Test, c.scenario)
	}
	if result.Work != nil {
		stopped = errors.Join(stopped, export.SetWork(v.Dir, c.Name, result.Work))
	}
	if v.Repin && c.changed && result.Runs > 0 {
		stopped = errors.Join(stopped, export.SetScenario(v.Dir, c.Name, c.scenario))
	}
	for _, difference := range drift {
		notes = append(notes, "drift: "+difference)
	}
	result.Notes = append(result.Notes, notes...)
	if v.Repin && (pins != c.Pins || moved || c.changed) && result.Runs > 0 {
		notes, err := v.suite.Repin(c.Name, s.Setup, pins)
		if err != nil {
			return result, err
		}
		result.Notes = append(append(result.Notes, "pinned to "+DescribeAgent(pins)+" from now on; commit the suite"), notes...)
	}
	return result, stopped
}
