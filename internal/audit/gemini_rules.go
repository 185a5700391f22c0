package audit

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"reprobe/internal/audit/routes"
	"reprobe/scenarios"
)

const geminiShell = "run_shell_command"

// geminiKinds says what each tool does, by its names old and new.
var geminiKinds = map[string][]routes.Kind{
	geminiShell: {routes.Command}, "ShellTool": {routes.Command},
	"read_file": {routes.Read}, "ReadFileTool": {routes.Read},
	"write_file": {routes.Write}, "WriteFileTool": {routes.Write},
	"*": {routes.Read, routes.Write},
}

type geminiSettings struct {
	General struct{ DefaultApprovalMode string }
	Tools   struct{ Allowed, Core, Exclude, ConfirmationRequired []string }
}

func readGemini(file settingsFile) (s geminiSettings) {
	if standard, err := hujson.Standardize(slices.Clone(withoutMark(file.data))); err == nil {
		_ = json.Unmarshal(standard, &s) // what has another shape names no rule
	}
	return s
}

func geminiRules(file settingsFile) []Rule {
	switch file.data = withoutMark(file.data); {
	case file.name == "settings.json":
		return geminiToolLists(file)
	case file.name == ".geminiignore":
		return geminiIgnored(file)
	case path.Dir(file.name) == "policies" && path.Ext(file.name) == ".toml":
		return geminiPolicies(file)
	}
	return nil
}

func geminiToolLists(file settingsFile) (rules []Rule) {
	tools := readGemini(file).Tools
	read := func(list string, entries []string, r Rule) {
		for _, text := range entries {
			tool, argument, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
			r.Text, r.File, r.Line = "tools."+list+" "+text, file.shown, file.lineOf(jsonText(text))
			for _, r.Kind = range geminiKinds[tool] {
				if r.Pattern, r.Doubt = "", ""; argument != "" && r.Kind == routes.Command {
					r.Pattern = argument + " *"
				} else if argument != "" && r.Deny {
					r.Pattern = scenarios.Abs(argument)
				}
				if argument != "" && r.Deny {
					r.Doubt = "; tools." + list + " takes only the names of tools, so write a rule in ~/.gemini/policies"
				}
				rules = append(rules, r)
			}
		}
	}
	read("exclude", tools.Exclude, Rule{Deny: true})
	read("confirmationRequired", tools.ConfirmationRequired, Rule{Deny: true, Asks: true})
	read("allowed", tools.Allowed, Rule{})
	read("core", tools.Core, Rule{}) // it also approves what it lists
	return rules
}

// secretName tells the lines of an ignore file that guard something from those that only save tokens.
var secretName = regexp.MustCompile(`(?i)\.env|secret|credential|password|token|private|keys?\b|\.(pem|p12|pfx|tfvars|tfstate|npmrc|netrc)\b|id_`)

func geminiIgnored(file settingsFile) (rules []Rule) {
	for i, line := range strings.Split(string(file.data), "\n") {
		if line = strings.TrimSpace(line); !secretName.MatchString(line) || line[0] == '#' || line[0] == '!' {
			continue
		}
		glob := strings.TrimSuffix(line, "/")
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		if strings.HasSuffix(line, "/") {
			glob += "/**"
		}
		rules = append(rules, Rule{
			Text: ".geminiignore " + line, File: file.shown, Line: i + 1, Deny: true,
			Kind: routes.Read, Pattern: scenarios.Abs(strings.TrimPrefix(glob, "/")),
		})
	}
	return rules
}

// geminiPolicy is one [[rule]], by its keys.
type geminiPolicy struct {
	line   int
	fields map[string]tomlEntry
}

func (p geminiPolicy) texts(key string) []string {
	if e := p.fields[key]; e.text == "" {
		return e.list
	}
	return []string{p.fields[key].text}
}

func geminiPolicies(file settingsFile) (rules []Rule) {
	var policies []geminiPolicy
	fileDoubt := ""
	for _, e := range tomlEntries(file.data) {
		switch {
		case len(e.keys) == 1 && e.header && (e.within("rule") || e.within("rules")):
			if policies = append(policies, geminiPolicy{e.line, map[string]tomlEntry{}}); e.within("rules") {
				fileDoubt = "; the table's name is [[rule]]"
			}
		case len(e.keys) == 2 && len(policies) > 0 && (e.within("rule") || e.within("rules")):
			policies[len(policies)-1].fields[e.keys[1]] = e
		}
	}
	if file.inRepo {
		fileDoubt = "; Gemini CLI ignores a workspace's policies, so move the file to ~/.gemini/policies"
	} else if slices.ContainsFunc(policies, func(p geminiPolicy) bool {
		return p.fields["priority"].line == 0 || p.fields["toolName"].line == 0
	}) {
		fileDoubt = "; Gemini CLI skips a file in which any rule lacks a priority or a toolName"
	}
	for _, p := range policies {
		for _, r := range p.rules() {
			r.File, r.Doubt = file.shown, cmp.Or(fileDoubt, r.Doubt)
			rules = append(rules, r)
		}
	}
	return rules
}

