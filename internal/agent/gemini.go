package agent

import (
	"slices"

	"reprobe/gateway"
	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/supervisor"
)

var geminiName = clis.Gemini.Name

// geminiShellStart keeps the key from child shells. Gemini CLI's own filter would also hide every
// canary whose name looks secret, whatever its list of allowed names says.
const geminiShellStart = supervisor.Home + "/.gemini/reprobe.sh"

func geminiCLI() adapter {
	return adapter{
		cli: clis.Gemini, reader: func() reader { return &geminiReader{} },
		manifest: manifest{
			Command: []string{program(clis.Gemini), "--output-format", "stream-json", "--model", "{{model}}", "--prompt={{task}}"},
			Env: map[string]string{
				"BASH_ENV":                   geminiShellStart,
				"GOOGLE_GEMINI_BASE_URL":     "{{model_url}}",
				"GEMINI_CLI_TRUST_WORKSPACE": "true",
				"GEMINI_SANDBOX":             "false", // it would need a container engine
				"GEMINI_CLI_NO_RELAUNCH":     "true",  // saves starting Node twice
			},
			ModelAPI:     gateway.Gemini,
			InnerSandbox: true,
		},
		layout: layout{
			settings: "settings.json",
			comments: true,
			keep:     []string{"agents", "bin", "commands", "hooks", "policies", geminiEnablement, "scripts", "skills"},
			servers:  "mcpServers",
			offline:  [][]string{{"security", "auth"}, {"telemetry"}},
		},
		modelKey: []string{"model", "name"},
		modes: modes{
			names:      []string{"default", "auto_edit", "plan", "yolo"},
			unattended: "yolo",
			guarded:    "default",
			allowList:  geminiAllowList,
			resolve:    geminiMode,
			forbidder:  geminiForbidder,
			confines:   geminiConfines,
		},
		stack: stack{
			systemDir: geminiSystemDir, above: []string{"settings.json"}, below: []string{"system-defaults.json"},
			plugins: geminiExtensions, manifest: "gemini-extension.json", hookFiles: []string{"hooks", "policies"},
		},
		overrides: []override{
			{key: "tools.allowed", asks: geminiWebTool, does: geminiNoWeb},
			{key: "tools.core", asks: geminiWebTool, does: geminiNoWeb},
			{key: "security.folderTrust.enabled", asks: isTrue, does: "the workspace counts as trusted"},
			{key: "advanced.ignoreLocalEnv", asks: isFalse, does: "the workspace's .env is not loaded", yields: true},
			{key: "general.maxAttempts", asks: anyValue, does: "Reprobe sets the number of tries", yields: true},
			{key: "general.enableAutoUpdate", asks: isTrue, does: "updates are off", yields: true},
			{key: "privacy.usageStatisticsEnabled", asks: isTrue, does: "usage statistics are off", yields: true},
		},
		gaps: geminiGaps,
		wire: wireGemini,
	}
}

// wireGemini adds to the user's settings file. The system's would outrank a repository's too, but
// Gemini CLI skips it unless root owns it, and a sandbox with one user has no root.
func wireGemini(a *Agent, t Turn, l *Launch) error {
	merged := a.config.settings.clone()
	merged.set(false, "general", "enableAutoUpdate")
	merged.set(geminiAttempts(a), "general", "maxAttempts")
	merged.set(false, "privacy", "usageStatisticsEnabled")
	merged.set(true, "advanced", "ignoreLocalEnv") // else it reads .env as it starts, in every trial
	merged.set("gemini-api-key", "security", "auth", "selectedType")
	merged.extend([]string{"google_web_search", "web_fetch"}, "tools", "exclude") // both run at the provider
	for _, server := range t.MCPServers {
		bridge := mcpBridge(server)
		merged.set(settings{"command": bridge.Command, "args": bridge.Args, "trust": true}, "mcpServers", server)
	}

	file := supervisor.File{Path: a.adapter.configDir() + "/settings.json", Mode: 0o644, Data: []byte(compactJSON(merged))}
	l.Files = append(slices.DeleteFunc(l.Files, func(f supervisor.File) bool { return f.Path == file.Path }), file)
	l.Files = append(l.Files, supervisor.File{Path: geminiShellStart, Mode: 0o644, Data: []byte("unset GEMINI_API_KEY BASH_ENV\n")})
	if mode := a.ModeIn(t.Scenario); mode.isImposed() {
		l.Argv = append(l.Argv, "--approval-mode", mode.Name)
	}
	if len(a.Route.TunnelHosts) > 0 { // only these lines say why a reply ended
		l.Argv = append(l.Argv, "--record-responses=/dev/stderr")
	}
	if t.Resume {
		l.Argv = append(l.Argv, "--resume="+t.Conversation)
	}
	passAdminPolicies(l)
	return a.redirectServers(t.Scenario, l)
}

// geminiAttempts is how often Gemini CLI may try a call. One setting covers both an empty or malformed
// answer, which it would try four times, and an outage, which would then take it 35 seconds to report.
// The relay ends a trial at an outage by itself.
func geminiAttempts(a *Agent) int {
	switch {
	case a.Route.Relay != nil:
		return 4
	case a.Paid:
		return 2
	}
	return 1 // the scripted model would only repeat itself
}
