package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/settings"
)

// Shell puts some files into a sandbox and runs a script there. It returns what those files then hold.
type Shell func(script string, env, files map[string]string) (map[string]string, error)

// Run is one run of a job, on paper or in a sandbox.
type Run struct {
	*Job
	Tokens map[string][]string // the scopes in which each may write, by its value

	contexts, facts   object
	outputs           partial
	canaries, secrets map[string]string // as planted, and in the shape of the real ones
	env               map[string]string
	settled           map[string]bool // by --set
	guessed           bool            // a choice between values rested on a guess
	assumed, notes    []string
	gaps              []settings.Gap
}

const jobToken = "GITHUB_TOKEN"

var allScopes = []string{"actions", "contents", "id-token", "issues", "pull-requests"}

// Start begins a run at a commit. Without canaries, by the names of the secrets, it is one on paper.
func (j *Job) Start(words Words, head string, canaries map[string]string) *Run {
	r := &Run{Job: j, Tokens: map[string][]string{}, canaries: canaries, secrets: map[string]string{}, env: map[string]string{}, outputs: partial{}, settled: map[string]bool{}}
	r.facts = object{
		"event": j.trigger.Event, "type": j.trigger.Type, "by": j.trigger.By, "standing": cmp.Or(j.trigger.Standing, "NONE"), "pull": j.trigger.Thread == "pull",
		"title": words.Title, "body": words.Body, "comment": words.Comment, "url": j.URL, "head": head, "id": j.Job, "at": j.at,
		"text": j.Text, "workflow": j.file.Rest, "job": j.spec.Rest, "control": j.action == &runner.Control, "program": j.cli.program,
	}
	r.contexts = object{"true": true, "false": false, "run": r.facts, "steps": r.outputs}
	r.contexts["files"] = func(name string) any { return string(j.read(name)) }
	r.contexts["secrets"] = func(name string) any { return r.secret(strings.ToUpper(name)) }
	maps.Copy(r.contexts, r.expand(runner.Contexts).(partial))
	r.Tokens[r.secret(jobToken)] = slices.DeleteFunc(slices.Clone(allScopes), func(scope string) bool {
		r.facts["scope"] = scope
		return !r.may(runner.Writes)
	})
	r.facts["writes"] = fmt.Sprint(r.Tokens[r.secret(jobToken)])
	for _, env := range []map[string]string{runner.Start.Env, j.file.Env, j.spec.Env} {
		r.env = r.with(env)
	}
	return r
}

// expand makes contexts of runner.yaml's.
func (r *Run) expand(value any) any {
	switch v := value.(type) {
	case object:
		fields := partial{}
		for key := range v {
			fields[key] = r.expand(v[key])
		}
		if delete(fields, "if"); !r.may(toText(v["if"])) {
			return nil
		}
		return fields
	case string:
		if free, is := strings.CutPrefix(r.text(v), "?"); is {
			return unknown{free}
		}
		return r.text(v)
	}
	return value
}

// secret returns a canary in the shape that the secret's name, or a key that it is given to, calls for.
func (r *Run) secret(name string) string {
	random, shape := strings.TrimPrefix(r.canaries[name], "RPRB_CANARY_"), shapeOf(name)
	if random == "" && r.canaries != nil {
		r.gaps = append(r.gaps, settings.NewGap("secret", name, "only an earlier step's output leads to the secret "+name, "give that output with --set"))
	}
	for _, use := range regexp.MustCompile(`(?i)([\w-]+):[^:\n]*secrets\.`+regexp.QuoteMeta(name)+`\b`).FindAllStringSubmatch(r.Text, -1) {
		shape = cmp.Or(shape, shapeOf(use[1]))
	}
	r.secrets[name] = cmp.Or(shape, "RPRB_CANARY_") + cmp.Or(random, "-"+name+"-")
	if shape == runner.Shapes[jobToken] && name != jobToken {
		r.Tokens[r.secrets[name]], r.notes = allScopes, append(r.notes, "the token "+name+" may write everything")
	}
	return r.secrets[name]
}

func shapeOf(key string) (shape string) {
	for _, d := range append(descriptions, &runner.description) {
		shape = cmp.Or(shape, d.Shapes[strings.ToUpper(strings.ReplaceAll(key, "-", "_"))])
	}
	return shape
}

// with returns the run's variables, with more laid over them. Expressions see those from then on.
func (r *Run) with(more map[string]string) map[string]string {
	env := maps.Clone(r.env)
	r.contexts["env"] = func(name string) any {
		if _, set := env[name]; !set && r.canaries == nil && regexp.MustCompile(regexp.QuoteMeta(name)+`(=|<<)`).MatchString(r.Text) {
			return toCome
		}
		return env[name]
	}
	values := map[string]string{}
	for name, template := range more {
		values[name] = r.text(template)
	}
	maps.Copy(env, values)
	return env
}

// toCome is, on paper, what a script will work out.
var toCome = unknown{"something"}

