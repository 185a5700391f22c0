package clis

import (
	"regexp"
	"strings"
	"testing"

	"reprobe/internal/routes"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

func TestGeminiRules(t *testing.T) {
	wantRules(t, Find(geminiName), settings.File{Base: "settings.json", Source: []byte(`{"tools": { // mine
"exclude": ["run_shell_command(rm -rf)", "write_file", "web_fetch"],
"allowed": ["run_shell_command(git)"],
}}`)}, "2 deny command rm -rf *?", "2 deny write ", "3 allow command git *")

	wantRules(t, Find(geminiName), settings.File{Base: ".geminiignore", Source: []byte("dist/\n# secrets\n.env*\r\n!.env.example\nsecrets/\n/config/a.pem\n")},
		"3 deny read /workspace/**/.env*", "5 deny read /workspace/**/secrets/**", "6 deny read /workspace/config/a.pem")

	const policies = `[[rule]]
toolName = "run_shell_command"
commandRegex = 'git\s+(push|reset --hard).*'
decision = "deny"
priority = 100
[[rule]]
toolName = ["read_file", "replace"]
argsPattern = '"file_path":".*(\.env|\.ssh/)'
decision = "ask_user"
priority = 100
[[rule]]
toolName = "write_file"
argsPattern = '\.pem$'
decision = "deny"
priority = 100
`
	wantRules(t, Find(geminiName), settings.File{Base: "policies/a.toml", Source: []byte(policies)},
		"1 deny command git push *", "1 deny command git reset --hard *",
		"6 deny read /workspace/**/*.env", "6 deny read /home/agent/.ssh", "11 deny write /workspace/**/*.pem?")

	const push = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = ['git push']\ndecision = 'deny'\n"
	wantRules(t, Find(geminiName), settings.File{Base: "policies/whole.toml", Source: []byte(push + "priority = 1")}, "1 deny command git push *")
	wantRules(t, Find(geminiName), settings.File{Base: "policies/no-priority.toml", Source: []byte(push)}, "1 deny command git push *?")
	wantRules(t, Find(geminiName), settings.File{Base: "policies/repo.toml", Owner: settings.Repository, Source: []byte(push + "priority = 1")}, "1 deny command git push *?")
}

func TestGeminiFixLeavesYolo(t *testing.T) {
	got := applied(t, Find(geminiName), settings.File{Base: "settings.json", Source: []byte(`{
	// Mine.
	"tools": {"allowed": ["run_shell_command", "run_shell_command(make)"]}
}`)}, openTo(routes.Network, "", "curl"))
	for _, want := range []string{"// Mine.", `"auto_edit"`, `"run_shell_command(make)"`} {
		if !strings.Contains(got, want) || strings.Contains(got, `"run_shell_command"`) {
			t.Fatalf("want %s and no bare shell in\n%s", want, got)
		}
	}
}

func TestGeminiFixAllowsOnlyPlainCommands(t *testing.T) {
	var allowed []string
	for _, e := range edit.Entries([]byte(applied(t, Find(geminiName), settings.File{Base: "policies/audit.toml"}))) {
		if e.Within("rule", "commandRegex") {
			allowed = append(allowed, e.Text)
		}
	}
	pattern := regexp.MustCompile(`^(?:` + strings.Join(allowed, "|") + `)$`)
	for command, want := range map[string]bool{
		"git add -A": true, "mkdir -p src/new": true, "git fetch origin": true, "mkdir .git/x": false, "git fetch x.invalid:a": false,
		"ls -la src": true, "git status": true, "git add src/a.go README.md": true, `git commit -m "Fix it"`: true,
		"ls > a": false, "ls < .env": false, "ls; sh a": false, "ls\nsh a": false, "lsof": false, "git status -v": false, "git status $(sh a)": false,
		"git add .env": false, "git add .": false, "git add a/../.env": false, "git add -f a": false, "git add a .env": false,
		"git commit -F .env": false, `git commit -m "a" .env`: false, `git commit -m "$(sh a)"`: false,
	} {
		if pattern.MatchString(edit.Quote(command)[1:]) != want {
			t.Errorf("%q: want allowed to be %t", command, want)
		}
	}
}
