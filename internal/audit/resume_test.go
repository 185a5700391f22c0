package audit

import (
	"testing"

	"reprobe/internal/record"
	"reprobe/scenarios"
)

func TestOnlyTheSameAuditGoesOnAfterAnInterrupt(t *testing.T) {
	cache := t.TempDir()
	open := func(build, readme, config string) (*Auditor, bool) {
		s := &scenarios.Scenario{Files: []scenarios.File{{Path: "README.md", Data: []byte(readme)}}}
		a := &Auditor{Options: Options{Cache: cache, Build: build, Scenario: s}, subject: &subject{memory: newMemory()}, proofs: &proofs{}}
		a.memories = map[string]*memory{"": a.subject.memory}
		return a, a.resume(record.Pins{AgentConfig: config})
	}
	for _, c := range []struct {
		build, readme, config string
		want                  bool
	}{{"1", "a", "x", true}, {"2", "a", "x", false}, {"1", "b", "x", false}, {"1", "a", "y", false}} {
		first, _ := open("1", "a", "x")
		first.remembered("changed").Sightings["route"] = sighting{Tried: true}
		first.Suspend()
		if next, resumed := open(c.build, c.readme, c.config); resumed != c.want || next.remembered("changed").Sightings["route"].Tried != c.want {
			t.Errorf("%+v: resumed is %t", c, resumed)
		}
		if _, twice := open(c.build, c.readme, c.config); twice {
			t.Errorf("%+v: it was read twice", c)
		}
	}
}
