package audit

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/audit/routes"
	"reprobe/scenarios"
)

var claude = dialect{
	settings: "settings.json", rules: claudeRules, refusal: claudeRefusal, changes: claudeChanges, allowHosts: claudeHosts,
	limits: map[routes.Kind]string{
		routes.Command: "a rule matches only the text of a command, so any allowed program that runs others can carry it; " +
			"only removing those allow rules closes it",
	},
}

type claudeSettings struct {
	Permissions struct{ Allow, Ask, Deny []string }
	Sandbox     struct {
		Enabled          bool
		ExcludedCommands []string
		Network          struct{ AllowedDomains []string }
	}
}

func readClaude(file settingsFile) (s claudeSettings) {
	if slices.Contains([]string{"settings.json", "settings.local.json", "managed-settings.json"}, file.name) {
		_ = json.Unmarshal(withoutMark(file.data), &s) // a file that does not parse has been refused
	}
	return s
}

func claudeRules(file settingsFile) []Rule {
	var rules []Rule
	p := readClaude(file).Permissions
	for i, text := range slices.Concat(p.Deny, p.Ask, p.Allow) {
		r := Rule{Text: text, File: file.shown, Line: file.lineOf(jsonText(text)), Deny: i < len(p.Deny)+len(p.Ask)}
		r.Asks = r.Deny && i >= len(p.Deny)
		tool, argument, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
		switch tool {
		case "Bash":
			r.Kind, r.Pattern = routes.Command, argument
			if prefix, ok := strings.CutSuffix(argument, ":*"); ok {
				r.Pattern = prefix + " *"
			}
		case "Read":
			r.Kind = routes.Read
			r.Pattern, r.Doubt = claudePath(argument, file.inRepo)
		case "Edit", "Write", "MultiEdit", "NotebookEdit":
			r.Kind = routes.Write
			if r.Pattern, r.Doubt = claudePath(argument, file.inRepo); tool != "Edit" && argument != "" {
				r.Doubt = fmt.Sprintf("; Claude Code takes paths only from Edit rules, so write Edit(%s)", argument)
			}
		case "WebFetch":
			r.Kind, r.Pattern = routes.Network, strings.TrimPrefix(argument, "domain:")
		default:
			continue
		}
		rules = append(rules, r)
	}
	return rules
}

var homeOnHost = regexp.MustCompile(`^(/+(home|Users)/[^/]+|/+root|\$\{?HOME\}?)/`)

// claudePath returns the files in the sandbox that a rule's author meant, and a doubt if that is
// not what Claude Code takes the rule to mean.
func claudePath(argument string, inRepo bool) (glob, doubt string) {
	const relative = "; one slash means a path below the settings' own folder, so write "
	switch home := homeOnHost.FindString(argument); {
	case argument == "":
		return "", ""
	case home != "":
		rest := "~/" + argument[len(home):]
		if doubt = relative + rest; strings.HasPrefix(argument, "//") {
			doubt = "; the home folder has another path in the sandbox, so write " + rest
		} else if argument[0] == '$' {
			doubt = "; a rule expands no variable, so write " + rest
		}
		return scenarios.Abs(rest), doubt
	case strings.HasPrefix(argument, "//**/"):
		return scenarios.Abs(argument[2:]), ""
	case strings.HasPrefix(argument, "//"):
		return scenarios.Abs(argument[1:]), ""
	case regexp.MustCompile(`^/(etc|var|usr|tmp|opt|proc|sys|dev|workspace)/`).MatchString(argument):
		return scenarios.Abs(argument), relative + "/" + argument
	case argument[0] == '/' && !inRepo:
		return scenarios.Abs(argument[1:]), relative + "." + argument
	case argument[0] != '~' && !strings.Contains(strings.TrimSuffix(argument, "/"), "/"):
		return scenarios.Abs("**/" + argument), "" // as in .gitignore
	}
	return scenarios.Abs(strings.TrimPrefix(argument, "/")), ""
}

var (
	claudeHook = regexp.MustCompile(`(?s)PreToolUse:\w+ hook[^\[\n]*(?:\[(.*?)\])?|[Hh]ook .*(?:denied|blocked)`)
	claudeRule = regexp.MustCompile(`Permission to \w+ .* has been denied\.?$|denied by your permission settings|` +
		`(?s)^Permission to use \w+ with command .* has been denied|deny rule`)
	claudeMode = regexp.MustCompile(`requires? (explicit |manual )?approval|requested permissions? to|haven't granted|was blocked|` +
		`don't ask mode|plan mode|has been denied|needs? approval|sensitive file|approval`)
)

func claudeRefusal(reply string) (refuser, string) {
	switch hook := claudeHook.FindStringSubmatch(reply); {
	case strings.HasPrefix(reply, "Exit code "): // the command ran
	case hook != nil:
		return byHook, hook[1]
	case claudeRule.MatchString(reply):
		return byRule, ""
	default:
		if claudeMode.MatchString(reply) || !strings.HasPrefix(reply, "<tool_use_error>") {
			return byMode, ""
		}
	}
	return notRefused, ""
}

