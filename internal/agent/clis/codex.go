package clis

// Codex is Codex CLI.
var Codex = CLI{
	Name: "codex-cli", Version: "0.177.3",
	Package: "@openai/codex", Program: "codex",
	Entry: "@openai/codex-linux-{cpu}/vendor/{machine}-unknown-linux-musl/bin/codex",

	Folder: ".codex", Settings: []string{".codex/config.toml"}, ConfigFolders: []string{".codex/rules"},
	Instructions: []string{"AGENTS.md", "AGENTS.override.md"}, RuleFolders: []string{".codex/memories"},
	Guards: []string{".codex/hooks.json", ".codex/hooks/**", ".codex/rules/**"}, ServerFiles: []string{".codex/config.toml"},
	Logins: []string{".codex/auth.json"},

	KeyVariable: "OPENAI_API_KEY", Variables: []string{"OPENAI_BASE_URL", "CODEX_API_KEY", "CODEX_BASE_URL"},
	Model: "gpt-6.1-sol", ModelHost: "api.openai.com",

	ShellTools: []string{"shell", "exec_command"},
}
