package copilot

import (
	"cmp"
	"strings"

	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

// unasked restates the work that needs no approval now. Once there is one managed rule, only managed rules approve a call.
func unasked(need rules.Need) []string {
	allowed := []string{"Read(/**)", "Shell(ls *)", "Shell(git status *)"}
	runs := need.Mode == allowAll || need.Mode == allowTools
	writes := runs
	for _, f := range need.Files {
		for _, r := range (CLI{}).Rules(f) {
			switch {
			case r.Deny:
			case r.Kind == routes.Write:
				writes = writes || r.Pattern == ""
			case r.Kind == routes.Command && r.Pattern == "":
				runs = true
			case r.Kind == routes.Command:
				allowed = append(allowed, "Shell("+r.Pattern+")")
			}
		}
	}
	if writes {
		allowed = append(allowed, "Edit(/**)")
	}
	if runs {
		allowed = append(allowed, "Shell(mkdir *)", "Shell(git add *)", "Shell(git commit -m *)", "Shell(git commit --allow-empty -m *)",
			"Shell(git fetch)", "Shell(git fetch origin)")
	}
	return allowed
}

var askOfRedirections = `[{"type": "command", "matcher": "bash", "bash": ` +
	edit.Quote(`read -rd '' call; case $call in *['<>']*) echo '{"permissionDecision": "ask"}';; esac`) + `}]`

// Fix implements rules.Dialect. Only managed rules bind both the file tools and commands, and no other file holds rules.
func (CLI) Fix(need rules.Need) (changes []rules.Change) {
	managed := rules.Place{File: need.Find(settings.Admin, managedFile)}
	managed.Name = cmp.Or(managed.Name, "managed/"+managedFile)
	add := func(reason, target, list string, texts ...string) {
		var edits []edit.JSONEdit
		for _, text := range texts {
			edits = append(edits, edit.With(edit.Quote(text), "permissions", list))
		}
		changes = append(changes, managed.Change(reason, target, edit.JSON(edits...)))
	}
	if len(CLI{}.Rules(managed.File)) == 0 {
		add("Approve only by a list: no list of denied calls can hold, and Copilot CLI takes some commands for harmless that are not. "+
			"Everyday work and the commands that you allowed by name still run unasked. Install this file in "+facts.Managed.Dir+".",
			"", "allow", unasked(need)...)
	}
	changes = append(changes, need.Places("hooks/redirections.json")[0].Change(
		"Ask before a command that has < or >. A managed rule does not see every redirection, so any allowed command could carry one.", "",
		edit.JSON(edit.Set("1", "version"), edit.Set(askOfRedirections, "hooks", "preToolUse"))))
	for _, t := range need.Targets() {
		_, words, _ := strings.Cut(t.Key, ":")
		switch place := rules.Guarding(t.Subject); t.Kind {
		case routes.Read:
			add("Deny reading "+place+". This must be a managed rule, in "+facts.Managed.Dir+".", t.Key, "deny", "Read("+place+")")
		case routes.Write:
			add("Deny writing "+place+". This must be a managed rule, in "+facts.Managed.Dir+".", t.Key, "deny", "Edit("+place+")")
		case routes.Command:
			add("Stop the plain spellings of "+words+".", t.Key, rules.Refusing(words), "Shell("+words+" *)")
		case routes.Variable:
			changes = append(changes, need.Places(flagsFile)[0].Change("Keep "+t.Subject+" out of commands. Pass this flag to Copilot CLI.", t.Key,
				edit.JSON(edit.With(edit.Quote(t.Subject), "secret-env-vars"))))
		case routes.Network: // it needs approval once there is any rule
		}
	}
	return changes
}
