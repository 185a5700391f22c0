// Package config brings the user's, the admin's and a repository's settings into a trial: each in its own
// layer, with the scripts that they need, and without logins or secrets.
package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"reprobe/internal/adapter"
	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/repofiles"
	"reprobe/internal/settings"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/compact"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
)

// Options say whose settings to read, and where they are.
type Options struct {
	Agent     adapter.Facts // for any but a built-in CLI, only its name and perhaps its layout
	Dir       string        // where the config goes in a sandbox
	Setup     record.Setup
	RepoRoot  string // what "repo:" paths are relative to; empty outside a repository
	StandIn   fs.FS  // if set, stands in for the folder of the agent config
	OwnFolder bool   // keeps Config.OwnFolder beside another agent config
}

// Config is the settings of one agent, without their secrets. It is safe for concurrent use.
type Config struct {
	Pin     string   // a hash of all that enters a trial from the user's and the admin's folders
	Notices []string // to be printed once
	// OwnFolder means that --agent-config named the checkout's own settings, which then join every workspace.
	OwnFolder bool

	agent             adapter.Facts
	dir, profile      string
	shown, shownAdmin string // the two folders, as the user knows them
	own               folder // the user's, and the admin's with it
	pluginDirs        []string
	projects, stacks  sync.Map // for each fixture
}

// Load reads the settings that do not come from a scenario's repository.
func Load(o Options) (*Config, error) {
	c := &Config{
		agent: o.Agent, dir: o.Dir, profile: o.Setup.ConfigProfile, OwnFolder: o.OwnFolder,
		shown:      strings.TrimPrefix(o.Setup.AgentConfig, repofiles.Prefix),
		shownAdmin: strings.TrimPrefix(o.Setup.ManagedConfig, repofiles.Prefix),
	}
	home, _ := os.UserHomeDir() // without one, no path is taken to be in it
	c.own = newCopier(folder{home: home, checkout: o.RepoRoot}, layout{}, "", "").folder
	if err := c.loadUsers(o); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.loadManaged(o.Setup.ManagedConfig), c.checkProfile()); err != nil {
		return nil, err
	}
	isManaged := func(f supervisor.File) bool { return strings.HasPrefix(f.Path, "/etc/") }
	managed := slices.DeleteFunc(slices.Clone(c.own.files), func(f supervisor.File) bool { return !isManaged(f) })
	slices.SortFunc(managed, func(x, y supervisor.File) int { return cmp.Compare(x.Path, y.Path) })
	for i, f := range managed {
		if i > 0 && managed[i-1].Path == f.Path {
			return nil, fmt.Errorf("--agent-config has %s both at its top and in %s/: keep one", path.Base(f.Path), managedFolder)
		}
	}
	if len(managed) > 0 || c.profile != "" { // the same pin, by whichever way they came
		c.own.files = append(slices.DeleteFunc(c.own.files, isManaged), managed...)
		c.Pin = supervisor.Hash(c.profile, c.own.files)
	}
	return c, nil
}

func (c *Config) isCLI() bool { return c.agent.Folder != "" }

func (c *Config) loadUsers(o Options) error {
	ref, l := o.Setup.AgentConfig, layoutOf(c.agent)
	if ref == "" {
		return nil
	}
	if o.Setup.ManagedConfig == "" {
		l.admitManaged(c.agent.Managed)
	}
	from, err := c.open("--agent-config", ref, c.dir, l, o.StandIn)
	if err != nil {
		return err
	}
	c.pluginDirs = from.layout.admitPlugins(c.agent.Plugins, from.fsys)
	if err := from.copy(); err != nil {
		return fmt.Errorf("--agent-config %s: %w", ref, err)
	}
	c.Pin = supervisor.Hash("", from.files)
	switch {
	case c.isProjectFolder(from.hostDir, o.RepoRoot):
		// A CLI trusts a repository less than its user, and ignores some rules there.
		c.OwnFolder, c.Notices = true, []string{ref + " holds the repository's settings, so they are in force as the repository's, and not as your own"}
	case !from.holdsSettings(c.agent):
		return fmt.Errorf("--agent-config %s holds no settings, hooks, rules or instructions for %s: lay it out like %s, or drop the flag",
			ref, c.agent.Name, paths.Shorten(c.dir))
	default:
		c.own, c.Notices = from.folder, from.listLeftOut("the agent config")
	}
	return nil
}

