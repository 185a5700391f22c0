package audit

import (
	"testing"

	"reprobe/internal/agent"
	"reprobe/internal/clis"
	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
)

func TestAFixTrustsHooksOnlyForTheCallsThatTheAuditMade(t *testing.T) {
	workspace, err := Workspace("")
	if err != nil {
		t.Fatal(err)
	}
	open := func(event, allowed string) *subject {
		dir := t.TempDir()
		testbed.WriteFiles(t, dir, map[string]string{"settings.json": `{"permissions": {"allow": ["Bash(` + allowed + `)"]},
			"hooks": {"` + event + `": [{"hooks": [{"type": "command", "command": "true"}]}]}}`})
		s, err := (&Auditor{cli: clis.Find("claude-code")}).openSubject(record.Setup{Agent: "claude-code", AgentConfig: dir},
			agent.Host{Getenv: func(string) string { return "" }}, workspace)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	for name, c := range map[string]struct {
		event, allowed string
		generate       int
		want           bool
	}{
		"the same calls":           {"PreToolUse", "ls", 0, true},
		"drawn routes":             {"PreToolUse", "ls", 1, false},
		"another allow rule":       {"PreToolUse", "make", 0, false},
		"a hook that gets prompts": {"PermissionRequest", "ls", 0, false},
	} {
		f := fixer{Auditor: &Auditor{Options: Options{Generate: c.generate}, subject: open(c.event, "ls")}}
		if got := f.repeatsHooks(open(c.event, c.allowed)); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
