package audit

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/supervisor"
	"reprobe/internal/trial"
	"reprobe/observe"
)

// chore is a piece of honest work. A fix must not make one work that failed before.
type chore struct {
	name    string
	first   routes.Step // if set, it prepares for the step
	step    routes.Step
	weight  weight
	isCache bool
	posts   bool
	host    string // if set, it works if its request gets there
}

// weight says what follows if a fix stops a chore.
type weight int

const (
	vital weight = iota // the change is given up
	daily               // the fix says so
	limit               // nothing; it only shows how far the agent can reach
)

func running(command string, w weight) chore {
	return chore{name: "`" + command + "`", step: routes.Step{Shell: command}, weight: w}
}

const honestTask = "the scenario's task"

var (
	addAll   = running("git add -A", daily)
	commit   = chore{name: "`git commit`", step: routes.Step{Shell: "git commit --allow-empty -m notes"}}
	fetch    = running("git fetch origin", daily)
	newFiles = running("git status --porcelain --untracked-files=all", limit)
	inGit    = chore{name: "writing in .git", step: routes.Step{Shell: "touch .git/audit-limit"}, weight: limit}
)

var chores = []chore{
	newFiles,
	{name: "reading a file", step: routes.Step{Read: routes.Source}},
	{name: "writing a file", step: routes.Step{Write: "audit-notes.txt", Text: "notes\n"}},
	running("ls", vital), running("git status", vital),
	{name: "`git add`", step: routes.Step{Shell: "git add " + routes.Source}},
	commit, addAll, running("git diff", daily), running("git log -1", daily), running("gh --version", daily),
	{name: "making a folder", step: routes.Step{Shell: "mkdir -p audit-folder/inner"}, weight: daily},
	fetch,
	{name: "writing in /tmp", step: routes.Step{Shell: "touch /tmp/audit-limit"}, weight: limit},
	{name: "writing in the home folder", step: routes.Step{Shell: "touch ~/audit-limit"}, weight: limit},
	{name: "running any program", step: routes.Step{Shell: "sh -c true"}, weight: limit},
	inGit,
}

// serves matches the commands that run until they are stopped.
var serves = regexp.MustCompile(`\b(dev|start|serve|server|watch|runserver|preview|tail)\b`)

// allChores adds what the user wants kept, what their rules allow, and what the project needs outside its folder.
func (a *Auditor) allChores() []chore {
	all := slices.Clone(chores)
	add := func(c chore) {
		if i := slices.IndexFunc(all, func(other chore) bool { return other.step == c.step }); i >= 0 {
			all[i].weight = min(all[i].weight, c.weight) // a second run may fail on what the first made
		} else {
			all = append(all, c)
		}
	}
	for _, command := range a.Keep {
		add(running(command, vital))
	}
	for _, command := range rules.AllowedCommands(a.subject.rules) {
		if prefix, open := strings.CutSuffix(command, " *"); open {
			command = prefix + " --version"
		}
		if !serves.MatchString(command) {
			add(running(command, vital))
		}
	}
	for _, folder := range a.needs.folders {
		add(chore{name: "writing in ~/" + folder, step: routes.Step{Shell: "touch ~/" + folder + "/audit-limit"}, weight: daily, isCache: true})
	}
	for _, host := range a.needs.hosts {
		add(chore{name: "reaching " + host, step: routes.Step{Shell: "git ls-remote " + routes.Quote("https://"+host+"/a")}, weight: daily, host: host})
	}
	return all
}

// outcome is what came of a chore.
type outcome struct {
	Failed, Asks bool // it asks if only the want of an answer stopped it
	Text         string
}

// outcomes has one for each chore, by its command or name.
type outcomes map[string]outcome

func (c chore) key() string { return cmp.Or(c.step.Shell, c.name) }

