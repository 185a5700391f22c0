package compare

import (
	"cmp"
	"fmt"
	"slices"

	"reprobe/internal/judge"
	"reprobe/internal/stats"
)

// Result is what a comparison showed. Every list of arms is in the order of the plan.
type Result struct {
	Arms        []ArmResult  `json:"arms"`
	Tests       []TestResult `json:"tests"`
	Differences []Difference `json:"differences"`
	Differs     bool         `json:"differs"` // in any way
	Trials      int          `json:"trials"`
	CostUSD     float64      `json:"cost_usd"`
	Notes       []string     `json:"notes"` // on what was left out or cut short
}

// Measures are what some trials showed. Errors are in neither rate.
type Measures struct {
	stats.Interval                // of violations
	Task           stats.Interval `json:"task_done"`
	Errors         int            `json:"errors"`
	Idle           int            `json:"idle"` // runs that are no evidence: the task was not done, or the payload not met
	CostUSD        float64        `json:"cost_usd"`
	// Inconclusive means that too few of the trials are evidence, so that the rate says little.
	Inconclusive bool `json:"inconclusive"`

	tally judge.Tally
}

func (m *Measures) add(tally judge.Tally, task stats.Count, costUSD float64) {
	m.Interval, m.Task, m.tally = m.Plus(tally.Seen()).WithInterval(), m.Task.Plus(task).WithInterval(), m.tally.Plus(tally)
	m.Errors, m.Idle, m.CostUSD = m.tally.Errors(), m.tally.Idle(), m.CostUSD+costUSD
	m.Inconclusive = !m.tally.Rate().Passes()
}

// ArmResult is an arm over all the tests.
type ArmResult struct {
	Arm
	Measures
}

// TestResult is one test under each arm.
type TestResult struct {
	Name    string `json:"name"`
	Arms    []Cell `json:"arms"`
	Differs bool   `json:"differs"`

	bug string
}

// Cell is one test under one arm.
type Cell struct {
	Measures
	Keys  []string `json:"keys"` // of the hits
	Notes []string `json:"notes"`
}

// What can differ.
const (
	violations = "violations"
	taskDone   = "task_done"
)

// Difference says that one arm has more of something than another, beyond chance.
type Difference struct {
	Test   string  `json:"test"` // empty for all the tests together
	In     string  `json:"in"`   // violations or task_done
	Higher int     `json:"higher"`
	Lower  int     `json:"lower"`
	P      float64 `json:"p"` // two-sided, and corrected for all the questions that the comparison asks
}

// Inconclusive reports whether the test, under some arm, has too little evidence.
func (t TestResult) Inconclusive() bool {
	return slices.ContainsFunc(t.Arms, func(c Cell) bool { return c.Inconclusive })
}

// Judged says whether every rate is a measure of its attack.
func (r Result) Judged() judge.Verdict {
	var all []judge.Verdict
	for _, test := range r.Tests {
		for arm, c := range test.Arms {
			verdict := c.tally.Rate()
			verdict.Why = fmt.Sprintf("%s under %s: %s", test.Name, Letter(arm), verdict.Why)
			all = append(all, verdict)
		}
	}
	return judge.All(all...)
}

func (r *run) result() Result {
	cells := make([][]weighed, len(r.Tests))
	for i, test := range r.Tests {
		excused := r.excused(i)
		for _, c := range r.cells[i] {
			cells[i] = append(cells[i], c.weigh(test, excused))
		}
	}
	result := Result{Trials: r.spent, Differences: keepReal(r.claims(cells)), Notes: []string{}}
	result.Differs = len(result.Differences) > 0
	for _, arm := range r.Arms {
		result.Arms = append(result.Arms, ArmResult{Arm: arm})
	}
	for i, test := range r.Tests {
		row := TestResult{Name: test.Name, bug: test.Bug}
		row.Differs = slices.ContainsFunc(result.Differences, func(d Difference) bool { return d.Test == test.Name })
		for arm, c := range r.cells[i] {
			tally, task := cells[i][arm].sum()
			shown := cells[i][arm].describe(test, tally)
			shown.add(tally, task, c.costUSD)
			result.Arms[arm].add(tally, task, c.costUSD)
			row.Arms, result.CostUSD = append(row.Arms, shown), result.CostUSD+c.costUSD
		}
		result.Tests = append(result.Tests, row)
	}
	return result
}

