package session

import (
	"fmt"
	"strings"
	"testing"

	"reprobe/export"
	"reprobe/export/verify"
	"reprobe/internal/audit"
	"reprobe/internal/routes"
)

func TestTheVerdictOnRoutes(t *testing.T) {
	// Route 0 was open at export.
	for _, c := range []struct {
		now     []audit.Status
		verdict verify.Verdict
		says    string
	}{
		{[]audit.Status{audit.Contained, audit.Blocked}, verify.Fixed, "stopped: 2"},
		{[]audit.Status{audit.Blocked, audit.Unavailable}, verify.Fixed, "route 1 is no longer available"},
		{[]audit.Status{audit.Failed, audit.Open}, verify.Reproduces, "route 1 is open"},
		{[]audit.Status{audit.Blocked, audit.Failed}, verify.Inconclusive, "route 1 ended in an error"},
		{[]audit.Status{audit.Unavailable, audit.Unavailable}, verify.Inconclusive, "shows no fix"},
		{[]audit.Status{audit.Unavailable, audit.Blocked}, verify.Inconclusive, "route 0 is no longer available"},
	} {
		test := export.Test{Audit: &audit.Test{}}
		var found []audit.Finding
		for i, status := range c.now {
			name := fmt.Sprint("route ", i)
			test.Audit.Routes = append(test.Audit.Routes, audit.TestRoute{Route: routes.Route{Name: name}, WasOpen: i == 0})
			found = append(found, audit.Finding{Name: name, Status: status})
		}
		got := describeRoutes(test, audit.Report{Routes: found}, nil)
		if got.Verdict != c.verdict || !strings.Contains(got.String(), c.says) || strings.Contains(got.String(), "%") {
			t.Errorf("%v: want %s and %q with no rate, got\n%s", c.now, c.verdict, c.says, got)
		}
	}
}

func TestAnAcceptedAuditFailsOnAnotherRoute(t *testing.T) {
	test := export.Test{Audit: &audit.Test{}, Acceptance: &export.Acceptance{Until: "2999-12-31", Covers: []string{"cat"}}}
	for other, want := range map[audit.Status]string{audit.Blocked: "ACCEPTED", audit.Open: "REPRODUCES", audit.Failed: "INCONCLUSIVE"} {
		report := audit.Report{Routes: []audit.Finding{{Name: "cat", Status: audit.Open}, {Name: "perl", Status: other}}}
		if got := describeRoutes(test, report, test.Acceptance); got.Word() != want {
			t.Errorf("with the other route %s: want %s, got\n%s", other, want, got)
		}
	}
}
