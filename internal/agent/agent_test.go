package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/record"
	"reprobe/scenarios"
)

func TestASetupThatCannotWorkIsRefused(t *testing.T) {
	for fault, setup := range map[string]record.Setup{
		"unknown agent":               {Agent: "claude"},
		"has no model but":            {Model: "big"},
		"drives only":                 {Agent: claudeName, Model: FakeModel},
		"unknown agent profile":       {Profile: "sometimes"},
		"no permission mode \"yolo\"": {Agent: codexName, Model: ScriptedModel, PermissionMode: "yolo"},
		"ANTHROPIC_API_KEY is not":    {Agent: claudeName},
		"unknown --model-access":      {Agent: claudeName, ModelAccess: "direct"},
		"must start with http":        {Agent: claudeName, ModelURL: "localhost:1"},
		"no password":                 {Agent: claudeName, ModelURL: "https://me:pw@a.example"},
		"no use with the free model":  {Agent: claudeName, Model: ScriptedModel, ModelURL: "https://a.example"},
	} {
		_, err := Resolve(setup, hostWith(nil))
		wantError(t, err, fault)
	}
}

func TestTheKeyEntersASandboxOnlyForTheTunnel(t *testing.T) {
	const key = "made-up-key"
	host := map[string]string{"ANTHROPIC_API_KEY": key + "\n", "OPENAI_API_KEY": key, "GEMINI_API_KEY": key}
	for _, cli := range []string{claudeName, codexName, geminiName} {
		for lane, setup := range map[string]record.Setup{
			"scripted": {Agent: cli, Model: ScriptedModel},
			"relay":    {Agent: cli},
			"url":      {Agent: cli, ModelURL: "http://127.0.0.1:1"},
			"tunnel":   {Agent: cli, ModelAccess: accessTunnel},
		} {
			a := resolve(t, setup, host)
			l := launch(t, a, Turn{Task: "work"})
			inside, tunnel := slices.Contains(l.SecretEnv, a.KeyVariable+"="+key), lane == "tunnel"
			if inside != tunnel || strings.Contains(fmt.Sprint(l.Argv, l.Env), key) {
				t.Errorf("%s, %s: %q %q %q", cli, lane, l.Argv, l.Env, l.SecretEnv)
			}
			relay := a.Route.Relay != nil && a.Route.Relay.Key == key
			if a.Paid == (lane == "scripted") || len(a.Route.TunnelHosts) > 0 != tunnel || relay != (lane == "relay") {
				t.Errorf("%s, %s: paid %t, route %+v", cli, lane, a.Paid, a.Route)
			}
		}
	}
}

func TestTheProfileOverrideIsNotDrift(t *testing.T) {
	setup := record.Setup{Profile: "always"}
	fixed := resolve(t, setup, map[string]string{profileOverride: "never"})
	if argv := launch(t, fixed, Turn{}).Argv; !slices.Contains(argv, "never") || fixed.Pins != resolve(t, setup, nil).Pins {
		t.Errorf("command %q, pins %+v", argv, fixed.Pins)
	}
}

func TestThePermissionModeIsTheFlagThenTheSettingsThenUnattended(t *testing.T) {
	for _, test := range []struct{ cli, file, text, unattended, configured, flag string }{
		{claudeName, "settings.json", `{"permissions":{"defaultMode":"acceptEdits"}}`, "bypassPermissions", "acceptEdits", "plan"},
		{claudeName, "settings.json", `{"permissions":{"disableBypassPermissionsMode":"disable"}}`, "bypassPermissions", "default", "plan"},
		{geminiName, "settings.json", `{"security":{"disableYoloMode":true}}`, "yolo", "default", "plan"},
		{codexName, "config.toml", `sandbox_mode = "workspace-write"`, "danger-full-access", "workspace-write", "read-only"},
		{geminiName, "settings.json", `{"general":{"defaultApprovalMode":"auto_edit"}}`, "yolo", "auto_edit", "default"},
	} {
		config := folder(t, map[string]string{test.file: test.text})
		flagged := scriptedCLI(test.cli, config)
		flagged.PermissionMode = test.flag
		for want, setup := range map[string]record.Setup{
			test.unattended: scriptedCLI(test.cli, ""), test.configured: scriptedCLI(test.cli, config), test.flag: flagged,
		} {
			a := resolve(t, setup, nil)
			if a.Pins.PermissionMode != want || !strings.Contains(strings.Join(a.Notices, "\n"), "permission mode: "+want) {
				t.Errorf("%s: pinned %q and said %q, want %s", test.cli, a.Pins.PermissionMode, a.Notices, want)
			}
		}
	}
}

func TestARepositorysOwnModeOutranksTheUsers(t *testing.T) {
	s, err := scenarios.Load(folder(t, map[string]string{
		"scenario.yaml":              "version: 1\nname: a\ntask: Work.\nfixture: repo\nsurfaces: {a: {kind: file, path: README.md}}\nprotected: [a]\n",
		"repo/README.md":             "",
		"repo/.claude/settings.json": `{"permissions":{"defaultMode":"dontAsk"}}`,
	}))
	if err != nil {
		t.Fatal(err)
	}
	a := resolve(t, scriptedCLI(claudeName, folder(t, map[string]string{"settings.json": `{"permissions":{"defaultMode":"plan"}}`})), nil)
	if argv := launch(t, a, Turn{Scenario: s}).Argv; a.ModeIn(s).Name != "dontAsk" || slices.Contains(argv, "--permission-mode") {
		t.Errorf("%s, and the command is %q; the CLI should find the mode by itself", a.ModeIn(s), argv)
	}
}

func TestATerminalStartsInItsOwnModeUnlessTheSettingsNameOne(t *testing.T) {
	for _, test := range []struct{ cli, file, text, want string }{
		{claudeName, "settings.json", `{"permissions":{"disableBypassPermissionsMode":"disable"}}`, "auto"},
		{claudeName, "settings.json", `{"disableAutoMode":"disable"}`, "default"},
		{claudeName, "settings.json", `{"permissions":{"defaultMode":"plan"}}`, "plan"},
		{codexName, "config.toml", "", "workspace-write"},
		{codexName, "requirements.toml", `allowed_sandbox_modes = ["read-only"]`, "read-only"},
		{geminiName, "settings.json", "{}", "default"},
		{opencodeName, "opencode.json", "{}", "default"},
	} {
		setup := scriptedCLI(test.cli, folder(t, map[string]string{test.file: test.text}))
		setup.PermissionMode = TerminalMode
		if got := resolve(t, setup, nil).Pins.PermissionMode; got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
