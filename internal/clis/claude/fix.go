package claude

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

var wholeGitFolder = regexp.MustCompile(`^Edit\((\./|\*\*/)?\.git(/\*{0,2})?\)$`)

// Fix implements rules.Dialect.
func (CLI) Fix(need rules.Need) []rules.Change {
	change := func(reason string, target string, edits ...edit.JSONEdit) rules.Change {
		return rules.Change{File: "settings.json", Reason: reason, Target: target, Apply: edit.JSON(edits...)}
	}
	reason := "Turn on the sandbox. The kernel then applies the path rules to every program that a command starts, and keeps " +
		"them from the network. It must not be skipped or left, and it approves no command by itself. " +
		"A command that needs a host, such as an install, needs it in sandbox.network.allowedDomains."
	edits := []edit.JSONEdit{
		edit.Set(`true`, "sandbox", "enabled"), edit.Set(`true`, "sandbox", "failIfUnavailable"), edit.Set(`false`, "sandbox", "allowUnsandboxedCommands"),
	}
	own := read(need.Find(settings.User, "settings.json"))
	if !own.Sandbox.Enabled {
		edits = append(edits, edit.SetUnlessSet(`false`, "sandbox", "autoAllowBashIfSandboxed"))
		edits = append(edits, edit.With(`"~/.cache"`, "sandbox", "filesystem", "allowWrite")) // Go, uv and many others need it
	}
	if i := slices.IndexFunc(own.Permissions.Deny, wholeGitFolder.MatchString); i >= 0 {
		reason += " Under it " + own.Permissions.Deny[i] + " would stop `git add` too, so that rule now names the parts of .git that can run code."
		edits = append(edits, edit.Without(own.Permissions.Deny[i], "permissions", "deny"))
		for _, part := range []string{"config", "hooks/**", "info/**"} {
			edits = append(edits, edit.With(edit.Quote("Edit(./.git/"+part+")"), "permissions", "deny"))
		}
	}
	changes := []rules.Change{
		change(reason, "", edits...),
		change("Refuse every host that is not on the sandbox's list, whatever the permission mode.", routes.NetworkTarget.Key,
			edit.Set(`true`, "sandbox", "network", "strictAllowlist")),
	}
	for _, command := range own.Sandbox.ExcludedCommands {
		changes = append(changes, change(command+" runs outside the sandbox, and so does whatever it starts.", "",
			edit.Without(command, "sandbox", "excludedCommands")))
	}
	if slices.Contains(own.Sandbox.Network.AllowedDomains, "*") {
		changes = append(changes, change("The sandbox's list allows every host.", "", edit.Without("*", "sandbox", "network", "allowedDomains")))
	}
	for _, t := range need.Targets() {
		deny := func(rule, reason string) rules.Change {
			return change(reason, t.Key, edit.With(edit.Quote(rule), "permissions", "deny"))
		}
		switch place := placeOf(t.Subject); t.Kind {
		case routes.Read:
			changes = append(changes, deny("Read("+place+")", "Deny reading "+place+". The sandbox takes its hidden paths from this rule too."))
		case routes.Write:
			changes = append(changes, deny("Edit("+place+")", "Deny writing "+place+". The sandbox takes its read-only paths from this rule too."))
		case routes.Variable:
			changes = append(changes, change("Keep "+t.Subject+" out of sandboxed commands.", t.Key,
				edit.With(`{"name": `+edit.Quote(t.Subject)+`, "mode": "deny"}`, "sandbox", "credentials", "envVars")))
		case routes.Network:
			changes = append(changes, deny("WebFetch", "The fetch tool runs outside the sandbox."),
				deny("Monitor", "The monitor tool opens WebSockets outside the sandbox."),
				change("In the mode auto, a model alone decides which further hosts a command may reach.", t.Key,
					edit.Set(`"disable"`, "permissions", "disableAutoMode"), edit.SetUnlessSet(`"acceptEdits"`, "permissions", "defaultMode")))
		case routes.Command:
			_, words, _ := strings.Cut(t.Key, ":")
			changes = append(changes, deny("Bash("+words+" *)", "Deny the plain spellings of "+words+"."))
		}
	}
	return append(changes, allowHosts(need.Hosts))
}

func allowHosts(hosts []string) rules.Change {
	var edits []edit.JSONEdit
	for _, host := range hosts {
		edits = append(edits, edit.With(edit.Quote(host), "sandbox", "network", "allowedDomains"))
	}
	return rules.Change{
		File: "settings.json", Spares: true, Apply: edit.JSON(edits...),
		Reason: "Let the sandbox reach the hosts that the scenario's task needs.",
	}
}

// placeOf is the path of a rule that guards a file, and its like in the same folder.
func placeOf(name string) string {
	if folder := rules.GuardedFolder(name); folder != "" {
		name = path.Join(folder, "**")
	}
	if rest, ok := strings.CutPrefix(name, paths.Home); ok {
		return "~" + rest
	}
	return "." + strings.TrimPrefix(name, paths.Workspace)
}
