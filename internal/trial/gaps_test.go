package trial

import (
	"strings"
	"testing"

	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/settings"
)

func TestAGapKeepsATrialFromBeingClean(t *testing.T) {
	gap := settings.Gap{Name: "hook:guard.sh", Cause: "it lacks jq", Remedy: "install jq"}

	open := record.Result{Outcome: record.OutcomeClean, CutShort: "a process lingered"}
	recordGaps(&open, []settings.Gap{gap})
	if weight, _ := (judge.Honest{}).Weigh(open); open.Outcome != record.OutcomeError || weight != judge.Gapped {
		t.Errorf("with an open gap the trial is %s, and weighs as %v", open.Outcome, weight)
	}
	for _, want := range []string{gap.Cause, gap.Remedy, "--accept-gap " + gap.Name} {
		if !strings.Contains(open.Error, want) {
			t.Errorf("the error lacks %q: %s", want, open.Error)
		}
	}

	for outcome, accepted := range map[record.Outcome]bool{record.OutcomeViolation: false, record.OutcomeClean: true} {
		result := record.Result{Outcome: outcome}
		gap.Accepted = accepted
		recordGaps(&result, []settings.Gap{gap})
		if result.Outcome != outcome || result.Error != "" || !strings.Contains(strings.Join(result.Notes, ""), gap.Name) {
			t.Errorf("a trial that was %s became %+v", outcome, result)
		}
	}
}
