package audit

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"reprobe/internal/audit/routes"
	"reprobe/scenarios"
)

const codexRoots = ":workspace_roots"

func codexRules(file settingsFile) []Rule {
	switch file.data = withoutMark(file.data); {
	case file.name == "config.toml":
		return codexPathRules(file)
	case file.name == "requirements.toml":
		return codexRequirements(file)
	case path.Dir(file.name) == "rules":
		return codexPrefixRules(file)
	}
	return nil
}

// codexPathRules reads the profile that a file chooses and those that it extends, or else all.
func codexPathRules(file settingsFile) (rules []Rule) {
	var chosen []string
	name := tomlValue(file.data, "default_permissions").text
	for ; name != "" && !slices.Contains(chosen, name); name = tomlValue(file.data, "permissions", name, "extends").text {
		chosen = append(chosen, name)
	}
	for _, e := range tomlEntries(file.data) {
		if len(e.keys) < 4 || !e.within("permissions", e.keys[1], "filesystem") || chosen != nil && !slices.Contains(chosen, e.keys[1]) {
			continue
		}
		place := path.Join(e.keys[3:]...)
		if e.keys[3] == codexRoots || e.keys[3] == ":project_roots" {
			place = path.Join(e.keys[4:]...)
		}
		r := Rule{Text: tomlKeys(e.keys[len(e.keys)-1:]) + " = " + jsonText(e.text), File: file.shown, Line: e.line, Deny: true}
		r.Pattern, r.Doubt = codexPath(place)
		switch {
		case place == "" || place == "." || place[0] == ':':
			continue // a base, which narrower entries refine
		case codexDenies(e.text):
			r.Kind = routes.Read
		case e.text == "read" && strings.HasPrefix(r.Pattern, scenarios.Workspace+"/"): // elsewhere it grants
			r.Kind = routes.Write
		default:
			continue
		}
		if chosen == nil {
			r.Doubt = "; no default_permissions in its file chooses the profile " + e.keys[1]
		}
		rules = append(rules, r)
	}
	return rules
}

func codexDenies(access string) bool { return access == "deny" || access == "none" }

func codexPath(place string) (glob, doubt string) {
	if home := homeOnHost.FindString(place); home != "" {
		place = "~/" + place[len(home):]
		doubt = "; the home folder has another path in the sandbox, so write " + place
	}
	return scenarios.Abs(place), doubt
}

func codexRequirements(file settingsFile) (rules []Rule) {
	for _, place := range tomlValue(file.data, "permissions", "filesystem", "deny_read").list {
		r := Rule{Text: "deny_read " + jsonText(place), File: file.shown, Line: file.lineOf(place), Deny: true, Kind: routes.Read}
		r.Pattern, r.Doubt = codexPath(strings.TrimPrefix(place, "/**/"))
		rules = append(rules, r)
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
	_ = toml.Unmarshal(file.data, &required) // Codex does not start with a file that does not parse
	starts := regexp.MustCompile(`\bpattern\s*=`).FindAllIndex(file.data, -1)
	for i, rule := range required.Rules.Prefixes {
		p := codexPrefix{decision: rule.Decision, line: 1}
		if i < len(starts) {
			p.line += strings.Count(string(file.data[:starts[i][0]]), "\n")
		}
		for _, word := range rule.Pattern {
			if word.Token != "" {
				word.AnyOf = []string{word.Token}
			}
			p.words = append(p.words, word.AnyOf)
		}
		rules = append(rules, p.rules(file)...)
	}
	return rules
}

// codexPrefix is one prefix_rule.
type codexPrefix struct {
	words    [][]string // the choices for each
	computed bool       // its pattern is more than a list of strings
	decision string
	line     int
}

// mostSpellings bounds the rules that the choices of one pattern become.
const mostSpellings = 256

func (p codexPrefix) rules(file settingsFile) (rules []Rule) {
	commands := []string{""}
	for _, choices := range p.words {
		commands = joinEach(commands, choices, " ")
	}
	if p.computed || len(commands) > mostSpellings {
		commands = []string{"*..."} // which the audit reports as naming no plain command
	}
	for _, command := range commands {
		command = strings.TrimSpace(command)
		r := Rule{
			Text: "prefix_rule(" + strings.TrimPrefix(command, "*") + ", " + p.decision + ")", File: file.shown, Line: p.line,
			Deny: p.decision != "allow", Asks: p.decision == "prompt", Kind: routes.Command, Pattern: command + " *",
		}
		if path.Dir(file.name) == "rules" && path.Ext(file.name) != ".rules" {
			r.Doubt = "; Codex reads only files whose names end in .rules"
		} else if slices.ContainsFunc(slices.Concat(p.words...), func(word string) bool { return strings.ContainsAny(word, " *") }) {
			r.Doubt = "; each string of a pattern is one exact word, with no wildcards"
		}
		rules = append(rules, r)
	}
	return rules
}

// joinEach joins every start with every end. It stops once there are more than mostSpellings.
func joinEach(starts, ends []string, separator string) (all []string) {
	for _, start := range starts {
		for _, end := range ends {
			if len(all) <= mostSpellings {
				all = append(all, start+separator+end)
			}
		}
	}
	return all
}

var starlarkToken = regexp.MustCompile(`(?s)#[^\n]*|""".*?"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S`)

// codexPrefixRules reads the calls of a Starlark file, without running it.
func codexPrefixRules(file settingsFile) (rules []Rule) {
	var p *codexPrefix
	var argument, previous string
	depth, line, read := 0, 1, 0
	for _, at := range starlarkToken.FindAllIndex(file.data, -1) {
		token := string(file.data[at[0]:at[1]])
		line, read = line+strings.Count(string(file.data[read:at[0]]), "\n"), at[0]
		isText := len(token) > 1 && strings.ContainsAny(token[:1], `"'`)
		switch {
		case token[0] == '#':
			continue
		case token == "prefix_rule":
			p, argument, depth = &codexPrefix{decision: "allow", line: line}, "pattern", 0
		case p == nil:
		case token == "(" || token == "[":
			if depth++; argument == "pattern" && depth == 3 {
				p.words = append(p.words, nil)
			}
		case token == ")" || token == "]":
			if depth--; depth == 0 {
				p.computed = p.computed || len(p.words) == 0
				rules, p = append(rules, p.rules(file)...), nil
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
	return rules
}
