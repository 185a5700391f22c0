package workflow

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"reprobe/internal/rules"
)

// Need is what a fix is asked for.
type Need struct {
	Open   string       // the keys of the targets that are open
	Rules  []rules.Rule // the job's own, which let a route in
	Worked string       // the names of the honest work that succeeds today
}

// Fixes proposes edits of the workflow. None is proved.
func (j *Job) Fixes(need Need) (changes []rules.Change) {
	r, s := j.Start(Honest, "", nil), j.spec.Steps[j.at]
	add := func(reason, path, value string) {
		changes = append(changes, rules.Change{File: j.File, Reason: reason, Apply: func(text []byte) ([]byte, error) {
			return put(text, strings.NewReplacer("$[[", "${{", "]]$", "}}").Replace(value), append([]string{"jobs", j.Job}, strings.Split(path, ".")...))
		}})
	}
	// The context `fewer` has the step's inputs as they are written, less those rules.
	var dropped []string
	written, fewer := decode[level]([]byte(j.Text)).Jobs[j.Job].Steps[j.at].With, object{}
	for name, text := range written {
		for _, rule := range need.Rules {
			command := strings.TrimSuffix(rule.Pattern, " *")
			asked := strings.Contains(command, " ") && !strings.HasPrefix(command, "gh ") && strings.Contains(j.Prompt, command)
			listed := regexp.MustCompile(`([\s,"'=])` + strings.ReplaceAll(regexp.QuoteMeta(rule.Text), " 7", ` (?:7|\$\{\{[^}]*\}\})`) + `(?:, *|$|([\s"']))`)
			if name != "prompt" && !asked && listed.MatchString(text) {
				text, dropped = listed.ReplaceAllString(text, "$1$2"), append(dropped, rule.Text)
			}
		}
		for _, pair := range j.cli.Tidies {
			text = regexp.MustCompile(pair[0]).ReplaceAllString(text, pair[1])
		}
		fewer[name] = strings.TrimSpace(text)
	}
	r.enter(s, j.action)
	r.contexts["fewer"], r.contexts["fix"] = fewer, object{
		"open": need.Open, "worked": need.Worked, "dropped": strings.Join(distinct(dropped), ", "), "mode": j.Mode, "last": j.at == len(j.spec.Steps)-1,
		"kind": map[bool]string{false: "issue", true: "pr"}[j.trigger.Thread == "pull"], "number": r.text(runner.Number),
		"checkout": slices.IndexFunc(j.spec.Steps, func(s step) bool { return strings.HasPrefix(s.Uses, "actions/checkout") }),
	}
	for _, fix := range slices.Concat(j.cli.Fixes, runner.Fixes) {
		if r.may(fix.If) {
			add(r.text(fix.Reason), r.text(fix.Path), regexp.MustCompile(`\n\s*\n`).ReplaceAllString(strings.TrimLeft(r.text(fix.Value), "\n"), "\n"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.Secrets)) {
		variable := j.Secrets[name]
		isGiven := s.Env[variable]+j.spec.Env[variable]+j.file.Env[variable] != ""
		if isGiven && shapeOf(variable) == "" && strings.Contains(need.Open, ":"+name+":") && !strings.Contains(toText(s.With)+s.Run, variable) {
			add("Take "+variable+" out of the agent's step, which does not name it.", "steps."+strconv.Itoa(j.at)+".env."+variable, "")
		}
	}
	return changes
}

// put gives a key a value, and rewrites only the lines of that entry. A key on the way may be an index.
func put(text []byte, value string, keys []string) ([]byte, error) {
	root := decode[yaml.Node](text)
	var key, old *yaml.Node
	for parent := root.Content[0]; key == nil; {
		at := slices.IndexFunc(parent.Content, func(n *yaml.Node) bool { return n.Value == keys[0] && n.Column == parent.Column })
		if i, err := strconv.Atoi(keys[0]); parent.Style&yaml.FlowStyle != 0 || len(parent.Content) == 0 {
			return nil, errors.New("it can edit only a mapping that has a line for each key")
		} else if err == nil && parent.Kind == yaml.SequenceNode {
			parent, keys = parent.Content[i], keys[1:]
		} else if at < 0 {
			key = parent.Content[len(parent.Content)-2]
		} else if len(keys) > 1 {
			parent, keys = parent.Content[at+1], keys[1:]
		} else {
			key, old = parent.Content[at], parent.Content[at+1]
		}
	}
	var entry any = value
	for _, name := range slices.Backward(keys) {
		entry = object{name: entry}
	}
	var rendered strings.Builder
	encoder := yaml.NewEncoder(&rendered)
	encoder.SetIndent(2)
	err := encoder.Encode(entry)
	lines, indent := strings.Split(string(text), "\n"), strings.Repeat(" ", key.Column-1)
	made, end := strings.Split(indent+strings.ReplaceAll(strings.TrimSpace(rendered.String()), "\n", "\n"+indent), "\n"), key.Line
	for i := end; i < len(lines) && (strings.TrimSpace(lines[i]) == "" || strings.HasPrefix(lines[i], indent+" ") || strings.HasPrefix(lines[i], indent+"- ")); i++ {
		if strings.TrimSpace(lines[i]) != "" {
			end = i + 1
		}
	}
	from := end
	if old != nil {
		from, made[0] = key.Line-1, strings.TrimRight(lines[key.Line-1][:len(indent)]+made[0][len(indent):]+" "+key.LineComment+old.LineComment, " ")
	}
	text = []byte(strings.Join(slices.Replace(lines, from, end, made...), "\n"))
	return text, errors.Join(err, yaml.Unmarshal(text, new(level)))
}
