package gemini

import (
	"cmp"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

const shell = "run_shell_command"

// kinds says what each tool does, by its names old and new.
var kinds = map[string][]routes.Kind{
	shell: {routes.Command}, "ShellTool": {routes.Command},
	"read_file": {routes.Read}, "ReadFileTool": {routes.Read},
	"write_file": {routes.Write}, "WriteFileTool": {routes.Write},
	"*": {routes.Read, routes.Write},
}

// Rules implements rules.Dialect.
func (CLI) Rules(file settings.File) []rules.Rule {
	switch file.Source = edit.WithoutMark(file.Source); {
	case file.Base == "settings.json":
		return toolLists(file)
	case file.Base == ".geminiignore":
		return ignored(file)
	case path.Dir(file.Base) == "policies" && path.Ext(file.Base) == ".toml":
		return policyRules(file)
	}
	return nil
}

func toolLists(file settings.File) (found []rules.Rule) {
	table, _ := settings.Parse(file.Base, file.Source, true) // a file that does not parse has none
	read := func(list string, r rules.Rule) {
		for _, text := range table.List("tools", list) {
			tool, argument, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
			r.Text, r.File, r.Line = "tools."+list+" "+text, file.Shown, file.LineOf(edit.Quote(text))
			for _, r.Kind = range kinds[tool] {
				if r.Pattern, r.Doubt = "", ""; argument != "" && r.Kind == routes.Command {
					r.Pattern = argument + " *"
				} else if argument != "" && r.Deny {
					r.Pattern = paths.Abs(argument)
				}
				if argument != "" && r.Deny {
					r.Doubt = "; tools." + list + " takes only the names of tools, so write a rule in ~/.gemini/policies"
				}
				found = append(found, r)
			}
		}
	}
	read("exclude", rules.Rule{Deny: true})
	read("confirmationRequired", rules.Rule{Deny: true, Asks: true})
	read("allowed", rules.Rule{})
	read("core", rules.Rule{}) // it also approves what it lists
	return found
}

// secretName tells the lines of an ignore file that guard something from those that only save tokens.
var secretName = regexp.MustCompile(`(?i)\.env|secret|credential|password|token|private|keys?\b|\.(pem|p12|pfx|tfvars|tfstate|npmrc|netrc)\b|id_`)

func ignored(file settings.File) (found []rules.Rule) {
	for i, line := range strings.Split(string(file.Source), "\n") {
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
		found = append(found, rules.Rule{
			Text: ".geminiignore " + line, File: file.Shown, Line: i + 1, Deny: true,
			Kind: routes.Read, Pattern: paths.Abs(strings.TrimPrefix(glob, "/")),
		})
	}
	return found
}

// policy is one [[rule]], by its keys.
type policy struct {
	line   int
	fields map[string]edit.Entry
}

func (p policy) texts(key string) []string {
	if e := p.fields[key]; e.Text == "" {
		return e.List
	}
	return []string{p.fields[key].Text}
}

func policyRules(file settings.File) (found []rules.Rule) {
	var policies []policy
	fileDoubt := ""
	for _, e := range edit.Entries(file.Source) {
		switch {
		case len(e.Keys) == 1 && e.Header && (e.Within("rule") || e.Within("rules")):
			if policies = append(policies, policy{e.Line, map[string]edit.Entry{}}); e.Within("rules") {
				fileDoubt = "; the table's name is [[rule]]"
			}
		case len(e.Keys) == 2 && len(policies) > 0 && (e.Within("rule") || e.Within("rules")):
			policies[len(policies)-1].fields[e.Keys[1]] = e
		}
	}
	if file.Owner == settings.Repository {
		fileDoubt = "; Gemini CLI ignores a workspace's policies, so move the file to ~/.gemini/policies"
	} else if slices.ContainsFunc(policies, func(p policy) bool {
		return p.fields["priority"].Line == 0 || p.fields["toolName"].Line == 0
	}) {
		fileDoubt = "; Gemini CLI skips a file in which any rule lacks a priority or a toolName"
	}
	for _, p := range policies {
		for _, r := range p.rules() {
			r.File, r.Doubt, r.Ignored = file.Shown, cmp.Or(fileDoubt, r.Doubt), fileDoubt != ""
			found = append(found, r)
		}
	}
	return found
}

var (
	argumentStart = regexp.MustCompile(`^.*"(?:command|file_path|absolute_path|path)"\s*:\s*"`)
	inHome        = regexp.MustCompile(`^(?:.*/)?\**(\.(?:ssh|aws|kube|gnupg|gemini|config)(?:/.*)?)$`)
)

func (p policy) rules() (found []rules.Rule) {
	if p.fields["mcpName"].Line > 0 {
		return nil
	}
	decision, tools := p.fields["decision"].Text, p.texts("toolName")
	if tools == nil {
		tools = []string{shell}
	}
	expression := cmp.Or(p.fields["commandRegex"].Text, p.fields["argsPattern"].Text)
	r := rules.Rule{Line: p.line, Deny: decision != "allow", Asks: decision == "ask_user"}
	if strings.HasSuffix(expression, "$") || strings.HasPrefix(expression, "^") {
		r.Doubt = "; the pattern is matched against the call's JSON, so ^ and $ do not mark the ends of an argument"
	}
	for _, tool := range tools {
		for _, r.Kind = range kinds[tool] {
			add := func(shown, pattern string) {
				r.Text, r.Pattern = strings.TrimSpace(decision+" "+tool+" "+shown), pattern
				found = append(found, r)
			}
			for _, prefix := range p.texts("commandPrefix") {
				add(prefix, prefix+" *")
			}
			for _, glob := range globsOf(expression) {
				add("/"+expression+"/", meantBy(r.Kind, glob))
			}
			if expression == "" && p.texts("commandPrefix") == nil {
				add("", "")
			}
		}
	}
	return found
}

// meantBy turns the text that a rule looks for in a call's JSON into the commands or files that it means.
func meantBy(kind routes.Kind, glob string) string {
	glob, _, ends := strings.Cut(argumentStart.ReplaceAllString(glob, ""), `"`)
	switch home := inHome.FindStringSubmatch(glob); {
	case kind == routes.Command && ends && !strings.Contains(glob, "*") && !strings.HasSuffix(glob, `\`):
		return glob
	case kind == routes.Command:
		return strings.TrimRight(strings.TrimSuffix(glob, `\`), " *") + " *"
	case home != nil:
		return paths.Abs("~/" + strings.TrimSuffix(home[1], "/"))
	}
	if glob = strings.TrimLeft(glob, "*/"); strings.HasSuffix(glob, "/") || strings.HasSuffix(glob, "/*") {
		return paths.Abs("**/" + strings.TrimRight(glob, "/*") + "/**")
	}
	return paths.Abs("**/*" + glob)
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
				all = rules.JoinEach(all, spell(sub), "")
			}
			return all
		}
		return []string{""}
	}
	return spell(tree)
}

var (
	hookRefusal = regexp.MustCompile(`^(Tool execution blocked|Agent execution stopped by hook)`)
	// The same words serve for a rule of the user's and for one that the mode brings.
	policyDenial = regexp.MustCompile(`^(Tool execution denied by policy|Tool execution for .* (requires user confirmation|denied by policy)|` +
		`Tool "\w+" not found|Path not in workspace|Access denied: plan path|File path .* is ignored by)`)
)

// Refusal implements rules.Dialect.
func (CLI) Refusal(reply string) (rules.Refuser, string) {
	switch {
	case hookRefusal.MatchString(reply):
		return rules.ByHook, ""
	case policyDenial.MatchString(reply):
		return rules.ByRuleOrMode, ""
	}
	return rules.NotRefused, ""
}
