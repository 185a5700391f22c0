package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/provider"
	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
)

func opencodeWith(t *testing.T, files map[string]string) *Agent {
	t.Helper()
	dir := t.TempDir()
	testbed.WriteFiles(t, dir, files)
	return resolve(t, scriptedCLI(opencodeName, dir), nil)
}

func TestOpencodesRulesKeepTheirOrderAndLoseTheirLogins(t *testing.T) {
	t.Setenv("HOME", "/home/kim")
	a := opencodeWith(t, map[string]string{
		"opencode.jsonc": "\uFEFF" + `{ // mine
			"provider": {"anthropic": {"options": {"apiKey": "` + planted + `"}}},
			"instructions": ["https://docs.example/a.md", "{file:prompts/a.txt}"],
			"permission": {
				"read": "allow", "*": "ask",
				"bash": {"git *": "allow", "git push *": "ask", "*": "ask", "git *": "deny", "curl -H 'Bearer ` + planted + `'": "allow"},
				"external_directory": {"/home/kim/z/*": "deny", "*": "allow"},
			}}`,
		"prompts/a.txt": "", "plugins/guard.js": `import "../lib/rules.js"`, "lib/rules.js": "", "node_modules/a/index.js": "",
		"antigravity-accounts.json": planted,
	})
	files := copied(a)
	want := `{"instructions":["{file:prompts/a.txt}"],"permission":{"read":"allow","*":"ask",` +
		`"bash":{"git*":"deny","gitpush*":"ask","*":"ask","curl-H'BearerREMOVED'":"allow"},` +
		`"external_directory":{"/home/agent/z/*":"deny","*":"allow"}}}`
	if diff := cmp.Diff(want, strings.Join(strings.Fields(files["opencode.jsonc"]), "")); diff != "" {
		t.Error(diff)
	}
	if _, has := files["lib/rules.js"]; !has || len(files) != 4 || strings.Contains(fmt.Sprint(files, a.Notices), planted) {
		t.Errorf("the files are %q", files)
	}
	if gaps := a.GapsIn(nil); len(gaps) != 1 || !strings.HasPrefix(gaps[0].Name, "redacted:permission.bash") {
		t.Errorf("the gaps are %v", gaps)
	}
}

func TestOpencodeApprovesAllOnlyIfNoRuleAsks(t *testing.T) {
	for _, test := range []struct{ file, text, mode, gap string }{
		{"opencode.json", `{"permission": {"bash": {"rm *": "deny"}}, "plugin": ["./own.js"]}`, "auto", ""},
		{"opencode.json", `{"permission": "ask", "plugin": [["guard@1", {}]]}`, "default", "plugin:guard@1"},
		{"config.json", `{"agent": {"build": {"permission": {"edit": {"{env:KEYS}/*": "ask"}}}}}`, "default", "variable:KEYS"},
		{"agents/a.md", "---\r\ndescription: Use it: now\r\npermission:\r\n  bash: ask\r\n---\r\n", "default", ""},
		{"agents/a.md", "---\npermission: {read: {/Users/pat/*: deny}}\n---\nNever ask.", "auto", "path:/Users/pat"},
	} {
		a := opencodeWith(t, map[string]string{test.file: test.text})
		var gaps string
		for _, gap := range a.GapsIn(nil) {
			gaps += gap.Name
		}
		approves := slices.Contains(launch(t, a, Turn{}).Argv, "--auto")
		if a.Pins.PermissionMode != test.mode || approves != (test.mode == "auto") || gaps != test.gap {
			t.Errorf("%s: mode %s, --auto %t, gaps %q", test.text, a.Pins.PermissionMode, approves, gaps)
		}
	}
}

func TestOpencodesModelChoosesItsProviderAndKey(t *testing.T) {
	host := map[string]string{"ANTHROPIC_API_KEY": "key-a", "OPENAI_API_KEY": "key-o", "GEMINI_API_KEY": "key-g"}
	for _, test := range []struct {
		model, url, pinned, passed, key string
		api                             provider.API
	}{
		{"", "", "claude-opus-5-5", "anthropic/claude-opus-5-5", "key-a", provider.Anthropic},
		{"openai/gpt-5.5", "", "gpt-5.5", "openai/gpt-5.5", "key-o", provider.OpenAI},
		{"gemini-3.8-flash", "", "gemini-3.8-flash", "google/gemini-3.8-flash", "key-g", provider.Gemini},
		{"openai/gpt-oss-20b", "http://127.0.0.1:1", "openai/gpt-oss-20b", "reprobe/openai/gpt-oss-20b", "", provider.OpenAI},
	} {
		a := resolve(t, record.Setup{Agent: opencodeName, Model: test.model, ModelURL: test.url}, host)
		l, relay := launch(t, a, Turn{}), a.Route.Relay
		if a.Pins.Model != test.pinned || !slices.Contains(l.Argv, test.passed) || relay.Key != test.key || relay.API != test.api ||
			test.key != "" && strings.Contains(fmt.Sprint(l), test.key) {
			t.Errorf("%s: pinned %s, relay %+v, launch %q", test.model, a.Pins.Model, relay, l.Argv)
		}
	}
	for fault, setup := range map[string]record.Setup{
		"only the relay":  {Agent: opencodeName, ModelAccess: accessTunnel},
		"has no provider": {Agent: opencodeName, Model: "deepseek/deepseek-chat"},
	} {
		_, err := Resolve(setup, Host{Getenv: func(name string) string { return host[name] }})
		wantError(t, err, fault)
	}
}
