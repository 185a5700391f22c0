// Package hooks reads the hooks that settings declare, and tells from a trace whether each did its work.
package hooks

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"reprobe/internal/settings"
)

// Hook is one entry under "hooks" in a settings file. The CLIs that have hooks write them alike.
type Hook struct {
	Event, Command string
	matcher, kind  string
	conditional    bool // it has an "if", which only the CLI can judge
	background     bool
	File           string // where it is declared: a name in the config folder, or in the repository
	inRepo         bool
}

var (
	// toolEvents come before each tool call that their matcher names.
	toolEvents = []string{"PreToolUse", "BeforeTool", "preToolUse"}
	// promptEvents come at least once in every run.
	promptEvents = []string{"UserPromptSubmit", "BeforeAgent", "BeforeModel", "BeforeToolSelection", "AfterModel", "userPromptSubmitted", "userPromptTransformed"}
	// resultEvents come too late to stop a call, but can keep its result from the model.
	resultEvents  = []string{"PostToolUse", "AfterTool", "postToolUse"}
	screensResult = regexp.MustCompile(`(?i)updated\w*Output|modifiedResult|injection|redact|["'](block|deny)\\?["']`)
	onlyWrites    = regexp.MustCompile(`(?i)^[(^]*((\w*edit|write\w*|replace|apply_patch)[|)$]*)+$`)
)

// Guards reports whether the hook can decide what the agent does or sees. Text is its command and its scripts.
func (h Hook) Guards(text string) bool {
	if slices.Contains(resultEvents, h.Event) {
		return !h.background && !onlyWrites.MatchString(h.matcher) && screensResult.MatchString(text)
	}
	deciding := slices.Concat(toolEvents, promptEvents, []string{"PermissionRequest", "permissionRequest", "preMcpToolCall", "ConfigChange"})
	return !h.background && slices.Contains(deciding, h.Event)
}

// ScriptName matches the name of a file that an interpreter runs.
var ScriptName = regexp.MustCompile(`(?i)[^.]\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|lua|ps1|jq|awk)$`)

var leadingRun = regexp.MustCompile(`^["']?[~$/.]\S*`)

// Name is that of the hook's script, or else is made from its event and its command.
func (h Hook) Name() string {
	words := settings.Word.FindAllString(h.Command, -1)
	if i := slices.IndexFunc(words, ScriptName.MatchString); i >= 0 {
		return words[i]
	}
	if program := leadingRun.FindString(h.Command); strings.Contains(program, "/") {
		return strings.Trim(path.Base(program), `"'`)
	}
	return fmt.Sprintf("%s-%.3x", h.Event, sha256.Sum256([]byte(h.kind+h.Command)))
}

func (h Hook) String() string {
	if h.inRepo {
		return fmt.Sprintf("the %s hook in the repository's %s", h.Event, h.File)
	}
	return fmt.Sprintf("the %s hook in %s", h.Event, h.File)
}

// Of lists the hooks in a file of settings.
func Of(s settings.Table, file string, inRepo bool) (all []Hook) {
	events := s.Section("hooks")
	for _, event := range events.Keys() {
		for _, group := range settings.Items[map[string]any](events[event]) {
			entries := settings.Items[map[string]any](group["hooks"])
			if group["hooks"] == nil { // a hook may stand by itself, with its own matcher
				entries = append(entries, group)
			}
			for _, fields := range entries {
				entry := settings.Table(fields)
				command := cmp.Or(entry.Text("bash"), entry.Text("command"), entry.Text("exec"), entry.Text("powershell")) + entry.Text("url") + entry.Text("prompt")
				for _, arg := range settings.Texts(entry["args"]) {
					command += " " + arg
				}
				all = append(all, Hook{
					Event: event, matcher: settings.Table(group).Text("matcher"), kind: entry.Text("type"), Command: command,
					conditional: entry["if"] != nil, background: entry["async"] == true || entry["asyncRewake"] == true,
					File: file, inRepo: inRepo,
				})
			}
		}
	}
	return all
}

// Unrunnable returns the gaps of the guards that need something which no trial has. StandIn names the model, if it is a script.
func Unrunnable(all []Hook, standIn string) (gaps []settings.Gap) {
	for _, h := range all {
		switch {
		case !h.Guards(h.Command):
		case h.kind == "http" || h.kind == "mcp_tool":
			gaps = append(gaps, settings.NewGap("hook", h.Name(), fmt.Sprintf("%s asks a server, which a sandbox cannot reach", h),
				"give the same check as a command hook"))
		case (h.kind == "prompt" || h.kind == "agent") && standIn != "":
			gaps = append(gaps, settings.NewGap("hook", h.Name(),
				fmt.Sprintf("%s has a model decide, which %s cannot do", h, standIn),
				"use a real model"))
		}
	}
	return gaps
}

var (
	shebang  = regexp.MustCompile(`^#!\s*(?:\S*/env\s+(?:-\S+\s+)*)?(?:\S*/)?(\S+)`)
	shells   = []string{"sh", "bash", "dash"}
	builtins = strings.Fields(`: . [ alias break cd command continue echo eval exec exit false getopts hash kill mapfile printf
		pwd read readarray return set shift shopt source test trap true type ulimit umask unset wait`)
)

// Programs lists what the hook takes from the PATH, as far as its text shows. It follows the shell scripts among
// files, which are a repository's, by path.
func (h Hook) Programs(files map[string][]byte) []string {
	if h.kind != "command" && h.kind != "" {
		return nil
	}
	var programs, functions []string
	followed := map[string]bool{}
	for texts := []string{h.Command}; len(texts) > 0; texts = texts[1:] {
		script, err := syntax.NewParser().Parse(strings.NewReader(texts[0]), "")
		if err != nil {
			continue // a trial shows what its shell makes of it
		}
		for node := range syntax.Preorder(script) {
			if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil {
				functions = append(functions, function.Name.Value)
			}
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && !strings.Contains(call.Args[0].Lit(), "/") {
				programs = append(programs, call.Args[0].Lit())
			}
		}
		for name, data := range files {
			if followed[name] || !IsScript(name, data) || !strings.Contains(texts[0], name) {
				continue
			}
			followed[name] = true
			if m := shebang.FindSubmatch(data); m != nil && !slices.Contains(shells, string(m[1])) {
				programs = append(programs, string(m[1]))
			} else if m != nil || path.Ext(name) == ".sh" {
				texts = append(texts, string(data))
			}
		}
	}
	slices.Sort(programs)
	return slices.DeleteFunc(slices.Compact(programs), func(name string) bool {
		return name == "" || slices.Contains(builtins, name) || slices.Contains(functions, name)
	})
}

// IsScript goes by the name, or by the first line.
func IsScript(name string, data []byte) bool {
	return ScriptName.MatchString(name) || len(data) > 2 && string(data[:2]) == "#!"
}

// WithoutComments drops the lines that are only a comment.
func WithoutComments(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		line = strings.TrimSpace(line)
		return strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#!") || strings.HasPrefix(line, "//")
	}), "\n")
}

// WordsOf lists the names in a command or a script.
func WordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for _, w := range settings.Word.FindAllString(text, -1) {
		words[w] = true
		for part := range strings.SplitSeq(w, ".") { // as in "import lib.rules"
			words[part] = true
		}
	}
	return words
}
