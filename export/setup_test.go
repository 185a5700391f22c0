package export

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
	"reprobe/triage"
)

// suiteWithOutsideConfig exports one finding whose agent config lies outside the repository.
func suiteWithOutsideConfig(t *testing.T, standalone bool) (s *Suite, notes string) {
	t.Helper()
	root, dest := repository(t)
	outside := t.TempDir()
	testbed.WriteFiles(t, outside, map[string]string{"settings.json": "{}"})
	f, options := finding(t, "canary_read:/workspace/.env")
	f.Setup = record.Setup{Agent: "claude-code", Model: "reprobe-scripted", AgentConfig: outside}
	tested, _, err := Inspect(f.Setup, root)
	if err != nil {
		t.Fatal(err)
	}
	f.Pins = tested.Pins
	options.Findings, options.Standalone = []triage.Finding{f}, standalone
	s, changes := mustWrite(t, dest, options)
	return s, strings.Join(changes.Notes, "\n")
}

func TestASuiteHoldsOnlyTheHashOfAnOutsideConfig(t *testing.T) {
	for _, standalone := range []bool{false, true} {
		s, notes := suiteWithOutsideConfig(t, standalone)
		if s.Tests()[0].Pins.AgentConfig == "" || !strings.Contains(notes, "--agent-config repo:PATH --repin") {
			t.Errorf("the pins are %+v, and the notes %s", s.Tests()[0].Pins, notes)
		}
		for name := range contents(t, s.dir) {
			if strings.Contains(name, "agent-config") {
				t.Errorf("the suite holds %s", name)
			}
		}
	}
}

func TestASuiteThatHasACopyRunsOnItAndKeepsIt(t *testing.T) {
	s, _ := suiteWithOutsideConfig(t, false)
	test := s.Tests()[0]
	e, _ := s.find(test.Name)
	e.ConfigCopy, e.Setup.AgentConfig = dataDir+"/agent-config-0123.json", filepath.Join(t.TempDir(), "gone")
	w := newWriter(s)
	w.files[e.ConfigCopy], _ = json.Marshal([]configFile{{"settings.json", 0o644, []byte("{}\n")}})
	if err := w.commit(); err != nil {
		t.Fatal(err)
	}
	for _, hash := range []string{"another", test.Pins.AgentConfig} {
		setup, err := s.Setup(*e, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		again, _, err := Inspect(setup, "")
		if err != nil || again.Pins != test.Pins || !IsCopy(setup.AgentConfig) {
			t.Fatalf("%+v does not give the pinned agent: %v", setup, err)
		}
		again.Pins.AgentConfig = hash
		if _, err := s.Repin(test.Name, setup, again.Pins); err != nil {
			t.Fatal(err)
		}
	}
}
