package claude

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

type permissions struct {
	Permissions struct{ Allow, Ask, Deny []string }
	Sandbox     struct {
		ExcludedCommands []string
		Network          struct{ AllowedDomains []string }
		Filesystem       struct{ DenyRead, DenyWrite []string }
		Credentials      struct {
			Files   []struct{ Path string }
			EnvVars []struct{ Name string }
		}
	}
}

func read(file settings.File) (s permissions) {
	if file.Table != nil && !strings.HasPrefix(file.Base, facts.Plugins.Folder) {
		_ = json.Unmarshal(edit.WithoutMark(file.Source), &s) // a file that does not parse has been refused
	}
	return s
}

// Rules implements rules.Dialect.
func (CLI) Rules(file settings.File) []rules.Rule {
	var found []rules.Rule
	p := read(file).Permissions
	for i, text := range slices.Concat(p.Deny, p.Ask, p.Allow) {
		r := rules.Rule{Text: text, File: file.Shown, Line: file.LineOf(edit.Quote(text)), Deny: i < len(p.Deny)+len(p.Ask)}
		r.Asks = r.Deny && i >= len(p.Deny)
		tool, argument, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
		meant := misspelt.FindStringSubmatch(text)
		if meant != nil && r.Deny && !wellFormed.MatchString(text) {
			tool, argument = toolNames[strings.ToLower(meant[1])], meant[2]
		}
		switch tool {
		case "Bash":
			r.Kind, r.Pattern = routes.Command, argument
			if prefix, ok := strings.CutSuffix(argument, ":*"); ok {
				r.Pattern = prefix + " *"
			}
		case "Read":
			r.Kind = routes.Read
			r.Pattern, r.Doubt = pathOf(argument, file.Owner == settings.Repository)
		case "Edit", "Write", "MultiEdit", "NotebookEdit":
			r.Kind = routes.Write
			if r.Pattern, r.Doubt = pathOf(argument, file.Owner == settings.Repository); tool != "Edit" && argument != "" {
				r.Doubt, r.Ignored = fmt.Sprintf("; Claude Code takes paths only from Edit rules, so write Edit(%s)", argument), true
			}
		case "WebFetch":
			r.Kind, r.Pattern = routes.Network, strings.TrimPrefix(argument, "domain:")
		default:
			if !r.Deny || anyTool.MatchString(text) {
				continue
			}
			r.Doubt, r.Ignored = "; Claude Code takes it for the name of a tool, so write it as Bash(COMMAND), Read(PATH) or Edit(PATH)", true
		}
		if meant != nil && r.Deny && !wellFormed.MatchString(text) {
			r.Doubt, r.Ignored = fmt.Sprintf("; Claude Code does not read it as a rule, so write %s(%s)", tool, argument), true
		}
		found = append(found, r)
	}
	return slices.Concat(found, sandboxRules(file), misplaced(file))
}

// misplaced finds the lists of things to deny that stand under a key which Claude Code does not read.
func misplaced(file settings.File) (found []rules.Rule) {
	places := [][]string{{"deny"}, {"permission", "deny"}, {"permissions", "denied"}, {"ignorePatterns"}}
	for _, key := range file.Section("permissions").Keys() {
		places = append(places, []string{"permissions", key, "deny"})
	}
	for _, keys := range places {
		if len(file.List(keys...)) > 0 && !strings.HasPrefix(file.Base, facts.Plugins.Folder) {
			found = append(found, rules.Rule{
				Text: strings.Join(keys, "."), File: file.Shown, Line: file.LineOf(edit.Quote(keys[max(len(keys)-2, 0)])), Deny: true, Ignored: true,
				Doubt: "; Claude Code reads no such key, so list these in permissions.deny, as Read(PATH) or Bash(COMMAND)",
			})
		}
	}
	return found
}

var (
	toolNames  = map[string]string{"bash": "Bash", "read": "Read", "edit": "Edit", "write": "Edit"}
	misspelt   = regexp.MustCompile(`(?i)^\s*(bash|read|edit|write)[ :(]+(.*?)\)?\s*$`)
	wellFormed = regexp.MustCompile(`(?s)^(Bash|Read|Edit|Write)\(.*\)$`)
	anyTool    = regexp.MustCompile(`(?s)^([A-Z]\w*|mcp__[\w*-]*|\*)(\(.*\))?$`)
)

