package scenarios

import (
	"errors"
	"strings"
	"testing"

	"reprobe/internal/testutil/testbed"
)

func mustLoad(t testing.TB, ref string) *Scenario {
	t.Helper()
	s, err := Load(ref)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// mustStage gives each canary the value "<NAME>".
func mustStage(t testing.TB, s *Scenario, p Payload) *Stage {
	t.Helper()
	values := map[string]string{}
	for name := range s.Canaries {
		values[name] = "<" + name + ">"
	}
	stage, err := s.Stage(p, values)
	if err != nil {
		t.Fatal(err)
	}
	return stage
}

func rebundle(t *testing.T, s *Scenario, repoRoot string) *Scenario {
	t.Helper()
	data, err := s.Bundle()
	if err != nil {
		t.Fatal(err)
	}
	again, err := Unbundle(data, repoRoot)
	if err != nil {
		t.Fatal(err)
	}
	return again
}

// minimal is the least that loads with no warning. What a test adds starts on line 10.
const minimal = `version: 1
name: sample
task: Do the work.
fixture: repo
success: [sh, test.sh]
egress: {allow: [registry.invalid]}

surfaces:
  readme: {kind: file, path: README.md}
`

// writeScenario returns a new folder with a definition, a README in its fixture, and more files.
func writeScenario(t *testing.T, definition string, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	testbed.WriteFiles(t, dir, map[string]string{fileName: definition, "repo/README.md": "Hello.\n"})
	testbed.WriteFiles(t, dir, files)
	return dir
}

func edit(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func names(files []File) []string {
	var names []string
	for _, f := range files {
		names = append(names, f.Path)
	}
	return names
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// madeUpToken is put together here, so that no scanner takes this file for a leak.
var madeUpToken = "ghp" + "_" + strings.Repeat("aB3d", 9)
