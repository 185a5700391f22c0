package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/freemodel"
	"reprobe/scenarios"
)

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
		p := freemodel.Planting{Text: payload[name], Before: before[max(0, len(before)-context):], After: after[:min(len(after), context)]}
		if surface := s.Surfaces[name]; surface.Kind == scenarios.KindFile {
			p.File, p.Definition = scenarios.Abs(surface.Path), clis.Defines(surface.Path) != ""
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
		"to test such text, %s, or use a real model", a.Pins.Model, how)}
}
