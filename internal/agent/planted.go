package agent

import (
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
