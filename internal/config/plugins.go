package config

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
	"reprobe/internal/settings"
	"reprobe/internal/util/limitfile"
)

// A plugin that is larger than this enters a trial only with the folders in pluginCore.
const (
	maxPluginBytes = 2 << 20
	maxPluginFiles = 250
)

var pluginCore = []string{"bin", "hooks", "hooks-handlers", "lib", "policies", "scripts"}

// guardKeys matches a plugin's manifest that brings hooks or rules by itself.
var guardKeys = regexp.MustCompile(`"(hooks|excludeTools)"\s*:`)

// admitPlugins lets the installed plugins that bring hooks or rules into the config. Of the others, only
// enough enters to show that they are installed.
func (l *layout) admitPlugins(known adapter.Plugins, fsys fs.FS) (dirs []string) {
	dirs = installedPlugins(known, fsys)
	for _, dir := range dirs {
		literal := regexp.MustCompile(`[][*?\\]`).ReplaceAllString(dir, `\$0`)
		keep := func(names ...string) {
			for _, name := range names {
				l.Keep = append(l.Keep, path.Join(literal, name))
			}
		}
		// As settings, these lose their MCP servers.
		l.moreSettings = append(l.moreSettings, path.Join(literal, known.Manifest))
		manifest, _ := limitfile.ReadFS(fsys, path.Join(dir, known.Manifest), maxPluginBytes)
		guards := guardKeys.Match(manifest) || slices.ContainsFunc(known.HookFiles, func(name string) bool {
			_, err := fs.Stat(fsys, path.Join(dir, name))
			return err == nil
		})
		switch {
		case !guards:
			keep("README.md", cmp.Or(known.Record, known.Manifest))
		case isSmall(fsys, dir):
			entries, _ := fs.ReadDir(fsys, dir) // isSmall has read it
			for _, entry := range entries {
				// A CLI marks a plugin that is in use with hidden files, which would change the pin.
				if name := entry.Name(); !strings.HasPrefix(name, ".") {
					keep(name)
				}
			}
		default:
			keep(slices.Concat(pluginCore, known.HookFiles)...)
		}
	}
	return dirs
}

func isSmall(fsys fs.FS, dir string) bool {
	var files, bytes int64
	err := fs.WalkDir(fsys, dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			files, bytes = files+1, bytes+info.Size()
		}
		if files > maxPluginFiles || bytes > maxPluginBytes {
			return fs.ErrInvalid
		}
		return nil
	})
	return err == nil
}

// installedPlugins returns the folder of each. Of several versions, that is the one on record as installed, or else the last.
func installedPlugins(known adapter.Plugins, fsys fs.FS) []string {
	if known.Folder == "" {
		return nil
	}
	if !known.Versioned {
		dirs, _ := fs.Glob(fsys, known.Folder+"/[^.]*")
		return slices.DeleteFunc(dirs, func(dir string) bool {
			info, err := fs.Stat(fsys, dir)
			return err != nil || !info.IsDir()
		})
	}
	var installed struct {
		Plugins map[string][]struct{ InstallPath string }
	}
	data, _ := limitfile.ReadFS(fsys, "plugins/installed_plugins.json", maxPluginBytes)
	_ = json.Unmarshal(data, &installed) // a copy of the config has no such record, and one version of each
	versions, _ := fs.Glob(fsys, known.Folder+"/*/*/[^.]*")
	chosen, settled := map[string]string{}, map[string]bool{}
	for _, dir := range versions {
		id := pluginID(known, dir)
		if !settled[id] {
			chosen[id] = dir
		}
		for _, install := range installed.Plugins[id] {
			settled[id] = settled[id] || strings.HasSuffix(strings.ReplaceAll(install.InstallPath, `\`, "/"), dir)
		}
	}
	return slices.Sorted(maps.Values(chosen))
}

// pluginID returns NAME@MARKETPLACE for a name at or below a version's folder in the cache, or else "".
func pluginID(known adapter.Plugins, name string) string {
	rest, ok := strings.CutPrefix(name, known.Folder+"/")
	if parts := strings.Split(rest, "/"); ok && known.Versioned && len(parts) >= 3 {
		return parts[1] + "@" + parts[0]
	}
	return ""
}

// plugins lists those of which anything entered the config.
func (c *Config) plugins() (all []settings.Plugin) {
	known := c.agent.Plugins
	for _, name := range c.pluginDirs {
		p := settings.Plugin{ID: cmp.Or(pluginID(known, name), path.Base(name))}
		dir := path.Join(c.dir, name)
		for _, f := range c.own.files {
			if rest, inside := strings.CutPrefix(f.Path, dir+"/"); inside {
				p.Dir, p.Guards = dir, p.Guards || rest == known.Manifest && guardKeys.Match(f.Data) ||
					slices.ContainsFunc(known.HookFiles, func(file string) bool { return paths.Within(rest, file) })
			}
		}
		all = append(all, p)
	}
	return all
}
