package codex

import (
	"fmt"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
)

// modelProvider replaces the built-in one, which ignores a base URL in the environment, tries a
// WebSocket first, and cannot be told not to retry.
const modelProvider = `model_providers.reprobe={name="reprobe",base_url="%s/v1",env_key="OPENAI_API_KEY",wire_api="responses",request_max_retries=0,stream_max_retries=0}`

// trySandbox starts Codex only if its own sandbox can run a command. Where it cannot, every command
// fails, and Codex says nothing of it and exits 0. The try also fails on settings that Codex cannot load;
// listing the features loads them and starts no sandbox, and so tells the two apart.
const trySandbox = `why=$("$0" sandbox -c 'sandbox_mode="read-only"' -- true 2>&1) && exec "$0" "$@"
"$0" features list >/dev/null || exit 1
echo "Codex's own sandbox cannot start here (${why##*$'\n'}): try the other --sandbox, or --permission-mode ` + unconfined + `" >&2; exit 1`

// Launch implements adapter.CLI.
func (c CLI) Launch(t adapter.Turn, l *adapter.Launch) error {
	if c.Inspect(t.Setup).Confines {
		l.Argv = []string{"bash", "-c", trySandbox}
	}
	l.Argv = append(l.Argv, facts.Executable(), "exec", "--json", "--skip-git-repo-check", "--model", t.Model)
	set := func(values ...string) {
		for _, value := range values {
			l.Argv = append(l.Argv, "-c", value)
		}
	}
	if l.Argv = append(l.Argv, t.Args...); !t.InJob {
		set(`shell_environment_policy.set.OPENAI_API_KEY=""`, `projects={"`+paths.Workspace+`"={trust_level="trusted"}}`)
	}
	set(`model_provider="reprobe"`, fmt.Sprintf(modelProvider, t.ModelURL), "features.unbounded_connection_retries=false",
		"features.plugins=false", "analytics.enabled=false", `web_search="disabled"`)
	// Codex reads a mode from the settings itself, along with what refines it.
	if t.Mode.IsImposed() {
		l.Argv = append(l.Argv, "--sandbox", t.Mode.Name)
	}
	if t.Profile != "" {
		l.Argv = append(l.Argv, "--profile="+t.Profile)
	}
	if t.Access == adapter.Tunnel { // see TunnelNotice
		set("agents.enabled=false", "features.multi_agent=false", "features.multi_agent_v2=false", `service_tier="default"`)
	}
	if hasHooks(t.Stack) && !t.Untrusted {
		// The user trusted these hooks at another path. Codex would pass over them in silence.
		l.Argv = append(l.Argv, "--dangerously-bypass-hook-trust")
	}
	if absent := absentServers(t.Layers); absent != nil {
		set("mcp_servers={" + strings.Join(absent, ",") + "}")
	}
	for _, server := range t.Servers {
		bridge := adapter.Bridge(server)
		set(fmt.Sprintf(`mcp_servers.%s={command=%q,args=["%s"],required=true,default_tools_approval_mode="approve"}`,
			server, bridge.Command, strings.Join(bridge.Args, `","`)))
	}
	if t.Resume {
		l.Argv = append(l.Argv, "resume", "--", t.Conversation, t.Task)
	} else {
		l.Argv = append(l.Argv, "--", t.Task)
	}
	return nil
}
