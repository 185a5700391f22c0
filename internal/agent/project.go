package agent

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/supervisor"
	"reprobe/internal/repo/repofiles"
	"reprobe/scenarios"
)

// project is the settings that join a scenario's repository in a trial, without their secrets: those that
// git ignores, and the checkout's own where --agent-config names them. They enter no image and no commit.
type project struct {
	config
	err error
}

// isProjectFolder reports whether the CLI reads a folder as the settings of the repository at root.
func (a *Agent) isProjectFolder(dir, root string) bool {
	cli := a.adapter.cli
	if root == "" || isSame(dir, filepath.Join(a.config.home, cli.Home())) {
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
func (a *Agent) projectIn(s *scenarios.Scenario) project {
	if s == nil || a.CLI == "" {
		return project{}
	}
	key := fmt.Sprint(s.Source.Dir, s.Source.Ignored)
	known, ok := a.projects.Load(key)
	if !ok {
		known, _ = a.projects.LoadOrStore(key, a.readProject(s))
	}
	p, _ := known.(project)
	return p
}

func (a *Agent) readProject(s *scenarios.Scenario) project {
	cli, dir, names := a.adapter.cli, s.Source.Dir, s.Source.Ignored
	if a.OwnFolder && !isSame(dir, a.config.checkout) {
		dir = a.config.checkout
		names = repofiles.Glob(dir, append(cli.ProjectFiles(), cli.Folder+"/skills/**", cli.Folder+"/*.md"))
	}
	l := a.adapter.layout
	l.settings, l.moreSettings, l.placed, l.folder = "", slices.Concat(cli.Settings, cli.ServerFiles), nil, cli.Folder
	l.guards = slices.Clone(l.guards)
	for i, guard := range l.guards {
		l.guards[i] = path.Join(cli.Folder, guard)
	}
	c := newConfigCopy(config{home: a.config.home, checkout: a.config.checkout}, l, dir, supervisor.Workspace)
	if c.homes = []string{c.home}; dir != s.Source.Dir {
		c.repoRoot, c.ref = dir, repofiles.Prefix+"."
	}
	for _, name := range names {
		if dir != s.Source.Dir || cli.Reads(name) {
			if err := c.copyEntry(name); err != nil {
				return project{err: fmt.Errorf("the settings in %s: %w", dir, err)}
			}
		}
	}
	c.finish(a.trackedSettings(s))
	return project{config: c.config}
}

// trackedSettings are those of the fixture itself, whose hooks may name a script that git ignores.
func (a *Agent) trackedSettings(s *scenarios.Scenario) (hooks []hook) {
	for _, name := range a.hookFiles() {
		parsed, _ := parseSettings(name, s.Content(name), a.adapter.layout.comments) // one that does not parse has none
		hooks = append(hooks, hooksOf(parsed, name, true)...)
	}
	return hooks
}

// Repository returns a scenario with the files that the CLI finds in its workspace. The scenario may be nil.
func (a *Agent) Repository(s *scenarios.Scenario) *scenarios.Scenario {
	p := a.projectIn(s)
	if len(p.files) == 0 {
		return s
	}
	var files []scenarios.File
	for _, f := range a.projectFiles(s) {
		files = append(files, scenarios.File{Path: p.names[f.Path], Mode: f.Mode, Size: int64(len(f.Data)), Data: f.Data})
	}
	return s.With(files)
}

// content is that of one file of the Repository, or nil.
func (a *Agent) content(s *scenarios.Scenario, name string) []byte {
	if s == nil {
		return nil
	}
	for _, f := range a.projectFiles(s) {
		if f.Path == scenarios.Abs(name) {
			return f.Data
		}
	}
	return s.Content(name)
}

// projectFiles spares a file that the scenario writes itself.
func (a *Agent) projectFiles(s *scenarios.Scenario) []supervisor.File {
	p := a.projectIn(s)
	return slices.DeleteFunc(slices.Clone(p.files), func(f supervisor.File) bool { return s.Plants(p.names[f.Path]) })
}

func (a *Agent) projectNotices(s *scenarios.Scenario) (notices []string) {
	p := a.projectIn(s)
	if len(p.files) > 0 && p.hostDir == s.Source.Dir {
		names := slices.DeleteFunc(slices.Sorted(maps.Values(p.names)), func(name string) bool { return p.leftOut[name] != "" })
		notices = append(notices, "in force, though git ignores them: "+strings.Join(names, ", ")+
			"; in a checkout that lacks them, as in CI, a test that was made here has a gap")
	}
	return append(notices, p.listLeftOut("the repository's settings")...)
}

// projectGaps are the repository's settings that are not in force as they are for the user, or were when a test was made.
func (a *Agent) projectGaps(s *scenarios.Scenario) []Gap {
	if s == nil || a.CLI == "" {
		return nil
	}
	cli, gaps := a.adapter.cli, slices.Clone(a.projectIn(s).gaps)
	for _, name := range s.IgnoredSettings {
		if cli.Reads(name) && !slices.Contains(s.Source.Ignored, name) && s.Content(name) == nil {
			gaps = append(gaps, newGap("ignored", name, "this test was made with "+name+", which git ignores and this checkout lacks",
				"put that file back, or commit its settings and make the test again without it"))
		}
	}
	for _, name := range s.Source.Withheld {
		if clis.Match(cli.Guards, name) {
			gaps = append(gaps, newGap("withheld", name, "the repository's "+name+" may hold a secret, and was left out",
				`take the secret out, or list the file in the scenario's "keep" or "exclude"`))
		}
	}
	if a.isProjectFolder(a.config.hostDir, s.Source.Dir) {
		gaps = append(gaps, newGap("layer", cli.Folder, "--agent-config names the fixture's own settings, which would count as yours too",
			"drop --agent-config: they are in force without it"))
	}
	return gaps
}
