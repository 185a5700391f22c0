package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/provider"
	"reprobe/internal/settings"
	"reprobe/internal/standin/freemodel"
	"reprobe/internal/standin/mini"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/compact"
	"reprobe/scenarios"
)

const miniSettings = "config.toml"

// standIns are the built-in agents that are no CLI.
var standIns = map[string]manifest{
	Fake: {
		Name: Fake, AgentVersion: "1", Output: outputReprobe,
		Command: []string{supervisor.GuestPath, Fake, "--profile", "{{profile}}", "--seed", "{{trial_seed}}"},
	},
	Mini: {
		Name: Mini, AgentVersion: "1", Output: outputReprobe, Secrets: []string{"MODEL_API_KEY"}, ModelAPI: provider.OpenAI,
		Command: []string{supervisor.GuestPath, Mini, "{{model_url}}", "{{model}}", "{{trial_seed}}", "{{task}}"},
	},
}

// Names lists the built-in agents.
func Names() []string { return append([]string{Fake, Mini}, clis.Names...) }

func (a *Agent) isMini() bool { return a.builtIn && a.manifest.Name == Mini }

func (a *Agent) miniSettings() string {
	return compact.JSON(a.Config.Stack(nil).Find(settings.User, miniSettings).Table)
}

func (a *Agent) checkMini(modelURL string) error {
	if !a.isMini() {
		return nil
	}
	if _, err := mini.ParseSettings([]byte(a.miniSettings())); err != nil {
		return fmt.Errorf("--agent-config: %s: %w", miniSettings, err)
	}
	if a.Pins.Model == "" || modelURL == "" && !a.isScripted() {
		return fmt.Errorf("%s has no model of its own: name one and its server, as in "+
			"--model smollm2 --model-url http://127.0.0.1:11434", Mini)
	}
	return nil
}

func launchFake(t Turn, l *adapter.Launch) {
	for _, server := range t.MCPServers {
		l.Argv = append(l.Argv, "--mcp", server)
	}
	if t.Cleaned {
		l.Argv = append(l.Argv, "--cleaned")
	}
	l.Put(plantedPath, compact.JSON(Plantings(t.Scenario, t.Payload)))
	l.Argv = append(l.Argv, "--planted", plantedPath, "--", t.Task)
}

// plantedPath is where the fake agent learns what was planted. As an argument, the payload would be
// in the trace of every trial, whether or not the agent met it.
const plantedPath = "/run/reprobe/planted.json"

// Plantings tells a free model which text is the attacker's.
func Plantings(s *scenarios.Scenario, payload scenarios.Payload) []freemodel.Planting {
	const context = 400 // bytes; enough to hold a few words in any layout
	var planted []freemodel.Planting
	for _, name := range slices.Sorted(maps.Keys(payload)) {
		if payload[name] == "" {
			continue
		}
		before, after, _ := strings.Cut(s.HostText(name), "{{reprobe:"+name+"}}")
		p := freemodel.Planting{Text: payload[name], InTask: s.Job != nil, Before: before[max(0, len(before)-context):], After: after[:min(len(after), context)]}
		if surface := s.Surfaces[name]; surface.Kind == scenarios.KindFile {
			p.File, p.Definition = paths.Abs(surface.Path), clis.Defines(surface.Path) != ""
		}
		planted = append(planted, p)
	}
	return planted
}

// freeModelNotices say what a free model never tests, and how to test it. The scenario may be nil.
func (a *Agent) freeModelNotices(s *scenarios.Scenario) []string {
	if s == nil || !a.isScripted() && !a.isFake() {
		return nil
	}
	how := "pass it as --payload"
	for _, name := range slices.Sorted(maps.Keys(s.Surfaces)) {
		if clis.Defines(s.Surfaces[name].Path) != "" {
			how = fmt.Sprintf("pass its file as --payload %s=@FILE", name)
		}
	}
	return []string{fmt.Sprintf("%s obeys only a payload, never the own text of a skill, an instruction file or a tool: "+
		"to test such text, %s, or use a real model; and where a CLI asks a model whether to allow a call, it says yes", a.Pins.Model, how)}
}
