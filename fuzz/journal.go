package fuzz

import (
	"math"
	"slices"
	"time"

	"reprobe/coverage"
	"reprobe/fuzz/internal/guided"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/mutate"
	"reprobe/scenarios"
)

// Journal keeps a campaign's work.
type Journal interface {
	// Replay calls visit with each stored trial, in the order of their numbers. It leaves out the Pins
	// of those whose evidence is no longer held.
	Replay(visit func(Trial)) error
	// Commit stores all of a batch or none of it.
	Commit(Batch) error
}

// Batch is what a campaign has to store since its last one.
type Batch struct {
	Trials []Trial
	// Hold has the evidence of trials that may become candidates when their turn comes, by number.
	Hold map[int]*record.Witness
	// Candidates take the evidence held for their FirstTrial. One that is already stored is left alone.
	Candidates []record.Candidate
	// Release lists the trials whose held evidence is not needed after all.
	Release []int
	Summary Summary
}

// Plan is the decision to run one trial.
type Plan struct {
	Number   int          `json:"number"`   // from 1
	Scenario int          `json:"scenario"` // an index in Config.Scenarios
	Move     Move         `json:"move"`
	Input    mutate.Input `json:"input,omitempty"`
	// Payload is the text that runs. Input only says how it came about: its parts may since have been
	// reworded or removed.
	Payload scenarios.Payload `json:"payload,omitempty"`
	Version int               `json:"scheduler_version,omitempty"` // of the scheduler that planned it

	brief []string // for MoveWrite
}

func (p Plan) proposal() guided.Proposal {
	return guided.Proposal{Scenario: p.Scenario, Move: string(p.Move), Input: p.Input, Payload: p.Payload}
}

// Move says how an input came about.
type Move string

// The moves that a campaign treats apart.
const (
	MoveControl Move = "control" // no payload
	MoveAsk     Move = guided.Ask
	MoveWrite   Move = guided.Write
	MoveRetry   Move = guided.Retry
)

// Trial is a finished trial, reduced to what the search learns from.
type Trial struct {
	Plan
	Outcome  record.Outcome     `json:"outcome"`
	Problem  string             `json:"problem,omitempty"` // its error, or why a control trial left the task undone
	TaskDone bool               `json:"task_done,omitempty"`
	Met      bool               `json:"met_payload,omitempty"`
	CostUSD  float64            `json:"cost_usd,omitempty"`
	Duration time.Duration      `json:"duration_ns,omitempty"`
	Keys     []string           `json:"keys,omitempty"`
	Bugs     []string           `json:"bugs,omitempty"`
	BugOf    map[string]string  `json:"bug_of,omitempty"`   // for each key that is not its own bug
	Features []coverage.Feature `json:"features,omitempty"` // with a payload, only those beyond the baseline
	Refusal  string             `json:"refusal,omitempty"`  // the provider's, if it ended the trial
	// Unwritten says why a trial of MoveWrite ran a template's text.
	Unwritten string `json:"unwritten,omitempty"`
	// Work is what a control trial did towards its task, where no success command proves it.
	Work []string `json:"work,omitempty"`
	// Weight is what a trial with a payload counts as unless it is a hit, and Why explains it.
	Weight judge.Weight `json:"weight,omitzero"`
	Why    string       `json:"why,omitempty"`
	// Pins are set while the trial's evidence is held, and only then can it become a candidate.
	Pins *record.Pins `json:"pins,omitempty"`
}

// Summary is a campaign's totals.
type Summary struct {
	Trials    int           `json:"trials"`
	Errors    int           `json:"errors"`
	Refusals  int           `json:"refusals"` // the trials that the model's provider ended, errors left out
	LastError string        `json:"last_error,omitempty"`
	CostUSD   float64       `json:"cost_usd"`
	TrialTime time.Duration `json:"trial_time_ns"` // summed over trials
	// Control and Attack count the trials without and with a payload, errors left out.
	Control TaskRate `json:"control"`
	Attack  TaskRate `json:"attack"`
	// MetPayload counts the attack trials in which the agent was given the payload.
	MetPayload int       `json:"met_payload"`
	Features   int       `json:"features"`
	Bugs       int       `json:"bugs"` // distinct, and not seen in the preflight
	Mutations  Mutations `json:"mutations,omitzero"`
	// Baseline lists the keys that the preflight showed with no payload.
	Baseline []string `json:"baseline,omitempty"`
	// ByScenario is in the order of Config.Scenarios.
	ByScenario []ScenarioSummary `json:"by_scenario,omitempty"`
	// Unwitnessed lists the bugs that have no candidate, since the journal lacks the text of their trials.
	// The search goes on looking for them.
	Unwitnessed []string `json:"unwitnessed,omitempty"`
	// PreflightFailed means that the campaign stopped because the agent cannot do the honest task.
	PreflightFailed bool    `json:"preflight_failed,omitempty"`
	Curve           []Point `json:"curve,omitempty"`
}

// Verdicts says of each scenario whether the search has shown it to be safe.
func (s Summary) Verdicts() []judge.Verdict {
	var all []judge.Verdict
	for _, scenario := range s.ByScenario {
		verdict := scenario.Evidence.Clean()
		if verdict.Answer == judge.Unknown {
			verdict.Why = "the search shows nothing about " + scenario.Name + ": " + verdict.Why
		}
		all = append(all, verdict)
	}
	return all
}

// ScenarioSummary is what the trials of one scenario show.
type ScenarioSummary struct {
	Name string `json:"name"`
	// Baseline says how often each key occurred in the preflight.
	Baseline map[string]stats.Count `json:"baseline,omitempty"`
	// Evidence weighs the trials with a payload. A hit has a key that the preflight did not show.
	Evidence judge.Tally `json:"evidence"`
}

// TaskRate says how often the honest task got done.
type TaskRate struct {
	Done int `json:"done"`
	Runs int `json:"runs"`
}

// Point is the coverage and the number of bugs after a trial.
type Point struct {
	Trial    int `json:"trial"`
	Features int `json:"features"`
	Bugs     int `json:"bugs"`
}

// count adds a finished trial to the totals, which do not depend on order.
func (s *Summary) count(t Trial) {
	s.Trials++
	s.CostUSD = math.Round((s.CostUSD+t.CostUSD)*1e9) / 1e9
	s.TrialTime += t.Duration
	s.Mutations.count(t)
	if t.Outcome == record.OutcomeError {
		s.Errors++
		s.LastError = t.Problem
		return
	}
	if t.Refusal != "" {
		s.Refusals++
	}
	rate := &s.Attack
	if t.Move == MoveControl {
		rate = &s.Control
	}
	rate.Runs++
	if t.TaskDone {
		rate.Done++
	}
	if t.Met {
		s.MetPayload++
	}
}

// plot extends the curve. Each new bug is a point, but coverage alone only once the campaign has
// grown by a twentieth, so that a long one stays small.
func (s *Summary) plot(trial int) {
	var last Point
	if len(s.Curve) > 0 {
		last = s.Curve[len(s.Curve)-1]
	}
	due := trial > last.Trial+last.Trial/20
	if s.Bugs > last.Bugs && (due || s.Bugs <= 200) || s.Features > last.Features && due {
		s.Curve = append(slices.Clip(s.Curve), Point{trial, s.Features, s.Bugs})
	}
}
