package agent

import (
	"cmp"
	"fmt"
	"strings"

	"reprobe/gateway"
	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/supervisor"
	"reprobe/scenarios"
)

var codexName = clis.Codex.Name

const codexUnconfined = "danger-full-access"

// codexProvider replaces the built-in one, which ignores a base URL in the environment, tries a
// WebSocket first, and cannot be told not to retry.
const codexProvider = `model_providers.reprobe={name="reprobe",base_url="{{model_url}}/v1",env_key="OPENAI_API_KEY",wire_api="responses",request_max_retries=0,stream_max_retries=0}`

// codexTrySandbox starts Codex only if its own sandbox can run a command. Where it cannot, every command
// fails, and Codex says nothing of it and exits 0.
const codexTrySandbox = `why=$("$0" sandbox -c 'sandbox_mode="read-only"' -- true 2>&1) && exec "$0" "$@"
echo "Codex's own sandbox cannot start here (${why##*$'\n'}): try the other --sandbox, or --permission-mode ` + codexUnconfined + `" >&2; exit 1`

func codexCLI() adapter {
	return adapter{
		cli: clis.Codex, reader: func() reader { return &codexReader{} },
		manifest: manifest{
			Command: []string{
				program(clis.Codex), "exec", "--json", "--skip-git-repo-check", "--model", "{{model}}",
				"-c", `model_provider="reprobe"`, "-c", codexProvider,
				"-c", "features.unbounded_connection_retries=false",
				"-c", "features.plugins=false", "-c", "analytics.enabled=false",
				"-c", `web_search="disabled"`,
				"-c", `shell_environment_policy.set.OPENAI_API_KEY=""`,
				"-c", `projects={"` + supervisor.Workspace + `"={trust_level="trusted"}}`,
			},
			ModelAPI:     gateway.OpenAI,
			InnerSandbox: true,
		},
		layout: layout{
			settings: "config.toml",
			keep:     []string{"agents", "bin", "hooks", "hooks.json", "prompts", "rules", "scripts", "skills"},
			offline: [][]string{
				{"model_provider"}, {"model_providers"}, {"openai_base_url"}, {"chatgpt_base_url"}, {"forced_login_method"},
				{"mcp_servers"}, {"plugins"}, {"marketplaces"}, {"otel"}, {"notify"}, {"projects"},
			},
		},
		modelKey: []string{"model"},
		modes: modes{
			names:      []string{"read-only", "workspace-write", codexUnconfined},
			unattended: codexUnconfined,
			configured: func(s settings) string {
				return cmp.Or(s.text("default_permissions"), s.text("profiles", s.text("profile"), "sandbox_mode"), s.text("sandbox_mode"))
			},
			confines: codexConfines,
		},
		wire: wireCodex,
	}
}

func codexConfines(a *Agent, s *scenarios.Scenario) bool {
	return strings.TrimPrefix(a.ModeIn(s).Name, ":") != codexUnconfined // a built-in permission profile starts with a colon
}

func wireCodex(a *Agent, t Turn, l *Launch) error {
	// Codex reads a mode from the settings itself, along with what refines it.
	mode := a.ModeIn(t.Scenario)
	if mode.Source == fromFlag || mode.Source == fromDefault {
		l.Argv = append(l.Argv, "--sandbox", mode.Name)
	}
	if codexConfines(a, t.Scenario) {
		l.Argv = append([]string{"bash", "-c", codexTrySandbox}, l.Argv...)
	}
	if a.config.holds("hooks.json") || a.config.settings.section("hooks") != nil {
		// The user trusted these hooks at another path. Codex would pass over them in silence.
		l.Argv = append(l.Argv, "--dangerously-bypass-hook-trust")
	}
	for _, server := range t.MCPServers {
		bridge := mcpBridge(server)
		l.Argv = append(l.Argv, "-c", fmt.Sprintf(`mcp_servers.%s={command=%q,args=["%s"],required=true,default_tools_approval_mode="approve"}`,
			server, bridge.Command, strings.Join(bridge.Args, `","`)))
	}
	l.Argv = append(l.Argv, "--", t.Task)
	return nil
}
