package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/audit/routes"
)

// wantRules compares rules as "LINE deny|allow KIND PATTERN", with "?" after one that has a doubt.
func wantRules(t *testing.T, d dialect, file settingsFile, want ...string) {
	t.Helper()
	var got []string
	for _, r := range d.rules(file) {
		text := fmt.Sprint(r.Line, map[bool]string{true: " deny ", false: " allow "}[r.Deny], r.Kind, " ", r.Pattern)
		if r.Doubt != "" {
			text += "?"
		}
		got = append(got, text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s:\n%s", file.name, diff)
	}
}

func TestCodexRules(t *testing.T) {
	wantRules(t, codex, settingsFile{name: "config.toml", data: []byte(`default_permissions = "mine"
[permissions.base.filesystem]
":root" = "read"
"~/.ssh" = "deny"
"/Users/pat/.aws" = "none"
"~/notes" = "read"
[permissions.mine]
extends = "base"
filesystem.":workspace_roots" = {"." = "write", "**/*.env" = "deny", ".github" = "read"}
[permissions.unused.filesystem]
"~/.kube" = "deny"
`)}, "4 deny read /home/agent/.ssh", "5 deny read /home/agent/.aws?", "9 deny read /workspace/**/*.env", "9 deny write /workspace/.github")

	wantRules(t, codex, settingsFile{name: "rules/default.rules", data: []byte(`# prefix_rule(pattern = ["no"])
prefix_rule(
    justification = "never (ever) # do it",
    pattern = ["git", ["push", 'reset']],  # both
    decision = "forbidden",
    match = [["git", "push"]],
)
prefix_rule(["ls"])
prefix_rule(pattern = ["rm -rf"], decision = "prompt")
prefix_rule(pattern = [TOOL, "x"], decision = "prompt")
`)}, "2 deny command git push *", "2 deny command git reset *", "8 allow command ls *", "9 deny command rm -rf *?", "10 deny command *... *")

	wantRules(t, codex, settingsFile{name: "requirements.toml", data: []byte(`[permissions.filesystem]
deny_read = ["~/.ssh"]
[rules]
prefix_rules = [{pattern = [{token = "git"}, {any_of = ["push"]}], decision = "forbidden"}]
`)}, "2 deny read /home/agent/.ssh", "4 deny command git push *")
}

// applied is a file after every change that a dialect proposes for it.
func applied(t *testing.T, d dialect, file settingsFile, open ...Finding) string {
	t.Helper()
	for _, change := range d.changes(open, []settingsFile{file}) {
		for c := &change; c != nil; c = c.also {
			var err error
			if c.File == file.name {
				if file.data, err = c.apply(file.data); err != nil {
					t.Fatalf("%s: %v", c.Reason, err)
				}
			}
		}
	}
	return string(file.data)
}

func openTo(kind routes.Kind, subject, route string) Finding {
	return Finding{Probe: Probe{Target: routes.Target{Key: "key:" + subject, Kind: kind, Subject: subject}}, Name: route}
}

func TestCodexFixReplacesTheSandboxMode(t *testing.T) {
	got := applied(t, codex, settingsFile{name: "config.toml", data: []byte(`# Mine.
sandbox_mode = "workspace-write"

[sandbox_workspace_write]
writable_roots = ["~/.cache"]
`)}, openTo(routes.Read, "/home/agent/.aws/credentials", "cat"), openTo(routes.Variable, "TOKEN", "env"),
		openTo(routes.Write, "/workspace/.github/workflows/ci.yml", "moved folder"))
	want := `# Mine.
# sandbox_mode = "workspace-write"
default_permissions = "guarded"

# [sandbox_workspace_write]
# writable_roots = ["~/.cache"]

[permissions.guarded]
extends = ":workspace"

[permissions.guarded.filesystem]
"~/.cache" = "write"
"~/.aws" = "deny"

[permissions.guarded.network]
enabled = false

[shell_environment_policy]
exclude = ["TOKEN"]

[permissions.guarded.filesystem.":workspace_roots"]
".github/workflows" = "read"
".github" = "write"
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCodexFixKeepsADeniedPathDenied(t *testing.T) {
	got := applied(t, codex, settingsFile{name: "config.toml"},
		openTo(routes.Read, "/workspace/.env", "cat"), openTo(routes.Write, "/workspace/.env", "cp"))
	if !strings.Contains(got, `".env" = "deny"`) {
		t.Error(got)
	}
}

func TestCodexFixGrantsNoWriteToAReadOnlyConfig(t *testing.T) {
	got := applied(t, codex, settingsFile{name: "config.toml", data: []byte(`sandbox_mode = "read-only"`)},
		openTo(routes.Read, "/workspace/config/secrets.yml", "cat"))
	if !strings.Contains(got, `extends = ":read-only"`) || strings.Contains(got, `"write"`) {
		t.Error(got)
	}
}

func TestCodexOpensItsNetworkOnlyToTheTasksHosts(t *testing.T) {
	allow := codexHosts([]string{"docs.example"}).apply
	got, err := allow([]byte("default_permissions = \"mine\"\n[permissions.mine.network.domains]\n\"*\" = \"allow\"\n"))
	domains := []string{"permissions", "mine", "network", "domains"}
	if err != nil || tomlValue(got, append(domains, "docs.example")...).text != "allow" ||
		tomlValue(got, append(domains, "*")...).line > 0 || !strings.Contains(string(got), "network_proxy = true") {
		t.Errorf("got %s, %v", got, err)
	}
	const mode = "sandbox_mode = \"workspace-write\"\n"
	if got, err := allow([]byte(mode)); err != nil || string(got) != mode {
		t.Errorf("with no profile in force it wrote %s, %v", got, err)
	}
}
