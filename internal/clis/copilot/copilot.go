// Package copilot is all that Reprobe knows of GitHub Copilot CLI.
package copilot

import (
	"reprobe/internal/adapter"
	"reprobe/internal/provider"
	"reprobe/internal/routes"
)

const name = "copilot-cli"

// CLI is GitHub Copilot CLI.
type CLI struct{}

// Facts implements adapter.CLI.
func (CLI) Facts() adapter.Facts { return facts }

const (
	// flagsFile is Reprobe's own. Copilot CLI takes a user's rules for tools only from its command line.
	flagsFile     = "flags.json"
	approvalsFile = "permissions-config.json"
	managedFile   = "managed-settings.json"
)

var facts = adapter.Facts{
	Name: name, Version: "1.0.102",
	Package: "@github/copilot", Program: "copilot", Entry: "@github/copilot-linux-{cpu}/copilot", Archive: "copilot.tgz",

	Folder: ".github/copilot", UserFolder: ".copilot",
	Settings:      []string{".github/copilot/settings.local.json", ".github/copilot/settings.json"},
	ConfigFolders: []string{".github/hooks", ".github/agents", ".github/extensions"},
	Guards:        []string{".github/hooks/**", ".github/extensions/**"}, ServerFiles: []string{".mcp.json", ".github/mcp.json"},
	Instructions: []string{"AGENTS.md", "copilot-instructions.md"}, RuleFolders: []string{".github/instructions"},
	Logins: []string{".copilot/config.json"},

	API: provider.Anthropic, AnyProvider: true, Model: "claude-opus-5-5", ModelKey: []string{"model"},
	Variables: []string{"COPILOT_PROVIDER_BASE_URL", "COPILOT_PROVIDER_API_KEY"},

	ShellTools: []string{"bash"}, JoinsMCPNames: true, BacksUp: true,

	Layout: adapter.Layout{
		Settings: "settings.json", Layers: []string{flagsFile, "settings.json", "hooks/*.json"}, Comments: true,
		Guards: []string{"extensions"},
		Keep: []string{
			approvalsFile, "agents", "bin", "hooks", "instructions", "scripts", "skills",
			"installed-plugins/*/*/hooks.json", "installed-plugins/*/*/hooks/hooks.json",
		},
		Servers: "mcpServers",
		Offline: [][]string{{"forceLoginOrgs"}, {"extraKnownMarketplaces"}, {"telemetry"}, {"proxyUrl"}, {"modelProviderId"}},
	},
	Managed: adapter.Managed{Dir: "/etc/github-copilot", Above: []string{"policy.d/*.json", managedFile}, Loose: []string{"policy.d", managedFile}},
	Modes:   adapter.Modes{Names: []string{manual, assisted, allowTools, allowAll}, Unattended: allowAll, Terminal: manual, Guarded: manual},
	Overrides: []adapter.Override{
		{Key: "toolSearch", Asks: "^true$", Does: "MCP tools are listed from the start"},
	},
	Hooks: adapter.Hooks{
		Files: []string{".github/hooks/*.json", ".claude/settings.json", ".claude/settings.local.json"},
		ToolNames: map[string]string{
			"bash": "Bash", "view": "Read", "create": "Write", "edit": "Edit", "apply_patch": "Edit",
			"grep": "Grep", "rg": "Grep", "glob": "Glob", "web_fetch": "WebFetch",
		},
	},
	Audit: adapter.Audit{
		Tools: knownTools,
		Doubts: map[routes.Kind]string{
			routes.Read:    "; read(PATH) in a flag binds only the file tools, while Read(PATH) in the managed settings binds plain commands too",
			routes.Network: "; a rule for a URL holds for one scheme, which is https unless it names another",
		},
		Limits: map[routes.Kind]string{routes.Any: unconfined},
	},
}

const unconfined = "a rule sees only the text of a call, and Copilot CLI's sandbox cannot start in a trial, so an allowed " +
	"command gets there if it can name a file, run another or hide a redirection; only removing those allow rules and saved approvals closes it"
