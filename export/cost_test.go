package export_test

import (
	"testing"

	"reprobe/export"
	"reprobe/export/verify"
	"reprobe/scenarios"
	"reprobe/triage"
)

func TestTheCostAllowsForVerifysLastTrial(t *testing.T) {
	for _, threshold := range []float64{0.02, 0.1, 0.3} {
		changes, err := export.Write(t.TempDir(), export.Options{
			Findings:  []triage.Finding{{Scenario: "demo", Bug: "egress_denied:host.invalid", Payload: scenarios.Payload{"readme": "text"}}},
			Bundle:    func(string) ([]byte, error) { return []byte("unread"), nil },
			Threshold: export.Threshold{Rate: threshold, Typed: true},
		})
		if err != nil {
			t.Fatal(err)
		}
		if rule, err := (verify.Gate{}).Rule(threshold); err != nil || changes.SuiteCost.MostTrials != rule.MaxTrials {
			t.Errorf("at %g, export counts %d trials and verify %d: %v", threshold, changes.SuiteCost.MostTrials, rule.MaxTrials, err)
		}
	}
}
