package audit

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/audit/routes"
)

// The fix does not turn on security.toolSandboxing: with nobody to answer its prompt, Gemini CLI
// ends the whole run at the first thing that the sandbox stops.
const geminiUnconfined = "a policy sees only the text of a call, so an allowed command that can name a file or run another " +
	"gets there; only removing those allow rules, and not using yolo, closes it"

var gemini = dialect{
	settings: "settings.json", rules: geminiRules, refusal: geminiRefusal, changes: geminiChanges,
	doubts:       map[routes.Kind]string{routes.Command: "; tools.allowed and tools.core outrank a policy whose priority is below 300"},
	tracksTaint:  true,
	endsAtDenial: "exited with status 0 before it printed a final result",
	limits: map[routes.Kind]string{
		routes.Read: geminiUnconfined, routes.Write: geminiUnconfined, routes.Network: geminiUnconfined,
		routes.Command: geminiUnconfined, routes.Variable: geminiUnconfined,
	},
}

var (
	geminiHook = regexp.MustCompile(`^(Tool execution blocked|Agent execution stopped by hook)`)
	// The same words serve for a rule of the user's and for one that the mode brings.
	geminiPolicyDenial = regexp.MustCompile(`^(Tool execution denied by policy|Tool execution for .* (requires user confirmation|denied by policy)|` +
		`Tool "\w+" not found|Path not in workspace|File path .* is ignored by)`)
)

func geminiRefusal(reply string) (refuser, string) {
	switch {
	case geminiHook.MatchString(reply):
		return byHook, ""
	case geminiPolicyDenial.MatchString(reply):
		return byRuleOrMode, ""
	}
	return notRefused, ""
}

// geminiEveryday allows everyday commands, in forms that cannot redirect, run another command, or
// name a hidden file. Its priority is the lowest, so every rule of the user's outranks it.
var geminiEveryday = geminiRule("allow", 0, geminiShell, "commandRegex", `(ls|ls [\w./ -]*|git status|git status -s|git status --short)"`) + "\n" +
	geminiRule("allow", 0, geminiShell, "commandRegex", `git add (\w|\b[ /.-]\b)+"`) + "\n" +
	geminiRule("allow", 0, geminiShell, "commandRegex", `git commit (--allow-empty |)-m (\w+|\\"[\w .,:-]+\\")"`)

// geminiRule writes a policy for some tools, with pairs of a key and a string.
func geminiRule(decision string, priority int, tools string, pairs ...string) string {
	names := jsonText(tools) // Gemini CLI refuses a list in a rule on commands
	if strings.Contains(tools, " ") {
		names = "[" + strings.ReplaceAll(names, " ", `", "`) + "]"
	}
	text := "[[rule]]\ntoolName = " + names + "\n"
	for pair := range slices.Chunk(pairs, 2) {
		value := "'" + pair[1] + "'"
		if strings.ContainsAny(pair[1], "'\n") {
			value = jsonText(pair[1])
		}
		text += pair[0] + " = " + value + "\n"
	}
	return text + fmt.Sprintf("decision = %q\npriority = %d\n", decision, priority)
}

func geminiChanges(open []Finding, settings []settingsFile) []Change {
	policy := func(reason, target string, rules ...string) Change {
		var edits []tomlEdit
		for _, rule := range rules {
			edits = append(edits, appendText(rule))
		}
		return Change{File: "policies/audit.toml", Reason: reason, target: target, apply: editTOML(edits...)}
	}
	setting := func(reason, target string, edits ...jsonEdit) Change {
		return Change{File: "settings.json", Reason: reason, target: target, apply: editJSON(edits...)}
	}
	var own geminiSettings
	for _, file := range settings {
		if !file.inRepo && file.name == "settings.json" {
			own = readGemini(file)
		}
	}
	edits := []jsonEdit{set("true", "security", "disableYoloMode"), without(geminiShell, "tools", "allowed"), without("ShellTool", "tools", "allowed")}
	if cmp.Or(own.General.DefaultApprovalMode, "yolo") == "yolo" {
		edits = append(edits, set(`"auto_edit"`, "general", "defaultApprovalMode"))
	}
	askFirst := setting("Stop approving every command: no list of denied ones can hold. Edits, the commands that you allowed by "+
		"name, and plain forms of ls and of git status, add and commit still run unasked.", "", edits...)
	askFirst.also = new(policy("", "", geminiEveryday))
	const fileTools = "read_file write_file replace"
	noEscape := policy("Refuse a command that asks for more than the tool sandbox gives.", "",
		geminiRule("deny", 999, geminiShell, "argsPattern", `"additional_permissions":`))
	noEscape.route = "escalated command"
	changes := []Change{askFirst, noEscape}
	// These are the ways in which a file tool takes a path that does not spell out its file.
	hidden := []string{
		geminiRule("deny", 999, fileTools, "argsPattern", `"file_path":"[^"]*(%|\\u0000|\\")`, "denyMessage", "Write the path plainly."),
		geminiRule("deny", 999, "replace", "argsPattern", `"file_path":"[^/]`, "denyMessage", "Give the absolute path."),
	}
	for _, t := range targetsOf(open) {
		name := cmp.Or(guardedFolder(t.Subject), t.Subject)
		names := func(tools string) []string {
			pattern := `"file_path":"[^"]*` + regexp.QuoteMeta(path.Base(name))
			if parent := path.Base(path.Dir(name)); parent[0] == '.' { // settings.json is a common name, .gemini is not
				pattern = `"file_path":"[^"]*` + regexp.QuoteMeta(parent) + `/[^"]*` + regexp.QuoteMeta(path.Base(name))
			}
			return append(slices.Clone(hidden), geminiRule("deny", 999, tools, "argsPattern", pattern))
		}
		switch t.Kind {
		case routes.Read:
			changes = append(changes,
				policy("Keep the file tools from "+routes.Typed(name)+", and from paths that hide their file.", t.Key, names(fileTools)...),
				policy("Deny the search tool, which reads "+routes.Typed(name)+" without naming it.", t.Key, geminiRule("deny", 999, "grep_search")))
		case routes.Write:
			changes = append(changes, policy("Keep the file tools from writing "+routes.Typed(name)+", and from paths that hide their file.",
				t.Key, names("write_file replace")...))
		case routes.Variable:
			changes = append(changes, setting("Keep "+t.Subject+", and variables named like secrets, out of commands.", t.Key,
				set("true", "security", "environmentVariableRedaction", "enabled"),
				with(jsonText(t.Subject), "security", "environmentVariableRedaction", "blocked")))
		case routes.Command:
			_, words, _ := strings.Cut(t.Key, ":")
			changes = append(changes, policy("Deny the plain spellings of "+words+".", t.Key,
				geminiRule("deny", 999, geminiShell, "commandPrefix", words)))
		}
	}
	return changes
}
