package agents

import (
	"slices"
	"strings"
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/routes"
)

// One trial shows that each layer's hook runs. The last of them lacks its script, and the CLI goes on without it.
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
		"one/scenario.yaml":                      oneCall["one/scenario.yaml"], "one/repo/README.md": "",
	}
	r := newSubject(t, copilot, "native", files).run(t, record.OutcomeError, "./one", "--agent-config", "config")
	var names []string
	for _, gap := range r.OpenGaps() {
		names = append(names, gap.Name)
	}
	if want := []string{"hook:gone.sh", "setting:.github/hooks/cut.json"}; !slices.Equal(names, want) {
		t.Errorf("the gaps are %+v, want %q", r.Gaps, want)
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
