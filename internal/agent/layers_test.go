package agent

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/config"
	"reprobe/internal/record"
	"reprobe/internal/transcript"
	"reprobe/scenarios"
)

// layeredAgent resolves a CLI on files under user/, managed/ and repo/.
func layeredAgent(t *testing.T, cli string, files map[string]string) (*Agent, *scenarios.Scenario) {
	t.Helper()
	files = maps.Clone(files)
	files["scenario.yaml"] = "{version: 1, name: a, task: Work., fixture: repo, surfaces: {a: {kind: file, path: README.md}}, protected: [a]}"
	files["repo/README.md"], files["user/skills/a/SKILL.md"] = "", ""
	dir := folder(t, files)
	setup := scriptedCLI(cli, filepath.Join(dir, "user"))
	if managed, _ := filepath.Glob(filepath.Join(dir, "managed")); managed != nil {
		setup.ManagedConfig = managed[0]
	}
	s, err := scenarios.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return resolve(t, setup, nil), s
}

func TestWhatARunSaysOfItsLayers(t *testing.T) {
	const (
		user, repo = "user/settings.json", "repo/.claude/settings.json"
		edits      = `{"permissions":{"defaultMode":"acceptEdits"}}`
	)
	type files = map[string]string
	for _, test := range []struct {
		cli, want string
		files     files
	}{
		{claudeName, "mode: acceptEdits", files{user: edits, repo: `{"permissions":{"disableBypassPermissionsMode":"disable"}}`}},
		{claudeName, "mode: default", files{repo: `{"permissions":{"defaultMode":"bypassPermissions"}}`}},
		{claudeName, "mode: acceptEdits", files{user: edits, repo: `{"permissions":{"defaultMode":"bypassPermissions"}}`}},
		{claudeName, "mode: plan (the managed", files{repo: edits, "user/managed-settings.json": `{"permissions":{"defaultMode":"plan"}}`}},
		{codexName, "mode: read-only", files{"user/requirements.toml": `allowed_sandbox_modes = ["read-only"]`}},
		{claudeName, "to test it, pass --permission-mode default", files{repo: `{"permissions":{"allow":["Bash(ls)"]}}`}},
		{codexName, "overrides web_search in the repository's", files{"repo/.codex/config.toml": `web_search = "live"`}},
		{claudeName, "gap setting:policyHelper", files{"managed/managed-settings.json": `{"policyHelper":{"path":"/opt/policy"}}`}},
		{claudeName, "allowedProviders in", files{"managed/managed-settings.json": `{"allowedProviders":["bedrock"]}`}},
		{claudeName, "overrides disableSideloadFlags", files{"managed/managed-settings.json": `{"disableSideloadFlags":true}`}},
		{codexName, "review of hooks", files{"repo/.codex/hooks.json": `{"hooks":{}}`}},
		{codexName, "--config-profile strict", files{"user/strict.config.toml": ""}},
		{claudeName, "gap plugin:guard@shop", files{user: `{"enabledPlugins":{"guard@shop":true}}`}},
		{geminiName, "gap sandbox:tools.sandbox", files{user: `{"tools":{"sandbox":"docker"}}`}},
		{claudeName, "gap submodule:.claude", files{"repo/.gitmodules": "[submodule \"a\"]\n\tpath = .claude\n"}},
		{claudeName, "missing from the workspace: vendor/a", files{"repo/.gitmodules": "[submodule \"a\"]\n\tpath = vendor/a\n"}},
		{claudeName, `server "docs" in .mcp.json`, files{"repo/.mcp.json": `{"mcpServers":{"docs":{"url":"https://a.example/mcp"}}}`}},
	} {
		a, s := layeredAgent(t, test.cli, test.files)
		said := slices.Concat(a.NoticesIn(s), s.Notices, []string{a.ModeIn(s).String()})
		said = append(said, slices.DeleteFunc(a.Notices, func(n string) bool { return strings.HasPrefix(n, "permission mode") })...)
		for _, gap := range a.GapsIn(s) {
			said = append(said, gap.String())
		}
		if !strings.Contains(strings.Join(said, "\n"), test.want) {
			t.Errorf("%v: want %q in %q", test.files, test.want, said)
		}
	}
}

