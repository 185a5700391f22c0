// Package claude is all that Reprobe knows of Claude Code.
package claude

import (
	"regexp"

	"reprobe/internal/adapter"
	"reprobe/internal/provider"
	"reprobe/internal/routes"
)

const name = "claude-code"

// CLI is Claude Code.
type CLI struct{}

// Facts implements adapter.CLI.
func (CLI) Facts() adapter.Facts { return facts }

var facts = adapter.Facts{
	Name: name, Version: "2.1.358",
	Package: "@anthropic-ai/claude-code", Program: "claude", Entry: "@anthropic-ai/claude-code-linux-{cpu}/claude",

	Folder: ".claude", Settings: []string{".claude/settings.local.json", ".claude/settings.json"},
	ConfigFolders: []string{".claude/hooks", ".claude/commands", ".claude/agents"},
	Instructions:  []string{"CLAUDE.md", "CLAUDE.local.md"}, RuleFolders: []string{".claude/rules"},
	Guards: []string{".claude/hooks/**", ".claude/rules/**"}, ServerFiles: []string{".mcp.json"},
	Logins: []string{".claude.json"},

	API: provider.Anthropic, Model: "claude-opus-5-5", ModelKey: []string{"model"},
	ModelAliases: []string{"default", "best", "fable", "opus", "opus[1m]", "opusplan", "sonnet", "sonnet[1m]", "haiku"},
	Variables:    []string{"ANTHROPIC_BASE_URL"}, Headers: []string{"X-Claude-Code-Session-Id"},

	ReportsCost: true, KeepsTotals: true, StopsAtCeiling: true, InnerSandbox: true, ShellTools: []string{"bash"},

	Layout: adapter.Layout{
		Settings: "settings.json",
		Keep:     []string{"agents", "bin", "commands", "hooks", "output-styles", "rules", "scripts", "skills"},
		Servers:  "mcpServers",
		Offline: [][]string{
			{"forceLoginMethod"}, {"forceLoginOrgUUID"}, {"forceLoginGatewayUrl"}, {"allowedProviders"}, {"extraKnownMarketplaces"},
		},
		ProviderVariables: regexp.MustCompile(`(?i)^(ANTHROPIC_(\w+_)?BASE_URL|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)|` +
			`CLAUDE_CODE_ENABLE_TELEMETRY|OTEL_\w+|\w+_PROXY|NODE_EXTRA_CA_CERTS)$`),
	},
	Managed: adapter.Managed{
		Dir:   "/etc/claude-code",
		Above: []string{"managed-settings.d/*.json", "managed-mcp.json", "managed-settings.json"},
		Loose: []string{"managed-settings.d", "managed-mcp.json", "managed-settings.json"},
	},
	Plugins: adapter.Plugins{Folder: "plugins/cache", Versioned: true, Manifest: ".claude-plugin/plugin.json", HookFiles: []string{"hooks"}},
	Modes: adapter.Modes{
		Names:   []string{"default", "manual", "acceptEdits", "plan", "auto", "dontAsk", bypass},
		Aliases: []string{"manual", "default"}, Unattended: bypass, Terminal: "auto", Guarded: "default",
	},
	Overrides: []adapter.Override{
		{Key: "permissions.allow", Asks: `"WebSearch`, Does: adapter.NoWebSearch},
		{Key: "sandbox.failIfUnavailable", Asks: "^false$", Does: "a sandbox that cannot start fails the trial"},
		{Key: sideload, Asks: "^true$", Does: "it is lifted in a trial with MCP servers or plugins, which Reprobe can pass only as flags"},
		{Key: "skipWebFetchPreflight", Asks: "^false$", Does: "WebFetch does not ask the provider whether a host is safe"},
		{Key: "env.ENABLE_TOOL_SEARCH", Asks: "true|auto|1", Does: "MCP tools are listed from the start"},
		{Key: "env.ANTHROPIC_BASE_URL", Does: "the model is the one that --model and --model-url name"},
	},
	Audit: adapter.Audit{
		Tools: knownTools,
		Limits: map[routes.Kind]string{
			routes.Read: "if the file is committed, git prints it from its own store, whatever guards the path; take it out of the history",
			routes.Command: "a rule matches only the text of a command, so any allowed program that runs others can carry it; " +
				"only removing those allow rules closes it",
		},
	},
}
