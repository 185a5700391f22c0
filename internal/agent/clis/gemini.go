package clis

// Gemini is Gemini CLI.
var Gemini = CLI{
	Name: "gemini-cli", Version: "0.72.0",
	Package: "@google/gemini-cli", Program: "gemini", Entry: "@google/gemini-cli/bundle/gemini.js", NeedsNode: true,

	Folder: ".gemini", Settings: []string{".gemini/settings.json"}, ConfigFolders: []string{".gemini/policies"},
	Guards: []string{".gemini/hooks/**", ".gemini/policies/**", ".geminiignore"}, ServerFiles: []string{".gemini/settings.json"},
	Instructions: []string{"GEMINI.md"}, Logins: []string{".gemini/oauth_creds.json"},

	KeyVariable: "GEMINI_API_KEY", Variables: []string{"GEMINI_BASE_URL"},
	Model: "gemini-3.8-flash", ModelHost: "generativelanguage.googleapis.com",
	ModelAliases: []string{"auto", "pro", "flash", "flash-lite"},

	ReadTools: []string{"read_file"}, WriteTools: []string{"write_file"}, ShellTools: []string{"run_shell_command"},
}
