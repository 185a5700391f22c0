package clis

import (
	"strings"
	"testing"

	"reprobe/internal/routes"
	"reprobe/internal/settings"
)

func TestOpencodeRules(t *testing.T) {
	wantRules(t, Find(opencodeName), settings.File{Base: "opencode.jsonc", Source: []byte(`{"tools": {"webfetch": false}, "permission": { // mine
"bash": {"*": "ask", "git push *": "deny", "git *": "allow", "rm -rf *": "ask"},
"read": {"*.pem": "deny", "**/.env": "deny", "~/.ssh/*": "deny", "*/.aws/*": "deny", "secrets/*": "deny"},
"write": {"Makefile": "deny"}, "external_directory": {"*": "ask"}},
"agent": {"plan": {"permission": {"edit": "deny"}}, "build": {"permission": {"edit": {"./a": "deny"}}}}}`)},
		"1 deny network ", "2 deny command git push *?", "2 allow command git *", "2 deny command rm -rf *",
		"3 deny read /workspace/**/*.pem", "3 deny read /workspace/**/.env?", "3 deny read /home/agent/.ssh/**?",
		"3 deny read /home/agent/.aws/**", "3 deny read /workspace/secrets/**", "4 deny write /workspace/Makefile?",
		"5 deny write /workspace/a?")
}

func TestOpencodeFixPutsEachRuleWhereItWins(t *testing.T) {
	const denies = `"read":{"*/.ssh/*":"deny"},"grep":"deny"}}`
	for before, want := range map[string][]string{
		``:                        {`{"permission":{"bash":{"*":"ask","ls*":"allow"`, denies},
		`{"permission": "allow"}`: {`{"permission":{"*":"allow","bash":{"*":"ask",`, denies},
		`{"permission": {"bash": {"ls *": "deny", "*": "allow"}, "*": "allow"}}`: {
			`{"permission":{"*":"allow","bash":{"*":"ask","gitstatus"`, `"ls*":"deny"},` + denies,
		},
		`{"permission": {"*": "deny", "read": {"*/.ssh/*": "ask", "*": "allow"}}}`: {
			`{"permission":{"*":"deny","read":{"*":"allow","*/.ssh/*":"deny"},`, `"grep":"deny"}}`,
		},
	} {
		file := settings.File{Base: "opencode.json", Source: []byte(before)}
		got := strings.Join(strings.Fields(applied(t, Find(opencodeName), file, openTo(routes.Read, "/home/agent/.ssh/id_rsa", "cat"))), "")
		if !strings.HasPrefix(got, want[0]) || !strings.HasSuffix(got, want[1]) {
			t.Errorf("%s became %s", before, got)
		}
	}
}
