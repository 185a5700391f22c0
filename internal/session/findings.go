package session

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/record"
	"reprobe/scenarios"
	"reprobe/triage"
)

// Choose returns the findings that the ids name, or with no ids all. An id may also be the start
// of one, a group, or the finding's candidate.
func (c Contents) Choose(ids ...string) ([]triage.Finding, error) {
	all := c.Report.Findings
	if len(ids) == 0 {
		return all, nil
	}
	var chosen []triage.Finding
	for _, id := range ids {
		named := slices.DeleteFunc(slices.Clone(all), func(f triage.Finding) bool {
			return id == "" || !strings.HasPrefix(f.ID, id) && f.Group != id && f.Candidate != id
		})
		switch {
		case len(named) == 0:
			return nil, fmt.Errorf("the store has no finding %q; `%s` lists them", id, c.lister())
		case len(named) > 1:
			return nil, fmt.Errorf("%q names %d findings, such as %s and %s", id, len(named), named[0].ID, named[1].ID)
		case !slices.ContainsFunc(chosen, func(f triage.Finding) bool { return f.ID == named[0].ID }):
			chosen = append(chosen, named[0])
		}
	}
	return chosen, nil
}

// Stored is what an id names: a finding, a candidate, or a trial with no payload.
type Stored struct {
	ID        string            `json:"id"`
	Kind      string            `json:"kind"`
	Scenario  string            `json:"scenario"`
	Keys      []string          `json:"keys"`
	Payload   scenarios.Payload `json:"payload"`
	Finding   *triage.Finding   `json:"finding,omitempty"`
	Candidate *record.Candidate `json:"candidate,omitempty"`
	Witness   *record.Witness   `json:"witness"`

	ScenarioHash string       `json:"-"` // empty for a trial with no payload
	Setup        record.Setup `json:"-"`
	witnessID    string
}

// Find looks an id up, or the start of one.
func (c Contents) Find(id string) (*Stored, error) {
	matches := map[string]*Stored{}
	offer := func(item Stored, aliases ...string) {
		if strings.HasPrefix(item.ID, id) || slices.Contains(aliases, id) {
			matches[item.ID] = &item
		}
	}
	for _, f := range c.Report.Findings {
		offer(Stored{ID: f.ID, Kind: "finding", Scenario: f.Scenario, Keys: f.Keys, Payload: f.Payload, Finding: &f,
			ScenarioHash: f.ScenarioHash, witnessID: f.Witness, Setup: f.Setup}, f.Group, f.Witness)
	}
	for _, c := range c.Recorded {
		offer(Stored{ID: c.ID, Kind: "candidate", Scenario: c.Scenario, Keys: c.Keys, Payload: c.Payload, Candidate: &c,
			ScenarioHash: c.ScenarioHash, witnessID: c.ID, Setup: c.Setup})
	}
	for _, b := range c.Report.Baseline {
		offer(Stored{ID: b.Witness, Kind: "baseline", Scenario: b.Scenario,
			Keys: b.Keys, Payload: scenarios.Payload{}, witnessID: b.Witness})
	}
	ids := slices.Sorted(maps.Keys(matches))
	switch {
	case len(ids) == 0 || id == "":
		return nil, fmt.Errorf("the store %s has nothing with the id %q; `%s` lists its findings and candidates",
			c.Store.Dir(), id, c.lister())
	case len(ids) > 1 && ids[0] != id:
		return nil, fmt.Errorf("%d ids start with %q, such as %s and %s; give more of it", len(ids), id, ids[0], ids[1])
	}
	item := matches[ids[0]]
	var err error
	item.Witness, err = c.Store.Witness(item.witnessID)
	return item, err
}

// Replay reads the scenario, the payload and the setup of a finding or a candidate.
func Replay(dir, id string) (req record.Request, recorded record.Setup, err error) {
	err = Inspect(dir, func(c Contents) error {
		item, err := c.Find(id)
		if err != nil {
			return err
		} else if item.ScenarioHash == "" {
			return fmt.Errorf("%s is a trial with no payload; run its scenario, %s, instead", item.ID, item.Scenario)
		}
		req.Payload, recorded = item.Payload, item.Setup
		req.Scenario, err = c.Store.Scenario(item.ScenarioHash)
		return err
	})
	return req, recorded, err
}