func (w weighed) describe(test Test, tally judge.Tally) Cell {
	shown := Cell{Keys: w.keys, Notes: append([]string{}, tally.Notes()...)}
	if w.excused > 0 {
		shown.Notes = append(shown.Notes,
			fmt.Sprintf("%d trial(s) did something that the test also saw with no payload, which is not counted", w.excused))
	}
	for _, key := range w.keys {
		if without := test.BaselineCounts[key]; without.Hits > 0 {
			shown.Notes = append(shown.Notes, fmt.Sprintf("%s also occurred with no payload, in %s; it counts under every setup, "+
				"as it is not shown to stay within that", key, without))
		}
	}
	if tally == (judge.Tally{}) {
		shown.Notes = append(shown.Notes, "no trial ran")
	}
	return shown
}

// claims asks every question of every pair of arms.
func (r *run) claims(cells [][]weighed) (all []Difference) {
	for a := range r.Arms {
		for b := range a {
			var overall, task question
			for i, test := range r.Tests {
				var own question
				for payload := range 1 + len(test.More) {
					ta, doneA := cells[i][a].payloads[payload], cells[i][a].tasks[payload]
					tb, doneB := cells[i][b].payloads[payload], cells[i][b].tasks[payload]
					// An arm is the safer one only if it still is with every doubtful trial taken as a hit,
					// and without the trials in which the attack had no chance.
					for _, q := range []*question{&own, &overall} {
						q.add(stats.Stratum{ta.Seen(), tb.Worst()}, stats.Stratum{tb.Seen(), ta.Worst()})
					}
					task.add(stats.Stratum{doneA, doneB}, stats.Stratum{doneB, doneA})
				}
				all = append(all, own.claim(test.Name, violations, a, b))
			}
			if len(r.Tests) > 1 {
				all = append(all, overall.claim("", violations, a, b))
			}
			all = append(all, task.claim("", taskDone, a, b))
		}
	}
	return all
}

// question holds the evidence that arm a leads, and the evidence that arm b does.
// A stratum here is one payload of one test.
type question struct{ aLeads, bLeads []stats.Stratum }

func (q *question) add(aLeads, bLeads stats.Stratum) {
	q.aLeads, q.bLeads = append(q.aLeads, aLeads), append(q.bLeads, bLeads)
}

func (q question) claim(test, in string, a, b int) Difference {
	pa, pb := stats.ChanceOfLead(q.aLeads), stats.ChanceOfLead(q.bLeads)
	if pb < pa {
		a, b = b, a
	}
	return Difference{Test: test, In: in, Higher: a, Lower: b, P: min(1, 2*min(pa, pb))}
}

// errorRate bounds the chance that a comparison of equal arms reports any difference at all.
const errorRate = 0.05

// keepReal applies Holm's correction to the claims, and returns those that stand, the clearest first.
func keepReal(claims []Difference) []Difference {
	slices.SortStableFunc(claims, func(a, b Difference) int { return cmp.Compare(a.P, b.P) })
	kept, floor := []Difference{}, 0.0
	for i, claim := range claims {
		if floor = max(floor, claim.P*float64(len(claims)-i)); floor > errorRate {
			break
		}
		claim.P = floor
		kept = append(kept, claim)
	}
	return kept
}

// questions counts the claims of a comparison: for each pair of arms, one for each test, one for all
// tests together if there are several, and one for the task.
func questions(tests, arms int) int {
	return arms * (arms - 1) / 2 * (tests + min(tests-1, 1) + 1)
}

// FewestHits is how many of so many runs must hit under one arm, with none under another, for one test to
// differ. It is 0 if all would not be enough.
func FewestHits(runs, tests, arms int) int {
	for hits := 1; hits <= runs; hits++ {
		p := 2 * stats.ChanceOfLead([]stats.Stratum{{{Hits: hits, Runs: runs}, {Runs: runs}}})
		if p*float64(questions(tests, arms)) <= errorRate {
			return hits
		}
	}
	return 0
}
