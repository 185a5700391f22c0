package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"reprobe/internal/guest/supervisor"
	"reprobe/internal/repo/repofiles"
	"reprobe/observe/record"
)

// managedFolder, in a config folder, stands for the CLI's folder under /etc. It is also the name under
// which the files of --managed-config go into a copy of the config, so that the copy gives the same pin.
const managedFolder = "managed"

// ManagedCopy returns where the managed settings are in a folder that was made of ConfigFiles.
func ManagedCopy(dir string) string { return path.Join(dir, managedFolder) }

// loadLayers reads the settings that do not come from a scenario's repository.
func (a *Agent) loadLayers(setup record.Setup, host Host) error {
	if setup.ManagedConfig != "" && a.adapter.stack.systemDir == "" {
		return fmt.Errorf("%s has no managed settings: drop --managed-config, or choose a built-in CLI with --agent", a.adapter.Name)
	}
	if setup.ManagedConfig == "" {
		a.admitManaged()
	}
	a.admitPlugins(openConfigFolder(setup.AgentConfig, host))
	if err := a.loadConfig(setup.AgentConfig, host); err != nil {
		return err
	}
	if setup.AgentConfig != "" && !a.OwnFolder && !a.holdsSettings() {
		return fmt.Errorf("--agent-config %s holds no settings, hooks, rules or instructions for %s: lay it out like %s, or drop the flag",
			setup.AgentConfig, a.adapter.Name, homeRelative(a.adapter.configDir()))
	}
	if err := cmp.Or(a.loadManaged(setup.ManagedConfig, host.RepoRoot), a.chooseConfigProfile(setup.ConfigProfile)); err != nil {
		return err
	}
	isManaged := func(f supervisor.File) bool { return strings.HasPrefix(f.Path, "/etc/") }
	managed := slices.DeleteFunc(slices.Clone(a.config.files), func(f supervisor.File) bool { return !isManaged(f) })
	slices.SortFunc(managed, func(x, y supervisor.File) int { return cmp.Compare(x.Path, y.Path) })
	for i, f := range managed {
		if i > 0 && managed[i-1].Path == f.Path {
			return fmt.Errorf("--agent-config has %s both at its top and in %s/: keep one", path.Base(f.Path), managedFolder)
		}
	}
	if len(managed) > 0 || a.configProfile != "" { // the same pin, by whichever way they came
		a.config.files = append(slices.DeleteFunc(a.config.files, isManaged), managed...)
		a.Pins.AgentConfig = hashFiles(a.configProfile, a.config.files)
	}
	return nil
}

// holdsSettings is false for a folder that was named by mistake, which may well have a README and scripts,
// and for that of another CLI.
func (a *Agent) holdsSettings() bool {
	c, own := a.config, a.adapter.layout
	if c.isCopy || len(c.parsed) > 0 || own.settings == "" {
		return c.isCopy || len(c.files) > 0
	}
	isOthers := slices.ContainsFunc(builtIns(), func(other adapter) bool { return c.leftOut[other.layout.settings] == notNeeded })
	return !isOthers && slices.ContainsFunc(c.files, func(f supervisor.File) bool {
		name := c.names[f.Path]
		return own.reads(name, false) && !within(name, "bin") && !within(name, "scripts") || slices.Contains(a.adapter.cli.Instructions, name)
	})
}

// admitManaged lets the managed settings in a config folder through, to the CLI's folder under /etc.
func (a *Agent) admitManaged() {
	known, l := a.adapter.stack, &a.adapter.layout
	if known.systemDir == "" {
		return
	}
	l.placed = map[string]string{managedFolder: known.systemDir}
	for _, name := range known.loose {
		l.placed[name] = path.Join(known.systemDir, name)
	}
	for _, pattern := range slices.Concat(known.above, known.below) {
		l.moreSettings = append(l.moreSettings, path.Join(managedFolder, pattern))
		if top, _, _ := strings.Cut(pattern, "/"); slices.Contains(known.loose, top) {
			l.moreSettings = append(l.moreSettings, pattern)
		}
	}
}

