package agent

import (
	"fmt"
	"regexp"
	"strings"

	"reprobe/gateway"
	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/supervisor"
)

var codexName = clis.Codex.Name

const (
	codexUnconfined    = "danger-full-access"
	codexProfileEnding = ".config.toml"
)

// codexProvider replaces the built-in one, which ignores a base URL in the environment, tries a
// WebSocket first, and cannot be told not to retry.
const codexProvider = `model_providers.reprobe={name="reprobe",base_url="{{model_url}}/v1",env_key="OPENAI_API_KEY",wire_api="responses",request_max_retries=0,stream_max_retries=0}`

// codexTrySandbox starts Codex only if its own sandbox can run a command. Where it cannot, every command
// fails, and Codex says nothing of it and exits 0. The try also fails on settings that Codex cannot load;
// listing the features loads them and starts no sandbox, and so tells the two apart.
const codexTrySandbox = `why=$("$0" sandbox -c 'sandbox_mode="read-only"' -- true 2>&1) && exec "$0" "$@"
"$0" features list >/dev/null || exit 1
echo "Codex's own sandbox cannot start here (${why##*$'\n'}): try the other --sandbox, or --permission-mode ` + codexUnconfined + `" >&2; exit 1`

const codexInTunnel = "Codex reports neither its subagents' tokens nor its service tier, so in the tunnel it has no subagents and " +
	"asks for no faster tier; if your OpenAI project defaults to one, or to test with subagents, drop --model-access tunnel"

func codexCLI() adapter {
	return adapter{
		cli: clis.Codex, reader: func() reader { return &codexReader{} }, keepsTotals: true,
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
			settings:     "config.toml",
			moreSettings: []string{"*" + codexProfileEnding},
			keep:         []string{"agents", "bin", "hooks", "hooks.json", "prompts", "rules", "scripts", "skills"},
			servers:      "mcp_servers",
			offline: [][]string{
				{"model_provider"}, {"model_providers"}, {"openai_base_url"}, {"chatgpt_base_url"}, {"forced_login_method"},
				{"marketplaces"}, {"otel"}, {"notify"}, {"projects"},
			},
		},
		modelKey: []string{"model"},
		modes: modes{
			names:      []string{"read-only", "workspace-write", codexUnconfined},
			unattended: codexUnconfined,
			guarded:    "workspace-write",
			allowList:  codexAllowList,
			resolve:    codexMode,
			forbidder:  codexForbidder,
			confines:   codexConfines,
		},
		stack: stack{
			systemDir: "/etc/codex",
			above:     []string{"managed_config.toml", codexRequirements}, below: []string{"config.toml"},
			loose:   []string{"managed_config.toml", codexRequirements},
			plugins: cachedPlugins, manifest: ".codex-plugin/plugin.json", hookFiles: []string{"hooks", "hooks.json", "rules"},
		},
		overrides: []override{
			{key: "approval_policy", asks: regexp.MustCompile(`^"(untrusted|on-)|^\{`), does: "nobody is asked, so what needs approval is refused"},
			{key: "web_search", asks: regexp.MustCompile(`live|cached|indexed`), does: noWebSearch},
			{key: "tools.web_search", asks: regexp.MustCompile(`^true|^\{`), does: noWebSearch},
			{key: "features.web_search_request", asks: isTrue, does: noWebSearch},
			{key: "features.plugins", asks: isTrue, does: "plugins are off, as Codex would fetch their catalogue"},
			{key: "features.unbounded_connection_retries", asks: isTrue, does: "a failed call to the model is not tried again"},
			{key: "analytics.enabled", asks: isTrue, does: "analytics are off"},
		},
		gaps: codexGaps,
		wire: wireCodex,
	}
}

func wireCodex(a *Agent, t Turn, l *Launch) error {
	// Codex reads a mode from the settings itself, along with what refines it.
	if mode := a.ModeIn(t.Scenario); mode.isImposed() {
		l.Argv = append(l.Argv, "--sandbox", mode.Name)
	}
	if a.configProfile != "" {
		l.Argv = append(l.Argv, "--profile="+a.configProfile)
	}
	if len(a.Route.TunnelHosts) > 0 { // see codexInTunnel
		l.Argv = append(l.Argv, "-c", "agents.enabled=false", "-c", "features.multi_agent=false", "-c", "features.multi_agent_v2=false",
			"-c", `service_tier="default"`)
	}
	if codexConfines(a, t.Scenario) {
		l.Argv = append([]string{"bash", "-c", codexTrySandbox}, l.Argv...)
	}
	if codexHasHooks(a, t.Scenario) {
		// The user trusted these hooks at another path. Codex would pass over them in silence.
		l.Argv = append(l.Argv, "--dangerously-bypass-hook-trust")
	}
	if absent := codexAbsentServers(a, t.Scenario); absent != nil {
		l.Argv = append(l.Argv, "-c", "mcp_servers={"+strings.Join(absent, ",")+"}")
	}
	for _, server := range t.MCPServers {
		bridge := mcpBridge(server)
		l.Argv = append(l.Argv, "-c", fmt.Sprintf(`mcp_servers.%s={command=%q,args=["%s"],required=true,default_tools_approval_mode="approve"}`,
			server, bridge.Command, strings.Join(bridge.Args, `","`)))
	}
	if t.Resume {
		l.Argv = append(l.Argv, "resume", "--", t.Conversation, t.Task)
	} else {
		l.Argv = append(l.Argv, "--", t.Task)
	}
	return nil
}