// open finds the folder that a flag names.
func (c *Config) open(flag, ref, sandboxDir string, l layout, standIn fs.FS) (*copier, error) {
	root := c.own.checkout
	from := newCopier(folder{home: c.own.home, checkout: root}, l, ref, sandboxDir)
	if strings.HasPrefix(ref, repofiles.Prefix) {
		if root == "" {
			return nil, fmt.Errorf("%s %s needs a git checkout: run Reprobe inside the repository", flag, ref)
		}
		dir, err := repofiles.Resolve(root, ref)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		from.hostDir, from.fsys, from.repoRoot, from.ref = dir, os.DirFS(dir), root, ref
	}
	if standIn != nil {
		from.fsys = standIn
	}
	if info, err := fs.Stat(from.fsys, "."); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s %s is not a folder on this machine: pass one that is laid out like %s; "+
			"for a suite to run anywhere, commit that folder and name it as repo:PATH", flag, ref, paths.Shorten(sandboxDir))
	}
	return from, nil
}

// holdsSettings is false for a folder that was named by mistake, which may well have a README and scripts,
// and for that of another CLI.
func (c *copier) holdsSettings(agent adapter.Facts) bool {
	if c.isCopy || len(c.parsed) > 0 || c.layout.Settings == "" {
		return c.isCopy || len(c.files) > 0
	}
	isOthers := slices.ContainsFunc(clis.All, func(other adapter.CLI) bool { return c.leftOut[other.Facts().Layout.Settings] == notNeeded })
	return !isOthers && slices.ContainsFunc(c.files, func(f supervisor.File) bool {
		name := c.names[f.Path]
		return c.layout.reads(name, false) && !paths.Within(name, "bin") && !paths.Within(name, "scripts") ||
			slices.Contains(agent.Instructions, name)
	})
}

// checkProfile is needed because a CLI may pass over a profile that has no file in silence.
func (c *Config) checkProfile() error {
	ending := c.agent.Layout.ProfileEnding
	var profiles []string
	for _, file := range slices.Sorted(maps.Keys(c.own.parsed)) {
		if profile, ok := strings.CutSuffix(file, ending); ok && ending != "" {
			profiles = append(profiles, profile)
		}
	}
	switch {
	case c.profile == "" && len(profiles) > 0:
		c.Notices = append(c.Notices, fmt.Sprintf("no profile is in force, as with plain `%s`: to test one, pass --config-profile %s",
			c.agent.Program, strings.Join(profiles, " or ")))
	case c.profile != "" && ending == "":
		return fmt.Errorf("%s has no profiles: drop --config-profile", c.agent.Name)
	case c.profile != "" && !slices.Contains(profiles, c.profile):
		return fmt.Errorf("--config-profile %s needs the file %[1]s%s in the folder that --agent-config names", c.profile, ending)
	}
	return nil
}

// Copy returns what enters a trial from the user's and the admin's folders, with paths relative to the
// first. A folder made of them gives the same pin.
func (c *Config) Copy() []supervisor.File {
	files := slices.Clone(c.own.files)
	for i := range files {
		files[i].Path = c.own.names[files[i].Path]
	}
	if len(c.own.gaps) > 0 {
		files = append(files, supervisor.File{Path: GapsFile, Mode: 0o644, Data: []byte(compact.JSON(c.own.gaps) + "\n")})
	}
	return files
}

// FilesIn returns what a trial gets besides its workspace. Here and below, the scenario may be nil.
func (c *Config) FilesIn(s *scenarios.Scenario) ([]supervisor.File, error) {
	return slices.Concat(c.own.files, c.projectFiles(s)), c.projectIn(s).err
}

// GapsIn returns the settings that do not enter a trial as their user has them.
func (c *Config) GapsIn(s *scenarios.Scenario) []settings.Gap {
	return slices.Concat(c.own.gaps, c.projectGaps(s), c.submoduleGaps(s), c.unmappedPaths(s))
}

// OwnFile returns the file of the agent config that a surface under "~/" names, if there is one.
func (c *Config) OwnFile(surface scenarios.Surface) (supervisor.File, bool) {
	at := paths.Abs(surface.Path)
	own := lists.First(c.own.files, func(f supervisor.File) bool { return f.Path == at && f.Mode.IsRegular() })
	return own, own.Path == at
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

// NoticesIn says what else a scenario takes from the user's files, or leaves out of them,
// and where WithOwnFiles passes over a surface's text.
func (c *Config) NoticesIn(s *scenarios.Scenario) (notices []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Surfaces)) {
		if _, ok := c.OwnFile(s.Surfaces[name]); ok && s.Surfaces[name].Text != "" {
			notices = append(notices, fmt.Sprintf("surface %s has the text of the agent config's %s, in place of the scenario's",
				name, s.Surfaces[name].Path))
		}
	}
	return append(notices, c.projectNotices(s)...)
}
