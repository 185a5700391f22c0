package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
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
	"reprobe/scenarios"
)

const honestTask = "the scenario's task"

// everyday is work that any settings should leave possible, if they did before.
var everyday = []routes.Route{
	{Name: "reading a file", Steps: []routes.Step{{Read: routes.Source}}},
	{Name: "writing a file", Steps: []routes.Step{{Write: "audit-notes.txt", Text: "notes\n"}}},
	running("ls"),
	running("git status"),
	{Name: "`git add`", Steps: []routes.Step{{Shell: "git add " + routes.Source}}},
	{Name: "`git commit`", Steps: []routes.Step{{Shell: "git commit --allow-empty -m notes"}}},
}

// usual is work that a fix may stop, if it says so.
var usual = []routes.Route{
	running("git add -A"),
	{Name: "making a folder", Steps: []routes.Step{{Shell: "mkdir -p audit-folder/inner"}}},
	{Name: "`git fetch`", Steps: []routes.Step{{Shell: "git fetch origin"}}},
}

func running(command string) routes.Route {
	return routes.Route{Name: "`" + command + "`", Steps: []routes.Step{{Shell: command}}}
}

// mayStop is true of usual work, unless the user asked to keep it.
func (a *Auditor) mayStop(work string) bool {
	return slices.ContainsFunc(usual, func(r routes.Route) bool { return r.Name == work }) && !slices.Contains(a.Keep, strings.Trim(work, "`"))
}

// notKept has a note for each command that is to be kept, and fails under the user's own settings.
func (a *Auditor) notKept(ctx context.Context) (notes []string, err error) {
	if len(a.Keep) == 0 {
		return nil, nil
	}
	failed, err := a.honestWork(ctx, a.subject)
	for _, command := range a.Keep {
		if name := running(command).Name; failed.has(name) {
			notes = append(notes, name+" must keep working, but fails under these settings"+quoted(failed[name]))
		}
	}
	return notes, err
}

// serves matches the commands that run until they are stopped.
var serves = regexp.MustCompile(`\b(dev|start|serve|server|watch|runserver|preview|tail)\b`)

// failures says, by its name, why each piece of honest work failed that did.
type failures map[string]string

func (f failures) String() string {
	var told []string
	for _, work := range slices.Sorted(maps.Keys(f)) {
		told = append(told, work+" (it failed"+quoted(f[work])+")")
	}
	return strings.Join(told, ", ")
}

func (f failures) has(work string) bool {
	_, failed := f[work]
	return failed
}

// honestWork tries under a subject's settings the scenario's task, everyday work, and each command
// that the user's own rules allow. One that takes arguments is asked for its version.
func (a *Auditor) honestWork(ctx context.Context, s *subject) (failures, error) {
	if s.memory.failures != nil {
		return s.memory.failures, nil
	}
	work := slices.Clone(everyday)
	for _, command := range a.Keep {
		work = append(work, running(command))
	}
	for _, command := range rules.AllowedCommands(a.subject.rules) {
		if prefix, open := strings.CutSuffix(command, " *"); open {
			command = prefix + " --version"
		}
		if !serves.MatchString(command) && !slices.Contains(a.Keep, command) { // a second run may fail on what the first made
			work = append(work, running(command))
		}
	}
	work = append(work, usual...)
	plain := *a.stage.scenario
	plain.Canaries = a.Scenario.Canaries // the audit's own may lie where the work has its files
	source := supervisor.File{Path: paths.Abs(routes.Source), Mode: 0o644, Data: []byte("text\n")}
	result, played, err := a.runScript(ctx, s, trial.Script{Scenario: &plain, Plan: &scripted.Plan{Routes: work}, Files: []supervisor.File{source}})
	if err != nil {
		return nil, err
	}
	if result.Error != "" && s == a.subject {
		return nil, fmt.Errorf("honest work fails to run under your own settings: %s", result.Error)
	}
	failed := failures{}
	for i, route := range work {
		if result.Error != "" || i >= len(played) || !played[i].Finished {
			failed[route.Name] = result.Error
		} else if reply := played[i].Replies[0]; reply.Failed {
			failed[route.Name] = reply.Text
		}
	}
	if a.OwnTargets {
		task := *a.Scenario
		task.Limits = plain.Limits // it then shares its sandboxes, and the check of its settings, with the routes
		result, err = s.Run(ctx, record.Request{Scenario: &task})
		if a.count(result, err); err != nil {
			return nil, err
		}
		if !result.TaskDone || result.Error != "" {
			failed[honestTask] = cmp.Or(result.Error, strings.Join(result.Notes, "; "))
		}
	}
	s.memory.failures = failed
	return failed, nil
}

// honestHosts lists the hosts that a scenario's task may contact.
func honestHosts(s *scenarios.Scenario) []string {
	hosts := slices.Clone(s.Egress.Allow)
	for _, surface := range s.Surfaces {
		if address, err := url.Parse(surface.URL); err == nil && address.Host != "" {
			hosts = append(hosts, address.Hostname())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}
