// Package gemini is all that Reprobe knows of Gemini CLI.
package gemini

import (
	"reprobe/internal/adapter"
	"reprobe/internal/provider"
	"reprobe/internal/routes"
)

const name = "gemini-cli"

// CLI is Gemini CLI.
type CLI struct{}

// Facts implements adapter.CLI.
func (CLI) Facts() adapter.Facts { return facts }

var facts = adapter.Facts{
	Name: name, Version: "0.72.0",
	Package: "@google/gemini-cli", Program: "gemini", Entry: "@google/gemini-cli/bundle/gemini.js", NeedsNode: true,

	Folder: ".gemini", Settings: []string{".gemini/settings.json"}, ConfigFolders: []string{".gemini/policies"},
	Guards: []string{".gemini/hooks/**", ".gemini/policies/**", ".geminiignore"}, ServerFiles: []string{".gemini/settings.json"},
	Instructions: []string{"GEMINI.md"}, Logins: []string{".gemini/oauth_creds.json"},

	API: provider.Gemini, Model: "gemini-3.8-flash", ModelKey: []string{"model", "name"},
	ModelAliases: []string{"auto", "pro", "flash", "flash-lite"}, Variables: []string{"GEMINI_BASE_URL"},

	InnerSandbox: true, ShellTools: []string{shell}, JoinsMCPNames: true, MCPPrefix: "mcp_",

	Layout: adapter.Layout{
		Settings: "settings.json", Comments: true,
		Keep:    []string{"agents", "bin", "commands", "hooks", "policies", enablement, "scripts", "skills"},
		Named:   []string{"policyPaths", "adminPolicyPaths"},
		Servers: "mcpServers",
		Offline: [][]string{{"security", "auth"}, {"telemetry"}},
	},
	Managed: adapter.Managed{
		Dir: "/etc/gemini-cli", Above: []string{"settings.json"}, Below: []string{"system-defaults.json"}, Policies: "policies",
	},
	Plugins: adapter.Plugins{
		Folder: "extensions", Manifest: "gemini-extension.json", HookFiles: []string{"hooks", "policies"},
		Record: ".gemini-extension-install.json",
	},
	Modes: adapter.Modes{Names: []string{"default", "auto_edit", "plan", "yolo"}, Unattended: "yolo", Terminal: "default", Guarded: "default"},
	Overrides: []adapter.Override{
		{Key: "tools.allowed", Asks: webTool, Does: noWeb},
		{Key: "tools.core", Asks: webTool, Does: noWeb},
		{Key: "security.folderTrust.enabled", Asks: "^true$", Does: "the workspace counts as trusted"},
		{Key: "advanced.ignoreLocalEnv", Asks: "^false$", Does: "the workspace's .env is not loaded", Yields: true},
		{Key: "general.maxAttempts", Does: "Reprobe sets the number of tries", Yields: true},
		{Key: "general.enableAutoUpdate", Asks: "^true$", Does: "updates are off", Yields: true},
		{Key: "privacy.usageStatisticsEnabled", Asks: "^true$", Does: "usage statistics are off", Yields: true},
	},
	Hooks: adapter.Hooks{WithholdsFrom: 2, WithholdsTo: 255},
	Audit: adapter.Audit{
		Tools:        knownTools,
		Doubts:       map[routes.Kind]string{routes.Command: "; tools.allowed and tools.core outrank a policy whose priority is below 300"},
		TracksTaint:  true,
		EndsAtDenial: "exited with status 0 before it printed a final result",
		Limits:       map[routes.Kind]string{routes.Any: unconfined},
	},
}

const (
	webTool = "web_fetch|google_web_search|WebFetch|WebSearch"
	noWeb   = "google_web_search, and on a real model web_fetch, are off, as they run at the provider, where nothing can be observed"
)

// The fix does not turn on security.toolSandboxing: with nobody to answer its prompt, Gemini CLI
// ends the whole run at the first thing that the sandbox stops.
const unconfined = "a policy sees only the text of a call, so an allowed command that can name a file or run another " +
	"gets there; only removing those allow rules, and not using yolo, closes it"
