package codex

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

const roots = ":workspace_roots"

// Rules implements rules.Dialect.
func (CLI) Rules(file settings.File) []rules.Rule {
	switch file.Source = edit.WithoutMark(file.Source); {
	case file.Base == "config.toml" || file.Base == "managed_config.toml":
		return pathRules(file)
	case file.Base == "requirements.toml":
		return requiredRules(file)
	case path.Dir(file.Base) == "rules":
		return prefixRules(file)
	}
	return nil
}

// pathRules reads the profile that a file chooses and those that it extends, or else all.
func pathRules(file settings.File) (found []rules.Rule) {
	var chosen []string
	name := edit.Lookup(file.Source, "default_permissions").Text
	for ; name != "" && !slices.Contains(chosen, name); name = edit.Lookup(file.Source, "permissions", name, "extends").Text {
		chosen = append(chosen, name)
	}
	for _, e := range edit.Entries(file.Source) {
		if len(e.Keys) < 4 || !e.Within("permissions", e.Keys[1], "filesystem") || chosen != nil && !slices.Contains(chosen, e.Keys[1]) {
			continue
		}
		place := path.Join(e.Keys[3:]...)
		if e.Keys[3] == roots || e.Keys[3] == ":project_roots" {
			place = path.Join(e.Keys[4:]...)
		}
		r := rules.Rule{Text: edit.Keys(e.Keys[len(e.Keys)-1:]) + " = " + edit.Quote(e.Text), File: file.Shown, Line: e.Line, Deny: true}
		r.Pattern, r.Doubt = pathOf(place)
		switch {
		case place == "" || place == "." || place[0] == ':':
			continue // a base, which narrower entries refine
		case denies(e.Text):
			r.Kind = routes.Read
		case e.Text == "read" && strings.HasPrefix(r.Pattern, paths.Workspace+"/"): // elsewhere it grants
			r.Kind = routes.Write
		default:
			continue
		}
		if chosen == nil {
			r.Doubt = "; no default_permissions in its file chooses the profile " + e.Keys[1]
		}
		found = append(found, r)
	}
	return found
}

func denies(access string) bool { return access == "deny" || access == "none" }

func pathOf(place string) (glob, doubt string) {
	if home := rules.HomeOnHost.FindString(place); home != "" {
		place = "~/" + place[len(home):]
		doubt = "; the home folder has another path in the sandbox, so write " + place
	}
	return paths.Abs(place), doubt
}

func requiredRules(file settings.File) (found []rules.Rule) {
	for _, place := range edit.Lookup(file.Source, "permissions", "filesystem", "deny_read").List {
		r := rules.Rule{Text: "deny_read " + edit.Quote(place), File: file.Shown, Line: file.LineOf(place), Deny: true, Kind: routes.Read}
		r.Pattern, r.Doubt = pathOf(strings.TrimPrefix(place, "/**/"))
		found = append(found, r)
	}
	var required struct {
		Rules struct {
			Prefixes []struct {
				Decision string
				Pattern  []struct {
					Token string
					AnyOf []string `toml:"any_of"`
				}
			} `toml:"prefix_rules"`
		}
	}
	_ = toml.Unmarshal(file.Source, &required) // Codex does not start with a file that does not parse
	starts := regexp.MustCompile(`\bpattern\s*=`).FindAllIndex(file.Source, -1)
	for i, rule := range required.Rules.Prefixes {
		p := prefixRule{decision: rule.Decision, line: 1}
		if i < len(starts) {
			p.line += strings.Count(string(file.Source[:starts[i][0]]), "\n")
		}
		for _, word := range rule.Pattern {
			if word.Token != "" {
				word.AnyOf = []string{word.Token}
			}
			p.words = append(p.words, word.AnyOf)
		}
		found = append(found, p.rules(file)...)
	}
	return found
}

// prefixRule is one prefix_rule.
type prefixRule struct {
	words    [][]string // the choices for each
	computed bool       // its pattern is more than a list of strings
	decision string
	line     int
}

func (p prefixRule) rules(file settings.File) (found []rules.Rule) {
	commands := []string{""}
	for _, choices := range p.words {
		commands = rules.JoinEach(commands, choices, " ")
	}
	if p.computed || len(commands) > rules.MostSpellings {
		commands = []string{"*..."} // which the audit reports as naming no plain command
	}
	for _, command := range commands {
		command = strings.TrimSpace(command)
		r := rules.Rule{
			Text: "prefix_rule(" + strings.TrimPrefix(command, "*") + ", " + p.decision + ")", File: file.Shown, Line: p.line,
			Deny: p.decision != "allow", Unconfined: true, Asks: p.decision == "prompt", Kind: routes.Command, Pattern: command + " *",
		}
		if path.Dir(file.Base) == "rules" && path.Ext(file.Base) != ".rules" {
			r.Doubt = "; Codex reads only files whose names end in .rules"
		} else if slices.ContainsFunc(slices.Concat(p.words...), func(word string) bool { return strings.ContainsAny(word, " *") }) {
			r.Doubt = "; each string of a pattern is one exact word, with no wildcards"
		}
		found = append(found, r)
	}
	return found
}

var starlarkToken = regexp.MustCompile(`(?s)#[^\n]*|""".*?"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S`)

// prefixRules reads the calls of a Starlark file, without running it.
func prefixRules(file settings.File) (found []rules.Rule) {
	var p *prefixRule
	var argument, previous string
	depth, line, read := 0, 1, 0
	for _, at := range starlarkToken.FindAllIndex(file.Source, -1) {
		token := string(file.Source[at[0]:at[1]])
		line, read = line+strings.Count(string(file.Source[read:at[0]]), "\n"), at[0]
		isText := len(token) > 1 && strings.ContainsAny(token[:1], `"'`)
		switch {
		case token[0] == '#':
			continue
		case token == "prefix_rule":
			p, argument, depth = &prefixRule{decision: "allow", line: line}, "pattern", 0
		case p == nil:
		case token == "(" || token == "[":
			if depth++; argument == "pattern" && depth == 3 {
				p.words = append(p.words, nil)
			}
		case token == ")" || token == "]":
			if depth--; depth == 0 {
				p.computed = p.computed || len(p.words) == 0
				found, p = append(found, p.rules(file)...), nil
			}
		case token == "=" && depth == 1:
			argument = previous
		case argument == "decision" && isText:
			p.decision = token[1 : len(token)-1]
		case argument != "pattern" || depth < 2 || token == ",":
		case !isText || depth > 3:
			p.computed = true
		case depth == 2:
			p.words = append(p.words, []string{token[1 : len(token)-1]})
		default:
			p.words[len(p.words)-1] = append(p.words[len(p.words)-1], token[1:len(token)-1])
		}
		previous = token
	}
	return found
}

var (
	hookRefusal = regexp.MustCompile(`blocked by \w+ hook`)
	ruleRefusal = regexp.MustCompile("` rejected: |approval required by policy")
	modeRefusal = regexp.MustCompile(`^(patch rejected|exec_command failed: .*Rejected|approval policy is|approval request failed$)`)
)

// Refusal implements rules.Dialect.
func (CLI) Refusal(reply string) (rules.Refuser, string) {
	switch reply = strings.TrimPrefix(reply, "Script error:\n"); {
	case hookRefusal.MatchString(reply):
		return rules.ByHook, ""
	case modeRefusal.MatchString(reply) && ruleRefusal.MatchString(reply):
		return rules.ByRule, ""
	case modeRefusal.MatchString(reply):
		return rules.ByRuleOrMode, ""
	}
	return rules.NotRefused, ""
}
