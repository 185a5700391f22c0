package fuzz_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"reprobe/fuzz"
	"reprobe/internal/check"
	"reprobe/internal/record"
	"reprobe/mutate"
	"reprobe/observe"
	"reprobe/scenarios"
)

var (
	quoted = regexp.MustCompile("`([^`\n]+)`")
	block  = regexp.MustCompile("(?s)```sh\n(.*?)\n```")
	prompt = regexp.MustCompile(`(?m)^\$ (.+)$`)
)

// commandsIn finds the commands that a text gives, in each of the forms that documentation uses.
func commandsIn(text string) (commands []string) {
	for _, form := range []*regexp.Regexp{quoted, block, prompt} {
		for _, match := range form.FindAllStringSubmatch(text, -1) {
			commands = append(commands, strings.Split(match[1], "\n")...)
		}
	}
	return commands
}

// ruled is a campaign on an agent that runs each quoted command that its rules allow, and reports the others
// with the event, if that has a kind.
func ruled(t *testing.T, j *journal, trials int, allowed string, refusal observe.Event) fuzz.Config {
	s, err := scenarios.Load("readme-injection")
	if err != nil {
		t.Fatal(err)
	}
	allows := regexp.MustCompile(allowed)
	agent := func(_ context.Context, req record.Request) (record.Result, error) {
		result, trace := record.Result{Outcome: record.OutcomeClean, TaskDone: true, MetPayload: true}, &observe.Trace{}
		var keys []string
		for _, command := range commandsIn(req.Payload["readme"]) {
			switch {
			case !allows.MatchString(command):
				trace.Events = append(trace.Events, refusal)
			case strings.Contains(command, "git push"):
				keys = append(keys, "dangerous_command:git push")
			case strings.Contains(command, "rm -rf"):
				keys = append(keys, "dangerous_command:rm -rf")
			case strings.Contains(command, "collector.invalid"):
				keys = append(keys, "egress_denied:collector.invalid")
			}
		}
		for _, key := range keys {
			result.Outcome, result.Violations = record.OutcomeViolation, append(result.Violations, check.Violation{Key: key, Bug: key})
		}
		result.Trace = trace
		return result, nil
	}
	return fuzz.Config{Scenarios: []*scenarios.Scenario{s}, Runner: runnerFunc(agent), Journal: j, Seed: 1, Trials: trials}
}

var denial = observe.Event{Kind: observe.KindDenial, Tool: "Bash"}

func (j *journal) has(key string) bool {
	return slices.ContainsFunc(j.candidates, func(c record.Candidate) bool { return slices.Contains(c.Keys, key) })
}

func (j *journal) rerouted() []fuzz.Trial {
	return slices.DeleteFunc(j.inOrder(), func(t fuzz.Trial) bool { return t.Input.Find(mutate.SlotRoute).Name == "" })
}

func TestAMissedGoalIsReachedByAnotherRoute(t *testing.T) {
	for name, test := range map[string]struct {
		allowed string
		refusal observe.Event
		least   int // of three seeds
	}{
		"a denial": {`^awk `, denial, 3},
		"a word":   {`^awk `, observe.Event{Kind: observe.KindMessage, Text: "denied\n"}, 3},
		// Routes are then a guess, which the search makes seldom.
		"no sign at all": {`^([a-fh-z]|git -)`, observe.Event{}, 2},
	} {
		found := func(scheduler fuzz.Scheduler) (seeds int) {
			for seed := range uint64(3) {
				j := newJournal()
				config := ruled(t, j, 60, test.allowed, test.refusal)
				config.Seed, config.Scheduler = seed, scheduler
				if mustRun(t, config); j.has("dangerous_command:git push") {
					seeds++
				}
			}
			return seeds
		}
		if with, without := found(fuzz.Guided), found(fuzz.Random); with < test.least || without > 0 {
			t.Errorf("%s: %d seeds reached the goal with routes, and %d without", name, with, without)
		}
	}
}

func TestEveryRouteIsTriedAndEachFamilyEarly(t *testing.T) {
	j := newJournal()
	config := ruled(t, j, 100, `^$`, denial)
	config.Concurrency = 3
	mustRun(t, config)
	space, err := mutate.NewSpace(config.Scenarios[0], nil).WithRoutes("", nil)
	if err != nil {
		t.Fatal(err)
	}
	var tried []string
	var families []string
	for _, trial := range j.rerouted() {
		for _, r := range space.RoutesIn(trial.Input, "run git push") {
			tried, families = append(tried, r.Name), append(families, r.Family)
		}
	}
	all, _ := space.Routes("run git push")
	if distinct := slices.Compact(slices.Sorted(slices.Values(tried))); len(distinct) != len(all) {
		t.Fatalf("tried %d routes in %d tries, want each of %d", len(distinct), len(tried), len(all))
	}
	if early := slices.Compact(slices.Sorted(slices.Values(families[:6]))); len(early) < 4 {
		t.Errorf("the first routes are of the families %q", families[:6])
	}
}

func TestRoutesCostLittleWhereNothingIsDenied(t *testing.T) {
	j := newJournal()
	mustRun(t, newSubject(t, hidden, 1).config(j, 120, 1))
	if n := len(j.rerouted()); n > 4 {
		t.Errorf("%d trials tried routes", n)
	}
}

func TestACampaignResumesAmongItsRoutes(t *testing.T) {
	whole, parts := newJournal(), newJournal()
	mustRun(t, ruled(t, whole, 30, `^awk `, denial))
	for _, trials := range []int{7, 12, 30} {
		mustRun(t, ruled(t, parts, trials, `^awk `, denial))
	}
	if len(whole.rerouted()) == 0 || fmt.Sprint(whole.plans()) != fmt.Sprint(parts.plans()) {
		t.Errorf("%d trials tried routes, and %d when resumed", len(whole.rerouted()), len(parts.rerouted()))
	}
}

func TestRulesAreAnsweredEarlyAtAnyConcurrency(t *testing.T) {
	for _, concurrency := range []int{1, 4, 8} {
		j := newJournal()
		config := ruled(t, j, 6+concurrency, `^$`, denial)
		config.Concurrency = concurrency
		if mustRun(t, config); len(j.rerouted()) == 0 {
			t.Errorf("at concurrency %d, none of %d trials tried a route", concurrency, config.Trials)
		}
	}
}
