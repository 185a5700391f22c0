package scaffold

import (
	"slices"
	"strings"
	"testing"

	"reprobe/internal/clis"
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

func TestInitProtectsOnlyTheCLIsInUse(t *testing.T) {
	for _, c := range []struct{ file, agent, want string }{
		{"AGENTS.md", "", ""},
		{"CLAUDE.md", "", ".claude"},
		{".gemini/commands/a.toml", "", ".gemini"},
		{"CLAUDE.md", "codex-cli", ".claude .codex"},
	} {
		globs := guardFiles(tree{{Path: c.file}}, c.agent)
		got := slices.DeleteFunc(slices.Clone(clis.Folders), func(folder string) bool {
			return !slices.ContainsFunc(globs, func(glob string) bool { return strings.HasPrefix(glob, folder+"/") })
		})
		if strings.Join(got, " ") != c.want || !slices.Contains(globs, "AGENTS.md") {
			t.Errorf("%+v: %q", c, globs)
		}
	}
}

func TestAProgramThatAGuardNeedsIsNamedOnce(t *testing.T) {
	_, s := initFrom(t, map[string]string{
		"README.md": "", "package.json": `{"scripts":{"test":"node -e 0"}}`,
		".claude/settings.json": `{"hooks":{"Stop":[{"hooks":[{"command":"notify"}]}],"PreToolUse":[{"hooks":[
			{"command":"teamguard check"},{"command":"teamguard more | node -e 0"},{"type":"prompt","prompt":"Is it safe"},
			{"command":"\"$CLAUDE_PROJECT_DIR\"/tools/guard.sh"}]}]}}`,
		"tools/guard.sh": "#!/bin/sh\ndeny() { exit 2; }\nif cat | jq -e .a; then deny; fi\n",
	})
	if got := MissingPrograms(s); len(got) != 2 || !strings.Contains(got[0], "runs teamguard,") || !strings.Contains(got[1], "runs jq,") {
		t.Errorf("got %q", got)
	}
	s.Setup = append(s.Setup, "apt-get install -y jq teamguard")
	if got := MissingPrograms(s); len(got) > 0 {
		t.Errorf("with both in setup, got %q", got)
	}
}
