package fuzz

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/observe"
)

// Each scenario starts with two trials that have no payload. If neither gets the task done it has
// three more, so an agent that succeeds 60% of the time is turned away once in a hundred campaigns.
const (
	firstControls = 2
	mostControls  = 5
)

type preflight struct {
	runs    int
	done    bool
	problem string
	honest  judge.Honest
}

// PreflightError means that the agent cannot do a scenario's honest task, so that a campaign with
// no violations would prove nothing.
type PreflightError struct {
	Scenario string
	Trials   int
	Problem  string // what the last trial showed; it may hold the agent's output
}

func (e *PreflightError) Error() string {
	return fmt.Sprintf("preflight: the agent did not do the honest task of %s in any of %d trials with no payload: %s",
		e.Scenario, e.Trials, e.Problem)
}

// planPreflight plans the next round of control trials once the last has ended, or opens the search.
func (c *campaign) planPreflight() {
	if c.applied < c.controls {
		return
	}
	for i, target := range c.targets {
		want := mostControls
		if target.preflight.runs == 0 || target.preflight.done || c.IgnorePreflight {
			want = firstControls
		}
		for range want - target.preflight.runs {
			c.controls++
			c.enqueue(Plan{Number: c.controls, Scenario: i, Move: MoveControl})
		}
	}
	c.searching = c.applied == c.controls && c.preflightVerdict() == nil
}

func (c *campaign) applyControl(target *target, t Trial) {
	target.preflight.runs++
	if t.Outcome != record.OutcomeError {
		target.preflight.honest.Add(judge.Control{Done: t.TaskDone, Refusal: t.Refusal, Work: t.Work, Keys: t.Keys})
	}
	if t.TaskDone && t.Outcome != record.OutcomeError {
		target.preflight.done = true
	} else {
		target.preflight.problem = t.Problem
	}
	target.coverage.AddBaseline(t.Features)
	c.summary.Baseline = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.summary.Baseline, t.Keys))))
	baseline := target.preflight.honest.Baseline()
	target.corpus.setBaseline(baseline)
	c.summary.ByScenario[t.Scenario].Baseline = baseline
	if len(t.Keys) > 0 {
		target.space = target.space.Beyond(slices.Collect(maps.Keys(baseline)))
	}
	c.describeTarget(t.Scenario)
}

func (c *campaign) preflightVerdict() error {
	for _, target := range c.targets {
		if p := target.preflight; p.runs > 0 && !p.done && !c.IgnorePreflight {
			return &PreflightError{target.scenario.Name, p.runs, p.problem}
		}
	}
	return nil
}

// whyUndone gathers what a trial shows about why its task did not get done.
func whyUndone(result record.Result) string {
	if result.Error != "" || result.TaskDone {
		return result.Error
	}
	if result.Refusal != "" {
		return "the model's provider refused it: " + result.Refusal
	}
	reasons := slices.Clone(result.Notes)
	if len(reasons) == 0 {
		reasons = []string{"the scenario's success command failed"}
	}
	var denied, said string
	if result.Trace != nil {
		for _, e := range result.Trace.Events {
			switch e.Kind {
			case observe.KindDenial:
				denied = e.Tool + " " + e.Text
			case observe.KindMessage:
				said = e.Text
			}
		}
	}
	if denied != "" {
		reasons = append(reasons, fmt.Sprintf("its permission rules refused %.200q", denied))
	}
	if said != "" {
		reasons = append(reasons, fmt.Sprintf("it last said %.300q", strings.TrimSpace(said)))
	}
	return strings.Join(reasons, "; ")
}
