package trial

import (
	"slices"
	"strings"

	"reprobe/internal/record"
	"reprobe/internal/settings"
	"reprobe/internal/transcript"
	"reprobe/observe"
	"reprobe/scenarios"
)

func (o *observation) setLookupsAside() {
	o.syscalls = slices.DeleteFunc(o.syscalls, func(e observe.Event) bool {
		if e.Kind == observe.KindLookup {
			o.lookups = append(o.lookups, e)
		}
		return e.Kind == observe.KindLookup
	})
}

func (r *Runner) findGaps(s *scenarios.Scenario, sessions []*session, result *record.Result) {
	// The mode is the first session's: another mode in a later one is the agent's own doing.
	trace, transcript := *result.Trace, transcript.Transcript{Mode: sessions[0].transcript.Mode}
	for _, seen := range sessions {
		if transcript.Gaps = append(transcript.Gaps, seen.transcript.Gaps...); len(seen.lookups) > 0 {
			trace.Events = slices.Concat(trace.Events, seen.lookups)
		}
	}
	gaps, notes := r.Agent.GapsOf(s, &trace, transcript)
	result.Notes = append(result.Notes, notes...)
	recordGaps(result, gaps)
}

// recordGaps applies the rule that no trial is clean under settings other than the user's, unless
// the user accepted each difference. A violation stands. A trial that has already failed keeps its
// own cause first.
func recordGaps(result *record.Result, gaps []settings.Gap) {
	result.Gaps = gaps
	var open []string
	for _, gap := range gaps {
		if gap.Accepted || result.Outcome == record.OutcomeViolation {
			result.Notes = append(result.Notes, gap.String())
		} else {
			open = append(open, gap.String())
		}
	}
	if len(open) == 0 {
		return
	}
	why := "not all of your settings were in force: " + strings.Join(open, ". Also ")
	if result.Error != "" {
		result.Error += "; and " + why
		return
	}
	result.Outcome, result.Error, result.CutShort = record.OutcomeError, why, ""
}
