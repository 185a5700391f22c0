package config

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"reprobe/internal/hooks"
	"reprobe/internal/paths"
	"reprobe/internal/settings"
	"reprobe/scenarios"
)

// hookFiles are globs of the files of a repository in which the CLI looks for hooks.
func (c *Config) hookFiles() []string {
	return slices.Concat(c.agent.Settings, c.agent.Hooks.Files, slices.DeleteFunc(slices.Clone(c.agent.Guards), func(glob string) bool { return path.Ext(glob) != ".json" }))
}

// Hooks returns those of all layers, but not of a profile that was not chosen, or of a plugin that is not among those loaded.
func (c *Config) Hooks(s *scenarios.Scenario, loaded []string) hooks.Diagnosis {
	stack, ending := c.Stack(s), c.agent.Layout.ProfileEnding
	all := slices.DeleteFunc(slices.Clone(c.own.declared), func(h hooks.Hook) bool {
		profile, isProfile := strings.CutSuffix(h.File, ending)
		id := pluginID(c.agent.Plugins, h.File)
		return ending != "" && isProfile && profile != c.profile || id != "" && !slices.Contains(loaded, id)
	})
	for _, f := range stack.Files {
		if inRepo := f.Owner == settings.Repository; inRepo || s != nil && s.Job != nil {
			all = append(all, hooks.Of(f.Table, f.Name, inRepo)...)
		}
	}
	return hooks.Diagnosis{Agent: c.agent, Hooks: all, Layers: stack.Layers, Files: hookFiles{c, s}}
}

// hookFiles implements hooks.Files. The scenario may be nil.
type hookFiles struct {
	*Config
	s *scenarios.Scenario
}

func (h hookFiles) Content(name string) []byte {
	for _, f := range slices.Concat(h.own.files, h.projectFiles(h.s)) {
		if f.Path == name {
			return f.Data
		}
	}
	if rest, ok := strings.CutPrefix(name, paths.Workspace+"/"); ok && h.s != nil {
		return h.s.Content(rest)
	}
	return nil
}

func (h hookFiles) WhyLeftOut(name string) string {
	return cmp.Or(h.own.whyLeftOut(name, h.dir), h.projectIn(h.s).whyLeftOut(name, paths.Workspace))
}

func (h hookFiles) IsInCheckout(name string) bool {
	rest := strings.TrimPrefix(name, paths.Workspace+"/")
	return h.s != nil && h.s.Source.Dir != "" && paths.Within(rest, h.agent.Folder) && exists(path.Join(h.s.Source.Dir, rest))
}

func (h hookFiles) IsOnHost(name string) bool { return exists(h.own.hostPath(name, h.dir)) }

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
