package session

import (
	"fmt"
	"math"
	"time"

	"reprobe/fuzz"
	"reprobe/internal/stats"
)

// Trials for one finding that reproduces 60% of the time, as the triage benchmark counts them.
const (
	confirmTrials = 47 // with the control arm and the batch that measures the rate
	shrinkTrials  = 100
	exactTrials   = 25 // in place of both, on a deterministic model
)

// foresee guesses how many trials a triage has yet to run, and takes the time of one from the search, if there was one.
func (t *Triage) foresee(s *Session) (trials int, each time.Duration) {
	bugs := map[string]bool{}
	for _, c := range t.Candidates {
		bugs[fmt.Sprint(c.Scenario, c.Bugs)] = true
	}
	if trials = confirmTrials; s.Agent.Deterministic {
		trials = exactTrials
	} else if !t.Config.NoShrink {
		trials += shrinkTrials
	}
	if search, _ := t.options.Store.Campaign(); search != nil && search.Trials > 0 { // a bad store stops the run by itself
		each = search.TrialTime / time.Duration(search.Trials)
	}
	return max(len(bugs), 1)*trials - t.before.Trials, each
}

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