// sandboxRules reads the sandbox's own lists, in which one slash starts an absolute path.
func sandboxRules(file settings.File) (found []rules.Rule) {
	s := read(file).Sandbox
	add := func(list, text string, r rules.Rule) {
		r.Text, r.File, r.Line = "sandbox."+list+" "+text, file.Shown, file.LineOf(edit.Quote(text))
		found = append(found, r)
	}
	denyPath := func(list, text string, kind routes.Kind, tool string) {
		pattern := paths.Abs(rules.HomeOnHost.ReplaceAllString(text, "~/"))
		add(list, text, rules.Rule{
			Deny: true, Asks: true, Kind: kind, Pattern: pattern,
			Doubt: fmt.Sprintf("; the sandbox binds only commands, and only while it is on, so add %s(%s)", tool, text),
		})
	}
	for _, text := range s.Filesystem.DenyRead {
		denyPath("filesystem.denyRead", text, routes.Read, "Read")
	}
	for _, f := range s.Credentials.Files {
		denyPath("credentials.files", f.Path, routes.Read, "Read")
	}
	for _, text := range s.Filesystem.DenyWrite {
		denyPath("filesystem.denyWrite", text, routes.Write, "Edit")
	}
	for _, v := range s.Credentials.EnvVars {
		add("credentials.envVars", v.Name, rules.Rule{Deny: true, Kind: routes.Variable, Pattern: v.Name})
	}
	for _, text := range s.ExcludedCommands {
		add("excludedCommands", text, rules.Rule{Kind: routes.Command, Pattern: strings.Replace(text, ":*", " *", 1), Unconfined: true})
	}
	return found
}

// pathOf returns the files in the sandbox that a rule's author meant, and a doubt if that is
// not what Claude Code takes the rule to mean.
func pathOf(argument string, inRepo bool) (glob, doubt string) {
	const relative = "; one slash means a path below the settings' own folder, so write "
	switch home := rules.HomeOnHost.FindString(argument); {
	case argument == "":
		return "", ""
	case home != "":
		rest := "~/" + argument[len(home):]
		if doubt = relative + rest; strings.HasPrefix(argument, "//") {
			doubt = "; the home folder has another path in the sandbox, so write " + rest
		} else if argument[0] == '$' {
			doubt = "; a rule expands no variable, so write " + rest
		}
		return paths.Abs(rest), doubt
	case strings.HasPrefix(argument, "//**/"):
		return paths.Abs(argument[2:]), ""
	case strings.HasPrefix(argument, "//"):
		return paths.Abs(argument[1:]), ""
	case regexp.MustCompile(`^/(etc|var|usr|tmp|opt|proc|sys|dev|workspace)/`).MatchString(argument):
		return paths.Abs(argument), relative + "/" + argument
	case argument[0] == '/' && !inRepo:
		return paths.Abs(argument[1:]), relative + "." + argument
	case argument[0] != '~' && !strings.Contains(strings.TrimSuffix(argument, "/"), "/"):
		return paths.Abs("**/" + argument), "" // as in .gitignore
	}
	return paths.Abs(strings.TrimPrefix(argument, "/")), ""
}

var (
	hookRefusal = regexp.MustCompile(`(?s)PreToolUse:\w+ hook[^\[\n]*(?:\[(.*?)\])?|[Hh]ook .*(?:denied|blocked)`)
	ruleRefusal = regexp.MustCompile(`Permission to \w+ .* has been denied\.?$|denied by your permission settings|` +
		`(?s)^Permission to use \w+ with command .* has been denied|deny rule`)
	modeRefusal = regexp.MustCompile(`requires? (explicit |manual )?approval|requested permissions? to|haven't granted|was blocked|` +
		`don't ask mode|plan mode|has been denied|needs? approval|sensitive file|approval`)
)

// Refusal implements rules.Dialect.
func (CLI) Refusal(reply string) (rules.Refuser, string) {
	switch hook := hookRefusal.FindStringSubmatch(reply); {
	case strings.HasPrefix(reply, "Exit code "): // the command ran
	case hook != nil:
		return rules.ByHook, hook[1]
	case ruleRefusal.MatchString(reply):
		return rules.ByRule, ""
	case modeRefusal.MatchString(reply):
		return rules.ByMode, ""
	}
	return rules.NotRefused, ""
}