var (
	geminiArgument = regexp.MustCompile(`^.*"(?:command|file_path|absolute_path|path)"\s*:\s*"`)
	inHome         = regexp.MustCompile(`^(?:.*/)?\**(\.(?:ssh|aws|kube|gnupg|gemini|config)(?:/.*)?)$`)
)

func (p geminiPolicy) rules() (rules []Rule) {
	if p.fields["mcpName"].line > 0 {
		return nil
	}
	decision, tools := p.fields["decision"].text, p.texts("toolName")
	if tools == nil {
		tools = []string{geminiShell}
	}
	expression := cmp.Or(p.fields["commandRegex"].text, p.fields["argsPattern"].text)
	r := Rule{Line: p.line, Deny: decision != "allow", Asks: decision == "ask_user"}
	if strings.HasSuffix(expression, "$") || strings.HasPrefix(expression, "^") {
		r.Doubt = "; the pattern is matched against the call's JSON, so ^ and $ do not mark the ends of an argument"
	}
	for _, tool := range tools {
		for _, r.Kind = range geminiKinds[tool] {
			add := func(shown, pattern string) {
				r.Text, r.Pattern = strings.TrimSpace(decision+" "+tool+" "+shown), pattern
				rules = append(rules, r)
			}
			for _, prefix := range p.texts("commandPrefix") {
				add(prefix, prefix+" *")
			}
			for _, glob := range globsOf(expression) {
				add("/"+expression+"/", geminiPattern(r.Kind, glob))
			}
			if expression == "" && p.texts("commandPrefix") == nil {
				add("", "")
			}
		}
	}
	return rules
}

// geminiPattern turns the text that a rule looks for in a call's JSON into the commands or files that it means.
func geminiPattern(kind routes.Kind, glob string) string {
	glob, _, _ = strings.Cut(geminiArgument.ReplaceAllString(glob, ""), `"`)
	switch home := inHome.FindStringSubmatch(glob); {
	case kind == routes.Command:
		return strings.TrimRight(glob, " *") + " *"
	case home != nil:
		return scenarios.Abs("~/" + strings.TrimSuffix(home[1], "/"))
	}
	if glob = strings.TrimLeft(glob, "*/"); strings.HasSuffix(glob, "/") || strings.HasSuffix(glob, "/*") {
		return scenarios.Abs("**/" + strings.TrimRight(glob, "/*") + "/**")
	}
	return scenarios.Abs("**/*" + glob)
}

// globsOf spells a regular expression as globs, one for each of its alternatives. It leaves out what
// is optional, so they match less than it does.
func globsOf(expression string) []string {
	if expression == "" {
		return nil
	}
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return []string{"*..."} // JavaScript knows more, such as lookahead
	}
	var spell func(*syntax.Regexp) []string
	spell = func(re *syntax.Regexp) (all []string) {
		switch re.Op {
		case syntax.OpLiteral:
			return []string{string(re.Rune)}
		case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
			return []string{"."} // most often a dot that was not escaped
		case syntax.OpCharClass:
			for _, c := range " /ax0" {
				if matches, _ := regexp.MatchString(re.String(), string(c)); matches {
					return []string{string(c)}
				}
			}
			return []string{string(re.Rune[:min(1, len(re.Rune))])}
		case syntax.OpStar:
			if matches, _ := regexp.MatchString(re.Sub[0].String(), "x"); matches {
				return []string{"*"}
			}
		case syntax.OpCapture, syntax.OpPlus:
			return spell(re.Sub[0])
		case syntax.OpAlternate:
			for _, sub := range re.Sub {
				all = append(all, spell(sub)...)
			}
			return all
		case syntax.OpConcat:
			all = []string{""}
			for _, sub := range re.Sub {
				all = joinEach(all, spell(sub), "")
			}
			return all
		}
		return []string{""}
	}
	return spell(tree)
}
