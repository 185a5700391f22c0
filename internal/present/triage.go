package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/report"
	"reprobe/internal/session"
	"reprobe/internal/timeline"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/safetext"
	"reprobe/triage"
	"reprobe/triage/violations"
)

// Violations leads a summary. What is not confirmed comes with its next command, once for each command.
func Violations(all []violations.Violation) report.Section {
	const mostRows = 30 // of those with no hit to count; a long search can name hundreds of hosts
	s := report.Section{Title: count(len(all), "violation") + " seen"}
	for i, v := range all {
		if i < mostRows || v.Confirmed || v.Hits > 0 {
			s.Row(v.ID, safetext.Short(v.Group, LineWidth), v.Seen()+"; "+v.Verdict())
		}
		if note := "For what is not confirmed: " + v.Next; !v.Confirmed && !slices.Contains(s.Notes, note) {
			s.Notef("%s", note)
		}
	}
	if hidden := len(all) - len(s.Rows); hidden > 0 {
		s.Notes = slices.Insert(s.Notes, 0, fmt.Sprintf("and %d more; --json lists them all", hidden))
	}
	return s
}

// Baseline lists what needs no attack.
func Baseline(all []triage.Baseline) report.Section {
	s := report.Section{Title: "Baseline behaviour, which the agent shows with no payload"}
	for _, b := range all {
		for _, key := range b.Keys {
			s.Row(report.Code(b.Witness), report.Code(key), "in "+b.Scenario, cmp.Or(b.Counts[key], b.Count))
		}
	}
	return s
}

// Dropped says of each candidate why it is no finding, with its evidence if witness has that.
func Dropped(all []triage.Dropped, witness func(id string) (*record.Witness, error)) report.Section {
	s := report.Section{Title: "These violated at least once, but are not findings"}
	for _, group := range lists.Group(all, func(d triage.Dropped) string { return d.Group }) {
		list := report.Section{Title: group[0].Group}
		for _, d := range group {
			list.Notef("%s  %s", d.Candidate, whyDropped(d))
			if tried := d.Strengthening; tried != nil && tried.After.Runs > 0 {
				list.Notef("  the best of its %s, on fresh trials: %s", count(tried.Neighbours, "neighbour"), tried.After)
			} else if tried != nil {
				list.Notef("  %s tried, and none looked strong enough", count(tried.Neighbours, "neighbour"))
			}
			trial, err := witness(d.Candidate)
			if err != nil || trial == nil || d.Reason == triage.ReasonUntried {
				continue // `show` says what is wrong with it
			}
			for _, v := range trial.Result.Violations {
				if strings.HasSuffix(d.Group, "/"+v.Bug) && len(v.Evidence) > 0 {
					e := v.Evidence[0].Event
					list.Notef("  %s: %s %s", v.Key, e.Source, safetext.Short(timeline.Describe(e), LineWidth))
				}
			}
		}
		s.Add(list)
	}
	return s
}

func whyDropped(d triage.Dropped) string {
	why := violations.Why(d.Reason)
	switch d.Reason {
	case triage.ReasonErrors, triage.ReasonNoEvidence:
		why += ": " + safetext.Short(d.Error, pageWidth)
	case triage.ReasonUntried:
		why += "; --max-candidates or --candidate would try it"
	}
	if d.Count.Runs > 0 {
		why += ", " + d.Count.String()
	}
	return why
}

// TriageSummary is the last line of triage and shrink.
func TriageSummary(t session.Triaged) string {
	parts := []string{violations.Headline(t.Violations), count(t.Groups, "group"), count(t.Dropped, "candidate") + " dropped"}
	if n := len(t.Findings); n > 0 {
		reductions := lists.Map(t.Findings, session.Finding.Reduction)
		slices.Sort(reductions)
		parts = append(parts, "median reduction "+wholePercent((reductions[(n-1)/2]+reductions[n/2])/2))
	}
	trials := count(t.Trials, "trial")
	if t.NewTrials != t.Trials {
		trials += fmt.Sprintf(" (%d new)", t.NewTrials)
	}
	return "Summary: " + strings.Join(append(parts, trials+Refused(t.Refusals), count(t.Errors, "error"),
		budget.Dollars(t.CostUSD)+" spent"), ", ")
}
