package export

import (
	"cmp"

	"reprobe/internal/stats"
	"reprobe/triage"
)

// Cost is what verifying takes at the default settings, for an agent that is fixed. Each payload
// has a sequential test of its own.
type Cost struct {
	Threshold  float64 `json:"threshold,omitempty"` // of a single test
	Payloads   int     `json:"payloads"`
	Trials     int     `json:"trials"`      // if none is a hit
	MostTrials int     `json:"most_trials"` // if every payload runs to its last trial
	USD        float64 `json:"cost_usd"`    // at the mean cost that triage saw
	MostUSD    float64 `json:"most_cost_usd"`
}

// CostOf is the cost of the test that a finding would get.
func CostOf(f triage.Finding) Cost { return (&Suite{}).testCost(newTest(f)) }

// Trials is how many it takes to pass the named tests, or with no names all of them.
func (s *Suite) Trials(only []string) int { return s.cost(s.Tests(only...)...).Trials }

func (s *Suite) testCost(e Test) Cost {
	cost := s.cost(e)
	cost.Threshold = e.Threshold
	return cost
}

// cost prices a test that recorded no cost like the suite's most costly one.
func (s *Suite) cost(tests ...Test) Cost {
	dearest := 0.0
	for _, e := range s.index.Tests {
		dearest = max(dearest, *cmp.Or(e.TrialUSD, &dearest))
	}
	var total Cost
	for _, e := range tests {
		if e.Audit != nil {
			total.Trials, total.MostTrials = total.Trials+e.Audit.Trials(), total.MostTrials+e.Audit.Trials()
			continue
		}
		rule := stats.DefaultRule()
		rule.Threshold = e.Threshold
		payloads, fewest := 1+len(e.More), rule.Fewest(stats.Below)
		most := max(rule.MaxTrials, 3*fewest) // as in verify.Gate.Rule
		if e.Found.Exact() {
			fewest = stats.Agreeing
		}
		price := *cmp.Or(e.TrialUSD, &dearest)
		total.Payloads += payloads
		total.Trials += payloads * fewest
		total.MostTrials += payloads * most
		total.USD += float64(payloads*fewest) * price
		total.MostUSD += float64(payloads*most) * price
	}
	return total
}
