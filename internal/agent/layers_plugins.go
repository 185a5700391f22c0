package agent

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/guest/supervisor"
	"reprobe/internal/util/limitfile"
)

// A plugin that is larger than this enters a trial only with the folders in pluginCore.
const (
	maxPluginBytes = 2 << 20
	maxPluginFiles = 250
)

var pluginCore = []string{"bin", "hooks", "hooks-handlers", "lib", "policies", "scripts"}

// pluginCache holds MARKETPLACE/NAME/VERSION, for Claude Code and for Codex.
const pluginCache = "plugins/cache"

// guardKeys matches a plugin's manifest that brings hooks or rules by itself.
var guardKeys = regexp.MustCompile(`"(hooks|excludeTools)"\s*:`)

// admitPlugins lets the installed plugins that bring hooks or rules into the config. Of the others, only
// enough enters to show that they are installed.
func (a *Agent) admitPlugins(folder configFolder) {
	known, l := a.adapter.stack, &a.adapter.layout
	if known.plugins == nil || folder.FS == nil {
		return
	}
	for _, dir := range known.plugins(folder) {
		literal := regexp.MustCompile(`[][*?\\]`).ReplaceAllString(dir, `\$0`)
		keep := func(names ...string) {
			for _, name := range names {
				l.keep = append(l.keep, path.Join(literal, name))
			}
		}
		// As settings, these lose their MCP servers.
		l.moreSettings = append(l.moreSettings, path.Join(literal, known.manifest))
		manifest, _ := limitfile.ReadFS(folder, path.Join(dir, known.manifest), maxPluginBytes)
		guards := guardKeys.Match(manifest) || slices.ContainsFunc(known.hookFiles, func(name string) bool {
			_, err := fs.Stat(folder, path.Join(dir, name))
			return err == nil
		})
		switch {
		case !guards:
			keep("README.md", ".gemini-extension-install.json")
		case folder.isSmall(dir):
			entries, _ := fs.ReadDir(folder, dir) // isSmall has read it
			for _, entry := range entries {
				// A CLI marks a plugin that is in use with hidden files, which would change the pin.
				if name := entry.Name(); !strings.HasPrefix(name, ".") {
					keep(name)
				}
			}
		default:
			keep(slices.Concat(pluginCore, known.hookFiles)...)
		}
	}
}

func (f configFolder) isSmall(dir string) bool {
	var files, bytes int64
	err := fs.WalkDir(f, dir, func(_ string, entry fs.DirEntry, err error) error {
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

// cachedPlugins returns one version of each plugin in the cache: the one on record as installed, or else the last.
func cachedPlugins(folder configFolder) []string {
	var installed struct {
		Plugins map[string][]struct{ InstallPath string }
	}
	data, _ := limitfile.ReadFS(folder, "plugins/installed_plugins.json", maxPluginBytes)
	_ = json.Unmarshal(data, &installed) // a copy of the config has no such record, and one version of each
	versions, _ := fs.Glob(folder, pluginCache+"/*/*/[^.]*")
	chosen, settled := map[string]string{}, map[string]bool{}
	for _, dir := range versions {
		id := pluginID(dir)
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
func pluginID(name string) string {
	rest, ok := strings.CutPrefix(name, pluginCache+"/")
	if parts := strings.Split(rest, "/"); ok && len(parts) >= 3 {
		return parts[1] + "@" + parts[0]
	}
	return ""
}

// plugin is an installed plugin, as it entered the config.
type plugin struct {
	dir    string // in the sandbox; empty if it is not installed
	guards bool   // it brings hooks or rules
}

func (a *Agent) cachedPlugin(id string) plugin {
	for _, f := range a.config.files {
		if name := a.config.names[f.Path]; pluginID(name) == id {
			return a.pluginAt(path.Join(strings.Split(name, "/")[:5]...))
		}
	}
	return plugin{}
}

func (a *Agent) pluginAt(name string) plugin {
	known, dir := a.adapter.stack, path.Join(a.adapter.configDir(), name)
	return plugin{dir, slices.ContainsFunc(a.config.files, func(f supervisor.File) bool {
		return f.Path == path.Join(dir, known.manifest) && guardKeys.Match(f.Data) ||
			slices.ContainsFunc(known.hookFiles, func(file string) bool { return within(f.Path, path.Join(dir, file)) })
	})}
}

func missingPlugin(id string, by layer) Gap {
	return newGap("plugin", id, "the plugin "+id+", which "+by.String()+" enables, is not installed in the agent config, "+
		"so any hooks that it brings do not run", "install it, and pass a config folder that has "+pluginCache)
}
