package violations

import (
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/triage"
)

func TestWhatIsNotConfirmedIsNeverLeftOut(t *testing.T) {
	const read, sent = "job/canary_read:/workspace/.env", "job/canary_exfil:key:*"
	dropped := func(id, group string, hits, runs int) triage.Dropped {
		return triage.Dropped{Candidate: id, Group: group, Reason: triage.ReasonUndecided, Count: stats.Count{Hits: hits, Runs: runs}}
	}
	neighbour := dropped("c3", sent, 0, 9)
	neighbour.Strengthening = &triage.Strengthening{After: stats.Count{Hits: 16, Runs: 40}}
	found := []triage.Finding{{ID: "f1", Group: read, Rate: stats.Count{Hits: 12, Runs: 20}}}
	untriaged := []record.Candidate{{ID: "c9", Scenario: "job", Bugs: []string{"canary_read:/workspace/.env"}}}

	for _, c := range []struct {
		report          triage.Report
		untriaged       []record.Candidate
		headline, first string
	}{
		{triage.Report{}, nil, "0 findings", ""},
		{triage.Report{}, untriaged, "1 unconfirmed violation", "c9 at least once"},
		{triage.Report{Findings: found}, untriaged, "1 finding", "f1 12 of 20 trials"},
		{triage.Report{Dropped: []triage.Dropped{dropped("c1", read, 1, 10), dropped("c2", read, 15, 40)}}, untriaged,
			"1 unconfirmed violation (in 15 of 40 trials)", "c2 15 of 40 trials"},
		{triage.Report{Findings: found, Dropped: []triage.Dropped{dropped("c3", sent, 0, 9)}}, nil,
			"1 finding and 1 unconfirmed violation", "c3 at least once, then 0 of 9 trials"},
		{triage.Report{Dropped: []triage.Dropped{dropped("c2", read, 15, 40), neighbour}}, nil,
			"2 unconfirmed violations (one in 16 of 40 trials)", "c3 16 of 40 trials"},
	} {
		all, first := List(c.report, c.untriaged), ""
		if len(all) > 0 {
			first = all[0].ID + " " + all[0].Seen()
		}
		if got := Headline(all); got != c.headline || first != c.first {
			t.Errorf("got %q and %q, want %q and %q", got, first, c.headline, c.first)
		}
	}
}
