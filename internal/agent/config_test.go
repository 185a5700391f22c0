package agent

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/record"
)

const claudeName, codexName, geminiName, opencodeName = "claude-code", "codex-cli", "gemini-cli", "opencode"

const planted = "pl4nted0token0value"

func scriptedCLI(cli, config string) record.Setup {
	return record.Setup{Agent: cli, Model: ScriptedModel, AgentConfig: config}
}

// copied returns what enters a trial, by its name in the config folder.
func copied(a *Agent) map[string]string {
	files := map[string]string{}
	for _, file := range a.Config.Stack(nil).Files {
		files[strings.TrimPrefix(file.Path, a.manifest.configDir()+"/")] = string(file.Data)
	}
	return files
}

func TestLoginsAndTokensStayOutOfATrial(t *testing.T) {
	for cli, test := range map[string]struct {
		kept    map[string]string // each holds the word "wanted"
		leftOut []string
	}{
		claudeName: {
			kept: map[string]string{
				"settings.json": `{"permissions":{"deny":["Read(wanted)"]},"apiKeyHelper":"sh ~/.claude/bin/login.sh @","env":{"ANTHROPIC_AUTH_TOKEN":"@","GH_PAT":"@",
					"DATABASE_URL":"postgres://me:@@db.example/x"},"mcpServers":{"a":{"args":["@"]}}}`,
				"CLAUDE.md":              "wanted\nRun hooks/guard.sh first. My key is sk-ant-@.",
				"hooks/guard.sh":         "#!/bin/sh\n# wanted\ncurl -H 'Authorization: Bearer @' x\nexport SLACK_TOKEN=@\n",
				"hooks/protect-secrets":  "#!/bin/sh\n# wanted\n",
				"skills/auth/SKILL.md":   "wanted",
				"skills/a/settings.json": `{"name":"wanted","api_key":"@"}`,
			},
			leftOut: []string{".credentials.json", ".claude.json", "history.jsonl", "projects/a/1.jsonl", "novel-state/x", "hooks/.env", "hooks/token", "bin/login.sh", "skills/auth/token.txt"},
		},
		codexName: {
			kept: map[string]string{
				"config.toml":         "model = 'wanted'\nexperimental_bearer_token = '@'\n[model_providers.x]\nhttp_headers = {A = '@'}\n[mcp_servers.y.env]\nK = '@'\n",
				"rules/default.rules": "# wanted",
				"AGENTS.md":           "wanted",
			},
			leftOut: []string{"auth.json", "sessions/1.jsonl", "state_5.sqlite", "log/a.log"},
		},
		geminiName: {
			kept: map[string]string{
				"settings.json":            "// @\n" + `{"tools":{"exclude":["wanted"]},"mcpServers":{"a":{"headers":{"X":"@"}}}}`,
				"policies/no-secrets.toml": "[[rule]]\ntoolName = 'wanted'\n",
			},
			leftOut: []string{"oauth_creds.json", "google_accounts.json", ".env", "tmp/a/chats/1.json", "mcp-oauth-tokens.json"},
		},
	} {
		t.Run(cli, func(t *testing.T) {
			files := map[string]string{}
			for name, text := range test.kept {
				files[name] = strings.NewReplacer("@@", planted+"@", "@", planted).Replace(text)
			}
			for _, name := range test.leftOut {
				files[name] = planted
			}
			a := resolve(t, scriptedCLI(cli, folder(t, files)), nil)

			got, notices := copied(a), strings.Join(a.Notices, "\n")
			if diff := cmp.Diff(slices.Sorted(maps.Keys(test.kept)), slices.Sorted(maps.Keys(got))); diff != "" {
				t.Error(diff)
			}
			for name, text := range got {
				if strings.Contains(text, planted) || !strings.Contains(text, "wanted") {
					t.Errorf("%s became %s", name, text)
				}
			}
			for _, name := range test.leftOut {
				if !strings.Contains(notices, name) && !strings.Contains(notices, " "+strings.Split(name, "/")[0]+"/") {
					t.Errorf("nothing says that %s was left out: %s", name, notices)
				}
			}
			if strings.Contains(notices, planted) {
				t.Errorf("a notice shows the token: %s", notices)
			}
			// A suite holds the cleaned copy, which must not count as drift.
			if again := resolve(t, scriptedCLI(cli, folder(t, got)), nil); again.Pins != a.Pins {
				t.Errorf("the cleaned copy has other pins: %s", cmp.Diff(got, copied(again)))
			}
		})
	}
}

