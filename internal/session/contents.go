package session

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/store"
	"reprobe/internal/util/shellword"
	"reprobe/scenarios"
	"reprobe/triage"
	"reprobe/triage/violations"
)

// Stages are the commands that spend on a store, in their order.
var Stages = []string{budget.SearchStage, "triage", "shrink"}

// Contents are what a store holds, and the JSON of `status`. The trials and cost at the top level are the search's own.
type Contents struct {
	Violations []violations.Violation `json:"violations"`
	Campaign
	Running      bool             `json:"running"`
	Findings     []Finding        `json:"findings"`
	Stages       map[string]Stage `json:"stages"`
	TotalCostUSD float64          `json:"total_cost_usd"`

	Report    triage.Report      `json:"-"`
	Untriaged []record.Candidate `json:"-"`
	Store     *store.Store       `json:"-"`
}

// Stage is what one command spent.
type Stage struct {
	store.Tally
	CostUSD float64 `json:"cost_usd"`
}

// Inspect calls use with the contents of a store, to which another command may be writing.
func Inspect(dir string, use func(Contents) error) error {
	st, err := store.OpenReadOnly(dir)
	if err != nil {
		return err
	}
	defer st.Close()
	c, err := ReadContents(st)
	if err != nil {
		return err
	}
	return use(c)
}

// ReadContents reads a store that is open.
func ReadContents(st *store.Store) (Contents, error) {
	campaign, noCampaign := ReadCampaign(st)
	report, noReport := st.TriageReport()
	spend, err := st.Spend()
	c := Contents{Campaign: campaign, Running: st.Busy(), Findings: Summarize(report).Findings, Report: report, Store: st}
	seen := map[string]bool{}
	for _, f := range report.Findings {
		for _, id := range f.Members.Candidates {
			seen[id] = true
		}
	}
	for _, d := range report.Dropped {
		seen[d.Candidate] = true
	}
	c.Untriaged = slices.DeleteFunc(slices.Clone(c.Recorded), func(found record.Candidate) bool { return seen[found.ID] })
	c.Violations, c.TotalCostUSD = violations.List(report, c.Untriaged), c.CostUSD
	c.Stages = map[string]Stage{budget.SearchStage: {store.Tally{Trials: c.Trials, Errors: c.Errors}, c.CostUSD}}
	for _, name := range Stages[1:] {
		tally, noTally := st.TriageTally(name)
		c.Stages[name], c.TotalCostUSD, err = Stage{tally, spend[name]}, c.TotalCostUSD+spend[name], cmp.Or(err, noTally)
	}
	return c, cmp.Or(noCampaign, noReport, err)
}

// lister is the command that shows the store's ids.
func (c Contents) lister() string {
	return strings.TrimSuffix("reprobe status "+shellword.Quote(c.Store.Dir()), " "+DefaultStore)
}

// DefaultStore is the folder of a store that the user does not name.
const DefaultStore = ".reprobe"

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
