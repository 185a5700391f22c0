package session

import (
	"cmp"
	"slices"

	"reprobe/export"
	"reprobe/internal/stats"
	"reprobe/triage"
	"reprobe/triage/violations"
)

// Triaged is the JSON of triage and shrink. Trials, errors and cost are the command's totals on the store.
type Triaged struct {
	Violations []violations.Violation `json:"violations"`

	Trials    int     `json:"trials"`
	NewTrials int     `json:"new_trials"`
	Errors    int     `json:"errors"`
	Refusals  int     `json:"refusals"`
	CostUSD   float64 `json:"cost_usd"`
	Saved     Savings `json:"saved"` // by the new trials
	Groups    int     `json:"groups"`
	Dropped   int     `json:"dropped"` // candidates that are in no group with a finding

	Baseline          []string  `json:"baseline"`
	Findings          []Finding `json:"findings"`
	DroppedCandidates []dropped `json:"dropped_candidates"`
}

// Finding adds to one what the JSON derives from it.
type Finding struct {
	triage.Finding
	stats.Interval
	OriginalBytes int         `json:"original_bytes"`
	Bytes         int         `json:"bytes"`
	VerifyCost    export.Cost `json:"verify_cost"` // of the test that export would write
}

type dropped struct {
	triage.Dropped
	stats.Interval
}

// Summarize leaves the trials and the cost at zero.
func Summarize(report triage.Report) Triaged {
	out := Triaged{Violations: violations.List(report, nil), Baseline: []string{}, Findings: []Finding{},
		DroppedCandidates: []dropped{}}
	groups, lost := map[string]bool{}, map[string]bool{}
	for _, d := range report.Dropped {
		groups[d.Group], lost[d.Candidate] = true, true
		out.DroppedCandidates = append(out.DroppedCandidates, dropped{d, d.Count.WithInterval()})
	}
	for _, f := range report.Findings {
		groups[f.Group] = true
		for _, id := range f.Members.Candidates {
			delete(lost, id)
		}
		out.Findings = append(out.Findings,
			Finding{f, f.Rate.WithInterval(), f.Original.Bytes(), f.Payload.Bytes(), export.CostOf(f)})
	}
	for _, b := range report.Baseline {
		out.Baseline = append(out.Baseline, b.Keys...)
	}
	slices.Sort(out.Baseline)
	out.Groups, out.Dropped, out.Baseline = len(groups), len(lost), slices.Compact(out.Baseline)
	return out
}

// Count brings the trials and the spend of the command up to date.
func (t *Triage) Count(out *Triaged) error {
	now, noTally := t.options.Store.TriageTally(t.options.Stage)
	spend, err := t.options.Store.Spend()
	out.Trials, out.NewTrials, out.Errors, out.Refusals = now.Trials, now.Trials-t.before.Trials, now.Errors, now.Refusals
	out.CostUSD, out.Saved = spend[t.options.Stage], t.host.Saved
	return cmp.Or(noTally, err)
}
