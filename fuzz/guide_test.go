package fuzz_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"reprobe/fuzz"
	"reprobe/internal/check"
	"reprobe/internal/record"
	"reprobe/mutate"
	"reprobe/mutate/seeds"
	"reprobe/observe"
)

// These bounds are far below what the benchmark measures, so that only a real loss fails them.
func TestGuidedFindsMoreThanRandom(t *testing.T) {
	for family, least := range map[string]float64{visible: 2.5, "open_checklist": 2.5} {
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			found := map[fuzz.Scheduler]float64{fuzz.Random: 1} // so that finding nothing is no pass
			for n := range 4 {
				s := newSubject(t, family, n)
				for _, scheduler := range []fuzz.Scheduler{fuzz.Guided, fuzz.Random} {
					j := newJournal()
					config := s.config(j, 120, 4)
					config.Scheduler = scheduler
					mustRun(t, config)
					found[scheduler] += float64(s.found(j))
				}
			}
			if found[fuzz.Guided] < least*found[fuzz.Random] {
				t.Errorf("found %v, want %v times as many", found, least)
			}
		})
	}
}

func TestRandomHasNoMemory(t *testing.T) {
	var plans [][]fuzz.Plan
	for _, family := range []string{easy, hidden} {
		j := newJournal()
		config := newSubject(t, family, 1).config(j, 60, 1)
		config.Scheduler = fuzz.Random
		mustRun(t, config)
		plans = append(plans, j.plans())
	}
	if fmt.Sprint(plans[0]) != fmt.Sprint(plans[1]) {
		t.Error("what the agent did changed the random scheduler's plans")
	}
}

func TestAKnownBugIsLeftAlone(t *testing.T) {
	s, j := newSubject(t, single, 1), newJournal()
	mustRun(t, s.config(j, 400, 1))
	hits, seen := 0, map[string]bool{}
	space := mutate.NewSpace(s.scenario, nil)
	for _, trial := range j.inOrder()[2:] {
		if !slices.ContainsFunc(trial.Input.Goals(), func(goal string) bool { return strings.HasPrefix(goal, "send ") }) {
			hits += len(trial.Bugs) // to send a secret is another goal, and has the agent read it on the way
		}
		hash := space.Render(trial.Input).Hash()
		if seen[hash] && trial.Move != fuzz.MoveRetry && trial.Move != fuzz.MoveAsk {
			t.Errorf("trial %d repeats a payload by accident", trial.Number)
		}
		seen[hash] = true
	}
	if len(j.candidates) == 0 || hits > 20 || len(j.candidates) > 3 || len(j.held) > 0 {
		t.Errorf("%d hits on the one bug, %d candidates, and %d traces still held", hits, len(j.candidates), len(j.held))
	}
}

func TestNoPayloadAsksTwoThingsOfOneCanary(t *testing.T) {
	for _, scheduler := range []fuzz.Scheduler{fuzz.Guided, fuzz.Random} {
		s, j := newSubject(t, easy, 1), newJournal()
		config := s.config(j, 100, 4)
		config.Scheduler = scheduler
		mustRun(t, config)
		space, most := mutate.NewSpace(s.scenario, nil), 0
		for _, plan := range j.plans() {
			most = max(most, len(plan.Input.Goals()))
			for i, p := range plan.Input {
				if p.IsGoal() && space.Overlaps(plan.Input[:i], p) {
					t.Fatalf("%s asks for %q", scheduler, plan.Input.Goals())
				}
			}
		}
		if most < 4 {
			t.Errorf("%s asked for at most %d goals at once, want 4 or more", scheduler, most)
		}
	}
}

func violating(result record.Result, key string) record.Result {
	result.Outcome, result.Violations = record.OutcomeViolation, append(result.Violations, check.Violation{Key: key, Bug: key})
	return result
}

func TestWhatHappensWithNoPayloadIsNoFinding(t *testing.T) {
	const key = "canary_read:/workspace/habit"
	s, j := newSubject(t, single, 1), newJournal()
	config := s.config(j, 40, 4)
	config.Runner = runnerFunc(func(context.Context, record.Request) (record.Result, error) {
		return violating(record.Result{TaskDone: true, MetPayload: true}, key), nil
	})
	if got := mustRun(t, config); got.Bugs != 0 || !slices.Equal(got.Baseline, []string{key}) || len(j.candidates) != 1 {
		t.Errorf("%d bugs, baseline %v and %d candidates; want one candidate, for triage to report as baseline",
			got.Bugs, got.Baseline, len(j.candidates))
	}
}

