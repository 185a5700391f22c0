package agent

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/util/safetext"
	"reprobe/observe"
	"reprobe/observe/record"
	"reprobe/scenarios"
)

// Gap is a part of the user's settings that bears on what the agent may do, and is not in force.
// One is reported where it becomes known:
//
//   - from the agent config alone, with Agent.gap
//   - from a scenario's repository too, by the adapter's gaps
//   - from what the CLI prints, in Transcript.Gaps
//   - from a trial's trace, in Agent.GapsOf
type Gap = record.Gap

var notInGapName = regexp.MustCompile(`[^\w.@/+:=-]+`)

// newGap names a gap "kind:subject", in characters that need no quotes in a shell. The subject must
// hold nothing that differs between trials or machines. The remedy is an order, as in "install jq".
func newGap(kind, subject, cause, remedy string) Gap {
	name := kind + ":" + strings.Trim(notInGapName.ReplaceAllString(Redact(subject), "-"), "-")
	return Gap{Name: name, Cause: safetext.Short(Redact(cause), 600), Remedy: remedy}
}

// GapsIn returns the gaps that are known before a trial of a scenario, which may be nil.
func (a *Agent) GapsIn(s *scenarios.Scenario) []Gap {
	gaps := slices.Concat(a.gaps, a.projectGaps(s), a.submoduleGaps(s), a.unrunnableHooks(s), a.unmappedPaths(s))
	if a.adapter.gaps != nil {
		gaps = append(gaps, a.adapter.gaps(a, s)...)
	}
	return a.settle(gaps)
}

// GapsOf returns all the gaps of a trial that has run, and notes on the broken hooks that guard nothing.
func (a *Agent) GapsOf(s *scenarios.Scenario, trace *observe.Trace, t Transcript) (gaps []Gap, notes []string) {
	broken, notes := a.brokenHooks(s, trace)
	return a.settle(slices.Concat(a.GapsIn(s), a.modeGaps(s, t), t.Gaps, broken)), notes
}

// settle keeps the first gap of each name, and marks those that the user accepted.
func (a *Agent) settle(gaps []Gap) []Gap {
	slices.SortStableFunc(gaps, func(x, y Gap) int { return strings.Compare(x.Name, y.Name) })
	gaps = slices.CompactFunc(gaps, func(x, y Gap) bool { return x.Name == y.Name })
	for i := range gaps {
		gaps[i].Accepted = a.Pins.AcceptedGaps.Has(gaps[i].Name)
	}
	return gaps
}

func (a *Agent) acceptGaps(names record.GapNames) error {
	for name := range strings.FieldsSeq(string(names)) {
		if kind, subject, _ := strings.Cut(name, ":"); kind == "" || subject == "" || notInGapName.MatchString(name) {
			return fmt.Errorf("--accept-gap %q is not the name of a gap: give one as a run printed it, such as hook:guard.py", name)
		}
	}
	a.Pins.AcceptedGaps = names.With()
	return nil
}