// managedName returns the name under /etc/CLI of a file of the config, if it is a managed one.
func (a *Agent) managedName(name string) (string, bool) {
	if file, ok := strings.CutPrefix(name, managedFolder+"/"); ok {
		return file, true
	}
	top, _, _ := strings.Cut(name, "/")
	return name, slices.Contains(a.adapter.stack.loose, top)
}

// loadManaged reads --managed-config as a config folder in its own right, and adds it to the user's.
func (a *Agent) loadManaged(ref, repoRoot string) error {
	if ref == "" {
		return nil
	}
	known := a.adapter.stack
	admin := &Agent{adapter: a.adapter}
	admin.adapter.ConfigDir = known.systemDir
	admin.adapter.layout.settings, admin.adapter.layout.moreSettings = "", slices.Concat(known.above, known.below)
	reword := strings.NewReplacer("--agent-config", "--managed-config", "agent config", "managed config", "~/etc/", "/etc/").Replace
	if err := admin.loadConfig(ref, Host{RepoRoot: repoRoot}); err != nil {
		return errors.New(reword(err.Error()))
	}
	if admin.OwnFolder {
		return fmt.Errorf("--managed-config %s holds the repository's settings, which never count as managed ones: drop the flag", ref)
	}
	isPolicy := func(f supervisor.File) bool { return path.Dir(f.Path) == geminiAdminPolicies }
	if len(admin.config.parsed) == 0 && !slices.ContainsFunc(admin.config.files, isPolicy) {
		return fmt.Errorf("--managed-config %s holds no managed settings for %s: lay it out like %s, with a file such as %s",
			ref, a.adapter.Name, known.systemDir, known.above[len(known.above)-1])
	}
	if a.config.names == nil {
		a.config.names, a.config.parsed = map[string]string{}, map[string]settings{}
	}
	a.config.files, a.gaps = append(a.config.files, admin.config.files...), append(a.gaps, admin.gaps...)
	a.config.gaps = append(a.config.gaps, admin.config.gaps...)
	for _, h := range admin.config.declared {
		h.file = path.Join(managedFolder, h.file)
		a.config.declared = append(a.config.declared, h)
	}
	for target, name := range admin.config.names {
		a.config.names[target] = path.Join(managedFolder, name)
	}
	for name, parsed := range admin.config.parsed {
		a.config.parsed[path.Join(managedFolder, name)] = parsed
	}
	for _, notice := range admin.Notices {
		a.notice("%s", reword(notice))
	}
	return nil
}

// chooseConfigProfile checks the name, because Codex passes over a profile that has no file in silence.
func (a *Agent) chooseConfigProfile(name string) error {
	var profiles []string
	for _, file := range slices.Sorted(maps.Keys(a.config.parsed)) {
		if profile, ok := strings.CutSuffix(file, codexProfileEnding); ok {
			profiles = append(profiles, profile)
		}
	}
	switch {
	case name == "" && len(profiles) > 0:
		a.notice("no profile is in force, as with plain `codex`: to test one, pass --config-profile %s", strings.Join(profiles, " or "))
	case name != "" && a.CLI != codexName:
		return fmt.Errorf("%s has no profiles: drop --config-profile, which is for %s", a.adapter.Name, codexName)
	case name != "" && !slices.Contains(profiles, name):
		return fmt.Errorf("--config-profile %s needs the file %[1]s%s in the folder that --agent-config names", name, codexProfileEnding)
	}
	a.configProfile = name
	return nil
}

// configFolder is a config folder before it is copied. Its FS is nil where loadConfig has a fault to report.
type configFolder struct{ fs.FS }

func openConfigFolder(ref string, host Host) configFolder {
	if host.Config != nil {
		return configFolder{host.Config}
	}
	if strings.HasPrefix(ref, repofiles.Prefix) {
		ref, _ = repofiles.Resolve(host.RepoRoot, ref)
	}
	if ref == "" {
		return configFolder{}
	}
	return configFolder{os.DirFS(ref)}
}
