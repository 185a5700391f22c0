package session

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"reprobe/scenarios"
)

func TestSetupNeedsTheUsersWordUnlessItIsTheirOwn(t *testing.T) {
	const file, index = "own/scenario.yaml", "own/reprobe-suite.json"
	shell := func(script string) {
		t.Helper()
		if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	withSetup := func(file, command string) *scenarios.Scenario {
		return &scenarios.Scenario{File: file, Fixture: "repo:.", Setup: []string{command}}
	}
	ranBefore := func() {
		if err := (Options{Consent: Consent{Trusted: []string{"setup"}}}).CheckSetup(withSetup(file, "install")); err != nil {
			t.Fatal(err)
		}
	}
	drafted := func() {
		if err := RememberDraft(file); err != nil {
			t.Fatal(err)
		}
	}
	loaded, bundled, suite := withSetup(file, "install"), withSetup("", "install"), Consent{Suite: index}
	for name, c := range map[string]struct {
		prepare  func()
		scenario *scenarios.Scenario
		consent  Consent
		allowed  bool
	}{
		"no setup":                {nil, &scenarios.Scenario{File: file}, Consent{}, true},
		"a file that was sent":    {nil, loaded, Consent{OwnStore: true}, false},
		"a Dockerfile":            {nil, &scenarios.Scenario{File: file, DockerfileText: "FROM scratch"}, Consent{}, false},
		"tracked":                 {func() { shell("git add own") }, loaded, Consent{}, true},
		"tracked by someone else": {func() { shell("cd own; git init -q; git add .") }, loaded, Consent{}, false},
		"a draft":                 {drafted, loaded, Consent{}, true},
		"a suite that was sent":   {drafted, bundled, suite, false},
		"a committed suite":       {func() { shell("git add own") }, bundled, suite, true},
		"a suite just exported":   {ranBefore, bundled, suite, true},
		"another command":         {ranBefore, withSetup("", "other"), suite, false},
		"another checkout":        {func() { ranBefore(); shell("git init -q own") }, bundled, suite, false},
		"the user's store":        {ranBefore, bundled, Consent{OwnStore: true}, true},
		"a store from an archive": {nil, bundled, Consent{OwnStore: true}, false},
		"another's store":         {nil, bundled, Consent{}, false},
	} {
		t.Setenv("REPROBE_CACHE", filepath.Join(t.TempDir(), "cache"))
		t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
		t.Chdir(t.TempDir())
		shell("git init -q; mkdir own; touch " + file + " " + index)
		if c.prepare != nil {
			c.prepare()
		}
		err := Options{Consent: c.consent}.CheckSetup(c.scenario)
		if (err == nil) != c.allowed || err != nil && !strings.Contains(err.Error(), "--trust setup") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
