package triage

import (
	"context"
	"maps"
	"slices"

	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/scenarios"
)

// Reproduction is what a payload from outside the search did in its first trials.
type Reproduction struct {
	// Candidate has no keys if no trial violated.
	Candidate record.Candidate
	Witness   string // the id of a trial that violated
	Count     stats.Count
	// Clean says whether the trials show that the payload is harmless, if none violated.
	Clean judge.Verdict
}

// Reproduce makes a candidate of a payload that failed elsewhere. It runs as many trials as would
// show that the payload is harmless. They are the first of its sequential test, so Run gets them free.
func Reproduce(ctx context.Context, cfg Config, s *scenarios.Scenario, payload scenarios.Payload) (Reproduction, error) {
	r, err := newRun(cfg)
	if err != nil {
		return Reproduction{}, err
	}
	a, err := r.openArm(ctx, record.Setup{}, s)
	if err != nil {
		return Reproduction{}, err
	}
	c := record.Candidate{
		ID: "c" + digest(a.conditions, payload.Hash())[:7], Scenario: s.Name, ScenarioHash: s.Hash(),
		Payload: payload, Setup: a.Setup, Pins: a.Pins,
	}

	series := r.open(a, s, payload, forConfirming)
	var trials []Trial
	for i, rule := range r.rules(nil) {
		most := rule.MaxTrials
		if i > 0 {
			most = lowerPatience(rule)
		}
		trials, err = series.readOrAgree(ctx, max(len(trials), min(rule.Fewest(stats.Below), most)))
		if err != nil || slices.ContainsFunc(trials, func(t Trial) bool { return len(t.Keys) > 0 }) {
			break
		}
	}
	found := Reproduction{Count: stats.Count{Runs: len(trials), Deterministic: a.Deterministic}}
	found.Clean = series.tally(target{}).Clean()
	all, most := Trial{Keys: map[string]string{}}, 0
	for _, t := range trials {
		if len(t.Keys) > 0 {
			found.Count.Hits++
		}
		if t.Witness != "" && len(t.Keys) > most {
			found.Witness, most = t.Witness, len(t.Keys)
		}
		maps.Copy(all.Keys, t.Keys)
	}
	c.Keys, c.Bugs = slices.Sorted(maps.Keys(all.Keys)), all.bugs()
	found.Candidate = c
	return found, err
}
