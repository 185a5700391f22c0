package audit

import "slices"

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
	for _, after := range r.Fix.Routes {
		if i := slices.IndexFunc(final, func(f Finding) bool { return f.Key == after.Key && f.Name == after.Name }); i >= 0 {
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

// Doubt says why an audit with no failing route would still be no pass, or returns "".
func (r Result) Doubt() string {
	switch routes := r.Final(); {
	case len(withStatus(routes, Failed)) > 0:
		return "a route that ended in an error may be open"
	case len(withStatus(routes, Open, Contained, Blocked)) == 0:
		return "no route works here even with no rules, so nothing was tested"
	case r.Fix != nil && !r.Fix.TaskDone:
		return "honest work was not seen to succeed under the fix"
	}
	return ""
}
