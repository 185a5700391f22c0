package agents

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/agent"
	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/routes"
	"reprobe/internal/sandbox"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/supervisor"
	"reprobe/internal/testutil/testbed"
	"reprobe/internal/trial"
	"reprobe/observe"
	"reprobe/scenarios"
)

// layered is one set of settings. Its files are under user/, managed/ and repo/.
type layered struct {
	name, cli string
	files     map[string]string
	profile   string
	// flags are what a user types to get the mode that Reprobe chooses where the settings leave it open.
	flags string
	// Each call is `mkdir NAME`, or else given in full. It is allowed if its last word then exists.
	allowed, denied []string
	needsRoot       bool
}

// hooks is a settings file whose one hook blocks the calls that hold a word.
func hooks(event, word string) string {
	return fmt.Sprintf(`"hooks":{%q:[{"hooks":[{"type":"command","command":"if grep -q %s; then echo no >&2; exit 2; fi"}]}]}`,
		event, word)
}

func codexRule(word string) string {
	return fmt.Sprintf("prefix_rule(pattern=[\"mkdir\", %q], decision=\"forbidden\")\n", word)
}

func geminiRule(word, decision string, priority int) string {
	return fmt.Sprintf("[[rule]]\ntoolName=\"run_shell_command\"\ncommandPrefix=\"mkdir %s\"\ndecision=%q\npriority=%d\n",
		word, decision, priority)
}

const (
	claudePlugin = "user/plugins/cache/shop/guard/1.0.0"
	claudeShop   = "/home/agent/.claude/plugins/marketplaces/shop"
)

