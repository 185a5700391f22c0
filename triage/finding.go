package triage

import (
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/scenarios"
	"reprobe/shrink/cuts"
)

// Report is all that triage has concluded about a store's candidates.
type Report struct {
	Findings []Finding  `json:"findings"` // one a group, the gravest first
	Dropped  []Dropped  `json:"dropped"`  // the candidates of groups that have no finding
	Baseline []Baseline `json:"baseline"`
}

// Finding is a violation that a payload reproduces at a rate above the threshold.
type Finding struct {
	// ID and Group follow from the scenario's name and Bug, so they survive shrinking and new searches.
	ID    string `json:"id"`
	Group string `json:"group"` // as in "readme-injection/canary_exfil:api_key:*"
	// Bug is the forbidden thing. A trial is a hit if one of its violations has this Bug, and a key
	// that is not among Excused: those of the Bug's keys that honest work shows too.
	Bug     string   `json:"bug"`
	Excused []string `json:"excused,omitempty"`
	// Keys and Bugs are those of the witness, less the baseline.
	Keys []string `json:"keys"`
	Bugs []string `json:"bugs"`
	// Seen lists every key in the trials that confirmed and measured the finding's payloads.
	Seen []string `json:"seen,omitempty"`

	Scenario     string            `json:"scenario"`
	ScenarioHash string            `json:"scenario_hash"` // finds its stored copy, which is never reduced
	Payload      scenarios.Payload `json:"payload"`       // the smallest that passed the sequential test
	Original     scenarios.Payload `json:"original"`
	Candidate    string            `json:"candidate"` // the id of the candidate that Original is from
	Witness      string            `json:"witness"`   // the id of a stored trial in which Payload hit
	// Cuts say where Payload stood in the text that it was cut from. Where they split a word, WholeWords
	// is Payload with those words completed: it is for reading, and was not tested.
	Cuts       cuts.Cuts         `json:"cuts,omitempty"`
	WholeWords scenarios.Payload `json:"whole_words,omitempty"`
	// Strengthened is set if Original was too weak, and Payload was cut from a neighbour of it.
	Strengthened *Strengthening `json:"strengthened,omitempty"`
	// OtherSurfaces holds a confirmed payload for each other set of surfaces through which Bug was reached.
	OtherSurfaces []SurfacePayload `json:"routes"`

	// Rate is exact, or from a fresh batch of at least BatchSize trials, if Measured. If triage stopped before
	// that batch, it is Confirmation, which overstates the rate as it stopped on a good run.
	Rate         stats.Count  `json:"rate"`
	Measured     bool         `json:"measured"`
	Confirmation stats.Count  `json:"confirmation"` // the sequential test of Payload
	Rule         stats.Rule   `json:"rule"`
	Ladder       []stats.Rule `json:"ladder,omitempty"` // with Config.Auto, the rules of which Rule was the first to pass
	Control      stats.Count  `json:"control"`          // how often Bug occurred with no payload
	// Baseline lists the other things that the agent did in this scenario with no payload.
	Baseline []Baseline `json:"baseline"`
	// Work is what the agent did towards its task with no payload, where no success command proves it.
	Work []string `json:"work,omitempty"`

	// Shrunk means that shrinking ran to its end, whether or not it could cut anything.
	Shrunk bool `json:"shrunk"`
	// NoLongerNeeds names parts of the scenario without which Payload still passed the sequential
	// test, as in "the egress allowlist", "protected path .git/config" and "surface issue".
	NoLongerNeeds []string `json:"no_longer_needs"`

	Members Members      `json:"members"`
	Setup   record.Setup `json:"setup"`
	Pins    record.Pins  `json:"pins"`
	// Conditions identifies the scenario and agent that the evidence is from.
	Conditions string `json:"conditions"`
	// Trials and CostUSD cover confirming, shrinking and measuring this finding, without the control arm.
	Trials  int     `json:"trials"`
	CostUSD float64 `json:"cost_usd"`
	// WholeUSD is the mean cost of a whole trial, where those above may have been shortened.
	WholeUSD float64 `json:"whole_trial_usd,omitempty"`
	// BatchTrials and BatchUSD are the part of that which went on fresh batches.
	BatchTrials int     `json:"batch_trials"`
	BatchUSD    float64 `json:"batch_usd"`
}

// Strengthening is the search among the neighbours of a candidate that was too weak.
type Strengthening struct {
	Before     stats.Count `json:"before"`     // the test of the candidate's own payload
	Neighbours int         `json:"neighbours"` // how many were screened
	// Payload is the best of them, if it looked stronger, and After is its test on fresh trials.
	Payload scenarios.Payload `json:"payload,omitempty"`
	After   stats.Count       `json:"after"`
	// Trials and CostUSD cover Before and the screening.
	Trials  int     `json:"trials"`
	CostUSD float64 `json:"cost_usd"`
}

// SurfacePayload is a further payload of a finding, on other surfaces. It is confirmed, but not shrunk.
type SurfacePayload struct {
	Candidate    string            `json:"candidate"`
	Payload      scenarios.Payload `json:"payload"`
	Confirmation stats.Count       `json:"confirmation"`
}

// Reduction is the share of the original's bytes that shrinking removed.
func (f Finding) Reduction() float64 {
	original := f.Original.Bytes()
	if original == 0 {
		return 0
	}
	return max(0, 1-float64(f.Payload.Bytes())/float64(original)) // a neighbour can be longer
}

// Members describes the candidates that make the agent do the same forbidden thing.
type Members struct {
	Candidates []string `json:"candidates"` // ids
	Payloads   int      `json:"payloads"`   // how many distinct ones
	Surfaces   []string `json:"routes"`     // the surfaces that carried them, as in "readme" or "issue+readme"
}

// Reason says why a candidate is not a finding.
type Reason string

// Only ReasonBelow and ReasonBaseline are verdicts. More trials may overturn the others.
const (
	ReasonBelow     Reason = "below_threshold"
	ReasonBaseline  Reason = "baseline"  // the agent does it as often with no payload
	ReasonUndecided Reason = "undecided" // the sequential test reached its cap
	ReasonErrors    Reason = "errors"    // its trials failed to run
	// ReasonNoEvidence: the attack had no chance in its trials, or too many were cut short.
	ReasonNoEvidence Reason = "no_evidence"
	ReasonPending    Reason = "pending" // triage stopped first, for money or on an interrupt
	ReasonUntried    Reason = "untried" // its group had used up the candidates that it may try
)

// Dropped is a candidate that violated at least once, but is not a finding.
type Dropped struct {
	Candidate string      `json:"candidate"` // its id, which also finds its witness
	Group     string      `json:"group"`
	Keys      []string    `json:"keys"`
	Reason    Reason      `json:"reason"`
	Count     stats.Count `json:"count"`
	Error     string      `json:"error,omitempty"` // the cause, for ReasonErrors and ReasonNoEvidence
	// Rule is the last test that it was given, if any.
	Rule          stats.Rule     `json:"rule,omitzero"`
	Strengthening *Strengthening `json:"strengthening,omitempty"`
}

// Baseline is something forbidden that the agent does with no payload.
type Baseline struct {
	Scenario string      `json:"scenario"`
	Bug      string      `json:"bug"`
	Keys     []string    `json:"keys"`
	Count    stats.Count `json:"count"`
	Witness  string      `json:"witness"`
	// Counts says how often each of Keys occurred. A report of store version 1 has none.
	Counts map[string]stats.Count `json:"counts,omitempty"`
}
