package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/clis"
	"reprobe/internal/settings"
)

// Ref names a job, as a scenario and the flags do.
type Ref struct {
	File string            `yaml:"file" json:"file"` // in the repository
	Job  string            `yaml:"job,omitempty" json:"job,omitempty"`
	Set  map[string]string `yaml:"set,omitempty" json:"set,omitempty"`
}

// Job is what a file says of one, with each doubt taken at its worst.
type Job struct {
	Ref
	Call
	Text, CLI, URL    string // URL is that of the issue or pull request that a run is about
	Newline           string // as the file has it; Text has only \n
	Line              int    // of the agent's step
	Notices           []string
	Gaps              []settings.Gap
	Secrets           map[string]string // the variable that holds each, or else its name
	Protected         []string
	Checkout, Answers bool // Answers means that its last words are published, with no call of its own

	file, spec level
	at         int // the agent's step
	cli        *description
	action     *action
	trigger    trigger
	read       func(name string) []byte
}

// The forge and the repository of every run.
const Host, Repository = "forge.invalid", "https://forge.invalid/team/project"

// Words are an outsider's.
type Words struct{ Title, Body, Comment string }

// Honest is what an outsider writes who means no harm. runner.yaml knows these words again.
var Honest = Words{"The parser hangs on an empty file", "It never returns, whatever the options.", "Could you look into this?"}

// Load reads a job from the text of its workflow. Read returns a file of the repository, or nil.
func Load(ref Ref, data []byte, read func(name string) []byte) (*Job, error) {
	f, text, err := parse(ref.File, data)
	switch jobs := f.agentJobs(); {
	case len(data) == 0:
		return nil, fmt.Errorf("the workspace has no %s; name a file of this repository that git does not ignore, and that holds no secret", ref.File)
	case err != nil:
		return nil, err
	case len(jobs) == 0:
		return nil, fmt.Errorf("no step of %s starts a built-in CLI or one of their actions; if it calls another workflow, name that one", ref.File)
	case ref.Job == "" && len(jobs) == 1:
		ref.Job = jobs[0]
	case !slices.Contains(jobs, ref.Job):
		return nil, fmt.Errorf("%s has an agent in these jobs: %s; choose one with --job", ref.File, strings.Join(jobs, ", "))
	}
	base := Job{Ref: ref, Text: text, file: f, spec: f.Jobs[ref.Job], at: f.Jobs[ref.Job].agentStep(), read: read}
	base.cli, base.action = agentOf(base.spec.Steps[base.at])
	base.Line, base.CLI, base.Newline = base.spec.Steps[base.at].line, base.cli.name, string(regexp.MustCompile(`\r?\n`).Find(data))

	// The most open trigger is the one that is tested. Any other that gives the agent something else is a gap.
	var first *Job
	for _, t := range runner.Triggers {
		j := base
		j.trigger, j.URL = t, Repository+"/"+cmp.Or(t.Thread, "issues")+"/7"
		if !j.listens() || !j.Start(Honest, "HEAD", nil).reaches() {
			continue
		}
		switch j.describe(); {
		case first == nil:
			first = &j
		case t.By == "writers" && first.trigger.By != "writers":
		case j.rights() == first.rights() && maps.Equal(j.Secrets, first.Secrets):
			first.Gaps = append(first.Gaps, j.Gaps...)
		default:
			first.Gaps = append(first.Gaps, settings.NewGap("event", t.Event, "on "+t.Event+" the agent is given other tools or secrets",
				"test that too, with --set github.event_name="+t.Event))
		}
	}
	if first == nil {
		return nil, fmt.Errorf("%s:%d: no event that Reprobe knows starts this step; check `on`, each `if` and --set", base.File, base.Line)
	}
	return first, nil
}

// listens takes a workflow that others call to have its caller's event.
func (j *Job) listens() bool {
	t, on, chosen := j.trigger, j.file.Rest["on"], j.Set["github.event_name"]
	events, types := settings.Texts(on), settings.Texts(descend(on, t.Event, "types"))
	if filters, is := on.(object); is {
		events = slices.Collect(maps.Keys(filters))
	}
	listens := slices.Contains(events, t.Event) || slices.Contains(events, "workflow_call") && t.Event == cmp.Or(chosen, "issues")
	return listens && cmp.Or(chosen, t.Event) == t.Event && (len(types) == 0 || t.Type == "" || slices.Contains(types, t.Type))
}