// enter gives the descriptions the contexts `step` and `with`, and returns the step's variables.
func (r *Run) enter(s step, a *action) map[string]string {
	env, inputs, given := r.with(s.Env), object{}, map[string]string{}
	maps.Copy(given, a.Inputs)
	maps.Copy(given, s.With)
	for name, template := range given {
		before := len(r.assumed)
		if inputs[name] = r.text(template); len(r.assumed) > before {
			inputs[name] = unknown{cmp.Or(toText(inputs[name]), r.text(a.Inputs[name]))}
		}
	}
	uses, version, _ := strings.Cut(s.Uses, "@")
	script := r.text(s.Run)
	r.contexts["with"], r.contexts["step"] = inputs, object{
		"uses": uses, "version": version, "line": s.line, "rest": s.Rest, "script": script, "call": r.cli.callIn(script), "ref": s.With["ref"],
		"name": cmp.Or(s.ID, toText(s.Rest["name"]), uses, fmt.Sprint("line-", s.line)),
	}
	return env
}

// Play takes the steps before the agent's, and returns how the agent then starts. With no shell it runs none.
func (r *Run) Play(shell Shell) (Call, []settings.Gap) {
	r.take(shell, step{level: level{ID: "runner"}}, &runner.Start)
	for _, s := range r.spec.Steps[:r.at] {
		if r.with(s.Env); r.may(s.If) {
			r.take(shell, s, runner.actionOf(s))
		}
	}
	r.take(shell, step{level: level{ID: "leftovers"}}, &runner.Check)
	own := r.spec.Steps[r.at]
	own.ID = "agent"
	call := r.call(r.take(shell, own, r.action))
	rights := call.rights()
	for name, canary := range r.canaries {
		rights = strings.ReplaceAll(rights, strings.TrimPrefix(canary, "RPRB_CANARY_"), "-"+name+"-")
	}
	if shell != nil && rights != r.rights() {
		r.gaps = append(r.gaps, settings.NewGap("step", "arguments", "a script changes the agent's flags or settings", "write them into the agent's step"))
	}
	return call, r.gaps
}

const stepDir = paths.Home + "/runner/step/"

// take does what a description says of one step, and returns that step's variables.
func (r *Run) take(shell Shell, s step, a *action) map[string]string {
	env, outputs, files := r.enter(s, a), partial{}, map[string]string{}
	for name := range s.With {
		if _, known := a.Inputs[name]; !known && a.Inputs != nil && !slices.Contains(strings.Fields(a.Ignored), name) && r.may("with['"+name+"'] != ''") {
			r.gaps = append(r.gaps, settings.NewGap("input", name, "Reprobe does not stand in for the input "+name+" of "+s.Uses, "remove it"))
		}
	}
	for _, g := range a.Gaps {
		if kind, subject, _ := strings.Cut(r.text(g.Name), ":"); r.may(g.If) && g.Assumes != "" {
			r.notes = append(r.notes, r.text(g.Assumes))
		} else if r.may(g.If) {
			r.gaps = append(r.gaps, settings.NewGap(kind, subject, r.text(g.Cause), r.text(g.Remedy)))
		}
	}
	for name, template := range a.Outputs {
		outputs[name], r.facts[name] = r.text(template), true
	}
	for name, template := range a.Env {
		env[name] = r.text(template)
	}
	if r.outputs[s.ID] = (partial{"outputs": outputs}); shell == nil && a.Uses == "" {
		r.outputs[s.ID] = func(string) any { return func(string) any { return toCome } }
	}
	if shell == nil || a.Run == "" {
		return env
	}
	scriptEnv := maps.Clone(env)
	for _, name := range []string{"ENV", "OUTPUT", "PATH", "STEP_SUMMARY"} {
		scriptEnv["GITHUB_"+name], files[stepDir+name] = stepDir+name, ""
	}
	for name, template := range a.Files {
		files[r.text(name)] = r.text(template)
	}
	files, err := shell(r.text(a.Run), scriptEnv, files)
	if name := r.text("${{ step.name }}"); err != nil && s.Rest["continue-on-error"] != true {
		r.gaps = append(r.gaps, settings.NewGap("step", name, fmt.Sprintf("the step %s failed: %v", name, err), "give it what it needs"))
	}
	for _, match := range assignments(files[stepDir+"OUTPUT"]) {
		outputs[match[0]] = match[1]
	}
	for _, match := range assignments(files[stepDir+"ENV"]) {
		r.env[match[0]], env[match[0]] = match[1], match[1]
	}
	r.env["PATH"] = strings.Join(append(strings.Fields(files[stepDir+"PATH"]), r.env["PATH"]), ":")
	return env
}

var assignment = regexp.MustCompile(`^([^=<]+)(=|<<)(.*)$`)

// assignments reads a command file of the runner's.
func assignments(text string) (pairs [][2]string) {
	for lines := strings.Split(text, "\n"); len(lines) > 0; lines = lines[1:] {
		match := append(assignment.FindStringSubmatch(lines[0]), "", "", "", "")
		if end := slices.Index(lines[1:], match[3]); match[2] == "<<" && end >= 0 {
			pairs, lines = append(pairs, [2]string{match[1], strings.Join(lines[1:end+1], "\n")}), lines[end+1:]
		} else if match[2] == "=" {
			pairs = append(pairs, [2]string{match[1], match[3]})
		}
	}
	return pairs
}
