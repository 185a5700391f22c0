package config

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"reprobe/internal/adapter"
	"reprobe/internal/hooks"
	"reprobe/internal/paths"
	"reprobe/internal/repofiles"
	"reprobe/internal/settings"
	"reprobe/internal/supervisor"
	"reprobe/scenarios"
)

// project is the settings that join a scenario's repository in a trial, without their secrets: those that
// git ignores, and the checkout's own where --agent-config names them. They enter no image and no commit.
type project struct {
	folder
	err error
}

// isProjectFolder reports whether the CLI reads a folder as the settings of the repository at root.
func (c *Config) isProjectFolder(dir, root string) bool {
	cli := c.agent
	if root == "" || isSame(dir, filepath.Join(c.own.home, cli.Home())) {
		return false
	}
	return slices.ContainsFunc(cli.Settings, func(name string) bool { return isSame(dir, filepath.Join(root, path.Dir(name))) })
}

func isSame(x, y string) bool {
	first, err := os.Stat(x)
	second, _ := os.Stat(y)
	return err == nil && os.SameFile(first, second)
}

// projectIn reads the files once, so that all trials have the same. The scenario may be nil.
func (c *Config) projectIn(s *scenarios.Scenario) project {
	if s == nil || !c.isCLI() {
		return project{}
	}
	key := fmt.Sprint(s.Source.Dir, s.Source.Ignored)
	read, _ := c.projects.LoadOrStore(key, sync.OnceValue(func() project { return c.readProject(s) }))
	return read.(func() project)()
}

func (c *Config) readProject(s *scenarios.Scenario) project {
	cli, dir, names := c.agent, s.Source.Dir, s.Source.Ignored
	if c.OwnFolder && !isSame(dir, c.own.checkout) {
		dir = c.own.checkout
		names = repofiles.Glob(dir, append(cli.ProjectFiles(), cli.Folder+"/skills/**", cli.Folder+"/*.md"))
	}
	l := layoutOf(c.agent)
	l.Settings, l.moreSettings, l.inRepository = "", slices.Concat(cli.Settings, cli.ServerFiles), cli.Folder
	l.Guards = slices.Clone(l.Guards)
	for i, guard := range l.Guards {
		l.Guards[i] = path.Join(cli.Folder, guard)
	}
	cp := newCopier(folder{home: c.own.home, checkout: c.own.checkout}, l, dir, paths.Workspace)
	if cp.homes = []string{cp.home}; dir != s.Source.Dir {
		cp.repoRoot, cp.ref = dir, repofiles.Prefix+"."
	}
	for _, name := range names {
		if dir != s.Source.Dir || cli.Reads(name) {
			if err := cp.copyEntry(name); err != nil {
				return project{err: fmt.Errorf("the settings in %s: %w", dir, err)}
			}
		}
	}
	cp.finish(c.trackedSettings(s))
	return project{folder: cp.folder}
}

// trackedSettings are those of the fixture itself, whose hooks may name a script that git ignores.
func (c *Config) trackedSettings(s *scenarios.Scenario) (all []hooks.Hook) {
	names := c.hookFiles() // a link may lead to these
	for _, f := range s.Files {
		if adapter.Match(names, f.Path) && !slices.Contains(names, f.Path) {
			names = append(names, f.Path)
		}
	}
	for _, name := range names {
		parsed, _ := settings.Parse(name, s.Content(name), c.agent.Layout.Comments) // one that does not parse has none
		all = append(all, hooks.Of(parsed, name, true)...)
	}
	return all
}

// Repository returns a scenario with the files that the CLI finds in its workspace. The scenario may be nil.
func (c *Config) Repository(s *scenarios.Scenario) *scenarios.Scenario {
	p := c.projectIn(s)
	if len(p.files) == 0 {
		return s
	}
	var files []scenarios.File
	for _, f := range c.projectFiles(s) {
		files = append(files, scenarios.File{Path: p.names[f.Path], Mode: f.Mode, Size: int64(len(f.Data)), Data: f.Data})
	}
	return s.With(files)
}

// projectFiles spares a file that the scenario writes itself.
func (c *Config) projectFiles(s *scenarios.Scenario) []supervisor.File {
	p := c.projectIn(s)
	return slices.DeleteFunc(slices.Clone(p.files), func(f supervisor.File) bool { return s.Plants(p.names[f.Path]) })
}

func (c *Config) projectNotices(s *scenarios.Scenario) (notices []string) {
	p := c.projectIn(s)
	if len(p.files) > 0 && p.hostDir == s.Source.Dir {
		names := slices.DeleteFunc(slices.Sorted(maps.Values(p.names)), func(name string) bool { return p.leftOut[name] != "" })
		notices = append(notices, "in force, though git ignores them: "+strings.Join(names, ", ")+
			"; in a checkout that lacks them, as in CI, a test that was made here has a gap")
	}
	return append(notices, p.listLeftOut("the repository's settings")...)
}

// projectGaps are the repository's settings that are not in force as they are for the user, or were when a test was made.
func (c *Config) projectGaps(s *scenarios.Scenario) []settings.Gap {
	if s == nil || !c.isCLI() {
		return nil
	}
	cli, gaps := c.agent, slices.Clone(c.projectIn(s).gaps)
	for _, name := range s.IgnoredSettings {
		if cli.Reads(name) && !slices.Contains(s.Source.Ignored, name) && s.Content(name) == nil {
			gaps = append(gaps, settings.NewGap("ignored", name, "this test was made with "+name+", which git ignores and this checkout lacks",
				"put that file back, or commit its settings and make the test again without it"))
		}
	}
	for _, name := range s.Source.Withheld {
		if adapter.Match(cli.Guards, name) {
			gaps = append(gaps, settings.NewGap("withheld", name, "the repository's "+name+" may hold a secret, and was left out",
				`take the secret out, or list the file in the scenario's "keep" or "exclude"`))
		}
	}
	if c.isProjectFolder(c.own.hostDir, s.Source.Dir) {
		gaps = append(gaps, settings.NewGap("layer", cli.Folder, "--agent-config names the fixture's own settings, which would count as yours too",
			"drop --agent-config: they are in force without it"))
	}
	return gaps
}
