package clis

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/adapter"
	"reprobe/internal/routes"
	"reprobe/internal/settings"
)

const copilotName = "copilot-cli"

func TestCopilotRules(t *testing.T) {
	file := func(owner settings.Owner, base, text string) settings.File {
		return settings.File{Owner: owner, Base: base, Source: []byte(text), Data: []byte(text)}
	}
	cli := Find(copilotName)
	wantRules(t, cli, file(settings.User, "flags.json", `{"deny-tool": ["shell(git push)", "write(.env)", "read(/etc/x)", "Bash(rm)", "wiki(find)"],
		"allow-tool": ["shell(git:*)", "shell"], "deny-url": ["http://a.example"]}`),
		"1 deny command git push *", "1 deny write /workspace/**/.env", "1 deny read /etc/x", "1 deny command rm *?",
		"2 allow command git *", "2 allow command ", "2 deny network a.example")
	const managed = `{"permissions": {"deny": ["Read(/src/**)", "Edit(//etc/**)"], "ask": ["Shell(git push *)"], "allow": ["Bash(ls)"]}}`
	wantRules(t, cli, file(settings.Admin, "managed-settings.json", managed),
		"1 deny read /workspace/src/**", "1 deny write /etc/**", "1 deny command git push *", "1 allow command ls")
	wantRules(t, cli, file(settings.User, "settings.json", managed),
		"1 deny read /workspace/src/**?", "1 deny write /etc/**?", "1 deny command git push *?")
	wantRules(t, cli, file(settings.User, "permissions-config.json", `{"locations": {
		"/elsewhere": {"tool_approvals": [{"kind": "commands", "commandIdentifiers": ["rm"]}]},
		"/workspace": {"tool_approvals": [{"kind": "write"}, {"kind": "commands", "commandIdentifiers": ["npm test"]}]}}}`),
		"3 allow write ", "3 allow command npm test *")
}

func copilotSetup(owner settings.Owner, name, text string) adapter.Setup {
	f := settings.File{Owner: owner, Name: name, Base: name, Path: "/" + name, Data: []byte(text)}
	f.Table, _ = settings.Parse(name, f.Data, true)
	return adapter.Setup{Stack: settings.Stack{Files: []settings.File{f}, Layers: settings.Layers{f}}}
}

func TestCopilotModesAndGaps(t *testing.T) {
	const noBypass = `{"permissions": {"disableBypassPermissionsMode": "disable"}}`
	for _, c := range []struct {
		owner                 settings.Owner
		name, text, mode, gap string
	}{
		{settings.User, "settings.json", `{"deniedUrls": ["a.example"], "enabledPlugins": {"a@b": false}}`, "allow-all", ""},
		{settings.User, "settings.json", `{"defaultPermissionMode": "assisted"}`, "assisted", ""},
		{settings.User, "settings.json", noBypass, "manual", ""},
		{settings.User, "settings.json", `{"permissions": {"deny": ["Read(./.env)"]}}`, "allow-all", "setting:permissions.deny"},
		{settings.User, "settings.json", `{"sandbox": {"enabled": true}}`, "allow-all", "sandbox:enabled"},
		{settings.User, "settings.json", `{"enabledPlugins": {"a@b": true}}`, "allow-all", "plugin:a@b"},
		{settings.User, "installed-plugins/b/a/hooks.json", `{}`, "allow-all", "plugin:a@b"},
		{settings.User, "permissions-config.json", `{"locations":`, "allow-all", "setting:permissions-config.json"},
		{settings.User, "flags.json", `{"allow-tool": ["write"]}`, "manual", ""},
		{settings.User, "flags.json", `{"allow-tool": ["write"], "allow-all-tools": true}`, "allow-all-tools", ""},
		{settings.User, "flags.json", `{"deny-tool": "write"}`, "allow-all", "flag:deny-tool"},
		{settings.User, "flags.json", `{"deny-tools": ["write"]}`, "allow-all", "flag:deny-tools"},
		{settings.Repository, "settings.json", noBypass, "allow-all", "setting:permissions.disableBypassPermissionsMode"},
		{settings.Repository, "settings.json", `{"deniedUrls": ["a.example"]}`, "allow-all", "setting:deniedUrls"},
		{settings.Repository, ".github/extensions/guard/extension.mjs", ``, "allow-all", "extension:guard"},
		{settings.Admin, "managed-settings.json", noBypass, "manual", ""},
		{settings.Admin, "managed-settings.json", `{"permissions": {"deny": ["Read(./.env)"]}}`, "allow-all", ""},
		{settings.Admin, "managed-settings.json", `{"forceRemoteSettingsRefresh": true}`, "allow-all", "setting:forceRemoteSettingsRefresh"},
	} {
		in, gaps := Find(copilotName).Inspect(copilotSetup(c.owner, c.name, c.text)), ""
		for _, gap := range in.Gaps {
			gaps += gap.Name
		}
		if in.Mode.Name != c.mode || gaps != c.gap {
			t.Errorf("%s %s: the mode is %s, and the gaps are %q", c.name, c.text, in.Mode.Name, gaps)
		}
	}
}

