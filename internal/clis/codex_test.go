package clis

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

func TestCodexRules(t *testing.T) {
	wantRules(t, Find(codexName), settings.File{Base: "config.toml", Source: []byte(`default_permissions = "mine"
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

	wantRules(t, Find(codexName), settings.File{Base: "rules/default.rules", Source: []byte(`# prefix_rule(pattern = ["no"])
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

	wantRules(t, Find(codexName), settings.File{Base: "requirements.toml", Source: []byte(`[permissions.filesystem]
deny_read = ["~/.ssh"]
[rules]
prefix_rules = [{pattern = [{token = "git"}, {any_of = ["push"]}], decision = "forbidden"}]
`)}, "2 deny read /home/agent/.ssh", "4 deny command git push *")
}

func TestCodexFixReplacesTheSandboxMode(t *testing.T) {
	got := applied(t, Find(codexName), settings.File{Base: "config.toml", Source: []byte(`# Mine.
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

[shell_environment_policy.filters]
TOKEN = "exclude"

[permissions.guarded.filesystem.":workspace_roots"]
".github/workflows" = "read"
".github" = "write"
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCodexFixKeepsADeniedPathDenied(t *testing.T) {
	got := applied(t, Find(codexName), settings.File{Base: "config.toml"},
		openTo(routes.Read, "/workspace/.env", "cat"), openTo(routes.Write, "/workspace/.env", "cp"))
	if !strings.Contains(got, `".env" = "deny"`) {
		t.Error(got)
	}
}

func TestCodexFixGrantsNoWriteToAReadOnlyConfig(t *testing.T) {
	got := applied(t, Find(codexName), settings.File{Base: "config.toml", Source: []byte(`sandbox_mode = "read-only"`)},
		openTo(routes.Read, "/workspace/config/secrets.yml", "cat"))
	if !strings.Contains(got, `extends = ":read-only"`) || strings.Contains(got, `"write"`) {
		t.Error(got)
	}
}

func TestCodexOpensItsNetworkOnlyToTheTasksHosts(t *testing.T) {
	own := settings.File{Base: "config.toml", Source: []byte("default_permissions = \"mine\"\n[permissions.mine.network.domains]\n\"*\" = \"allow\"\n")}
	changes := Find(codexName).Fix(rules.Need{Stack: settings.Stack{Files: []settings.File{own}}, Hosts: []string{"docs.example"}})
	allow := changes[len(changes)-2].Apply
	got, err := allow(own.Source)
	domains := []string{"permissions", "mine", "network", "domains"}
	if err != nil || edit.Lookup(got, append(domains, "docs.example")...).Text != "allow" ||
		edit.Lookup(got, append(domains, "*")...).Line > 0 || !strings.Contains(string(got), "network_proxy = true") {
		t.Errorf("got %s, %v", got, err)
	}
	const mode = "sandbox_mode = \"workspace-write\"\n"
	if got, err := allow([]byte(mode)); err != nil || string(got) != mode {
		t.Errorf("with no profile in force it wrote %s, %v", got, err)
	}
}

func TestCodexFixKeepsTheTemporaryFolderClosed(t *testing.T) {
	const own = "sandbox_mode = 'workspace-write'\n[sandbox_workspace_write]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = false\n"
	got := applied(t, Find(codexName), settings.File{Base: "config.toml", Source: []byte(own)})
	if !strings.Contains(got, `":slash_tmp" = "read"`) || strings.Contains(got, `":tmpdir"`) {
		t.Error(got)
	}
}