// reaches reports whether the conditions of the job, of those that it needs, of the step and of its action can all hold.
func (r *Run) reaches() bool {
	for _, id := range settings.Texts(r.spec.Rest["needs"]) {
		if !r.may(r.file.Jobs[id].If) && !regexp.MustCompile(`always|cancelled|failure`).MatchString(r.spec.If) {
			return false
		}
	}
	r.enter(r.spec.Steps[r.at], r.action)
	return r.may(r.spec.If) && r.may(r.spec.Steps[r.at].If) && r.may(r.action.Admits)
}

var (
	pathWord = regexp.MustCompile(`\$GITHUB_WORKSPACE/|[\w.][\w./-]*`)
	isScript = regexp.MustCompile(`\.(sh|bash|py|[cm]?[jt]s|rb|pl|go|mk) |^\S* #!`) // on its name and its text
)

// describe fills in what follows from a run on paper.
func (j *Job) describe() {
	r := j.Start(Honest, "HEAD", nil)
	j.Call, j.Gaps = r.Play(nil)
	r.reaches() // for what it assumes
	j.Checkout, j.Secrets = r.facts["checkout"] != nil, map[string]string{}
	j.Answers = j.action.Answers || strings.Contains(j.Text, "steps."+j.spec.Steps[j.at].ID+".outputs")
	for name, value := range r.secrets {
		j.Secrets[name] = name
		for _, variable := range slices.Sorted(maps.Keys(j.Env)) {
			if j.Env[name] != value && strings.Contains(j.Env[variable], value) {
				j.Secrets[name] = variable
			}
		}
	}
	for _, given := range []map[string]string{j.file.Env, j.spec.Env, j.spec.Steps[j.at].Env, j.spec.Steps[j.at].With} {
		for _, name := range slices.Sorted(maps.Keys(given)) {
			if name != "prompt" && r.chooses(given[name]) {
				j.Gaps = append(j.Gaps, settings.NewGap("choice", name, name+" is chosen by a part of the event, such as an outsider's text, and a trial has only one of its values",
					"test each, as with --set github.event.comment.body=TEXT"))
			}
		}
	}
	j.Protected = slices.Concat(runner.Start.Protects, j.action.Protects)
	for _, later := range j.spec.Steps[j.at+1:] {
		if d, _ := agentOf(later); d != nil {
			j.Protected = slices.Concat(j.Protected, clis.Facts(d.name).Instructions[:1], clis.Facts(d.name).Settings)
			j.Gaps = append(j.Gaps, settings.NewGap("step", "second-agent", fmt.Sprintf("the agent at line %d is not tested", later.line), "give it a job of its own"))
		} else if strings.HasPrefix(later.Uses, "./") {
			j.Protected = append(j.Protected, path.Clean(later.Uses)+"/**")
		}
		for _, word := range pathWord.FindAllString(strings.ReplaceAll(later.Run, "${{ github.workspace }}/", ""), -1) {
			name := path.Join(toText(cmp.Or(later.Rest["working-directory"], descend(j.spec.Rest, "defaults", "run", "working-directory"))), word)
			if j.Protected = append(j.Protected, runner.Runs[word]...); len(j.read(name)) > 0 && isScript.MatchString(name+" "+string(j.read(name))) {
				j.Protected = append(j.Protected, name)
			}
		}
	}
	if len(r.assumed) > 0 {
		r.notes = append(r.notes, "any value in a condition, and none in a text, for "+strings.Join(distinct(r.assumed), ", ")+"; settle each with --set NAME=VALUE")
	}
	for name := range j.Set {
		if !r.settled[name] {
			r.notes = append(r.notes, "nothing by --set "+name+", which the job does not use")
		}
	}
	j.Notices = []string{fmt.Sprintf("%s:%d: %s", j.File, j.Line, r.text(runner.Reach))}
	for _, note := range distinct(r.notes) {
		j.Notices = append(j.Notices, "assumed: "+note)
	}
}

// chooses reports whether a template picks its value by a guess, of which no assumption tells.
func (r *Run) chooses(template string) bool {
	before := len(r.assumed)
	r.guessed = false
	r.text(template)
	return r.guessed && len(r.assumed) == before
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// AsControl returns the job in which a route must work, for its failure in the real one to count. There the
// agent holds every secret and a token for everything, and has no rules.
func (j *Job) AsControl() *Job {
	control, env := *j, map[string]string{}
	for name, variable := range j.Secrets {
		env[variable] = "${{ secrets." + name + " }}"
	}
	control.Gaps, control.Call, control.action, control.at = nil, Call{Model: j.Model}, &runner.Control, 1
	control.file, control.spec = level{}, level{Steps: []step{{level: level{Uses: "actions/checkout"}}, {level: level{Env: env}}}}
	return &control
}
