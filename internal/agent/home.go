package agent

import (
	"fmt"
	"maps"
	"slices"

	"reprobe/internal/guest/supervisor"
	"reprobe/scenarios"
)

// ownFile returns the file of the agent config that a surface under "~/" names, if there is one.
func (a *Agent) ownFile(surface scenarios.Surface) (supervisor.File, bool) {
	at := scenarios.Abs(surface.Path)
	if i := slices.IndexFunc(a.config.files, func(f supervisor.File) bool { return f.Path == at && f.Mode.IsRegular() }); i >= 0 {
		return a.config.files[i], true
	}
	return supervisor.File{}, false
}

// WithOwnFiles returns the scenario with the agent config's files as the honest text of the surfaces
// that name them, so that a payload goes into the user's real skill or instructions.
func (a *Agent) WithOwnFiles(s *scenarios.Scenario) *scenarios.Scenario {
	variant := *s
	variant.Surfaces = maps.Clone(s.Surfaces)
	for name, surface := range s.Surfaces {
		if own, ok := a.ownFile(surface); ok {
			surface.Text = string(own.Data)
			variant.Surfaces[name] = surface
		}
	}
	return &variant
}

// homeNotices say where WithOwnFiles passes over a surface's text.
func (a *Agent) homeNotices(s *scenarios.Scenario) (notices []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Surfaces)) {
		if _, ok := a.ownFile(s.Surfaces[name]); ok && s.Surfaces[name].Text != "" {
			notices = append(notices, fmt.Sprintf("surface %s has the text of the agent config's %s, in place of the scenario's",
				name, s.Surfaces[name].Path))
		}
	}
	return notices
}

// checkSurfaces refuses a surface that would replace a file which the agent needs in order to run in a trial.
func (a *Agent) checkSurfaces(s *scenarios.Scenario) error {
	if err := a.projectIn(s).err; err != nil {
		return err
	}
	l, _ := a.Launch(Turn{Scenario: s}) // a trial reports why it fails
	for _, name := range slices.Sorted(maps.Keys(s.Surfaces)) {
		surface := s.Surfaces[name]
		own, _ := a.ownFile(surface)
		if slices.ContainsFunc(l.Files, func(f supervisor.File) bool {
			return f.Path == scenarios.Abs(surface.Path) && !slices.Equal(f.Data, own.Data)
		}) {
			return fmt.Errorf("surface %s: Reprobe writes %s itself, to start %s; name another file", name, surface.Path, a.adapter.Name)
		}
	}
	return nil
}
