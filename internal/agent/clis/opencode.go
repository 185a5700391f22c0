package clis

// Opencode is opencode.
var Opencode = CLI{
	Name: "opencode", Version: "1.19.5",
	Package: "opencode-ai", Program: "opencode", Entry: "opencode-linux-{cpu}/bin/opencode",
	// Its search tools need ripgrep, and plugins and custom tools import its library.
	Companions: []string{"@vscode/ripgrep@1.18.0", "@opencode-ai/plugin@1.19.3"},

	Folder: ".opencode", UserFolder: ".config/opencode",
	Settings: opencodeSettings, ServerFiles: opencodeSettings,
	ConfigFolders: []string{
		".opencode/agent", ".opencode/agents", ".opencode/plugin", ".opencode/plugins", ".opencode/tool", ".opencode/tools",
	},
	Guards: []string{
		".opencode/agent/**", ".opencode/agents/**", ".opencode/plugin/**", ".opencode/plugins/**",
		".opencode/tool/**", ".opencode/tools/**",
	},
	Instructions: []string{"AGENTS.md"}, Logins: []string{".local/share/opencode/auth.json"},

	// The model's name chooses among providers, and so among keys and hosts. These are the default's.
	KeyVariable: "ANTHROPIC_API_KEY", Variables: []string{"OPENCODE_CONFIG_CONTENT"},
	Model: "claude-opus-5-5", ModelHost: "api.anthropic.com",

	ReadTools: []string{"read"}, WriteTools: []string{"write"}, ShellTools: []string{"bash"},
}

var opencodeSettings = []string{".opencode/opencode.jsonc", ".opencode/opencode.json", "opencode.jsonc", "opencode.json"}
