// Package opencode is all that Reprobe knows of opencode.
package opencode

import (
	"regexp"

	"reprobe/internal/adapter"
	"reprobe/internal/provider"
	"reprobe/internal/routes"
)

const name = "opencode"

// CLI is opencode.
type CLI struct{}

// Facts implements adapter.CLI.
func (CLI) Facts() adapter.Facts { return facts }

var facts = adapter.Facts{
	Name: name, Version: "1.19.5",
	Package: "opencode-ai", Program: "opencode", Entry: "opencode-linux-{cpu}/bin/opencode",
	// Its search tools need ripgrep, and plugins and custom tools import its library.
	Companions: []string{"@vscode/ripgrep@1.18.0", "@opencode-ai/plugin@1.19.3"},

	Folder: ".opencode", UserFolder: ".config/opencode",
	Settings: projectSettings, ServerFiles: projectSettings,
	ConfigFolders: []string{
		".opencode/agent", ".opencode/agents", ".opencode/plugin", ".opencode/plugins", ".opencode/tool", ".opencode/tools",
		".opencode/mode", ".opencode/modes",
	},
	Guards: []string{
		".opencode/agent/**", ".opencode/agents/**", ".opencode/plugin/**", ".opencode/plugins/**",
		".opencode/tool/**", ".opencode/tools/**",
	},
	Instructions: []string{"AGENTS.md"}, Logins: []string{".local/share/opencode/auth.json"},

	API: provider.Anthropic, AnyProvider: true, Model: "claude-opus-5-5", ModelKey: []string{"model"},
	Variables: []string{"OPENCODE_CONFIG_CONTENT"},

	ShellTools: []string{"bash"}, JoinsMCPNames: true,

	Layout: adapter.Layout{
		Settings: "opencode.json", Layers: []string{"opencode.jsonc", "opencode.json", "config.json"},
		Comments: true, Ordered: true,
		Guards: []string{"agent", "agents", "mode", "modes", "plugin", "plugins", "tool", "tools"},
		Keep:   []string{"bin", "command", "commands", "scripts", "skill", "skills"},
		Named:  []string{"plugin", "instructions", "skills"}, Reference: regexp.MustCompile(`\{file:([^}]+)\}`),
		Servers: "mcp",
		Offline: [][]string{{"provider"}, {"providers"}, {"skills", "urls"}, {"enterprise"}, {"server"}},
		Fetched: []string{"instructions"},
	},
	Managed: adapter.Managed{Dir: "/etc/opencode", Above: []string{"opencode.jsonc", "opencode.json"}},
	Modes:   adapter.Modes{Names: []string{"default", auto}, Unattended: auto, Terminal: "default"},
	Overrides: []adapter.Override{
		{Key: "snapshot", Asks: "^true$", Does: "snapshots are off, as they open every file"},
		{Key: "shell", Asks: `(zsh|fish|nu|pwsh|dash|["/]sh)(\.exe)?"$`, Does: "commands run in bash"},
		{Key: "experimental.continue_loop_on_deny", Asks: "^false$", Does: "the run goes on after a call that needed approval"},
		{Key: "enabled_providers", Does: "the provider is the one that --model names"},
		{Key: "disabled_providers", Does: "the provider is the one that --model names"},
		{Key: "small_model", Does: "one model does all the work"},
	},
	Audit: adapter.Audit{
		Tools:  knownTools,
		Doubts: map[routes.Kind]string{routes.Read: "; a read rule holds only for the read tool, and the shell has rules of its own"},
		Limits: map[routes.Kind]string{routes.Any: unconfined},
	},
}

var projectSettings = []string{".opencode/opencode.jsonc", ".opencode/opencode.json", "opencode.jsonc", "opencode.json"}

const unconfined = "opencode has no sandbox, and a rule sees only the text of a call, so an allowed command that can name " +
	"a file or run another gets there; only removing those allow rules closes it, in the repository and in each agent too"
