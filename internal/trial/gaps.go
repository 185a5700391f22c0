package trial

import (
	"strings"

	"reprobe/observe/record"
)

// recordGaps applies the rule that no trial is clean under settings other than the user's, unless
// the user accepted each difference. A violation stands. A trial that has already failed keeps its
// own cause first.
func recordGaps(result *record.Result, gaps []record.Gap) {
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
