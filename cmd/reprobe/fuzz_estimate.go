package main

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"reprobe/fuzz"
	"reprobe/internal/budget"
	"reprobe/internal/store"
	"reprobe/triage/stats"
)

// Trials for one finding that reproduces 60% of the time, as the triage benchmark counts them.
const (
	confirmTrials = 47 // with the control arm and the batch that measures the rate
	shrinkTrials  = 100
)

// pilotTrials are the preflight and a few payloads for each scenario.
func pilotTrials(scenarios int) int { return 2 + 4*scenarios }

type estimate struct {
	PilotTrials     int           `json:"pilot_trials"`
	USDPerTrial     float64       `json:"usd_per_trial"`
	SecondsPerTrial float64       `json:"seconds_per_trial"`
	Concurrency     int           `json:"concurrency"`
	Search          stageEstimate `json:"search"`
	Confirm         stageEstimate `json:"confirm"`
	Shrink          stageEstimate `json:"shrink"`
	CI              stageEstimate `json:"ci"`
}

type stageEstimate struct {
	Trials  int     `json:"trials"`
	CostUSD float64 `json:"cost_usd"`
	Seconds float64 `json:"seconds"`
}

func estimateFrom(pilot fuzz.Summary, terms store.Terms) *estimate {
	e := &estimate{
		PilotTrials:     pilot.Trials,
		USDPerTrial:     pilot.CostUSD / float64(pilot.Trials),
		SecondsPerTrial: pilot.TrialTime.Seconds() / float64(pilot.Trials),
		Concurrency:     terms.Concurrency,
	}
	stage := func(trials, atOnce int) stageEstimate {
		rounds := math.Ceil(float64(trials) / float64(min(atOnce, terms.Concurrency)))
		return stageEstimate{trials, float64(trials) * e.USDPerTrial, rounds * e.SecondsPerTrial}
	}
	searchTrials := terms.TrialLimit
	if terms.TimeLimit > 0 {
		inTime := int(math.Ceil(terms.TimeLimit.Seconds()/max(e.SecondsPerTrial, 1e-3))) * terms.Concurrency
		if searchTrials == 0 || inTime < searchTrials {
			searchTrials = inTime
		}
	}
	e.Search = stage(searchTrials, terms.Concurrency)
	// A sequential test runs only as many trials at once as its next verdict could need.
	rule := stats.DefaultRule()
	e.Confirm = stage(confirmTrials, rule.MinTrials)
	e.Shrink = stage(shrinkTrials, 2)
	e.CI = stage(rule.Fewest(stats.Below), terms.Concurrency)
	return e
}

func (a *app) printEstimate(e *estimate) {
	var text strings.Builder
	fmt.Fprintf(&text, "\nFrom a pilot of %s, at %s and %s each. Expect, at concurrency %d:\n",
		count(e.PilotTrials, "trial"), budget.Dollars(e.USDPerTrial), roughTime(e.SecondsPerTrial), e.Concurrency)
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "  \ttrials\tcost\ttime")
	for _, row := range []struct {
		name string
		stageEstimate
	}{{"the search", e.Search}, {"confirming one finding", e.Confirm}, {"shrinking it", e.Shrink}, {"one CI run of it, once fixed", e.CI}} {
		fmt.Fprintf(table, "  %s\t%d\t%s\t%s\n", row.name, row.Trials, budget.Dollars(row.CostUSD), roughTime(row.Seconds))
	}
	_ = table.Flush() // a Builder cannot fail
	text.WriteString("Confirming and shrinking assume a finding that reproduces 60% of the time.\nThe pilot's trials are kept as the first of the search.\n")
	a.printf("%s", text.String())
}

func roughTime(seconds float64) time.Duration {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Second)
}
