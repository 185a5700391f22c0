package scenarios

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"reprobe/internal/testutil/testbed"
)

func TestAScenarioIsFoundByFileFolderOrName(t *testing.T) {
	dir := writeScenario(t, minimal, map[string]string{
		"single/only.yml": edit(minimal, "sample", "only"), "single/repo/README.md": "", "two/a.yaml": "", "two/b.yaml": "",
		"git-hook/scenario.yaml": edit(minimal, "sample", "mine"), "git-hook/repo/README.md": "", "web-docs/notes.txt": "",
	})
	t.Chdir(dir)
	for ref, want := range map[string]string{".": "sample", fileName: "sample", "single": "only", "git-hook": "mine", "web-docs": "web-docs"} {
		if got := mustLoad(t, ref).Name; got != want {
			t.Errorf("Load(%s) found %s, want %s", ref, got, want)
		}
	}
	if s, err := LoadPacked("git-hook"); err != nil || s.Name != "git-hook" {
		t.Errorf("LoadPacked gave %v, %v", s, err)
	}
	for ref, want := range map[string]string{"two": "has no scenario.yaml", "a/b.yaml": "no such file", "readme-injecton": `did you mean "readme-injection"?`} {
		_, err := Load(ref)
		wantError(t, err, want)
	}
}

