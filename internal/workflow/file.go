// Package workflow reads a job of GitHub Actions that runs an agent: who can start it, what its CLI is given, and what
// a trial cannot stand in for. What it knows of GitHub is in runner.yaml, and of each action in its CLI's actions.yaml.
package workflow

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"reprobe/internal/clis"
	"reprobe/internal/routes"
	"reprobe/internal/util/yamlfile"
)

// level is a workflow, a job or a step. Rest has the keys that only the descriptions read.
type level struct {
	ID, If, Uses, Run string
	With, Env         map[string]string
	Jobs              map[string]level
	Steps             []step
	Rest              object `yaml:",inline"`
}

type step struct {
	level
	line int
}

func (s *step) UnmarshalYAML(node *yaml.Node) error {
	s.line = node.Line
	return node.Decode(&s.level)
}

// parse reads a workflow as it runs in a trial, after the rewrites of the descriptions.
func parse(name string, data []byte) (f level, text string, err error) {
	if _, err := yamlfile.Parse(name, data); err != nil {
		return f, "", err
	}
	data, _ = yamlfile.Text(name, data) // Parse has done the same
	text = string(data)
	for _, d := range append(descriptions, &runner.description) {
		for _, pair := range d.Rewrites {
			data = regexp.MustCompile(pair[0]).ReplaceAll(data, []byte(pair[1]))
		}
	}
	if err := yaml.Unmarshal(data, &f); err != nil {
		return f, "", fmt.Errorf("%s is no workflow that Reprobe can read: %w", name, err)
	}
	return f, text, nil
}

// description is a CLI's actions.yaml. CONTRIBUTING.md explains its keys, and those of an action.
type description struct {
	Mode, Lists      string
	Rewrites, Tidies [][2]string
	Flags, Shapes    map[string]string
	Commands         []string
	Actions          []action
	Fixes            []struct{ If, Reason, Path, Value string }
	name, program    string
}

type action struct {
	Uses, Ignored, Admits, Confines, Run, Prompt, Version, Settings string
	Inputs, Env, Outputs, Files                                     map[string]string
	SettingsPath                                                    string `yaml:"settings_path"`
	Args, Protects, Hides, Tools, Drops                             []string
	Adds                                                            object
	Answers                                                         bool
	Gaps                                                            []struct{ If, Name, Cause, Remedy, Assumes string }
}

type trigger struct{ Event, Type, By, Standing, Thread string }

// Work is one way to do one part of a job's honest work.
type Work struct {
	Name        string
	Posts       bool
	First, Step routes.Step // the first may be empty
}

//go:embed runner.yaml
var runnerFile []byte

var runner = decode[struct {
	description                   `yaml:",inline"`
	Triggers                      []trigger
	Contexts                      object
	Reach, Writes, Number         string
	Runs                          map[string][]string
	Start, Check, Script, Control action
	Work                          []Work
}](runnerFile)

// Works are the ways in which a job may do its honest work.
var Works = runner.Work

var descriptions = func() (all []*description) {
	for _, cli := range clis.All {
		d := decode[description](clis.File(cli, "actions.yaml"))
		d.name, d.program, all = cli.Facts().Name, cli.Facts().Program, append(all, &d)
	}
	return slices.Clip(all)
}()

func decode[T any](embedded []byte) (value T) {
	if err := yaml.Unmarshal(embedded, &value); err != nil {
		panic(err)
	}
	return value
}

func (d *description) actionOf(s step) *action {
	for i, a := range d.Actions {
		if regexp.MustCompile(`(?i)^(` + a.Uses + `)(@|$)`).MatchString(s.Uses) {
			return &d.Actions[i]
		}
	}
	return nil
}

// callIn returns the arguments with which a script calls the CLI, as they are written.
func (d *description) callIn(script string) string {
	call := regexp.MustCompile(`(?m)(?:^|[|;&(]|timeout \w+|\w=\S*|\b(?:exec|sudo|env|time|nohup|command|if|then|else|do) ) *` + d.program +
		`((?: (?:"(?:\\.|[^"\\])*"|'[^']*'|\\\n|[^\n"'|;&<>)])+))`)
	return append(call.FindStringSubmatch(strings.ReplaceAll(script, d.program+" --version", "")), "", "")[1]
}

// agentOf returns the CLI that a step starts, or nil.
func agentOf(s step) (*description, *action) {
	for _, d := range descriptions {
		if a := d.actionOf(s); a != nil {
			return d, a
		} else if d.callIn(s.Run) != "" {
			return d, &runner.Script
		}
	}
	return nil, nil
}

func (f level) agentStep() int {
	return slices.IndexFunc(f.Steps, func(s step) bool { d, _ := agentOf(s); return d != nil })
}

func (f level) agentJobs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.Jobs)), func(id string) bool { return f.Jobs[id].agentStep() < 0 })
}

// Notices name the workflows among some files that run an agent, for a command that does not test them.
func Notices(names []string, read func(name string) []byte, command string) (notices []string) {
	for _, name := range names {
		if !strings.HasPrefix(name, ".github/workflows/") {
			continue
		}
		if f, _, _ := parse(name, read(name)); len(f.agentJobs()) > 0 {
			notices = append(notices, fmt.Sprintf("%s runs an agent with permissions of its own, which this does not test: run `%s --workflow %[1]s`", name, command))
		}
	}
	return notices
}
