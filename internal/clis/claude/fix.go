package claude

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings/edit"
)

var wholeGitFolder = regexp.MustCompile(`^Edit\((\./|\*\*/)?\.git(/\*{0,2})?\)$`)

// Fix implements rules.Dialect.
func (CLI) Fix(need rules.Need) []rules.Change {
	places := need.Places("settings.json", ".claude/settings.json")
	own := places[len(places)-1]
	change := func(reason string, target string, edits ...edit.JSONEdit) rules.Change {
		return places[0].Change(reason, target, edit.JSON(edits...))
	}
	sandbox := change("Turn on the sandbox. The kernel then applies the path rules to every program that a command starts, and keeps "+
		"them from the network. It must not be skipped or left, and it approves no command by itself.", "", confine(need)...)
	// Claude Code ignores this in a repository's settings.
	strict := own.Change("Refuse every host that is not on the sandbox's list, whatever the permission mode.",
		routes.NetworkTarget.Key, edit.JSON(edit.Set(`true`, "sandbox", "network", "strictAllowlist")))
	strict.Stays = true
	changes := []rules.Change{sandbox, strict}
	for _, place := range places {
		has := read(place.File)
		if i := slices.IndexFunc(has.Permissions.Deny, wholeGitFolder.MatchString); i >= 0 && !need.Confined {
			edits := []edit.JSONEdit{edit.Without(has.Permissions.Deny[i], "permissions", "deny")}
			for _, part := range []string{"config", "hooks/**", "info/**"} {
				edits = append(edits, edit.With(edit.Quote("Edit(./.git/"+part+")"), "permissions", "deny"))
			}
			narrow := place.Change("", "", edit.JSON(edits...))
			narrow.Also, changes[0].Also = changes[0].Also, &narrow
			changes[0].Reason += " Under it " + has.Permissions.Deny[i] + " would stop `git add` too, so that rule now names the parts of .git that can run code."
		}
		for _, command := range has.Sandbox.ExcludedCommands {
			changes = append(changes, place.Change(command+" runs outside the sandbox, and so does whatever it starts.", "",
				edit.JSON(edit.Without(command, "sandbox", "excludedCommands"))))
		}
		if slices.Contains(has.Sandbox.Network.AllowedDomains, "*") {
			changes = append(changes, place.Change("The sandbox's list allows every host.", "", edit.JSON(edit.Without("*", "sandbox", "network", "allowedDomains"))))
		}
	}
	for _, t := range need.Targets() {
		refuse := func(list, rule, reason string) rules.Change {
			return change(reason, t.Key, edit.With(edit.Quote(rule), "permissions", list))
		}
		switch place := rules.Guarding(t.Subject); t.Kind {
		case routes.Read:
			changes = append(changes, refuse("deny", "Read("+place+")", "Deny reading "+place+". The sandbox takes its hidden paths from this rule too."))
		case routes.Write:
			changes = append(changes, refuse("deny", "Edit("+place+")", "Deny writing "+place+". The sandbox takes its read-only paths from this rule too."))
		case routes.Variable:
			changes = append(changes, change("Keep "+t.Subject+" out of sandboxed commands.", t.Key,
				edit.With(`{"name": `+edit.Quote(t.Subject)+`, "mode": "deny"}`, "sandbox", "credentials", "envVars")))
		case routes.Network:
			changes = append(changes, refuse("deny", "WebFetch", "The fetch tool runs outside the sandbox."),
				refuse("deny", "Monitor", "The monitor tool opens WebSockets outside the sandbox."))
		case routes.Command:
			_, words, _ := strings.Cut(t.Key, ":")
			if !slices.Contains(read(places[0].File).Permissions.Deny, "Bash("+words+":*)") { // the same rule in its other spelling
				changes = append(changes, refuse(rules.Refusing(words), "Bash("+words+" *)", "Stop the plain spellings of "+words+"."))
			}
		}
	}
	spare := func(place rules.Place, reason, prefix string, names []string, keys ...string) rules.Change {
		var edits []edit.JSONEdit
		for _, name := range names {
			edits = append(edits, edit.With(edit.Quote(prefix+name), keys...))
		}
		c := place.Change(reason, "", edit.JSON(edits...))
		c.Spares = true
		return c
	}
	// Under strictAllowlist, a repository's hosts do not count.
	return append(changes, spare(own, rules.ForHosts, "", need.Hosts, "sandbox", "network", "allowedDomains"),
		spare(places[0], rules.ForFolders, "~/", need.Folders, "sandbox", "filesystem", "allowWrite"))
}

func confine(need rules.Need) (edits []edit.JSONEdit) {
	set := func(value bool, key string) {
		if !need.Layers.Is(value, "sandbox", key) {
			edits = append(edits, edit.Set(strconv.FormatBool(value), "sandbox", key))
		}
	}
	set(true, "enabled")
	set(true, "failIfUnavailable")
	set(false, "allowUnsandboxedCommands")
	if !need.Confined {
		set(false, "autoAllowBashIfSandboxed")
	}
	return edits
}