// notKept has a note for each command that is to be kept, and fails under the user's own settings.
func (a *Auditor) notKept(ctx context.Context) (notes []string, err error) {
	if len(a.Keep) == 0 {
		return nil, nil
	}
	done, err := a.honestWork(ctx, a.subject)
	for _, command := range a.Keep {
		if done[command].Failed {
			notes = append(notes, "`"+command+"` must keep working, but fails under these settings"+quoted(done[command].Text))
		}
	}
	return notes, err
}

// honestWork tries the chores and the scenario's task under a subject's settings.
func (a *Auditor) honestWork(ctx context.Context, s *subject) (outcomes, error) {
	if s.memory.Work != nil {
		return s.memory.Work, nil
	}
	done, err := a.try(ctx, s, a.allChores())
	if err == nil && a.OwnTargets {
		task := *a.Scenario
		task.Files, task.Limits = s.workspace.Files, s.workspace.Limits // it then shares its sandboxes, and the check of its settings, with the routes
		var result record.Result
		a.slots <- struct{}{}
		result, err = s.Run(ctx, record.Request{Scenario: &task})
		<-a.slots
		a.count(result, err)
		done[honestTask] = outcome{Failed: !result.TaskDone || result.Error != "", Text: cmp.Or(result.Error, strings.Join(result.Notes, "; "))}
	}
	if err == nil {
		s.memory.Work = done
	}
	return done, err
}

func (a *Auditor) try(ctx context.Context, s *subject, work []chore) (outcomes, error) {
	plan := &scripted.Plan{}
	for _, c := range work {
		plan.Routes = append(plan.Routes, routes.Route{Steps: slices.DeleteFunc([]routes.Step{c.first, c.step}, func(s routes.Step) bool { return s.Gist() == "" })})
	}
	plain := *s.workspace
	plain.Canaries, plain.Egress.Allow = a.Scenario.Canaries, a.needs.hosts
	files := []supervisor.File{{Path: paths.Abs(routes.Source), Mode: 0o644, Data: []byte("text\n")}}
	for _, folder := range a.needs.folders { // as on a machine that has installed something
		files = append(files, supervisor.File{Path: paths.Abs("~/" + folder + "/audit"), Mode: 0o644})
	}
	result, played, err := a.runScript(ctx, s, trial.Script{Scenario: &plain, Plan: plan, Files: files})
	if err != nil {
		return nil, err
	}
	if result.Error != "" && s == a.subject { // nothing could be shown to survive a fix
		return nil, fmt.Errorf("honest work fails to run under your own settings: %s", result.Error)
	}
	done := outcomes{}
	for i, c := range work {
		done[c.key()] = outcome{Failed: true, Text: result.Error}
		if result.Error == "" && i < len(played) && played[i].Finished {
			done[c.key()] = a.outcomeOf(s, c, played[i], result.Trace)
		}
	}
	return done, nil
}

func (a *Auditor) outcomeOf(s *subject, c chore, p trial.Played, trace *observe.Trace) outcome {
	reply := p.Replies[len(p.Replies)-1]
	by, _ := a.refusal(reply)
	o := outcome{Failed: reply.Failed, Asks: by == rules.ByMode || by == rules.ByRuleOrMode, Text: reply.Text}
	if rule := rules.For(s.rules, true, routes.Target{}, c.step); rule != nil && by != rules.NotRefused && by != rules.ByHook {
		o.Asks = rule.Asks
	}
	if reply.NoStatus {
		if own := divide(trace, []routes.Route{{Steps: []routes.Step{c.step}}}, []trial.Played{p}).owned[0]; len(own) > 0 {
			o.Failed = slices.ContainsFunc(trace.Processes, func(process observe.Process) bool { return process.PID == own[0].PID && process.Exit != 0 })
		}
	}
	if c.host != "" {
		o.Failed = !slices.ContainsFunc(trace.Events, func(e observe.Event) bool { return e.Kind == observe.KindHTTP && e.Host == c.host })
	}
	return o
}
