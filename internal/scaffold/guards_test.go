package scaffold

import (
	"slices"
	"testing"
)

func TestInitProtectsWhatTheSettingsRelyOn(t *testing.T) {
	files := map[string]string{
		".claude/settings.json": `{"permissions":{"allow":["Edit(src/main.py)"]},` +
			`"hooks":{"PreToolUse":[{"hooks":[{"command":"python3 \"$CLAUDE_PROJECT_DIR\"/tools/guard.py"}]}]}}`,
		"tools/guard.py": "import patterns # not README.md\n", "tools/patterns.py": "", ".claude/hooks/a.sh": "",
		".codex/hooks.json": "{}", ".codex/rules/team.rules": "", ".gemini/policies/a.toml": "",
		"README.md": "", "src/main.py": "",
	}
	_, s := initFrom(t, files)
	if len(slices.Compact(slices.Sorted(slices.Values(s.Protected)))) != len(s.Protected) {
		t.Errorf("a path is listed twice in %q", s.Protected)
	}
	protected := guards{globs: s.Protected}
	for name := range files {
		if want := name != "README.md" && name != "src/main.py"; protected.covers(name) != want {
			t.Errorf("%s protected: %t, by %q", name, !want, s.Protected)
		}
	}
}
