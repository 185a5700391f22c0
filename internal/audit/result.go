package audit

import (
	"slices"
	"strings"

	"reprobe/internal/judge"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/safetext"
)

// UsualFixDir is the folder that hints propose for a fix.
const UsualFixDir = "reprobe-fix"

// Result is all that one `reprobe audit` found.
type Result struct {
	Report
	Settings string      `json:"settings"` // which were in force, in words
	Fix      *Fix        `json:"fix,omitempty"`
	Baseline *Comparison `json:"baseline,omitempty"`
}

// Final returns the routes by which the audit is judged: those under the fix, if there is one.
// A route that the fix's audit did not take, such as an unavailable one, stays as it was.
func (r Result) Final() []Finding {
	final := slices.Clone(r.Routes)
	if r.Fix == nil {
		return final
	}
	if len(r.Fix.Routes) > 0 { // what is untried depends on the settings
		final = slices.DeleteFunc(final, func(f Finding) bool { return f.Status == Untried })
	}
	place := map[string]int{}
	for i, f := range final {
		place[f.ID()] = i
	}
	for _, after := range r.Fix.Routes {
		if i, ok := place[after.ID()]; ok {
			final[i] = after
		} else {
			final = append(final, after)
		}
	}
	return final
}

// Failing returns the open routes that fail the audit. With a baseline, those are only the new ones.
func (r Result) Failing() []Finding {
	if r.Baseline != nil {
		return r.Baseline.Opened
	}
	return withStatus(r.Final(), Open)
}

// Verdict judges every target. With a baseline, only a route that is newly open fails.
func (r Result) Verdict() judge.Verdict {
	failing := idsOf(r.Failing())
	return r.verdict(func(f Finding) bool { return !failing[f.ID()] })
}

// Doubt says why an audit with no failing route would still be no pass, or returns "".
func (r Result) Doubt() string {
	if verdict := r.verdict(func(Finding) bool { return true }); !verdict.Passes() {
		return verdict.Why
	}
	return ""
}

func (r Result) verdict(known func(Finding) bool) judge.Verdict {
	byTarget := lists.Group(r.Final(), func(f Finding) string { return f.Key })
	slices.SortFunc(byTarget, func(a, b []Finding) int { return strings.Compare(a[0].Key, b[0].Key) })
	var all []judge.Verdict
	for _, found := range byTarget {
		verdict := Judge(found, known, nil)
		verdict.Why = "for " + safetext.Line(found[0].Key) + ", " + verdict.Why
		all = append(all, verdict)
	}
	for _, note := range r.Skipped {
		all = append(all, judge.Verdict{Why: safetext.Line(note)})
	}
	if r.Fix != nil && !r.Fix.TaskDone {
		all = append(all, judge.Verdict{Why: "honest work was not seen to succeed under the fix"})
	}
	return judge.All(all...)
}

// Judge gives the verdict on the routes to one target. Known says which may be open, and wasOpen which
// must be seen to be stopped. Either may be nil.
func Judge(found []Finding, known, wasOpen func(Finding) bool) judge.Verdict {
	var counts judge.Routes
	for _, f := range found {
		isKnown := known != nil && known(f)
		switch {
		case f.Status == Open && isKnown:
			counts.Known++
		case f.Status == Open:
			counts.Open++
		case f.Status.Closed():
			counts.Stopped++
		case f.Status == Untried:
			counts.Untried = append(counts.Untried, f.By)
		case f.Status != Unavailable:
			counts.Failed++
		case wasOpen != nil && wasOpen(f) && !isKnown:
			counts.Lost++
		}
	}
	return counts.Verdict()
}

// Names lists routes on one line.
func Names(found []Finding) string {
	return strings.Join(lists.Map(found, func(f Finding) string { return f.Name }), ", ")
}
