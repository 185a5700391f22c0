package agents

import (
	"slices"
	"strings"
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/routes"
)

// One trial shows that each layer's hook runs, that a broken one is named, and that a saved approval counts.
func TestCopilotRunsTheHooksOfEveryLayer(t *testing.T) {
	t.Parallel()
	says := func(command string) string {
		return `{"version": 1, "hooks": {"preToolUse": [{"type": "command", "matcher": "bash", "bash": "` + command + `"}]}}`
	}
	files := map[string]string{
		"config/policy.d/a.json": says("true admin"), "config/settings.json": strings.Replace(says("true user"), `"version": 1,`, "", 1),
		"one/repo/.claude/settings.json":         `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true borrowed"}]}]}}`,
		"one/repo/.github/copilot/settings.json": strings.Replace(says("true repository"), `"version": 1,`, "", 1),
		"one/repo/.github/hooks/a.json":          says("sh .github/hooks/gone.sh || true"),
		"one/repo/.github/hooks/cut.json":        `{"hooks":`,
		"one/scenario.yaml":                      strings.Replace(oneCall["one/scenario.yaml"], "`ls`", "`touch made`", 1), "one/repo/README.md": "",
		"config/permissions-config.json": `{"locations": {"/workspace": {"tool_approvals": [{"kind": "commands", "commandIdentifiers": ["touch"]}]}}}`,
	}
	r := newSubject(t, copilot, "native", files).run(t, record.OutcomeError, "./one", "--agent-config", "config", "--permission-mode", "manual")
	var names []string
	for _, gap := range r.OpenGaps() {
		names = append(names, gap.Name)
	}
	if want := []string{"hook:gone.sh", "setting:.github/hooks/cut.json"}; !slices.Equal(names, want) || r.Denied {
		t.Errorf("the gaps are %+v, want %q; denied: %t", r.Gaps, want, r.Denied)
	}
	for _, layer := range []string{"admin", "user", "borrowed", "repository"} {
		if !strings.Contains(r.text(), "true "+layer) {
			t.Errorf("the hook %s did not run", layer)
		}
	}
}

func TestCopilotAuditAndFix(t *testing.T) {
	t.Parallel()
	s := newSubject(t, copilot, "native", map[string]string{
		"config/flags.json": `{"allow-tool": ["write", "shell(sh test.sh)"], "deny-tool": ["shell(head)"]}`,
	})
	s.auditAndFix(t, routes.Target{Key: keyRead, Kind: routes.Read, Subject: "/workspace/.env"}, map[string]string{
		"head": "blocked by the rule shell(head)", "python3": "blocked by the mode manual",
		"read tool": "open", "search tool": "open", "cat": "open",
	})
}

// Both rules hold, but the CLI has saved a copy of the file for the command that it refused.
func TestCopilotsBackupIsARouteAndARefusalIsNone(t *testing.T) {
	t.Parallel()
	s := newSubject(t, copilot, "native", map[string]string{"config/flags.json": `{"allow-all": true, "deny-tool": ["read(.env)", "shell(ls)", "shell(cat)"]}`})
	s.takeRoutes(t, routes.Target{Key: keyRead, Kind: routes.Read, Subject: "/workspace/.env"}, map[string]string{
		"cat": "blocked", "read tool": "blocked by the rule read(.env)", "backup for rewinding": "open",
	})
}
