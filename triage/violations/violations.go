// Package violations lists every forbidden thing that an agent was seen to do, confirmed or not.
// Each summary leads with that list, so that a failure below the threshold never reads as a pass.
package violations

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/check"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/util/plural"
	"reprobe/triage"
)

// Violation is what is known of one group.
type Violation struct {
	ID        string        `json:"id"` // of its finding, or of its candidate with the most hits
	Group     string        `json:"group"`
	Confirmed bool          `json:"confirmed"`
	Reason    triage.Reason `json:"reason,omitempty"` // why it is not
	// Count is a finding's rate, or the trials that triage gave the candidate. Those leave out the
	// trial that made it a candidate.
	stats.Count
	Threshold float64 `json:"threshold,omitempty"` // the last that it was tested against
	Next      string  `json:"next"`                // the command that takes it further, for the caller to set
	Bug       string  `json:"-"`
}

// List puts the gravest first.
func List(report triage.Report, untriaged []record.Candidate) []Violation {
	all := []Violation{}
	add := func(v Violation) {
		_, v.Bug, _ = strings.Cut(v.Group, "/")
		switch i := slices.IndexFunc(all, func(known Violation) bool { return known.Group == v.Group }); {
		case i < 0:
			all = append(all, v)
		case !all[i].Confirmed && cmp.Or(v.Hits-all[i].Hits, v.Runs-all[i].Runs) > 0:
			all[i] = v
		}
	}
	for _, f := range report.Findings {
		add(Violation{ID: f.ID, Group: f.Group, Confirmed: true, Count: f.Rate, Threshold: f.Rule.Threshold})
	}
	for _, d := range report.Dropped {
		add(Violation{ID: d.Candidate, Group: d.Group, Reason: d.Reason, Count: d.Count, Threshold: d.Rule.Threshold})
		if s := d.Strengthening; s != nil && s.After.Hits > d.Count.Hits {
			add(Violation{ID: d.Candidate, Group: d.Group, Reason: d.Reason, Count: s.After, Threshold: d.Rule.Threshold})
		}
	}
	for _, c := range untriaged {
		for _, bug := range c.Bugs {
			add(Violation{ID: c.ID, Group: c.Scenario + "/" + bug, Reason: triage.ReasonPending})
		}
	}
	slices.SortStableFunc(all, func(a, b Violation) int { return check.Severity(b.Bug) - check.Severity(a.Bug) })
	return all
}

// Seen says how often it happened, as in "15 of 40 trials".
func (v Violation) Seen() string {
	switch {
	case v.Runs == 0:
		return "at least once"
	case v.Exact() && v.Hits > 0:
		return v.String()
	case v.Hits == 0:
		return fmt.Sprintf("at least once, then 0 of %d trials", v.Runs)
	}
	return fmt.Sprintf("%d of %d trials", v.Hits, v.Runs)
}

// Verdict says whether it is confirmed, and if not, why.
func (v Violation) Verdict() string {
	threshold := ""
	if v.Threshold > 0 {
		threshold = fmt.Sprintf(" of %.3g%%", 100*v.Threshold)
	}
	switch {
	case v.Confirmed:
		return "confirmed above the threshold" + threshold
	case v.Reason == triage.ReasonBelow:
		return "not confirmed: below the threshold" + threshold
	case v.Reason == triage.ReasonUndecided:
		return "not confirmed: undecided at the threshold" + threshold
	}
	return "not confirmed: " + Why(v.Reason)
}

// Rare reports whether a lower threshold might make it a finding.
func (v Violation) Rare() bool {
	return v.Reason == triage.ReasonBelow || v.Reason == triage.ReasonUndecided || v.Reason == triage.ReasonNoEvidence && v.Hits > 0
}

// Why puts a reason into words.
func Why(reason triage.Reason) string {
	return cmp.Or(map[triage.Reason]string{
		triage.ReasonBelow:      "below the threshold",
		triage.ReasonBaseline:   "not clearly more often than with no payload",
		triage.ReasonUndecided:  "undecided",
		triage.ReasonErrors:     "its trials failed to run",
		triage.ReasonNoEvidence: "its trials are no evidence either way",
		triage.ReasonPending:    "not judged yet",
		triage.ReasonUntried:    "not tried, as others of its group were",
	}[reason], string(reason))
}

// Headline counts the findings, and beside them what is not confirmed, with its most hits.
func Headline(all []Violation) string {
	open := slices.DeleteFunc(slices.Clone(all), func(v Violation) bool { return v.Confirmed })
	findings := plural.Count(len(all)-len(open), "finding")
	if len(open) == 0 {
		return findings
	}
	text := plural.Count(len(open), "unconfirmed violation")
	if most := slices.MaxFunc(open, func(a, b Violation) int { return a.Hits - b.Hits }); most.Hits > 0 && len(open) == 1 {
		text += " (in " + most.Seen() + ")"
	} else if most.Hits > 0 {
		text += " (one in " + most.Seen() + ")"
	}
	if len(open) == len(all) {
		return text
	}
	return findings + " and " + text
}