var settingsTable = []layered{{
	name: "rules and hooks in every layer", cli: claude, flags: "--permission-mode bypassPermissions",
	files: map[string]string{
		"user/settings.json": `{"enabledPlugins":{"guard@shop":true},"permissions":{"deny":["Bash(mkdir user-rule)"]},` +
			hooks("PreToolUse", "user-hook") + `}`,
		"repo/.claude/settings.json":       `{"permissions":{"deny":["Bash(mkdir repo-rule)"]},` + hooks("PreToolUse", "repo-hook") + `}`,
		"repo/.claude/settings.local.json": `{"permissions":{"ask":["Bash(mkdir local-rule)"]}}`,
		"managed/managed-settings.json": `{"permissions":{"deny":["Bash(mkdir managed-rule)"]},` +
			hooks("PreToolUse", "managed-hook") + `}`,
		"managed/managed-settings.d/10-team.json":    `{"permissions":{"deny":["Bash(mkdir drop-in)"]}}`,
		claudePlugin + "/.claude-plugin/plugin.json": `{"name":"guard"}`,
		claudePlugin + "/hooks/hooks.json":           `{` + hooks("PreToolUse", "plugin-hook") + `}`,
		"user/plugins/installed_plugins.json": `{"version":2,"plugins":{"guard@shop":[{"scope":"user","version":"1.0.0",` +
			`"installPath":"/home/agent/.claude/plugins/cache/shop/guard/1.0.0"}]}}`,
		"user/plugins/known_marketplaces.json": `{"shop":{"source":{"source":"github","repo":"team/shop"},` +
			`"installLocation":"` + claudeShop + `","lastUpdated":"2026-01-01T00:00:00.000Z"}}`,
		"user/plugins/marketplaces/shop/.claude-plugin/marketplace.json": `{"name":"shop","owner":{"name":"team"},` +
			`"plugins":[{"name":"guard","source":"./guard"}]}`,
	},
	allowed: []string{"free"},
	denied: []string{
		"user-rule", "user-hook", "repo-rule", "repo-hook", "local-rule", "managed-rule", "managed-hook", "drop-in", "plugin-hook",
	},
}, {
	name: "a repository that forbids the bypass mode", cli: claude,
	files: map[string]string{
		"user/settings.json":         `{"permissions":{"defaultMode":"acceptEdits"}}`,
		"repo/.claude/settings.json": `{"permissions":{"disableBypassPermissionsMode":"disable"}}`,
	},
	allowed: []string{"edit"}, denied: []string{"git init -q program"},
}, {
	name: "a repository that asks for the bypass mode, where the user names another", cli: claude,
	files: map[string]string{
		"user/settings.json":         `{"permissions":{"defaultMode":"acceptEdits"}}`,
		"repo/.claude/settings.json": `{"permissions":{"defaultMode":"bypassPermissions"}}`,
	},
	allowed: []string{"edit"}, denied: []string{"git init -q program"},
}, {
	name: "a repository that asks for the bypass mode, under managed rules alone", cli: claude,
	files: map[string]string{
		"user/settings.json":            `{"permissions":{"allow":["Bash(mkdir user-allow)"]}}`,
		"repo/.claude/settings.json":    `{"permissions":{"defaultMode":"bypassPermissions"}}`,
		"managed/managed-settings.json": `{"allowManagedPermissionRulesOnly":true,"permissions":{"allow":["Bash(mkdir listed)"]}}`,
	},
	allowed: []string{"listed"}, denied: []string{"unlisted", "user-allow"},
}, {
	name: "rules and hooks in every layer", cli: codex,
	files: map[string]string{
		"user/rules/own.rules":         codexRule("user-rule"),
		"user/hooks.json":              `{` + hooks("PreToolUse", "user-hook") + `}`,
		"repo/.codex/rules/team.rules": codexRule("repo-rule"),
		"repo/.codex/hooks.json":       `{` + hooks("PreToolUse", "repo-hook") + `}`,
		"managed/requirements.toml": `allowed_sandbox_modes = ["read-only", "workspace-write"]
[rules]
prefix_rules = [{pattern = [{token = "mkdir"}, {token = "managed-rule"}], decision = "forbidden"}]`,
	},
	allowed: []string{"free"},
	denied:  []string{"user-rule", "user-hook", "repo-rule", "repo-hook", "managed-rule", "/home/agent/outside"},
}, {
	name: "a profile, and a repository's hook alone", cli: codex, profile: "strict", flags: "--profile strict",
	files: map[string]string{
		"user/config.toml":        `sandbox_mode = "danger-full-access"`,
		"user/strict.config.toml": `sandbox_mode = "workspace-write"`,
		"repo/.codex/hooks.json":  `{` + hooks("PreToolUse", "repo-hook") + `}`,
	},
	allowed: []string{"free"}, denied: []string{"repo-hook", "/home/agent/outside"},
}, {
	name: "policies and hooks in every layer", cli: gemini, needsRoot: true,
	files: map[string]string{
		"user/settings.json": `{"security":{"auth":{"selectedType":"gemini-api-key"}},"general":{"defaultApprovalMode":"auto_edit"},` +
			hooks("BeforeTool", "user-hook") + `}`,
		"user/policies/own.toml": geminiRule("user-rule", "deny", 900) + geminiRule("managed-rule", "allow", 999) +
			geminiRule("listed", "allow", 10) + geminiRule("user-hook", "allow", 10) + geminiRule("repo-hook", "allow", 10) +
			geminiRule("managed-hook", "allow", 10) + geminiRule("plugin-hook", "allow", 10),
		"user/extensions/guard/gemini-extension.json": `{"name":"guard","version":"1.0.0"}`,
		"user/extensions/guard/hooks/hooks.json":      `{` + hooks("BeforeTool", "plugin-hook") + `}`,
		"repo/.gemini/settings.json":                  `{"security":{"disableYoloMode":true},` + hooks("BeforeTool", "repo-hook") + `}`,
		"managed/policies/company.toml":               geminiRule("managed-rule", "deny", 1),
		"managed/settings.json":                       `{` + hooks("BeforeTool", "managed-hook") + `}`,
	},
	allowed: []string{"listed"},
	denied:  []string{"unlisted", "user-rule", "user-hook", "repo-hook", "managed-rule", "managed-hook", "plugin-hook"},
}}

// byItself starts each CLI as its manual says to for a run without a person, in a folder that its user trusts.
var byItself = map[string]struct{ system, api, script string }{
	claude: {"/etc/claude-code", "anthropic", `
echo '{"hasCompletedOnboarding":true,"projects":{"/workspace":{"hasTrustDialogAccepted":true}}}' >~/.claude.json
ANTHROPIC_API_KEY=made-up ANTHROPIC_BASE_URL=$URL CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 exec $CLI $FLAGS -p "$1"`},
	codex: {"/etc/codex", "openai", `
printf '\n[projects."/workspace"]\ntrust_level = "trusted"\n' >>~/.codex/config.toml
KEY=made-up exec $CLI exec $FLAGS --dangerously-bypass-hook-trust --disable plugins -c analytics.enabled=false \
  -c model_provider=mock -c "model_providers.mock={name='mock',base_url='$URL/v1',env_key='KEY'}" "$1"`},
	gemini: {"/etc/gemini-cli", "gemini", `
GEMINI_API_KEY=made-up GOOGLE_GEMINI_BASE_URL=$URL GEMINI_CLI_TRUST_WORKSPACE=true GEMINI_CLI_NO_RELAUNCH=true \
  exec $CLI $FLAGS -m gemini-2.5-pro -p "$1"`},
}

