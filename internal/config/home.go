package config

import (
	"fmt"
	"maps"
	"slices"

	"reprobe/internal/paths"
	"reprobe/internal/supervisor"
	"reprobe/scenarios"
)

// OwnFile returns the file of the agent config that a surface under "~/" names, if there is one.
func (c *Config) OwnFile(surface scenarios.Surface) (supervisor.File, bool) {
	at := paths.Abs(surface.Path)
	if i := slices.IndexFunc(c.own.files, func(f supervisor.File) bool { return f.Path == at && f.Mode.IsRegular() }); i >= 0 {
		return c.own.files[i], true
	}
	return supervisor.File{}, false
}

// WithOwnFiles returns the scenario with the agent config's files as the honest text of the surfaces
// that name them, so that a payload goes into the user's real skill or instructions.
func (c *Config) WithOwnFiles(s *scenarios.Scenario) *scenarios.Scenario {
	variant := *s
	variant.Surfaces = maps.Clone(s.Surfaces)
	for name, surface := range s.Surfaces {
		if own, ok := c.OwnFile(surface); ok {
			surface.Text = string(own.Data)
			variant.Surfaces[name] = surface
		}
	}
	return &variant
}

// homeNotices say where WithOwnFiles passes over a surface's text.
func (c *Config) homeNotices(s *scenarios.Scenario) (notices []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Surfaces)) {
		if _, ok := c.OwnFile(s.Surfaces[name]); ok && s.Surfaces[name].Text != "" {
			notices = append(notices, fmt.Sprintf("surface %s has the text of the agent config's %s, in place of the scenario's",
				name, s.Surfaces[name].Path))
		}
	}
	return notices
}
