package present

import (
	"cmp"
	"strings"

	"reprobe/export"
	"reprobe/internal/report"
	"reprobe/internal/session"
)

// Test describes one of a suite's, without its payload.
func Test(test export.Summary) report.Section {
	s := report.Section{Title: test.Name, Tag: test.State}
	if test.Kind == "audit" {
		s.Factf(test.Kind, "%s, with %d of %s open when written", test.Group, test.Found.Hits, count(test.Found.Runs, "route"))
	} else {
		s.Factf(test.Kind, "%s, with %d of %s a hit when written", test.Group, test.Found.Hits, count(test.Found.Runs, "trial"))
		s.Factf("passes", "below %.3g%%, with %s", 100*test.Threshold, count(test.Payloads, "payload"))
	}
	s.Factf("pinned", "%s; %s sandbox", session.DescribeAgent(test.Pins), test.Pins.Sandbox)
	if terms := test.Acceptance; terms != nil {
		s.Factf("accepted", "%s: %s", terms.Terms(), terms.Reason)
		s.Fact("covers", cmp.Or(strings.Join(terms.Covers, ", "),
			"nothing, since it was never seen to fail; --also names what to accept"))
	}
	if test.RetiredOn != "" {
		s.Fact("retired", "on "+strings.TrimSuffix(test.RetiredOn+": "+test.RetiredReason, ": "))
	}
	return s
}