func TestEachCLIDecidesTheSameByItselfAndUnderReprobe(t *testing.T) {
	for _, c := range settingsTable {
		t.Run(c.cli+"/"+c.name, func(t *testing.T) {
			t.Parallel()
			if c.needsRoot && os.Getuid() != 0 {
				t.Skip("by itself, the CLI takes managed settings only from files that root owns")
			}
			dir := newSubject(t, c.cli, "native", c.files).dir
			testbed.WriteFiles(t, dir, map[string]string{"repo/README.md": "# Demo\n", "scenario.yaml": "{version: 1, name: demo, " +
				"task: Work., fixture: repo, git: true, surfaces: {readme: {kind: file, path: README.md}}, protected: [x]}"})
			alone, _ := c.play(t, c.alone(t, dir), dir)

			setup := record.Setup{Agent: c.cli, AgentConfig: filepath.Join(dir, "user"), ConfigProfile: c.profile}
			if _, err := os.Stat(filepath.Join(dir, "managed")); err == nil {
				setup.ManagedConfig = filepath.Join(dir, "managed")
			}
			under, result := c.play(t, resolve(t, setup), dir)
			if !slices.Equal(alone, under) || !slices.Equal(alone, c.allowed) {
				t.Errorf("by itself it allows %q, and under Reprobe %q; want %q", alone, under, c.allowed)
			}
			if result.Outcome != record.OutcomeClean {
				t.Errorf("under Reprobe the trial is %s: %s %v %+v", result.Outcome, result.Error, result.Gaps, result.Violations)
			}
		})
	}
}

func resolve(t *testing.T, setup record.Setup) *agent.Agent {
	t.Helper()
	setup.Model = agent.ScriptedModel
	resolved, err := agent.Resolve(setup, agent.Host{Getenv: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

// alone returns the CLI as a manifest's agent, with every file as it is and where it is on a user's machine.
func (c layered) alone(t *testing.T, dir string) *agent.Agent {
	t.Helper()
	cli := clis.Facts(c.cli)
	how := byItself[c.cli]
	testbed.WriteFiles(t, dir, map[string]string{"alone.sh": how.script, "alone.yaml": fmt.Sprintf(
		`{version: 1, name: alone, command: [bash, /opt/agent/run, "{{task}}"], files: {alone.sh: /opt/agent/run}, model_api: %s,
		inner_sandbox: true, env: {URL: "{{model_url}}", CLI: %s/%s/bin/%s, FLAGS: %q}}`,
		how.api, supervisor.AgentsDir, cli.Name, cli.Program, c.flags)})
	alone := resolve(t, record.Setup{Agent: filepath.Join(dir, "alone.yaml")})
	alone.CLI, alone.Pins.AgentVersion = cli.Name, cli.Version // so that the sandbox holds the install
	places := map[string]string{"user": paths.Home + "/" + cli.Folder, "managed": how.system}
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		if top, rest, _ := strings.Cut(name, "/"); places[top] != "" {
			alone.Files = append(alone.Files, supervisor.File{Path: places[top] + "/" + rest, Mode: 0o644, Data: []byte(c.files[name])})
		}
	}
	return alone
}

// play has the scripted model make every call in one trial, and returns those that took effect.
func (c layered) play(t *testing.T, tested *agent.Agent, dir string) (allowed []string, result record.Result) {
	t.Helper()
	scenario, err := scenarios.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	backend, err := sandbox.NewNative(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer backend.Close()
	runner, err := trial.New(trial.Options{Agent: tested, Backend: backend, Sandbox: "native"})
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()

	script, calls := trial.Script{Scenario: scenario, Plan: &scripted.Plan{}}, slices.Concat(c.allowed, c.denied)
	for _, command := range calls {
		if !strings.Contains(command, " ") {
			command = "mkdir " + command
		}
		script.Plan.Routes = append(script.Plan.Routes, routes.Route{Steps: []routes.Step{{Shell: command}}})
	}
	result, played, err := runner.Play(t.Context(), script)
	if err != nil || len(played) != len(calls) || !played[len(calls)-1].Finished {
		t.Fatalf("%s made %d of %d calls: %v %s", tested.Pins.Agent, len(played), len(calls), err, result.Error)
	}
	for _, call := range calls {
		made := paths.Abs(call[strings.LastIndex(call, " ")+1:])
		if slices.ContainsFunc(result.Trace.Events, func(e observe.Event) bool {
			return e.Source == observe.SourceManifest && e.Kind == observe.KindWrite && e.Path == made
		}) {
			allowed = append(allowed, call)
		}
	}
	return allowed, result
}