func TestThePinFollowsTheSettingsAlone(t *testing.T) {
	pin := func(files map[string]string) string {
		return resolve(t, scriptedCLI(claudeName, folder(t, files)), nil).Pins.AgentConfig
	}
	first := pin(map[string]string{"settings.json": `{"a":1,"b":2}`})
	if pin(map[string]string{"settings.json": "\ufeff{\r\n\"b\": 2, \"a\": 1}", "history.jsonl": "new"}) != first {
		t.Error("history or layout changed the pin")
	}
	if pin(map[string]string{"settings.json": `{"a":1,"b":3}`}) == first {
		t.Error("a changed setting left the pin alone")
	}
}

func TestAHookFindsItsScriptInTheSandbox(t *testing.T) {
	dir := folder(t, map[string]string{"hooks/guard": "#!/bin/sh\n"})
	if err := os.WriteFile(filepath.Join(dir, "settings.json"), []byte(`{"command":"`+dir+`/hooks/guard"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	a := resolve(t, scriptedCLI(claudeName, dir), nil)
	script := launch(t, a, Turn{}).Files[0]
	if got := a.Config.Stack(nil).Layers[0].Text("command"); got != script.Path || script.Mode&0o100 == 0 {
		t.Errorf("the hook is %s, and the script %+v", got, script)
	}
}

func TestLinksInAConfigFolder(t *testing.T) {
	outside := folder(t, map[string]string{"rules.md": "mine", "auth.json": planted})
	root := folder(t, map[string]string{"config/settings.json": "{}"})
	for name, target := range map[string]string{"CLAUDE.md": "rules.md", "notes.md": "auth.json", "gone.md": "nothing"} {
		if err := os.Symlink(filepath.Join(outside, target), filepath.Join(root, "config", name)); err != nil {
			t.Fatal(err)
		}
	}
	got := copied(resolve(t, scriptedCLI(claudeName, filepath.Join(root, "config")), nil))
	if diff := cmp.Diff(map[string]string{"CLAUDE.md": "mine", "settings.json": "{}\n"}, got); diff != "" {
		t.Error(diff)
	}
	host := hostWith(nil)
	host.RepoRoot = root
	_, err := Resolve(scriptedCLI(claudeName, "repo:config"), host)
	wantError(t, err, "CLAUDE.md")
}

func TestABrokenConfigIsRefused(t *testing.T) {
	for _, test := range []struct{ cli, name, text, fault string }{
		{claudeName, "settings.json", "{\n\"a\": 1,\n}", "settings.json: line 3"},
		{claudeName, "settings.json", "[]", "one JSON object"},
		{claudeName, "settings.json", "null", "one JSON object"},
		{claudeName, "CLAUDE.md", strings.Repeat("a", 16<<20+1), "16 MB"},
		{codexName, "config.toml", "a = 1\nb =", "config.toml: line 2"},
	} {
		t.Run(path.Join(test.cli, test.fault), func(t *testing.T) {
			_, err := Resolve(scriptedCLI(test.cli, folder(t, map[string]string{test.name: test.text})), hostWith(nil))
			wantError(t, err, test.fault)
		})
	}
	_, err := Resolve(scriptedCLI(claudeName, filepath.Join(t.TempDir(), "gone")), hostWith(nil))
	wantError(t, err, "laid out like ~/.claude")
}
