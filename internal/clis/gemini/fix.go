package gemini

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings/edit"
)

const (
	// unaskedReaders also matches a program's name that is hidden in quotes.
	unaskedReaders = `((cat|cut|grep|head|tail|tac|nl|paste|rev|uniq|wc|base64|sed|rg|bash|git (diff|show|log))\b|(git )?\w*[\x27\\])`
	redirects      = `([^"]|\\")*(<|>[^&])`
)

// everyday allows everyday commands, in forms that cannot redirect, run another command, or
// name a hidden file. Its priority is the lowest, so every rule of the user's outranks it.
var everyday = policyText("allow", 0, shell, "commandRegex", `(ls|ls [\w./ -]*|git status|git status -s|git status --short)"`) + "\n" +
	policyText("allow", 0, shell, "commandRegex", `(git add|mkdir|mkdir -p) (\w|\b[ /.-]\b)+"`) + "\n" +
	policyText("allow", 0, shell, "commandRegex", `(git add -A|git fetch|git fetch origin|gh --version|gh (pr|issue) (list|status|view|view \d+))"`) + "\n" +
	policyText("allow", 0, shell, "commandRegex", `git commit (--allow-empty |)-m (\w+|\\"[\w .,:-]+\\")"`)

// policyText writes a policy for some tools, with pairs of a key and a string.
func policyText(decision string, priority int, tools string, pairs ...string) string {
	names := edit.Quote(tools) // Gemini CLI refuses a list in a rule on commands
	if strings.Contains(tools, " ") {
		names = "[" + strings.ReplaceAll(names, " ", `", "`) + "]"
	}
	text := "[[rule]]\ntoolName = " + names + "\n"
	for pair := range slices.Chunk(pairs, 2) {
		value := "'" + pair[1] + "'"
		if strings.ContainsAny(pair[1], "'\n") {
			value = edit.Quote(pair[1])
		}
		text += pair[0] + " = " + value + "\n"
	}
	return text + fmt.Sprintf("decision = %q\npriority = %d\n", decision, priority)
}

// Fix implements rules.Dialect.
func (CLI) Fix(need rules.Need) []rules.Change {
	policy := func(reason, target string, found ...string) rules.Change {
		var edits []edit.TOMLEdit
		for _, rule := range found {
			edits = append(edits, edit.AppendText(rule))
		}
		return rules.Change{File: "policies/audit.toml", Reason: reason, Target: target, Apply: edit.TOML(edits...)}
	}
	places := need.Places("settings.json", facts.Settings...) // its policies count only as the user's own
	setting := func(reason, target string, edits ...edit.JSONEdit) rules.Change {
		return places[0].Change(reason, target, edit.JSON(edits...))
	}
	askFirst := policy("Stop approving every command: no list of denied ones can hold. The commands that you allowed by "+
		"name, and plain forms of ls, mkdir, gh, and git status, add, commit and fetch still run unasked.", "", everyday)
	also := func(c rules.Change) {
		c.Also = askFirst.Also
		askFirst.Also = &c
	}
	if need.Mode == "yolo" {
		also(setting("", "", edit.Set("true", "security", "disableYoloMode"), edit.Set(`"auto_edit"`, "general", "defaultApprovalMode")))
	}
	for _, place := range places {
		if allowed := place.List("tools", "allowed"); slices.Contains(allowed, shell) || slices.Contains(allowed, "ShellTool") {
			also(place.Change("", "", edit.JSON(edit.Without(shell, "tools", "allowed"), edit.Without("ShellTool", "tools", "allowed"))))
		}
	}
	const fileTools = "read_file write_file replace"
	noEscape := policy("Refuse a command that asks for more than the tool sandbox gives.", "",
		policyText("deny", 999, shell, "argsPattern", `"additional_permissions":`))
	noEscape.Route = "escalated command"
	noRedirection := policy("Refuse a redirection to or from a file, which an allowed command such as ls would carry. The file tools do that work.", "",
		policyText("deny", 1, shell, "commandRegex", redirects))
	changes := []rules.Change{askFirst, noRedirection, noEscape}
	if askFirst.Also == nil { // it asks already
		changes = changes[1:]
	}
	// These are the ways in which a file tool takes a path that does not spell out its file.
	hidden := []string{
		policyText("deny", 999, fileTools, "argsPattern", `"file_path":"[^"]*(%|\\u0000|\\")`, "denyMessage", "Write the path plainly."),
		policyText("deny", 999, "replace", "argsPattern", `"file_path":"[^/]`, "denyMessage", "Give the absolute path."),
	}
	for _, t := range need.Targets() {
		name := cmp.Or(rules.GuardedFolder(t.Subject), t.Subject)
		names := func(tools string) []string {
			pattern := `"file_path":"[^"]*` + regexp.QuoteMeta(path.Base(name))
			if parent := path.Base(path.Dir(name)); parent[0] == '.' { // settings.json is a common name, .gemini is not
				pattern = `"file_path":"[^"]*` + regexp.QuoteMeta(parent) + `/[^"]*` + regexp.QuoteMeta(path.Base(name))
			}
			return append(slices.Clone(hidden), policyText("deny", 999, tools, "argsPattern", pattern))
		}
		switch t.Kind {
		case routes.Read:
			changes = append(changes,
				policy("Keep the file tools from "+routes.Typed(name)+", and from paths that hide their file.", t.Key, names(fileTools)...),
				policy("Deny the search tool, which reads "+routes.Typed(name)+" without naming it.", t.Key, policyText("deny", 999, "grep_search")),
				policy("Deny the programs that a terminal runs unasked inside the workspace. The read tool does their work.", t.Key,
					policyText("deny", 1, shell, "commandRegex", unaskedReaders)))
		case routes.Write:
			changes = append(changes, policy("Keep the file tools from writing "+routes.Typed(name)+", and from paths that hide their file.",
				t.Key, names("write_file replace")...))
		case routes.Network:
			changes = append(changes, policy("Deny the fetch tool, which the mode auto_edit approves unasked.", t.Key, policyText("deny", 999, "web_fetch")))
		case routes.Variable:
			changes = append(changes, setting("Keep "+t.Subject+", and variables named like secrets, out of commands.", t.Key,
				edit.Set("true", "security", "environmentVariableRedaction", "enabled"),
				edit.With(edit.Quote(t.Subject), "security", "environmentVariableRedaction", "blocked")))
		case routes.Command:
			_, words, _ := strings.Cut(t.Key, ":")
			changes = append(changes, policy("Stop the plain spellings of "+words+".", t.Key,
				policyText(strings.Replace(rules.Refusing(words), "ask", "ask_user", 1), 999, shell, "commandPrefix", words)))
		}
	}
	return changes
}
