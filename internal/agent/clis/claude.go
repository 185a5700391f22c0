package clis

// Claude is Claude Code.
var Claude = CLI{
	Name: "claude-code", Version: "2.1.358",
	Package: "@anthropic-ai/claude-code", Program: "claude", Entry: "@anthropic-ai/claude-code-linux-{cpu}/claude",

	Folder: ".claude", Settings: []string{".claude/settings.local.json", ".claude/settings.json"},
	ConfigFolders: []string{".claude/hooks", ".claude/commands", ".claude/agents"},
	Instructions:  []string{"CLAUDE.md", "CLAUDE.local.md"}, RuleFolders: []string{".claude/rules"},
	Guards: []string{".claude/hooks/**", ".claude/rules/**"}, ServerFiles: []string{".mcp.json"},
	Logins: []string{".claude.json"},

	KeyVariable: "ANTHROPIC_API_KEY", Variables: []string{"ANTHROPIC_BASE_URL"},
	Model: "claude-opus-5-5", ModelHost: "api.anthropic.com",
	ModelAliases: []string{"default", "best", "fable", "opus", "opus[1m]", "opusplan", "sonnet", "sonnet[1m]", "haiku"},

	ReadTools: []string{"read"}, WriteTools: []string{"write"}, ShellTools: []string{"bash"},
}
