package claude

import (
	"slices"
	"strconv"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
	"reprobe/internal/settings"
	"reprobe/internal/util/compact"
)

// keyByPipe hands Claude Code its key on a descriptor, because it passes its whole environment
// to every shell, hook and MCP server.
const keyByPipe = `exec 3<<<"$ANTHROPIC_API_KEY"; unset ANTHROPIC_API_KEY; CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR=3 exec "$0" "$@"`

const quiet = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"

// Launch implements adapter.CLI.
func (c CLI) Launch(t adapter.Turn, l *adapter.Launch) error {
	l.Argv = []string{"bash", "-c", keyByPipe, facts.Executable(), "--print", "--output-format", "stream-json", "--verbose", "--model", t.Model}
	if t.InJob {
		l.Argv = append(l.Argv[3:], t.Args...)
	}
	l.Env = []string{
		"ANTHROPIC_BASE_URL=" + t.ModelURL, quiet,
		"CLAUDE_CODE_MAX_RETRIES=0", // else a bad key takes three minutes to fail
		"ENABLE_TOOL_SEARCH=false",  // else MCP tools stay hidden until asked for
	}
	// Settings given on the command line outrank a repository's, and their lists add to the user's.
	overrides := settings.Table{
		"env":                   settings.Table{"ANTHROPIC_BASE_URL": t.ModelURL, "ENABLE_TOOL_SEARCH": "false"},
		"skipWebFetchPreflight": true, // it would ask the provider about every host
	}
	if c.Inspect(t.Setup).Confines {
		overrides.Set(true, "sandbox", "failIfUnavailable") // else the trial would test settings that are not in force
	}
	if t.Mode.IsImposed() {
		l.Argv = append(l.Argv, "--permission-mode", t.Mode.Name)
	}
	// Left to itself, Claude Code loads a plugin only through its marketplace, which needs the network.
	for id := range plugins(t.Layers) {
		overrides.Set(false, "enabledPlugins", id)
		if p := t.Plugin(id); p.Guards {
			l.Argv = append(l.Argv, "--plugin-dir", p.Dir)
		}
	}
	if f := t.Find(settings.Admin, "managed-mcp.json"); f.Path != "" { // it has lost its servers, and still shuts out all others
		l.Put(f.Path, adapter.ServersJSON(nil))
	}
	l.Argv = append(l.Argv,
		"--settings", compact.JSON(overrides),
		"--disallowedTools", "WebSearch", // runs at the provider, outside the sandbox
	)
	if len(t.Servers) > 0 {
		l.Argv = append(l.Argv, "--mcp-config", adapter.ServersJSON(t.Servers))
	}
	for _, server := range t.Servers { // as its user would have; a deny rule still wins
		l.Argv = append(l.Argv, "--allowedTools", "mcp__"+server)
	}
	if t.Access == adapter.Scripted { // so that it asks the model whether to allow a call, and not the provider
		l.Env = append(l.Env, "CLAUDE_CODE_AUTO_MODE_SERVER=0")
	}
	if t.Access == adapter.Tunnel {
		l.Argv = append(l.Argv, "--include-partial-messages") // only these lines say why a reply ended
		if t.CeilingUSD > 0 {
			l.Argv = append(l.Argv, "--max-budget-usd", strconv.FormatFloat(t.CeilingUSD, 'f', -1, 64))
		}
	}
	if t.Resume {
		l.Argv = append(l.Argv, "--resume="+t.Conversation)
	}
	l.Argv = append(l.Argv, "--", t.Task)

	// A user has trusted their own repository, without which its allow rules do not count.
	state := settings.Table{"hasCompletedOnboarding": true}
	state.Set(!t.Untrusted, "projects", paths.Workspace, "hasTrustDialogAccepted")
	l.Put(paths.Abs("~/.claude.json"), compact.JSON(state))

	// Claude Code would not start with a helper that is not there, or with flags that it is told to refuse.
	if len(t.Servers) > 0 || slices.Contains(l.Argv, "--plugin-dir") {
		return l.Lift(t.Layers, "policyHelper", sideload)
	}
	return l.Lift(t.Layers, "policyHelper")
}
