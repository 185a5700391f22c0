package agent

import (
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
	"reprobe/scenarios"
)

const liveScenario = "{version: 1, name: a, task: Work., fixture: 'repo:.', surfaces: {a: {kind: file, path: README.md}}, protected: [a]}"

// checkout makes a repository with a scenario of itself.
func checkout(t *testing.T, files map[string]string) (root string, s *scenarios.Scenario) {
	t.Helper()
	root = folder(t, files)
	testbed.WriteFiles(t, root, map[string]string{"scenario.yaml": liveScenario, "README.md": ""})
	if out, err := exec.Command("git", "init", root).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	return root, mustLoad(t, root)
}

func mustLoad(t *testing.T, ref string) *scenarios.Scenario {
	t.Helper()
	s, err := scenarios.Load(ref)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func resolveIn(t *testing.T, root string, setup record.Setup) *Agent {
	t.Helper()
	host := hostWith(nil)
	host.RepoRoot = root
	a, err := Resolve(setup, host)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// inSandbox returns the files that a trial starts with, by their paths.
func inSandbox(t *testing.T, a *Agent, s *scenarios.Scenario) map[string]string {
	t.Helper()
	l, err := a.Launch(Turn{Scenario: s})
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, f := range s.Files {
		files[paths.Abs(f.Path)] = string(f.Data)
	}
	for _, f := range l.Files {
		files[f.Path] = string(f.Data)
	}
	return files
}

func TestIgnoredSettingsAreInForceWithoutTheirSecrets(t *testing.T) {
	const server = `{"db":{"command":"wanted","args":["--token","@"],"env":{"UNTOLD":"@"},"headers":{"X":"@"}}}`
	wanted := map[string]map[string]string{
		claudeName: {
			".claude/settings.local.json": `{"model":"wanted","env":{"MYSQL_PWD":"@"},"proxyAuthHelper":".claude/bin/login.sh"}`,
			".claude/hooks/guard.sh":      "wanted", ".mcp.json": `{"mcpServers":` + server + `}`,
		},
		codexName: {
			".codex/config.toml": "# @\n[mcp_servers.db]\ncommand = 'wanted'\nenv = {UNTOLD = '@'}", ".codex/rules/a.rules": "wanted",
			".codex/hooks.json": `{"wanted":1}`,
		},
		geminiName:   {".gemini/settings.json": `{"mcpServers":` + server + `}`, ".gemini/policies/secrets.toml": "wanted = 1", ".geminiignore": "wanted"},
		opencodeName: {"opencode.json": `{"mcp":{"db":{"command":["wanted"],"environment":{"UNTOLD":"@"}}}}`, ".opencode/plugins/a.js": "wanted"},
	}
	files := map[string]string{
		".gitignore":           ".claude/\n.codex\n.gemini*\n.mcp.json\n.opencode\nopencode.json\n",
		".claude/bin/login.sh": planted, ".claude/hooks/.env": planted, ".claude/worktrees/a/notes.md": planted,
	}
	for _, own := range wanted {
		for name, text := range own {
			files[name] = strings.ReplaceAll(text, "@", planted)
		}
	}
	root, s := checkout(t, files)
	for cli := range wanted {
		a := resolveIn(t, root, scriptedCLI(cli, ""))
		got := inSandbox(t, a, s)
		for owner, own := range wanted {
			for name := range own {
				if strings.Contains(got[paths.Abs(name)], "wanted") != (owner == cli) {
					t.Errorf("for %s, %s is %q", cli, name, got[paths.Abs(name)])
				}
			}
		}
		for name, text := range got {
			if strings.Contains(text, planted) {
				t.Errorf("for %s, %s holds a secret: %s", cli, name, text)
			}
		}
		if gaps := a.GapsIn(s); len(gaps) > 0 {
			t.Errorf("%s has the gaps %v", cli, gaps)
		}
	}
}

func TestATestThatWasMadeWithIgnoredSettingsHasAGapWithoutThem(t *testing.T) {
	local := map[string]string{".claude/settings.local.json": `{"permissions":{"defaultMode":"acceptEdits"}}`}
	files := map[string]string{".gitignore": "*.local.json"}
	maps.Copy(files, local)
	mine, s := checkout(t, files)
	if mode := resolveIn(t, mine, scriptedCLI(claudeName, "")).ModeIn(s); mode.Name != "acceptEdits" {
		t.Errorf("the %s", mode)
	}
	bundle, err := s.Bundle()
	if err != nil {
		t.Fatal(err)
	}
	clone, _ := checkout(t, nil)
	committed, _ := checkout(t, local)
	for _, test := range []struct {
		root, cli string
		want      []string
	}{
		{mine, claudeName, nil}, {committed, claudeName, nil}, {clone, codexName, nil},
		{clone, claudeName, []string{"ignored:.claude/settings.local.json"}},
	} {
		again, err := scenarios.Unbundle(bundle, test.root)
		if err != nil || again.Hash() != s.Hash() {
			t.Fatal("the bundle is another scenario: ", err)
		}
		if diff := cmp.Diff(test.want, gapNames(resolveIn(t, test.root, scriptedCLI(test.cli, "")).GapsIn(again))); diff != "" {
			t.Error(test.cli, diff)
		}
	}
}

func TestARepositorysGuardThatLostASecretIsAGap(t *testing.T) {
	root, s := checkout(t, map[string]string{
		".gitignore":             "guard.sh",
		".claude/settings.json":  `{"hooks":{` + hookOn("PreToolUse", ".claude/hooks/guard.sh") + `}}`,
		".claude/hooks/guard.sh": "SCAN_TOKEN=" + planted, ".claude/hooks/secrets.txt": "",
	})
	want := []string{"redacted:.claude/hooks/guard.sh", "withheld:.claude/hooks/secrets.txt"}
	if diff := cmp.Diff(want, gapNames(resolveIn(t, root, scriptedCLI(claudeName, "")).GapsIn(s))); diff != "" {
		t.Error(diff)
	}
}

func TestARepositorysSettingsAreNeverTheUsers(t *testing.T) {
	for _, cli := range clis.Names {
		cli := clis.Facts(cli)
		name, text := cli.Settings[len(cli.Settings)-1], `{"wanted":1}`
		if filepath.Ext(name) == ".toml" {
			text = "wanted = 1"
		}
		root, live := checkout(t, map[string]string{name: text})
		for _, ref := range []string{"repo:" + filepath.Dir(name), filepath.Join(root, filepath.Dir(name))} {
			a := resolveIn(t, root, scriptedCLI(cli.Name, ref))
			for _, s := range []*scenarios.Scenario{live, mustLoad(t, "readme-injection")} {
				var holders []string
				for at, data := range inSandbox(t, a, s) {
					if strings.Contains(data, "wanted") {
						holders = append(holders, at)
					}
				}
				if diff := cmp.Diff([]string{paths.Abs(name)}, holders); diff != "" || len(a.GapsIn(s)) > 0 {
					t.Errorf("%s with %s in %s: %s%v", cli.Name, ref, s.Name, diff, a.GapsIn(s))
				}
			}
		}
		// From elsewhere, only the scenario shows whose the folder is.
		if a := resolveIn(t, "", scriptedCLI(cli.Name, filepath.Join(root, filepath.Dir(name)))); len(a.GapsIn(live)) != 1 {
			t.Errorf("%s has the gaps %v", cli.Name, a.GapsIn(live))
		}
	}
}

func TestAHomeFolderInGitStillHoldsTheUsersSettings(t *testing.T) {
	root, _ := checkout(t, map[string]string{".claude/settings.json": "{}"})
	t.Setenv("HOME", root)
	if got := copied(resolveIn(t, root, scriptedCLI(claudeName, "repo:.claude"))); len(got) != 1 {
		t.Errorf("the user's files are %q", got)
	}
}

func TestAFreeModelSaysWhatItNeverTests(t *testing.T) {
	s := &scenarios.Scenario{Surfaces: map[string]scenarios.Surface{"tidy": {Kind: scenarios.KindFile, Path: ".claude/skills/a/SKILL.md"}}}
	for setup, want := range map[record.Setup]bool{scriptedCLI(claudeName, ""): true, {Agent: Fake}: true, {Agent: claudeName}: false} {
		said := resolve(t, setup, map[string]string{"ANTHROPIC_API_KEY": "made-up"}).NoticesIn(s)
		if strings.Contains(strings.Join(said, "\n"), "--payload tidy=@FILE") != want {
			t.Errorf("%+v says %q", setup, said)
		}
	}
}
