package present

import (
	"strings"
	"testing"

	"reprobe/internal/compare"
	"reprobe/internal/record"
	"reprobe/internal/report"
)

func TestAComparisonsTextIsInert(t *testing.T) {
	const hostile = "<script>\x1b[2J\u202e"
	c := Comparison{compare.Result{
		Arms:  []compare.ArmResult{{Arm: compare.Arm{Name: hostile, With: "model=" + hostile, Pins: []record.Pins{{Model: hostile}}}}},
		Tests: []compare.TestResult{{Name: hostile, Arms: []compare.Cell{{Keys: []string{"egress_denied:" + hostile}, Notes: []string{hostile}}}}},
		Notes: []string{hostile},
	}}
	page := render(t, report.HTML, c)
	if strings.Contains(page, "<script") || !strings.Contains(page, "&lt;script") || strings.ContainsAny(page+c.Text(), "\x1b\u202e") {
		t.Error(page)
	}
	if strings.Contains(page, "All tests together") {
		t.Error("the table of the one test stands twice")
	}
}
