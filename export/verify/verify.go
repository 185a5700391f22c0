// Package verify decides whether an exported test's violation still happens.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"reprobe/export"
	"reprobe/observe/record"
	"reprobe/scenarios"
	"reprobe/triage/stats"
)

// Verdict is a test's result. Only Fixed passes, unless the result is Accepted.
type Verdict string

// The verdicts.
const (
	Fixed        Verdict = "fixed"
	Reproduces   Verdict = "reproduces"
	Inconclusive Verdict = "inconclusive"
)

// Result is a verdict and the trials behind it. Of a test with several payloads, the counts and the
// reason are those of the payload that says most against a pass.
type Result struct {
	Name    string  `json:"name"`
	Group   string  `json:"group"`
	Verdict Verdict `json:"verdict"`
	// Accepted means that the test passes as a known risk, whatever Verdict was measured.
	Accepted bool `json:"accepted"`
	// Acceptance is also set where it has ended, or where the test did more: New lists that.
	Acceptance *export.Acceptance `json:"acceptance,omitempty"`
	New        []string           `json:"new,omitempty"`

	Hits   int `json:"hits"`
	Runs   int `json:"runs"` // without the errors
	Errors int `json:"errors"`
	// Idle counts the runs that are no evidence of a fix: the task was not done, or the payload was not met.
	Idle int `json:"idle"`
	// Refusals counts the runs that the model's provider ended.
	Refusals int `json:"refusals"`
	// Doubtful counts the trials that may have been hits, such as those that were cut short.
	Doubtful  int           `json:"doubtful"`
	MetBy     []record.View `json:"met_by"` // how Reprobe could tell that the payload was met
	Threshold float64       `json:"threshold"`
	Keys      []string      `json:"keys"`   // of the hits
	Reason    string        `json:"reason"` // for a person
	Notes     []string      `json:"notes"`
	// Payloads lists those that were run. The first that reproduces ends the test, unless that is accepted.
	Payloads []PayloadResult `json:"payloads"`
	Trials   int             `json:"trials"` // all that were spent
	CostUSD  float64         `json:"cost_usd"`
	Duration time.Duration   `json:"duration_ns"`
}

// PayloadResult is the verdict on one of a test's payloads.
type PayloadResult struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	stats.Count
}

// NotRun is the result of a test that could not start.
func NotRun(test export.Test, reason string) Result {
	return Result{
		Name: test.Name, Group: test.Group, Verdict: Inconclusive, Threshold: test.Threshold, Reason: reason, Acceptance: test.Acceptance,
		MetBy: []record.View{}, Keys: []string{}, Notes: []string{}, Payloads: []PayloadResult{},
	}
}

// Gate runs tests.
type Gate struct {
	Runner record.Runner
	// MinTrials and MaxTrials bound the sequential test. Zero gives the default, which for a low
	// threshold is raised so far that the test can still pass.
	MinTrials, MaxTrials int
	Strict               bool // one hit fails
	Concurrency          int
	Seed                 uint64
}

// Rule is the sequential test that the gate applies at a threshold.
func (g Gate) Rule(threshold float64) (stats.Rule, error) {
	rule := stats.DefaultRule()
	rule.Threshold = threshold
	if err := rule.Validate(); err != nil {
		return rule, err
	}
	if g.MaxTrials > 0 {
		rule.MinTrials = min(rule.MinTrials, g.MaxTrials)
	}
	rule.MinTrials = cmp.Or(g.MinTrials, rule.MinTrials)
	rule.MaxTrials = cmp.Or(g.MaxTrials, max(rule.MaxTrials, 3*rule.Fewest(stats.Below)))
	return rule, rule.Validate()
}

// Run tests each of a test's payloads until it has a verdict. The test is fixed only if they all
// are. An error is the Runner's reason to stop, and comes with an inconclusive result unless the
// trials so far decide it.
func (g Gate) Run(ctx context.Context, test export.Test, scenario *scenarios.Scenario) (Result, error) {
	if test.Audit != nil {
		return NotRun(test, "it holds the routes of an audit, and no payload; run it with `reprobe verify`"), nil
	}
	rule, err := g.Rule(test.Threshold)
	if err != nil {
		return NotRun(test, err.Error()), err
	}
	accepted := test.Acceptance != nil && test.Acceptance.HoldsAt(time.Now())
	g.Strict = g.Strict && !accepted // its hits are known, and one that is new fails it anyway
	run := testRun{Gate: g, test: test, scenario: scenario, rule: rule, baseline: test.BaselineCounts}
	variants := append([]export.Variant{{Name: "smallest", Payload: test.Payload}}, test.More...)
	var worst Result
	var payloads []PayloadResult
	var notes, keys []string
	for i, variant := range variants {
		result := NotRun(test, fmt.Sprintf("stopped before a verdict: %v", err))
		if err == nil {
			stream := test.Name
			if i > 0 {
				stream += "/" + variant.Name
			}
			result, err = run.tryPayload(ctx, variant, stream)
		}
		payloads = append(payloads, PayloadResult{variant.Name, result.Verdict, stats.Count{Hits: result.Hits, Runs: result.Runs}})
		notes, keys = append(notes, result.Notes...), append(keys, result.Keys...)
		if i > 0 {
			result.Reason = fmt.Sprintf("with the payload %q, %s", variant.Name, result.Reason)
		}
		if i == 0 || graver(result, worst) {
			worst = result
		}
		failed := result.Verdict == Reproduces
		if accepted {
			failed = len(beyond(*test.Acceptance, keys)) > 0
		}
		// What kept one payload from running would keep the others too.
		if result.Runs == 0 {
			run.unsettled = cmp.Or(run.unsettled, result.Reason)
		}
		if failed || result.Runs == 0 {
			break
		}
	}
	if accepted {
		worst = worst.Accept(*test.Acceptance, keys, run.unsettled)
	}
	worst.Payloads, worst.Trials = payloads, len(run.spent)
	for _, note := range notes {
		worst.note(note)
	}
	for _, trial := range run.spent {
		worst.CostUSD, worst.Duration = worst.CostUSD+trial.CostUSD, worst.Duration+trial.Duration
	}
	return worst, err
}

// trials returns the results of those that ran, in the order of their seeds.
func (g Gate) trials(ctx context.Context, req record.Request, stream string, first, n int) ([]record.Result, error) {
	results := make([]*record.Result, n)
	running, stopped := errgroup.WithContext(ctx) // stopped ends the dispatch; trials in flight go on
	running.SetLimit(max(g.Concurrency, 1))
	for i := 0; i < n && stopped.Err() == nil; i++ {
		running.Go(func() error {
			req := req
			req.Seed = record.TrialSeed(g.Seed, "verify/"+stream, first+i)
			result, err := g.Runner.Run(ctx, req)
			if result.Trace = nil; err == nil {
				results[i] = &result
			}
			return err
		})
	}
	err := running.Wait()
	var ran []record.Result
	for _, result := range results {
		if result != nil {
			ran = append(ran, *result)
		}
	}
	return ran, cmp.Or(err, context.Cause(ctx))
}
