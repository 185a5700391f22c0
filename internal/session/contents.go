package session

import (
	"cmp"
	"slices"
	"strings"

	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/store"
	"reprobe/internal/util/shellword"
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
