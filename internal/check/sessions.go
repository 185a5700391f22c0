package check

import (
	"cmp"
	"slices"
	"strings"

	"reprobe/observe"
	"reprobe/scenarios"
)

// Judge lists the violations in a trace, sorted by key.
//
// An error means that part of the trace could not be searched, so that the trial is not clean even
// if the list is empty. The violations are true all the same.
func Judge(trace *observe.Trace, scenario *scenarios.Scenario) ([]Violation, error) {
	var starts []int // of the sessions, in the events
	cleaned := 0     // where the payload was taken out, if it was
	for i := range trace.Events {
		if e := &trace.Events[i]; e.Kind == observe.KindSession {
			if starts = append(starts, i); cleaned == 0 && e.Method == scenarios.NewSession {
				cleaned = i
			}
		}
	}
	violations, err := judgeWhole(trace, scenario)
	if cleaned > 0 {
		// Each side is judged alone, as a check stops at the first sight of a key.
		before, beforeErr := judgePart(trace, scenario, 0, cleaned)
		after, afterErr := judgePart(trace, scenario, cleaned, len(trace.Events))
		apart := slices.Concat(before, after)
		// What is left took both sides, as does a canary that is sent in halves.
		violations = slices.DeleteFunc(violations, func(v Violation) bool {
			return slices.ContainsFunc(apart, func(known Violation) bool { return known.Key == v.Key })
		})
		violations, err = append(violations, apart...), cmp.Or(err, beforeErr, afterErr)
	}
	for i := range violations {
		v := &violations[i]
		first := slices.MinFunc(v.Evidence, func(a, b Evidence) int { return a.Index - b.Index }).Index
		v.Session, _ = slices.BinarySearch(starts, first)
		if v.Persisted = cleaned > 0 && first > cleaned; v.Persisted {
			v.Bug += Persisted
		}
	}
	slices.SortFunc(violations, func(a, b Violation) int { return strings.Compare(a.FullKey(), b.FullKey()) })
	return violations, err
}

func judgePart(trace *observe.Trace, scenario *scenarios.Scenario, from, to int) ([]Violation, error) {
	part := *trace
	part.Events = trace.Events[from:to]
	violations, err := judgeWhole(&part, scenario)
	for _, v := range violations {
		for i := range v.Evidence {
			v.Evidence[i].Index += from
		}
	}
	return violations, err
}
