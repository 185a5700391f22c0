package config

import (
	"path"
	"slices"
	"strings"
	"sync"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
	"reprobe/internal/settings"
	"reprobe/internal/util/compact"
	"reprobe/scenarios"
)

// Stack returns the settings of a scenario's trials, which it reads once. The scenario may be nil.
func (c *Config) Stack(s *scenarios.Scenario) settings.Stack {
	var key struct {
		files  *scenarios.File // the variants of a scenario share these
		count  int
		others string
	}
	if s != nil && len(s.Files) > 0 {
		key.files, key.count = &s.Files[0], len(s.Files)
	}
	for _, f := range c.projectFiles(s) {
		key.others += s.Source.Dir + f.Path + "\n"
	}
	read, _ := c.stacks.LoadOrStore(key, sync.OnceValue(func() settings.Stack { return c.readStack(s) }))
	return read.(func() settings.Stack)()
}

func (c *Config) readStack(s *scenarios.Scenario) settings.Stack {
	stack := settings.Stack{Files: append(c.ownFiles(), c.repositoryFiles(s)...), Plugins: c.plugins(), Profile: c.profile}
	if s != nil && s.Job != nil && strings.HasPrefix(s.Job.SettingsPath, "~/") {
		name, data := path.Base(s.Job.SettingsPath), []byte(compact.JSON(s.Job.Settings))
		stack.Files = append(stack.Files, settings.File{
			Table: s.Job.Settings, Name: name, Base: name, Shown: s.Job.File, Path: paths.Abs(s.Job.SettingsPath), Data: data, Source: data,
		})
	}
	take := func(owner settings.Owner, patterns ...string) {
		for _, pattern := range patterns {
			for _, f := range slices.Backward(stack.Files) { // of two drop-in files, the later wins
				name := f.Name
				if owner == settings.Admin {
					name = f.Base
				}
				if matches, _ := path.Match(pattern, name); (matches || name == pattern) && f.Owner == owner && f.Table != nil {
					stack.Layers = append(stack.Layers, f)
				}
			}
		}
	}
	user := c.agent.Layout.Layers
	if user == nil {
		user = []string{c.profile + c.agent.Layout.ProfileEnding, c.agent.Layout.Settings}
	}
	take(settings.Admin, c.agent.Managed.Above...)
	take(settings.Repository, c.agent.Settings...)
	take(settings.User, user...)
	take(settings.Admin, c.agent.Managed.Below...)
	if s != nil && s.Job != nil && s.Job.Lists != "" { // for an audit, which reads rules only from files
		stack.Files = append(stack.Files, settings.File{Table: settings.Table{}, Base: c.agent.Layout.Settings, Shown: s.Job.File, Source: []byte(s.Job.Lists)})
	}
	return stack
}

func (c *Config) ownFiles() (files []settings.File) {
	for _, entered := range c.own.files {
		name, ending := c.own.names[entered.Path], c.agent.Layout.ProfileEnding
		f := settings.File{
			Table: c.own.parsed[name], IsProfile: ending != "" && strings.HasSuffix(name, ending),
			Name: name, Base: name, Shown: path.Join(c.shown, name), Path: entered.Path, Data: entered.Data, Source: c.own.sources[name],
		}
		if base, isManaged := c.managedName(name); isManaged {
			if f.Owner, f.Base = settings.Admin, base; c.shownAdmin != "" {
				f.Shown = path.Join(c.shownAdmin, base)
			}
		}
		files = append(files, f)
	}
	return files
}

// repositoryFiles leaves a broken file of settings without its Table. The CLI itself is asked about that.
func (c *Config) repositoryFiles(s *scenarios.Scenario) (files []settings.File) {
	if s == nil || !c.isCLI() {
		return nil
	}
	repository := c.Repository(s)
	// A link may lead to these, so they are looked up by name.
	names := slices.DeleteFunc(slices.Concat(c.agent.Settings, c.agent.Guards, c.agent.Hooks.Files), func(name string) bool { return repository.Content(name) == nil })
	for _, f := range repository.Files {
		if c.agent.Reads(f.Path) && !slices.Contains(c.agent.ServerFiles, f.Path) && !slices.Contains(names, f.Path) {
			names = append(names, f.Path)
		}
	}
	for _, name := range names {
		f := settings.File{
			Owner: settings.Repository, Name: name, Base: strings.TrimPrefix(name, c.agent.Folder+"/"), Shown: name,
			Path: paths.Abs(name), Data: repository.Content(name),
		}
		if f.Source = asUTF8(name, f.Data); adapter.Match(c.hookFiles(), name) {
			if parsed, err := settings.Parse(name, f.Data, c.agent.Layout.Comments); err == nil {
				f.Table = parsed
			}
		}
		files = append(files, f)
	}
	return files
}
