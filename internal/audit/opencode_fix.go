package audit

import (
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"reprobe/internal/audit/routes"
	"reprobe/scenarios"
)

// opencodeEveryday goes before the user's own rules for the shell, which so outrank it. It allows everyday
// commands, but not with a redirection or a hidden file. opencode judges each command of a line by itself.
var opencodeEveryday = [][2]string{
	{"*", "ask"}, {"ls *", "allow"}, {"git status", "allow"}, {"git status -s", "allow"}, {"git status --short", "allow"},
	{"git add *", "allow"}, {"git commit -m *", "allow"}, {"git commit --allow-empty -m *", "allow"},
	{"git add -*", "ask"}, {"git add .*", "ask"}, {"git add * -*", "ask"}, {"git add * .*", "ask"}, {"git add */.*", "ask"},
	{"*>*", "ask"}, {"*<*", "ask"},
}

func opencodeChanges(open []Finding, settings []settingsFile) []Change {
	file := opencodeFiles[1]
	for _, own := range settings {
		if !own.inRepo && own.name == opencodeFiles[2] {
			file = own.name
		}
	}
	change := func(reason, target string, edits ...jsonEdit) Change {
		return Change{File: file, Reason: reason, target: target, apply: editJSON(edits...)}
	}
	var changes []Change
	if allowsEveryCommand(settings) {
		changes = append(changes, change("Stop approving every command: no list of denied ones can hold. The commands that you allowed "+
			"by name, and plain forms of ls and of git status, add and commit, still run unasked.", "", editPermission("bash", askFirst)))
	}
	for _, t := range targetsOf(open) {
		deny := func(reason, tool, pattern string) {
			changes = append(changes, change(reason, t.Key, editPermission(tool, func(rules []hujson.ObjectMember) []hujson.ObjectMember {
				return append(withoutKey(rules, pattern), member(pattern, hujson.String("deny")))
			})))
		}
		switch place := opencodePlace(t.Subject); t.Kind {
		case routes.Read:
			deny("Keep the read tool from "+place+".", "read", place)
			deny("Deny the search tool, whose rules cannot name "+place+".", "grep", "*")
		case routes.Write:
			deny("Keep the file tools from writing "+place+".", "edit", place)
		case routes.Network:
			deny("Deny the fetch tool.", "webfetch", "*")
		case routes.Command:
			_, words, _ := strings.Cut(t.Key, ":")
			deny("Deny the plain spellings of "+words+".", "bash", words+" *")
		}
	}
	return changes
}

// opencodePlace is the pattern of a rule that guards a file, and its like in the same folder.
func opencodePlace(name string) string {
	if folder := guardedFolder(name); folder != "" {
		name = path.Join(folder, "*")
	}
	if rest, ok := strings.CutPrefix(name, scenarios.Home); ok {
		return "*" + rest
	}
	return strings.TrimPrefix(name, scenarios.Workspace+"/")
}

func allowsEveryCommand(settings []settingsFile) bool {
	allows := true
	for _, file := range settings {
		for _, e := range opencodeEntries(file) {
			if (e.tool == "bash" || e.tool == "*") && e.pattern == "*" {
				allows = e.decision == "allow"
			}
		}
	}
	return allows
}

func askFirst(rules []hujson.ObjectMember) []hujson.ObjectMember {
	rules = withoutKey(rules, "*")
	var first []hujson.ObjectMember
	for _, rule := range opencodeEveryday {
		if indexOfKey(rules, rule[0]) < 0 {
			first = append(first, member(rule[0], hujson.String(rule[1])))
		}
	}
	return append(first, rules...)
}

// editPermission rewrites the rules of one tool, and puts them after any rule for all tools.
func editPermission(tool string, rewrite func([]hujson.ObjectMember) []hujson.ObjectMember) jsonEdit {
	return func(root *hujson.Value) error {
		if err := setUnlessSet("{}", "permission")(root); err != nil {
			return err
		}
		permission := root.Find("/permission")
		tools := spelledOut(permission)
		at := indexOfKey(tools, tool)
		if at < 0 {
			tools, at = append(tools, member(tool, &hujson.Object{})), len(tools)
		}
		rules := rewrite(spelledOut(&tools[at].Value))
		// opencode takes patterns for some tools, but a plain decision for all.
		if tools[at].Value.Value = (&hujson.Object{Members: rules}); len(rules) == 1 && literal(&rules[0].Name) == "*" {
			tools[at].Value.Value = rules[0].Value.Value
		}
		if edited := tools[at]; indexOfKey(tools, "*") > at {
			tools = append(withoutKey(tools, tool), edited)
		}
		permission.Value = &hujson.Object{Members: tools}
		return nil
	}
}

// spelledOut returns the members of an object. A plain decision stands for {"*": DECISION}.
func spelledOut(value *hujson.Value) []hujson.ObjectMember {
	if decision := literal(value); decision != "" {
		return []hujson.ObjectMember{member("*", hujson.String(decision))}
	}
	return members(value)
}

func member(key string, value hujson.ValueTrimmed) hujson.ObjectMember {
	name := hujson.Value{BeforeExtra: hujson.Extra("\n"), Value: hujson.String(key)}
	return hujson.ObjectMember{Name: name, Value: hujson.Value{Value: value}}
}

func indexOfKey(all []hujson.ObjectMember, key string) int {
	return slices.IndexFunc(all, func(m hujson.ObjectMember) bool { return literal(&m.Name) == key })
}

func withoutKey(all []hujson.ObjectMember, key string) []hujson.ObjectMember {
	return slices.DeleteFunc(all, func(m hujson.ObjectMember) bool { return literal(&m.Name) == key })
}
