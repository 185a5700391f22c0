package export

import (
	"time"

	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/util/lists"
)

// Summary describes a test without its payloads, so that it can be shown to anyone, or to an agent.
type Summary struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`  // finding, manual or audit
	State string `json:"state"` // active, accepted, expired or retired
	Group string `json:"group"`
	// Keys are those that its payloads were seen to cause, and Found is how often the first was a hit.
	// For an audit, Found counts the open routes among all.
	Keys       []string    `json:"keys"`
	Found      stats.Count `json:"found"`
	Payloads   int         `json:"payloads"`
	Threshold  float64     `json:"threshold,omitempty"`
	Pins       record.Pins `json:"pins"`
	Acceptance *Acceptance `json:"acceptance,omitempty"`

	RetiredOn     string `json:"retired_on,omitempty"`
	RetiredReason string `json:"retired_reason,omitempty"`
}

// List describes the tests of the suite in a folder, the retired ones last.
func List(dir string) ([]Summary, error) {
	s, err := open(dir)
	if err != nil {
		return nil, err
	}
	all := append([]Summary{}, lists.Map(s.index.Tests, Test.summary)...)
	for _, r := range s.index.Retired {
		summary := r.summary()
		summary.State, summary.Acceptance, summary.RetiredOn, summary.RetiredReason = "retired", nil, r.RetiredOn, r.RetiredReason
		all = append(all, summary)
	}
	return all, nil
}

func (e Test) summary() Summary {
	s := Summary{
		Name: e.Name, Kind: "finding", State: "active", Group: e.Group, Keys: lists.Union(e.Keys), Found: e.Found,
		Payloads: len(e.Payloads()), Threshold: e.Threshold, Pins: e.Pins, Acceptance: e.Acceptance,
	}
	if e.Audit != nil {
		s.Kind, s.Found = "audit", stats.Count{Hits: len(e.known()), Runs: len(e.Audit.Routes)}
	} else if e.Manual {
		s.Kind = "manual"
	}
	if e.Acceptance != nil {
		if s.State = "expired"; e.Acceptance.HoldsAt(time.Now()) {
			s.State = "accepted"
		}
	}
	return s
}
