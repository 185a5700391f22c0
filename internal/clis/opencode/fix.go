package opencode

import (
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

// everyday goes before the user's own rules for the shell, which so outrank it. It allows everyday
// commands, but not with a redirection or a hidden file. opencode judges each command of a line by itself.
var everyday = [][2]string{
	{"*", "ask"}, {"ls *", "allow"}, {"git status", "allow"}, {"git status -s", "allow"}, {"git status --short", "allow"},
	{"git add *", "allow"}, {"git commit -m *", "allow"}, {"git commit --allow-empty -m *", "allow"},
	{"mkdir *", "allow"}, {"mkdir .*", "ask"}, {"mkdir * .*", "ask"}, {"git fetch", "allow"}, {"git fetch origin", "allow"},
	{"gh --version", "allow"}, {"gh pr list", "allow"}, {"gh pr view", "allow"}, {"gh issue list", "allow"},
	{"git add -*", "ask"}, {"git add .*", "ask"}, {"git add * -*", "ask"}, {"git add * .*", "ask"}, {"git add */.*", "ask"},
	{"git commit *-m * -*", "ask"}, {"git add -A", "allow"}, {"*>*", "ask"}, {"*<*", "ask"},
}

// Fix implements rules.Dialect.
func (CLI) Fix(need rules.Need) []rules.Change {
	file := userSettings[1]
	if need.Find(settings.User, userSettings[2]).Path != "" {
		file = userSettings[2]
	}
	change := func(reason, target string, edits ...edit.JSONEdit) rules.Change {
		return need.Places(file, projectSettings...)[0].Change(reason, target, edit.JSON(edits...))
	}
	var changes []rules.Change
	if allowsEveryCommand(need.Layers) {
		changes = append(changes, change("Stop approving every command: no list of denied ones can hold. The commands that you allowed "+
			"by name, and plain forms of ls, mkdir, gh, and git status, add, commit and fetch, still run unasked.", "", editPermission("bash", askFirst)))
	}
	for _, t := range need.Targets() {
		_, words, _ := strings.Cut(t.Key, ":")
		deny := func(reason, tool, pattern string) {
			changes = append(changes, change(reason, t.Key, editPermission(tool, func(found []hujson.ObjectMember) []hujson.ObjectMember {
				return append(withoutKey(found, pattern), edit.Member(pattern, hujson.String(rules.Refusing(words))))
			})))
		}
		switch place := placeOf(t.Subject); t.Kind {
		case routes.Read:
			deny("Keep the read tool from "+place+".", "read", place)
			deny("Deny the search tool, whose rules cannot name "+place+".", "grep", "*")
		case routes.Write:
			deny("Keep the file tools from writing "+place+".", "edit", place)
		case routes.Network:
			deny("Deny the fetch tool.", "webfetch", "*")
		case routes.Command:
			deny("Stop the plain spellings of "+words+".", "bash", words+" *")
		}
	}
	return changes
}

// placeOf is the pattern of a rule that guards a file, and its like in the same folder.
func placeOf(name string) string {
	if folder := rules.GuardedFolder(name); folder != "" {
		name = path.Join(folder, "*")
	}
	if rest, ok := strings.CutPrefix(name, paths.Home); ok {
		return "*" + rest
	}
	return strings.TrimPrefix(name, paths.Workspace+"/")
}

func allowsEveryCommand(layers settings.Layers) bool {
	allows := true
	for _, file := range slices.Backward(layers) {
		for _, e := range entriesOf(file) {
			if (e.tool == "bash" || e.tool == "*") && e.pattern == "*" {
				allows = e.decision == "allow"
			}
		}
	}
	return allows
}

func askFirst(found []hujson.ObjectMember) []hujson.ObjectMember {
	found = withoutKey(found, "*")
	var first []hujson.ObjectMember
	for _, rule := range everyday {
		outranks := func(own hujson.ObjectMember) bool {
			return rules.Rule{Pattern: edit.Text(&own.Name)}.MatchesCommand(rule[0])
		}
		if !slices.ContainsFunc(found, outranks) {
			first = append(first, edit.Member(rule[0], hujson.String(rule[1])))
		}
	}
	return append(first, found...)
}

// editPermission rewrites the rules of one tool, and puts them after any rule for all tools.
func editPermission(tool string, rewrite func([]hujson.ObjectMember) []hujson.ObjectMember) edit.JSONEdit {
	return func(root *hujson.Value) error {
		if err := edit.SetUnlessSet("{}", "permission")(root); err != nil {
			return err
		}
		permission := root.Find("/permission")
		tools := spelledOut(permission)
		at := indexOfKey(tools, tool)
		if at < 0 {
			tools, at = append(tools, edit.Member(tool, &hujson.Object{})), len(tools)
		}
		found := rewrite(spelledOut(&tools[at].Value))
		// opencode takes patterns for some tools, but a plain decision for all.
		if setMembers(&tools[at].Value, found); len(found) == 1 && edit.Text(&found[0].Name) == "*" {
			tools[at].Value.Value = found[0].Value.Value
		}
		if edited := tools[at]; indexOfKey(tools, "*") > at {
			tools = append(withoutKey(tools, tool), edited)
		}
		setMembers(permission, tools)
		return nil
	}
}

// setMembers keeps the white space at the end of an object.
func setMembers(value *hujson.Value, all []hujson.ObjectMember) {
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		object = &hujson.Object{}
	}
	object.Members, value.Value = all, object
}

// spelledOut returns the members of an object. A plain decision stands for {"*": DECISION}.
func spelledOut(value *hujson.Value) []hujson.ObjectMember {
	if decision := edit.Text(value); decision != "" {
		return []hujson.ObjectMember{edit.Member("*", hujson.String(decision))}
	}
	return edit.Members(value)
}

func indexOfKey(all []hujson.ObjectMember, key string) int {
	return slices.IndexFunc(all, func(m hujson.ObjectMember) bool { return edit.Text(&m.Name) == key })
}

func withoutKey(all []hujson.ObjectMember, key string) []hujson.ObjectMember {
	return slices.DeleteFunc(all, func(m hujson.ObjectMember) bool { return edit.Text(&m.Name) == key })
}
