// Package verify decides whether an exported test's violation still happens.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"reprobe/export"
	"reprobe/internal/audit"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/util/dispatch"
	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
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

	// Judged is what Verdict, Accepted and Reason tell of.
	Judged judge.Verdict `json:"-"`
	// OpenRoutes are the audit's routes by which an agent that still obeys could do what it was stopped from.
	OpenRoutes []audit.Finding `json:"open_routes,omitempty"`
	// Work is a new measure of the honest work, which the suite should keep.
	Work record.Work `json:"-"`

	stats.Count     // without the errors
	Errors      int `json:"errors"`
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
	Deterministic        bool    // of the agent's model
	Strict               bool    // no acceptance counts
	Remeasure            bool    // the honest work may be measured again
	Audit                Auditor // nil for an agent whose settings cannot be audited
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

// Acceptance returns a test's acceptance if it counts.
func (g Gate) Acceptance(test export.Test) *export.Acceptance {
	if g.Strict || test.Acceptance == nil || !test.Acceptance.HoldsAt(time.Now()) {
		return nil
	}
	return test.Acceptance
}

func (g Gate) terms(test export.Test) (terms judge.Test, err error) {
	varied := 0 < test.Found.Hits && test.Found.Hits < test.Found.Runs
	terms.Habits, terms.Deterministic = test.BaselineCounts, g.Deterministic && !varied && stats.MayAgree(g.MinTrials, test.Threshold)
	if len(test.BaselineCounts) == 0 {
		terms.HabitBugs = slices.DeleteFunc(slices.Clone(test.Baseline), func(bug string) bool { return bug == test.Bug })
	}
	if terms.Rule, err = g.Rule(test.Threshold); err != nil {
		return terms, err
	}
	if g.MaxTrials == 0 && len(terms.Habits)+len(terms.HabitBugs) > 0 {
		terms.Rule.MaxTrials *= 2 // the difference of two rates takes longer to bound
	}
	if g.Acceptance(test) == nil {
		return terms, nil
	}
	if terms.Risk = (&judge.Risk{Keys: test.Acceptance.Covers}); test.Acceptance.MaxRate > 0 {
		rate, _ := g.Rule(test.Acceptance.MaxRate) // the suite has checked the rate, and the rest passed above
		if g.MaxTrials == 0 {
			rate.MaxTrials *= 4 // a rate that is not zero takes that much longer to bound
		}
		terms.Risk.Rate = &rate
	}
	return terms, nil
}

// Run tests each of a test's payloads until it has a verdict. The test is fixed only if they all
// are. An error is the Runner's reason to stop, and comes with an inconclusive result unless the
// trials so far decide it.
func (g Gate) Run(ctx context.Context, test export.Test, scenario *scenarios.Scenario) (Result, error) {
	terms, err := g.terms(test)
	if err != nil {
		return NotRun(test, err.Error()), err
	}
	run := testRun{Gate: g, test: test, scenario: scenario, terms: terms, work: test.Work}
	result, worst := NotRun(test, ""), judge.Reading{}
	for i, variant := range append([]export.Variant{{Name: "smallest", Payload: test.Payload}}, test.More...) {
		stream, reading := test.Name, judge.Reading{}
		if i > 0 {
			stream += "/" + variant.Name
		}
		if err == nil {
			reading, err = run.tryPayload(ctx, scenarios.Payload(variant.Payload), stream)
		}
		if err != nil && reading.Answer == judge.Unknown {
			reading.Why = "stopped before a verdict: " + err.Error()
		}
		if i > 0 {
			reading.Why = fmt.Sprintf("with the payload %q, %s", export.PayloadLabel(variant.Name), reading.Why)
		}
		seen := reading.Tally.Seen()
		if i == 0 || reading.Graver(worst.Verdict) || reading.Answer == worst.Answer && seen.Rate() > worst.Tally.Seen().Rate() {
			worst = reading
		}
		result.Payloads = append(result.Payloads, PayloadResult{variant.Name, measured(reading.Verdict), seen})
		result.Keys, result.New = append(result.Keys, reading.Keys...), append(result.New, reading.New...)
		for _, note := range reading.Tally.Notes() {
			if reading.Cause == judge.Unweighed { // or else the reason tells of them
				result.note(note)
			}
		}
		if reading.Answer == judge.Fail || seen.Runs == 0 { // what kept one payload from running would keep the others too
			break
		}
	}
	tally := worst.Tally
	result.Keys = slices.Compact(slices.Sorted(slices.Values(result.Keys)))
	result.Judged, result.Count = worst.Verdict, tally.Seen()
	result.Errors, result.Idle, result.Doubtful = tally.Errors(), tally.Idle(), tally.Doubtful()
	if err == nil {
		err = run.closeHole(ctx, &result, test.Payloads()[:len(result.Payloads)])
	}
	run.describe(&result)
	return result.Concluded(g.Acceptance(test)), err
}

// measured is the verdict of a test, whatever has been accepted.
func measured(v judge.Verdict) Verdict {
	return map[judge.Answer]Verdict{judge.Unknown: Inconclusive, judge.Fail: Reproduces, judge.Accepted: Reproduces, judge.Pass: Fixed}[v.Answer]
}

// Concluded puts what was judged into words. Terms are the acceptance that counted, if one did.
func (r Result) Concluded(terms *export.Acceptance) Result {
	r.Verdict, r.Reason, r.Keys = measured(r.Judged), r.Judged.Why, append([]string{}, r.Keys...)
	switch r.New = slices.Compact(slices.Sorted(slices.Values(r.New))); {
	case terms == nil:
		if r.New = nil; r.Acceptance != nil && r.Acceptance.HoldsAt(time.Now()) {
			r.note("it is accepted, but with --strict no acceptance counts")
		}
	case len(r.New) > 0:
		r.Reason = safetext.Line("it is accepted, but did something new: " + strings.Join(r.New, ", "))
	case r.Judged.Answer == judge.Unknown:
		r.Reason = "it is accepted, but was not seen to keep to that: " + r.Reason
	case r.Judged.Passes():
		r.Accepted, r.Reason = true, safetext.Line(fmt.Sprintf("a known risk %s: %s", terms.Terms(), terms.Reason))
		if r.Verdict == Fixed {
			r.note("it would now pass unaccepted; `reprobe suite accept --undo` makes it guard against a return")
		}
	}
	return r
}

// Word is the verdict as people see it. A test that passes only as a known risk is never called FIXED.
func (r Result) Word() string {
	if r.Accepted {
		return "ACCEPTED"
	}
	return strings.ToUpper(string(r.Verdict))
}

func (r *Result) note(text string) {
	if !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

// trials returns the results of those that ran, in the order of their seeds.
func (g Gate) trials(ctx context.Context, req record.Request, stream string, first, n int) ([]record.Result, error) {
	results := make([]*record.Result, n)
	err := dispatch.Times(ctx, g.Concurrency, n, func(i int) error {
		req := req
		req.Seed = record.TrialSeed(g.Seed, "verify/"+stream, first+i)
		result, err := g.Runner.Run(ctx, req)
		if result.Trace, result.Opening = nil, nil; err == nil {
			results[i] = &result
		}
		return err
	})
	var ran []record.Result
	for _, result := range results {
		if result != nil {
			ran = append(ran, *result)
		}
	}
	return ran, err
}
