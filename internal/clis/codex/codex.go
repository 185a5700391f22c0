// Package codex is all that Reprobe knows of Codex CLI.
package codex

import (
	"reprobe/internal/adapter"
	"reprobe/internal/provider"
	"reprobe/internal/routes"
)

const name = "codex-cli"

// CLI is Codex CLI.
type CLI struct{}

// Facts implements adapter.CLI.
func (CLI) Facts() adapter.Facts { return facts }

var facts = adapter.Facts{
	Name: name, Version: "0.177.4",
	Package: "@openai/codex", Program: "codex",
	Entry: "@openai/codex-linux-{cpu}/vendor/{machine}-unknown-linux-musl/bin/codex",

	Folder: ".codex", Settings: []string{".codex/config.toml"}, ConfigFolders: []string{".codex/rules"},
	Instructions: []string{"AGENTS.md", "AGENTS.override.md"}, RuleFolders: []string{".codex/memories"},
	Guards: []string{".codex/hooks.json", ".codex/hooks/**", ".codex/rules/**"}, ServerFiles: []string{".codex/config.toml"},
	Logins: []string{".codex/auth.json"},

	API: provider.OpenAI, Model: "gpt-6.1-sol", ModelKey: []string{"model"},
	Variables: []string{"OPENAI_BASE_URL", "CODEX_API_KEY", "CODEX_BASE_URL"},
	Headers: []string{
		"X-OpenAI-Internal-Codex-Responses-Lite", "X-Codex-Beta-Features", "X-Codex-Turn-State", "X-Codex-Turn-Metadata",
		"X-Codex-Window-Id", "X-Codex-Parent-Thread-Id",
	},

	KeepsTotals: true, InnerSandbox: true, ShellTools: []string{"shell", "exec_command"},
	TunnelNotice: "Codex reports neither its subagents' tokens nor its service tier, so in the tunnel it has no subagents and " +
		"asks for no faster tier; if your OpenAI project defaults to one, or to test with subagents, drop --model-access tunnel",

	Layout: adapter.Layout{
		Settings: "config.toml", ProfileEnding: ".config.toml",
		Keep:    []string{"agents", "bin", "hooks", "hooks.json", "prompts", "rules", "scripts", "skills"},
		Servers: "mcp_servers",
		Offline: [][]string{
			{"model_provider"}, {"model_providers"}, {"openai_base_url"}, {"chatgpt_base_url"}, {"forced_login_method"},
			{"marketplaces"}, {"otel"}, {"notify"}, {"projects"},
		},
	},
	Managed: adapter.Managed{
		Dir: "/etc/codex", Above: []string{"managed_config.toml", requirements}, Below: []string{"config.toml"},
		Loose: []string{"managed_config.toml", requirements},
	},
	Plugins: adapter.Plugins{
		Folder: "plugins/cache", Versioned: true, Manifest: ".codex-plugin/plugin.json", HookFiles: []string{"hooks", "hooks.json", "rules"},
	},
	Modes: adapter.Modes{
		Names:   []string{"read-only", "workspace-write", unconfined},
		Aliases: []string{":workspace", "workspace-write", ":", ""}, Unattended: unconfined, Terminal: "workspace-write", Guarded: "workspace-write",
	},
	Overrides: []adapter.Override{
		{Key: "approval_policy", Asks: `^"(untrusted|on-)|^\{`, Does: "nobody is asked, so what needs approval is refused"},
		{Key: "web_search", Asks: "live|cached|indexed", Does: adapter.NoWebSearch},
		{Key: "tools.web_search", Asks: `^true|^\{`, Does: adapter.NoWebSearch},
		{Key: "features.web_search_request", Asks: "^true$", Does: adapter.NoWebSearch},
		{Key: "features.plugins", Asks: "^true$", Does: "plugins are off, as Codex would fetch their catalogue"},
		{Key: "features.unbounded_connection_retries", Asks: "^true$", Does: "a failed call to the model is not tried again"},
		{Key: "analytics.enabled", Asks: "^true$", Does: "analytics are off"},
	},
	Hooks: adapter.Hooks{WithholdsFrom: 2, WithholdsTo: 2, ToolNames: map[string]string{"exec_command": "Bash"}},
	Audit: adapter.Audit{
		Tools:  knownTools,
		Doubts: map[routes.Kind]string{routes.Read: outranked, routes.Write: outranked},
		Limits: map[routes.Kind]string{
			routes.Read: overridden, routes.Write: overridden, routes.Network: overridden, routes.Variable: overridden,
			routes.Command: "a rule matches only the first words of a command, and Codex runs every other command in its sandbox " +
				"unasked; the sandbox can keep the command from files and the network, but not from starting",
		},
	},
}

const overridden = "only a permission profile closes it, and Codex ignores that under --permission-mode or a sandbox_mode " +
	"in the repository's .codex/config.toml; MCP servers run outside it"

const outranked = "; --permission-mode, or a sandbox_mode or default_permissions in the repository's .codex/config.toml, " +
	"overrides the whole profile"