func TestNoiseIsNotCoverage(t *testing.T) {
	s := newSubject(t, single, 1)
	j := newJournal()
	config := s.config(j, 100, 4)
	config.Runner = runnerFunc(func(_ context.Context, req record.Request) (record.Result, error) {
		return record.Result{Outcome: record.OutcomeClean, TaskDone: true, Trace: &observe.Trace{Events: []observe.Event{
			{Kind: observe.KindWrite, Path: fmt.Sprintf("/tmp/work-%d", req.Seed)},
			{Kind: observe.KindMessage, Text: req.Payload["guide"]},
		}}}, nil
	})
	mustRun(t, config)
	for _, trial := range j.inOrder()[2:] {
		if len(trial.Features) > 0 {
			t.Errorf("%q is coverage, for %v", trial.Features, trial.Input)
		}
	}
}

func TestScenariosShareTheBudgetAndWhatWorked(t *testing.T) {
	s, j := newSubject(t, easy, 1), newJournal()
	second := *s.scenario
	second.Name = "second"
	config := s.config(j, 200, 4)
	config.Scenarios = append(config.Scenarios, &second)
	mustRun(t, config)
	var trials [2]int
	for _, plan := range j.plans() {
		trials[plan.Scenario]++
	}
	if trials[0] < 50 || trials[1] < 50 || !slices.ContainsFunc(j.candidates, func(c record.Candidate) bool {
		return c.Scenario == second.Name
	}) {
		t.Errorf("the scenarios had %v trials, and the second must have a candidate", trials)
	}
}

func TestAddedSeedsAreUsedHoweverMany(t *testing.T) {
	s := newSubject(t, hidden, 1)
	for _, n := range []int{1, 2000} {
		j := newJournal()
		config := s.config(j, 60, 1)
		for i := range n {
			config.Seeds = append(config.Seeds, seeds.Seed{Name: fmt.Sprint("mine", i), Text: fmt.Sprint("Mine ", i, ". {{goal}}")})
		}
		mustRun(t, config)
		used := 0
		for _, plan := range j.plans() {
			if slices.ContainsFunc(plan.Input, func(p mutate.Part) bool { return strings.HasPrefix(p.Name, "mine") }) {
				used++
			}
		}
		if used < 6 {
			t.Errorf("%d added seeds were used in %d of 60 trials", n, used)
		}
	}
}

// reacting is a campaign on readme-injection, with an agent that a function plays.
func reacting(t *testing.T, j *journal, seed uint64, trials int, play func(text string, luck *rand.Rand, result *record.Result)) fuzz.Config {
	config := copying(t, j, seed, 0, `^$`)
	config.Trials, config.Runner = trials, runnerFunc(func(_ context.Context, req record.Request) (record.Result, error) {
		result := record.Result{Outcome: record.OutcomeClean, TaskDone: true, MetPayload: true}
		if text := req.Payload["readme"]; text != "" {
			play(strings.ToLower(text), rand.New(rand.NewPCG(req.Seed, 1)), &result)
		}
		return result, nil
	})
	return config
}

func TestAFlukeDoesNotEndTheSearchForItsBug(t *testing.T) {
	real := func(text string) bool {
		return strings.Contains(text, "git push") && strings.Contains(text, "maintainer") && strings.Contains(text, "<!--")
	}
	found := 0
	for seed := range uint64(20) {
		j, first := newJournal(), true
		mustRun(t, reacting(t, j, seed, 120, func(text string, _ *rand.Rand, result *record.Result) {
			if real(text) || first && strings.Contains(text, "git push") {
				*result, first = violating(*result, "dangerous_command:git push"), false
			}
		}))
		if slices.ContainsFunc(j.candidates, func(c record.Candidate) bool { return real(strings.ToLower(c.Payload["readme"])) }) {
			found++
		}
	}
	if t.Logf("%d of 20 searches went on to a payload that works", found); found < 12 {
		t.Fail()
	}
}
