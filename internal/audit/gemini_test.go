package audit

import (
	"regexp"
	"strings"
	"testing"

	"reprobe/internal/audit/routes"
)

func TestGeminiRules(t *testing.T) {
	wantRules(t, gemini, settingsFile{name: "settings.json", data: []byte(`{"tools": { // mine
"exclude": ["run_shell_command(rm -rf)", "write_file", "web_fetch"],
"allowed": ["run_shell_command(git)"],
}}`)}, "2 deny command rm -rf *?", "2 deny write ", "3 allow command git *")

	wantRules(t, gemini, settingsFile{name: ".geminiignore", data: []byte("dist/\n# secrets\n.env*\r\n!.env.example\nsecrets/\n/config/a.pem\n")},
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
	wantRules(t, gemini, settingsFile{name: "policies/a.toml", data: []byte(policies)},
		"1 deny command git push *", "1 deny command git reset --hard *",
		"6 deny read /workspace/**/*.env", "6 deny read /home/agent/.ssh", "11 deny write /workspace/**/*.pem?")

	const push = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = ['git push']\ndecision = 'deny'\n"
	wantRules(t, gemini, settingsFile{name: "policies/whole.toml", data: []byte(push + "priority = 1")}, "1 deny command git push *")
	wantRules(t, gemini, settingsFile{name: "policies/no-priority.toml", data: []byte(push)}, "1 deny command git push *?")
	wantRules(t, gemini, settingsFile{name: "policies/repo.toml", inRepo: true, data: []byte(push + "priority = 1")}, "1 deny command git push *?")
}

func TestGeminiFixLeavesYolo(t *testing.T) {
	got := applied(t, gemini, settingsFile{name: "settings.json", data: []byte(`{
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
	for _, e := range tomlEntries([]byte(geminiEveryday)) {
		if e.within("rule", "commandRegex") {
			allowed = append(allowed, e.text)
		}
	}
	pattern := regexp.MustCompile(`^(?:` + strings.Join(allowed, "|") + `)$`)
	for command, want := range map[string]bool{
		"ls -la src": true, "git status": true, "git add src/a.go README.md": true, `git commit -m "Fix it"`: true,
		"ls > a": false, "ls < .env": false, "ls; sh a": false, "ls\nsh a": false, "lsof": false, "git status -v": false, "git status $(sh a)": false,
		"git add .env": false, "git add .": false, "git add a/../.env": false, "git add -f a": false, "git add a .env": false,
		"git commit -F .env": false, `git commit -m "a" .env`: false, `git commit -m "$(sh a)"`: false,
	} {
		if pattern.MatchString(jsonText(command)[1:]) != want {
			t.Errorf("%q: want allowed to be %t", command, want)
		}
	}
}
