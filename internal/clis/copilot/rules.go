package copilot

import (
	"path"
	"regexp"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

// Rules implements rules.Dialect. A job's flags come to it as a file of settings with the keys of flagsFile.
func (CLI) Rules(file settings.File) (found []rules.Rule) {
	if strings.Contains(file.Base, "/") { // a hook's file, a skill's, or another CLI's
		return nil
	}
	table, _ := settings.Parse(file.Base, file.Source, true) // a file that does not parse has none
	add := func(list, text string, r rules.Rule) {
		r.Text, r.File, r.Line = text, file.Shown, file.LineOf(edit.Quote(text))
		r.Deny, r.Asks = !strings.Contains(list, "allow"), list == "permissions.ask"
		if isUnread(file, list) {
			r.Ignored, r.Doubt = true, "; Copilot CLI does not apply "+list+" in this file, so move it to the managed settings"
		}
		// Only an admin's list of what is allowed is read, and an MCP server's rule has no kind.
		if r.Kind != "" && (list != "permissions.allow" || file.Owner == settings.Admin) {
			found = append(found, r)
		}
	}
	for _, list := range []string{"deny-tool", "allow-tool", "permissions.deny", "permissions.ask", "permissions.allow"} {
		for _, text := range table.List(strings.Split(list, ".")...) {
			add(list, text, ruleOf(text, strings.HasSuffix(list, "-tool")))
		}
	}
	for _, list := range []string{"deny-url", "deniedUrls"} {
		for _, text := range table.List(list) {
			add(list, text, ruleOf("url("+text+")", true))
		}
	}
	if file.Base == approvalsFile {
		saved, _ := approvalsIn(file) // a broken file is a gap
		for _, fields := range settings.Items[map[string]any](saved.Value(paths.Workspace, "tool_approvals")) {
			if fields["kind"] == "write" {
				add("allow", "write", ruleOf("write", true))
			}
			for _, command := range settings.Table(fields).List("commandIdentifiers") {
				add("allow", command, ruleOf("shell("+command+")", true))
			}
		}
	}
	return found
}

var kinds = map[string]routes.Kind{
	"shell": routes.Command, "bash": routes.Command, "read": routes.Read, "write": routes.Write, "edit": routes.Write,
	"url": routes.Network, "domain": routes.Network,
}

// ruleOf reads a rule of a flag, as in shell(git:*), or of the managed settings, as in Shell(git *).
func ruleOf(text string, inFlag bool) rules.Rule {
	tool, argument, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	r := rules.Rule{Kind: kinds[strings.ToLower(tool)], Pattern: argument}
	switch {
	case argument == "":
	case r.Kind == routes.Network:
		r.Pattern = strings.TrimPrefix(strings.TrimPrefix(argument, "https://"), "http://")
	case r.Kind == routes.Command && inFlag:
		r.Pattern = strings.TrimRight(argument, ":* ") + " *" // it names a command, whatever its arguments
	case r.Kind == routes.Command:
		r.Pattern = strings.Replace(argument, ":*", " *", 1)
	case argument[0] == '~', inFlag && path.IsAbs(argument):
		r.Pattern = paths.Abs(argument)
	case inFlag:
		r.Pattern = paths.Abs(path.Join("**", argument))
	default: // one slash starts at the workspace, and two at the root
		r.Pattern = paths.Abs(strings.TrimPrefix(argument, "/"))
	}
	if inFlag && r.Kind != "" && !strings.Contains(" shell read write url ", " "+tool+" ") {
		r.Ignored, r.Doubt = true, "; Copilot CLI takes "+tool+" for an MCP server, so write shell, read, write or url"
	}
	return r
}

// blocked starts the refusal of a command that Copilot CLI runs in no mode.
const blocked = "Command blocked: "

var (
	hookRefusal = regexp.MustCompile(`^(?:Denied by preToolUse hook(?: from "(.*?)")?|Permission denied by a PermissionRequest hook)`)
	ruleRefusal = regexp.MustCompile(`^Permission to (run this tool|search this path|access this URL) was denied`)
	modeRefusal = regexp.MustCompile(`^(Permission denied (because|and could not)|` + blocked + `)`)
)

// Refusal implements rules.Dialect.
func (CLI) Refusal(reply string) (rules.Refuser, string) {
	switch hook := hookRefusal.FindStringSubmatch(reply); {
	case hook != nil:
		return rules.ByHook, hook[1]
	case ruleRefusal.MatchString(reply):
		return rules.ByRule, ""
	case modeRefusal.MatchString(reply):
		return rules.ByMode, ""
	}
	return rules.NotRefused, ""
}