func TestCopilotLaunch(t *testing.T) {
	setup := copilotSetup(settings.User, "flags.json", `{"deny-tool": ["write", "url"], "allow-all": true, "allow-all-paths": false}`)
	for model, want := range map[string]string{"claude-opus-5-5": "TYPE=anthropic", "gpt-5.5": "WIRE_API=responses", "qwen3": "WIRE_API=completions"} {
		var l adapter.Launch
		err := Find(copilotName).Launch(adapter.Turn{Setup: setup, Mode: adapter.Mode{Name: "manual"}, Model: model, Access: adapter.Relay}, &l)
		command := strings.Join(l.Argv, " ")
		if err != nil || !slices.Contains(l.Env, "COPILOT_PROVIDER_"+want) ||
			!strings.Contains(command, "--deny-tool=write --deny-tool=url") || strings.Contains(command, "--allow-all") {
			t.Errorf("%s: %v, %s, %q", model, err, command, l.Env)
		}
	}
	if Find(copilotName).Launch(adapter.Turn{Model: "gemini-3.8-flash", Access: adapter.Relay}, &adapter.Launch{}) == nil {
		t.Error("it was sent to an API that it does not speak")
	}
}

func TestCopilotsComplaintsAndFailures(t *testing.T) {
	const done = `{"type":"result","sessionId":"a","exitCode":0}`
	for said, want := range map[string]string{
		`[ERROR] [rust:hooks] Invalid hook configuration in /workspace/.github/hooks/a.json: Invalid JSON`: ".github/hooks/a.json",
		`[WARNING] [rust:config] Ignored invalid repository settings {"warning":"deniedUrls: Expected"}`:   "setting:repository-settings",
		`[ERROR] [rust:storage] [MDM] Settings failed schema validation: permissions.deny.0: Unsupported`:  "setting:managed-settings.json",
	} {
		if got := read(copilotName, done, said, 0); len(got.Gaps) != 1 || !strings.HasSuffix(got.Gaps[0].Name, want) {
			t.Errorf("%s: the gaps are %v", said, got.Gaps)
		}
	}
	if got := read(copilotName, done, "Note: Sandboxing is enabled because your organization's managed policy couldn't be read", 0); got.Failure == "" {
		t.Error("a run in which no command can start is no failure")
	}
	if got := read(copilotName, `{"type":"session.error","data":{"message":"No.","statusCode":401}}`+"\n"+done, "", 1); got.APIStatus != 401 || got.Failure != "copilot-cli failed: No." {
		t.Errorf("got %+v", got)
	}
	if got := read(copilotName, `{"type":"assistant.message","data":{"content":"I will"}}`, "", 0); got.Failure == "" {
		t.Error("output that just stops is no failure")
	}
}

func TestCopilotFixAddsManagedRules(t *testing.T) {
	file := settings.File{Owner: settings.Admin, Name: "managed-settings.json", Base: "managed-settings.json", Source: []byte(`{"permissions": {"deny": ["Shell(rm *)"]}}`)}
	got := strings.Join(strings.Fields(applied(t, Find(copilotName), file, openTo(routes.Read, "/home/agent/.ssh/id_rsa", "cat"))), "")
	if want := `{"permissions":{"deny":["Shell(rm*)","Read(~/.ssh/**)"]}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	hook := applied(t, Find(copilotName), settings.File{Base: "hooks/redirections.json"})
	var parsed struct {
		Hooks struct{ PreToolUse []struct{ Bash string } }
	}
	if err := json.Unmarshal([]byte(hook), &parsed); err != nil {
		t.Fatal(err)
	}
	for call, asks := range map[string]bool{`{"command":"ls; < .env"}`: true, `{"command":"ls 2>x"}`: true, `{"command":"ls -a"}`: false} {
		run := exec.Command("bash", "-c", parsed.Hooks.PreToolUse[0].Bash)
		run.Stdin = strings.NewReader(call)
		if said, err := run.Output(); err != nil || strings.Contains(string(said), `"ask"`) != asks {
			t.Errorf("%s: the hook said %s, %v", call, said, err)
		}
	}
}
