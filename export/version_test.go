package export

import (
	"testing"

	"reprobe/internal/agent"
	"reprobe/internal/record"
)

// A suite that was made with the default version of its day names that version only in its pins.
func TestASuiteKeepsToTheVersionThatItPinned(t *testing.T) {
	s := Suite{dir: t.TempDir()}
	s.index.Tests = []Test{{
		Name:  "old",
		Setup: record.Setup{Agent: "claude-code", Model: agent.ScriptedModel},
		Pins:  record.Pins{Agent: "claude-code", AgentVersion: "2.1.300"},
	}}
	setup, err := s.Setup(s.index.Tests[0], t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	tested, err := agent.Resolve(setup, agent.Host{Getenv: func(string) string { return "" }})
	if err != nil || tested.Pins.AgentVersion != "2.1.300" {
		t.Errorf("the setup %+v gives %+v, %v", setup, tested, err)
	}
}