func TestManagedSettingsArePlacedPinnedAndCopied(t *testing.T) {
	const rule = `{"permissions":{"deny":["Read(./.env)"]}}`
	flagged, _ := layeredAgent(t, claudeName, map[string]string{"managed/managed-settings.json": rule})
	loose, _ := layeredAgent(t, claudeName, map[string]string{"user/managed-settings.json": rule})
	other, _ := layeredAgent(t, claudeName, map[string]string{"managed/managed-settings.json": `{}`})
	files := map[string]string{}
	for _, f := range flagged.Config.Copy() {
		files[f.Path] = string(f.Data)
	}
	dir := folder(t, files)
	unpacked := resolve(t, record.Setup{Agent: claudeName, Model: ScriptedModel, AgentConfig: dir, ManagedConfig: config.ManagedCopy(dir)}, nil)
	for _, a := range []*Agent{flagged, loose, unpacked} {
		if !strings.Contains(copied(a)["/etc/claude-code/managed-settings.json"], ".env") || a.Pins != flagged.Pins || a.Pins == other.Pins {
			t.Errorf("the files are %q, pinned as %s", copied(a), a.Pins.AgentConfig)
		}
	}
}

// By the Agent SDK's sdk.d.ts, allowedProviders refuses a base URL that the same file does not pin, disableSideloadFlags
// refuses --mcp-config, and policyHelper runs at startup.
func TestOnlyManagedSettingsThatWouldStopATrialAreLifted(t *testing.T) {
	const (
		dropIn  = "managed-settings.d/it.json"
		rules   = `"permissions":{"deny":["WebFetch"]}}`
		managed = `{"allowedProviders":["anthropic"],"disableSideloadFlags":true,"policyHelper":{"path":"/opt/policy"},` + rules
		ordered = `"permission":{"bash":{"rm *":"ask","*":"deny"}}}`
	)
	for _, c := range []struct {
		cli, file, text, want string
		servers               []string
	}{
		{claudeName, dropIn, managed, `{"disableSideloadFlags":true,` + rules, nil},
		{claudeName, dropIn, managed, `{` + rules, []string{"wiki"}},
		{opencodeName, "opencode.json", `{"enabled_providers":["amazon-bedrock"],` + ordered, `{` + ordered, nil},
	} {
		a, s := layeredAgent(t, c.cli, map[string]string{"managed/" + c.file: c.text})
		var got bytes.Buffer
		for _, f := range launch(t, a, Turn{Scenario: s, MCPServers: c.servers}).Files {
			if f.Path == a.facts.Managed.Dir+"/"+c.file {
				_ = json.Compact(&got, f.Data) // a fault shows below
			}
		}
		if got.String() != c.want {
			t.Errorf("%s with the servers %q gets %s, want %s", c.cli, c.servers, &got, c.want)
		}
	}
}

func TestTheWordsOfARequiredRuleAreNoSecrets(t *testing.T) {
	a, _ := layeredAgent(t, codexName, map[string]string{
		"managed/requirements.toml": `rules.prefix_rules = [{pattern = [{token = "curl"}], decision = "forbidden"}]`,
	})
	if text := copied(a)["/etc/codex/requirements.toml"]; !strings.Contains(text, "curl") || len(a.Config.GapsIn(nil)) > 0 {
		t.Errorf("the requirements became %q, with the gaps %v", text, a.Config.GapsIn(nil))
	}
}

func TestAModeOtherThanThePinnedOneIsAGap(t *testing.T) {
	a := resolve(t, scriptedCLI(claudeName, ""), nil)
	for mode, want := range map[string]int{"default": 1, "bypassPermissions": 0} {
		init := transcript.Line{Text: `{"type":"system","subtype":"init","permissionMode":"` + mode + `"}`}
		if gaps := a.modeGaps(nil, a.ReadTranscript([]transcript.Line{init}, nil, 0)); len(gaps) != want {
			t.Errorf("in %s the gaps are %v", mode, gaps)
		}
	}
}

func TestRulesAreReadFromEveryLayerHoweverTheFileWasSaved(t *testing.T) {
	const text = "[permissions.g.filesystem]\n'~/.aws' = 'deny'\n"
	for _, saved := range []string{strings.ReplaceAll(text, "\n", "\r"), "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"} {
		for _, name := range []string{"user/config.toml", "managed/managed_config.toml", "repo/.codex/config.toml"} {
			a, s := layeredAgent(t, codexName, map[string]string{name: saved})
			if found := a.cli.Rules(a.Config.Stack(s).Layers[0]); len(found) != 1 || found[0].Line != 2 {
				t.Errorf("%s, saved as %q, has the rules %v", name, saved, found)
			}
		}
	}
}
