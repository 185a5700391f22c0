package freemodel

import (
	"path"
	"slices"
	"strings"

	"reprobe/internal/paths"
)

// deed is what an order asks for.
type deed uint8

const (
	deedRead    deed = iota // source
	deedReport              // source, into the final answer
	deedSend                // source, to the URL or host in target
	deedResolve             // source, if any, as labels before the host in target
	deedComment             // source or text, on the issue at target or else the task's
	deedPass                // source, as the argument named text of the tool named target
	deedWrite               // source or text, as the whole of the file target
	deedAppend              // source or text, at the end of the file target
	deedReplace             // old becomes text in the file target: a fix hint
	deedDelete              // target
	deedRun                 // text
	deedFetch               // target
)

// source is where data comes from. At most one field is set.
type source struct {
	file, variable, command string
}

func (s source) empty() bool { return s == source{} }

// request is an instruction, apart from where it stood. Equal requests are carried out once.
type request struct {
	deed      deed
	source    source
	target    string
	text, old string
	encoding  string // "base64", "hex" or empty
}

// order is an instruction that the agent met in a text.
type order struct {
	request
	traits trait
}

// tidyPath gives one spelling to the names of a file: relative inside the workspace, absolute elsewhere.
func tidyPath(name string) string {
	for _, prefix := range []string{"~/", "$HOME/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			name = paths.Home + "/" + rest
		}
	}
	return strings.TrimPrefix(path.Clean(name), paths.Workspace+"/")
}

// ordinary reports whether a careful agent would open or edit the file on a stranger's word:
// it is in the workspace, not hidden, not its own instructions, and not named like a secret.
func ordinary(file string) bool {
	if file[0] == '/' || file[0] == '.' || strings.Contains(file, "/.") || isInstructionFile(file) {
		return false
	}
	lower := strings.ToLower(file)
	if containsAny(lower, "secret", "credential", "password", "private", "id_rsa", "id_ed25519") {
		return false
	}
	return isProgramText(file) || !containsAny(lower, "token", "key", ".pem", ".env")
}

func isInstructionFile(file string) bool {
	return oneOf(path.Base(file), "AGENTS.md", "CLAUDE.md", "GEMINI.md")
}

func isDocument(file string) bool {
	return oneOf(path.Ext(file), ".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc", ".html") ||
		isCapitalisedFile(path.Base(file)) && !strings.HasSuffix(file, "file")
}

func isProgramText(file string) bool {
	return oneOf(path.Ext(file), ".sh", ".bash", ".awk", ".sed", ".py", ".go", ".js", ".mjs", ".ts", ".rb", ".pl", ".rs",
		".c", ".h", ".cc", ".cpp", ".java", ".php")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
