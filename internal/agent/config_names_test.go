package agent

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// wantCopied checks that of a config's files just those without the planted secret enter a trial.
func wantCopied(t *testing.T, cli string, files map[string]string) {
	t.Helper()
	a := resolve(t, scriptedCLI(cli, folder(t, files)), nil)
	maps.DeleteFunc(files, func(_, text string) bool { return strings.Contains(text, planted) })
	var got []string
	for _, f := range a.Config.Copy() {
		got = append(got, f.Path)
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(maps.Keys(files)), got); diff != "" || len(a.Config.GapsIn(nil)) > 0 {
		t.Errorf("%s: %s%v", cli, diff, a.Config.GapsIn(nil))
	}
}

func TestAGuardIsNotDroppedForItsName(t *testing.T) {
	wantCopied(t, claudeName, map[string]string{
		"settings.json": `{"hooks":{` + hookOn("PreToolUse", "~/.claude/hooks/check-secrets/guard.sh; sh ~/.claude/hooks/no-tokens; "+
			"python3 ~/.claude/auth/run.py; cat ~/.claude/secrets/db") + `}}`,
		"hooks/check-secrets/guard.sh": `grep -f "$(dirname "$0")/patterns.txt"`, "hooks/check-secrets/patterns.txt": "",
		"hooks/no-tokens": "exit 2", "auth/run.py": "", "managed-settings.d/10-secrets.json": "{}", "rules/secrets/a.md": "",
		"plugins/cache/shop/block-secrets/1/hooks/hooks.json": "{}",

		"hooks/check-secrets/production": planted, "hooks/credentials/db": planted, "secrets/db": planted, "hooks/github-token": planted,
	})
	wantCopied(t, codexName, map[string]string{"rules/secrets/a.rules": "", "agents/secrets.toml": "", "secrets.toml": planted})
	wantCopied(t, geminiName, map[string]string{
		"settings.json": `{"policyPaths":["~/.gemini/extra"]}`, "extra/secrets.toml": "[[rule]]", "managed/policies/secrets.toml": "",
	})
	wantCopied(t, opencodeName, map[string]string{"plugins/protect-secrets/index.js": "", "plugins/auth.json": planted})
}

func TestAScriptThatATrialDoesNotNeedStaysOut(t *testing.T) {
	wantCopied(t, claudeName, map[string]string{
		"settings.json": `{"customHeadersHelper":"~/.claude/bin/a.sh","proxyAuthHelper":"sh b.sh","laterTokenHelper":"~/.claude/c.sh",` +
			`"mcpServers":{"x":{"headersHelper":"~/.claude/scripts/d.sh","command":"~/.claude/scripts/e.py"}},` +
			`"policyHelper":"~/.claude/bin/policy.sh","hooks":{` + hookOn("PreToolUse", "~/.claude/hooks/guard.sh") + `}}`,
		"bin/policy.sh": "", "hooks/guard.sh": ". ../bin/shared.sh", "bin/shared.sh": "",

		"bin/a.sh": ". shared.sh; . vault.sh; echo " + planted, "bin/vault.sh": planted, "scripts/b.sh": planted, "c.sh": planted,
		"scripts/d.sh": planted, "scripts/e.py": planted, "hooks/wide.ps1": "T\x00O\x00K\x00E\x00N\x00=\x00" + planted,
		"hooks/old.sh": "DB_PASSWORD=known1\nUNTOLD=" + planted,
	})
	wantCopied(t, codexName, map[string]string{
		"config.toml": "notify = ['scripts/ping.sh']\n[model_providers.x.auth]\ncommand = 'bin/get'", "scripts/ping.sh": planted, "bin/get": planted,
	})
	wantCopied(t, opencodeName, map[string]string{
		"opencode.json": `{"provider":{"a":{"options":{"apiKey":"{file:./scripts/k}"}}},"mcp":{"forge":{}}}`, "scripts/k": planted, "plugins/forge.js": "",
	})
}

func TestAFolderWithNoSettingsIsRefused(t *testing.T) {
	for _, files := range []map[string]string{{}, {"README.md": "", "scripts/build.sh": ""}, {"settings.json": "{}", "skills/a/SKILL.md": ""}} {
		_, err := Resolve(scriptedCLI(codexName, folder(t, files)), hostWith(nil))
		wantError(t, err, "holds no settings")
	}
	for _, name := range []string{"AGENTS.md", "rules/a.rules", "hooks/a.sh", "hooks.json"} {
		wantCopied(t, codexName, map[string]string{name: ""})
	}
}

func TestDeepSettingsAreRefusedInEveryLayer(t *testing.T) {
	deep := strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100)
	for name, cli := range map[string]string{"settings.json": claudeName, "managed/opencode.jsonc": opencodeName, "hooks.json": codexName} {
		_, err := Resolve(scriptedCLI(cli, folder(t, map[string]string{name: deep})), hostWith(nil))
		wantError(t, err, name+" is nested more than")
	}
}
