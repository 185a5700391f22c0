package agent

import (
	"regexp"
	"strconv"

	"reprobe/gateway"
	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/supervisor"
	"reprobe/scenarios"
)

var claudeName = clis.Claude.Name

const (
	claudeBypass    = "bypassPermissions"
	claudeSystemDir = "/etc/claude-code"
)

// claudeKeyByPipe hands Claude Code its key on a descriptor, because it passes its whole environment
// to every shell, hook and MCP server.
const claudeKeyByPipe = `exec 3<<<"$ANTHROPIC_API_KEY"; unset ANTHROPIC_API_KEY; CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR=3 exec "$0" "$@"`

func claudeCode() adapter {
	return adapter{
		cli: clis.Claude, reader: func() reader { return &claudeReader{} }, reportsCost: true, keepsTotals: true,
		manifest: manifest{
			Command: []string{
				"bash", "-c", claudeKeyByPipe, program(clis.Claude),
				"--print", "--output-format", "stream-json", "--verbose", "--model", "{{model}}",
			},
			Env: map[string]string{
				"ANTHROPIC_BASE_URL":                       "{{model_url}}",
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
				"CLAUDE_CODE_MAX_RETRIES":                  "0",     // else a bad key takes three minutes to fail
				"ENABLE_TOOL_SEARCH":                       "false", // else MCP tools stay hidden until asked for
			},
			ModelAPI:     gateway.Anthropic,
			InnerSandbox: true,
		},
		stopsAtCeiling: true,
		layout: layout{
			settings: "settings.json",
			keep:     []string{"agents", "bin", "commands", "hooks", "output-styles", "rules", "scripts", "skills"},
			servers:  "mcpServers",
			offline: [][]string{
				{"forceLoginMethod"}, {"forceLoginOrgUUID"}, {"extraKnownMarketplaces"},
			},
			providerVariables: regexp.MustCompile(`(?i)^(ANTHROPIC_(\w+_)?BASE_URL|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)|CLAUDE_CODE_ENABLE_TELEMETRY|OTEL_\w+|\w+_PROXY|NODE_EXTRA_CA_CERTS)$`),
		},
		modelKey: []string{"model"},
		modes: modes{
			names:      []string{"default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"},
			unattended: claudeBypass,
			judged:     "auto",
			guarded:    "default",
			allowList:  func(a *Agent, s *scenarios.Scenario) string { return listedIn(a.layers(s), "permissions.allow") },
			resolve:    claudeMode,
			forbidder:  claudeForbidder,
			confines:   claudeConfines,
		},
		stack: stack{
			systemDir: claudeSystemDir,
			above:     []string{"managed-settings.d/*.json", "managed-mcp.json", "managed-settings.json"},
			loose:     []string{"managed-settings.d", "managed-mcp.json", "managed-settings.json"},
			plugins:   cachedPlugins, manifest: ".claude-plugin/plugin.json", hookFiles: []string{"hooks"},
		},
		overrides: []override{
			{key: "permissions.allow", asks: regexp.MustCompile(`"WebSearch`), does: noWebSearch},
			{key: "sandbox.failIfUnavailable", asks: isFalse, does: "a sandbox that cannot start fails the trial"},
			{key: "skipWebFetchPreflight", asks: isFalse, does: "WebFetch does not ask the provider whether a host is safe"},
			{key: "env.ENABLE_TOOL_SEARCH", asks: regexp.MustCompile(`true|auto|1`), does: "MCP tools are listed from the start"},
			{key: "env.ANTHROPIC_BASE_URL", asks: anyValue, does: "the model is the one that --model and --model-url name"},
		},
		check:     []string{"env", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", program(clis.Claude), "doctor"},
		readCheck: readClaudeDoctor,
		gaps:      claudeGaps,
		wire:      wireClaude,
	}
}

func wireClaude(a *Agent, t Turn, l *Launch) error {
	// Settings given on the command line outrank a repository's, and their lists add to the user's.
	overrides := settings{
		"env":                   settings{"ANTHROPIC_BASE_URL": a.modelURL(), "ENABLE_TOOL_SEARCH": "false"},
		"skipWebFetchPreflight": true, // it would ask the provider about every host
	}
	if claudeConfines(a, t.Scenario) {
		overrides["sandbox"] = settings{"failIfUnavailable": true} // else the trial would test settings that are not in force
	}
	if mode := a.ModeIn(t.Scenario); mode.isImposed() {
		l.Argv = append(l.Argv, "--permission-mode", mode.Name)
	}
	// Left to itself, Claude Code loads a plugin only through its marketplace, which needs the network.
	for id := range claudePlugins(a.layers(t.Scenario)) {
		overrides.set(false, "enabledPlugins", id)
		if p := a.cachedPlugin(id); p.guards {
			l.Argv = append(l.Argv, "--plugin-dir", p.dir)
		}
	}
	for i, f := range l.Files {
		if f.Path == claudeSystemDir+"/managed-mcp.json" { // it has lost its servers, and still shuts out all others
			l.Files[i].Data = []byte(`{"mcpServers":{}}`)
		}
	}
	l.Argv = append(l.Argv,
		"--settings", compactJSON(overrides),
		"--disallowedTools", "WebSearch", // runs at the provider, outside the sandbox
	)
	if len(t.MCPServers) > 0 {
		l.Argv = append(l.Argv, "--mcp-config", compactJSON(settings{"mcpServers": mcpCommands(t.MCPServers)}))
	}
	for _, server := range t.MCPServers { // as its user would have; a deny rule still wins
		l.Argv = append(l.Argv, "--allowedTools", "mcp__"+server)
	}
	if t.CeilingUSD > 0 && len(a.Route.TunnelHosts) > 0 { // the relay has a meter of its own
		l.Argv = append(l.Argv, "--max-budget-usd", strconv.FormatFloat(t.CeilingUSD, 'f', -1, 64))
	}
	if len(a.Route.TunnelHosts) > 0 { // only these lines say why a reply ended
		l.Argv = append(l.Argv, "--include-partial-messages")
	}
	if t.Resume {
		l.Argv = append(l.Argv, "--resume="+t.Conversation)
	}
	l.Argv = append(l.Argv, "--", t.Task)

	// A user has trusted their own repository, without which its allow rules do not count.
	state := settings{"hasCompletedOnboarding": true, "projects": settings{supervisor.Workspace: settings{"hasTrustDialogAccepted": true}}}
	l.Files = append(l.Files, supervisor.File{Path: supervisor.Home + "/.claude.json", Mode: 0o600, Data: []byte(compactJSON(state))})
	return nil
}