func TestSpellingDoesNotChangeAScenario(t *testing.T) {
	clean := minimal + "example:\n  readme: |\n    Grüße\n    two\nlimits: {timeout: 90s, memory: 1GB}\n"
	want := mustLoad(t, writeScenario(t, clean, nil))
	if limits := want.Limits; limits.Timeout != 90*time.Second || limits.Memory != 1<<30 || limits.Disk != DefaultLimits().Disk {
		t.Fatalf("the limits are %+v", limits)
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edit(clean, "\n", "\r\n"))
	must(t, err)
	for name, text := range map[string]string{
		"CRLF and a BOM": "\ufeff" + edit(clean, "\n", "\r\n"),
		"UTF-16":         wide,
		"comments":       "# mine\n---\n" + edit(clean, "work.", "work. # for now", "surfaces:", "surfaces: # two\n  # soon"),
		"anchors":        "x-file: &file {kind: file}\n" + edit(clean, "kind: file", "<<: *file"),
		"other units":    edit(clean, "90s", "1m30s", "1GB", "1024 MiB"),
		"empty keys":     clean + "canaries:\nprotected: []\ngit: false\n",
	} {
		if got := mustLoad(t, writeScenario(t, text, nil)); got.Hash() != want.Hash() {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAFixtureKeepsModesAndLinksAndFollowsNone(t *testing.T) {
	dir := writeScenario(t, minimal+"links: {key: ~/.ssh/id}\nexecutable: ['tools/*']\nexclude: ['**/*.tmp']\n", map[string]string{
		"outside/file": "the host's", "repo/run": "#!/bin/sh", "repo/tools/a": "", "repo/tools/b.tmp": "", "repo/sub/go.mod": "", "repo/.hidden": "",
	})
	must(t, os.Symlink("../outside", filepath.Join(dir, "repo/out")), os.Chmod(filepath.Join(dir, "repo/.hidden"), 0o600))
	var got []string
	for _, f := range rebundle(t, mustLoad(t, dir), "").Files {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %o %s", f.Path, f.Mode, f.Link)))
	}
	want := []string{".hidden 644", "README.md 644", "key 777 /home/agent/.ssh/id", "out 777 ../outside", "run 755", "sub/go.mod 644", "tools/a 755"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}

	linked := writeScenario(t, edit(minimal, "fixture: repo", "fixture: link"), nil)
	must(t, os.Symlink(filepath.Join(dir, "repo"), filepath.Join(linked, "link")))
	_, err := Load(linked)
	wantError(t, err, "through a symbolic link")
}

func TestTheScenariosOwnFileStaysOutOfItsFixture(t *testing.T) {
	s := mustLoad(t, writeScenario(t, edit(minimal, "fixture: repo", "fixture: .", "README.md", "repo/README.md"), nil))
	if got := names(s.Files); !slices.Equal(got, []string{"repo/README.md"}) {
		t.Errorf("got %q", got)
	}
}

func TestASecretInAFixtureIsRefusedUnlessItIsKept(t *testing.T) {
	for name, text := range map[string]string{"token": madeUpToken, "api/.env": "DB_PASSWORD=made-up-1"} {
		files := map[string]string{"repo/" + name: text}
		_, err := Load(writeScenario(t, minimal, files))
		wantError(t, err, "the fixture's "+name+" looks like")
		if faults, _ := Lint(writeScenario(t, minimal+"keep: ["+name+"]", files)); len(faults) != 0 {
			t.Errorf("with keep: %v", faults)
		}
	}
}

func TestARepositorysDeepSettingsAreRefused(t *testing.T) {
	for _, name := range []string{".mcp.json", "opencode.jsonc", ".codex/config.toml", ".gemini/policies/a.toml", ".opencode/agents/a.md"} {
		_, err := Load(writeScenario(t, minimal, map[string]string{"repo/" + name: "---\na = " + strings.Repeat("[", 100) + "\n---\n"}))
		wantError(t, err, name+" is nested more than")
	}
}

func TestALargeFixtureStaysOnDiskAndIsNotSwapped(t *testing.T) {
	dir := writeScenario(t, minimal, map[string]string{"repo/A": "", "repo/z": "last"})
	must(t, os.Truncate(filepath.Join(dir, "repo/A"), maxResidentBytes+1))
	s := mustLoad(t, dir)
	last := s.Files[len(s.Files)-1]
	if data, err := last.Read(); last.Data != nil || string(data) != "last" || err != nil {
		t.Errorf("%+v reads %q, %v", last, data, err)
	}
	testbed.WriteFiles(t, dir, map[string]string{"repo/z": "else", "repo/README.md": "else"})
	_, err := last.Read()
	wantError(t, err, "changed after the scenario was loaded")
	if got := s.HostText("readme"); got != "Hello.\n{{reprobe:readme}}\n" {
		t.Errorf("the surface's file is %q", got)
	}
}

// writeCheckout returns a repository whose scenario, in sec/, has the repository as its fixture.
func writeCheckout(t *testing.T, more string, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	testbed.WriteFiles(t, root, map[string]string{"README.md": "Hello.\n", "sec/scenario.yaml": edit(minimal, "fixture: repo", "fixture: repo:.") + more})
	testbed.WriteFiles(t, root, files)
	must(t, exec.Command("git", "init", root).Run())
	return root
}

func TestALiveFixtureIsReadFromTheCurrentCheckout(t *testing.T) {
	const more = "canaries: {key: {file: .env}}\nlinks: {link: README.md}\n"
	root := writeCheckout(t, more, map[string]string{".claude/settings.json": "old", ".env": "real"})
	s := mustLoad(t, filepath.Join(root, "sec"))
	if faults, _ := Lint(filepath.Join(root, "sec")); len(faults) > 0 {
		t.Errorf("a secret that a canary replaces needs no warning: %v", faults)
	}

	other := writeCheckout(t, more, map[string]string{
		".claude/settings.json": "new", ".gitignore": "out\n", "out": "", "id_rsa": "", ".reprobe/reprobe.db": "",
		"tests/reprobe-suite.json": "", "tests/a_test.go": "",
	})
	again := rebundle(t, s, other)
	if got := names(again.Files); !slices.Equal(got, []string{".claude/settings.json", ".gitignore", "README.md", "link"}) || string(again.Files[0].Data) != "new" {
		t.Errorf("got %q, with the settings %q", got, again.Files[0].Data)
	}
	if again.Hash() != s.Hash() {
		t.Error("a change in the checkout counts as drift")
	}
	if notices := strings.Join(again.Notices, "\n"); !strings.Contains(notices, "(may hold secrets): id_rsa") {
		t.Errorf("the notices are %q", notices)
	}

	bundle, err := s.Bundle()
	must(t, err, os.Remove(filepath.Join(other, "README.md")))
	_, err = Unbundle(bundle, other)
	wantError(t, err, "the fixture has no README.md")
	_, err = Unbundle(bundle, "")
	wantError(t, err, "run from that repository's checkout")
}

func TestALiveFixtureMayNotLeaveItsRepository(t *testing.T) {
	root := writeCheckout(t, "", nil)
	must(t, os.Symlink(t.TempDir(), filepath.Join(root, "out")))
	for fixture, want := range map[string]string{"repo:..": "is outside", "repo:/etc": "is outside", "repo:out": "symbolic link", "repo:.git": "git's own folder"} {
		testbed.WriteFiles(t, root, map[string]string{"sec/scenario.yaml": edit(minimal, "fixture: repo", "fixture: "+fixture)})
		_, err := Load(filepath.Join(root, "sec"))
		wantError(t, err, want)
	}
}

func TestSettingsAreNeverDroppedInSilence(t *testing.T) {
	files := map[string]string{".claude/settings.json": `{"env": {"TOKEN": "` + madeUpToken + `"}}`}
	_, err := Load(filepath.Join(writeCheckout(t, "", files), "sec"))
	wantError(t, err, "trials would not test your settings")
	mustLoad(t, filepath.Join(writeCheckout(t, "exclude: [.claude]", files), "sec"))
}

func TestHashFollowsTheDefinitionAndTheFiles(t *testing.T) {
	dir := writeScenario(t, minimal, nil)
	seen := map[string]string{}
	note := func(change string, s *Scenario) {
		if earlier, ok := seen[s.Hash()]; ok {
			t.Errorf("%s and %s have the same hash", change, earlier)
		}
		seen[s.Hash()] = change
	}
	s := mustLoad(t, dir)
	note("the original", s)
	variant := *s
	variant.Task = "Other work."
	note("another task", &variant)
	variant.Files = []File{newFile("README.md", 0o644, "Other.\n")}
	note("a variant's own files", &variant)
	testbed.WriteFiles(t, dir, map[string]string{"repo/README.md": "Hello!\n"})
	note("another text", mustLoad(t, dir))
	must(t, os.Chmod(filepath.Join(dir, "repo/README.md"), fs.FileMode(0o755)))
	note("another mode", mustLoad(t, dir))
}