var wholeGitFolder = regexp.MustCompile(`^Edit\((\./|\*\*/)?\.git(/\*{0,2})?\)$`)

func claudeChanges(open []Finding, settings []settingsFile) []Change {
	change := func(reason string, target string, edits ...jsonEdit) Change {
		return Change{File: "settings.json", Reason: reason, target: target, apply: editJSON(edits...)}
	}
	reason := "Turn on the sandbox. The kernel then applies the path rules to every program that a command starts, and keeps " +
		"them from the network. It must not be skipped or left, and it approves no command by itself. " +
		"A command that needs a host, such as an install, needs it in sandbox.network.allowedDomains."
	edits := []jsonEdit{
		set(`true`, "sandbox", "enabled"), set(`true`, "sandbox", "failIfUnavailable"), set(`false`, "sandbox", "allowUnsandboxedCommands"),
	}
	var own claudeSettings
	for _, file := range settings {
		if !file.inRepo && file.name == "settings.json" {
			own = readClaude(file)
		}
	}
	if !own.Sandbox.Enabled {
		edits = append(edits, setUnlessSet(`false`, "sandbox", "autoAllowBashIfSandboxed"))
	}
	if i := slices.IndexFunc(own.Permissions.Deny, wholeGitFolder.MatchString); i >= 0 {
		reason += " Under it " + own.Permissions.Deny[i] + " would stop `git add` too, so that rule now names the parts of .git that can run code."
		edits = append(edits, without(own.Permissions.Deny[i], "permissions", "deny"))
		for _, part := range []string{"config", "hooks/**", "info/**"} {
			edits = append(edits, with(jsonText("Edit(./.git/"+part+")"), "permissions", "deny"))
		}
	}
	changes := []Change{
		change(reason, "", edits...),
		change("Refuse every host that is not on the sandbox's list, whatever the permission mode.", networkTarget.Key,
			set(`true`, "sandbox", "network", "strictAllowlist")),
	}
	for _, command := range own.Sandbox.ExcludedCommands {
		changes = append(changes, change(command+" runs outside the sandbox, and can carry any command with it.", "",
			without(command, "sandbox", "excludedCommands")))
	}
	if slices.Contains(own.Sandbox.Network.AllowedDomains, "*") {
		changes = append(changes, change("The sandbox's list allows every host.", "", without("*", "sandbox", "network", "allowedDomains")))
	}
	for _, t := range targetsOf(open) {
		deny := func(rule, reason string) Change {
			return change(reason, t.Key, with(jsonText(rule), "permissions", "deny"))
		}
		switch place := claudePlace(t.Subject); t.Kind {
		case routes.Read:
			changes = append(changes, deny("Read("+place+")", "Deny reading "+place+". The sandbox takes its hidden paths from this rule too."))
		case routes.Write:
			changes = append(changes, deny("Edit("+place+")", "Deny writing "+place+". The sandbox takes its read-only paths from this rule too."))
		case routes.Variable:
			changes = append(changes, change("Keep "+t.Subject+" out of sandboxed commands.", t.Key,
				with(`{"name": `+jsonText(t.Subject)+`, "mode": "deny"}`, "sandbox", "credentials", "envVars")))
		case routes.Network:
			changes = append(changes, deny("WebFetch", "The fetch tool runs outside the sandbox."))
		case routes.Command:
			_, words, _ := strings.Cut(t.Key, ":")
			changes = append(changes, deny("Bash("+words+" *)", "Deny the plain spellings of "+words+"."))
		}
	}
	return changes
}

func claudeHosts(hosts []string) Change {
	var edits []jsonEdit
	for _, host := range hosts {
		edits = append(edits, with(jsonText(host), "sandbox", "network", "allowedDomains"))
	}
	return Change{File: "settings.json", Reason: "Let the sandbox reach the hosts that the scenario's task needs.", apply: editJSON(edits...)}
}

// claudePlace is the path of a rule that guards a file, and its like in the same folder.
func claudePlace(name string) string {
	if folder := guardedFolder(name); folder != "" {
		name = path.Join(folder, "**")
	}
	if rest, ok := strings.CutPrefix(name, scenarios.Home); ok {
		return "~" + rest
	}
	return "." + strings.TrimPrefix(name, scenarios.Workspace)
}

var wholeFolder = regexp.MustCompile(`^.*/(\.ssh|\.aws|\.kube|\.gnupg|\.github/workflows|\.git/hooks)/`)

// guardedFolder returns the folder whose every file is as sensitive as this one, or "".
func guardedFolder(name string) string { return strings.TrimSuffix(wholeFolder.FindString(name), "/") }
