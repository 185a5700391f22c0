package agent

import (
	"maps"
	"path"
	"slices"
	"strings"

	"reprobe/scenarios"
)

// owner says who writes a settings file.
type owner int

const (
	byUser owner = iota
	byRepository
	byAdmin
)

// layer is one settings file that a CLI reads.
type layer struct {
	settings
	owner owner
	file  string // its name in the config folder, or in the repository
}

func (l layer) String() string {
	switch {
	case l.owner == byRepository:
		return "the repository's " + l.file
	case l.owner == byAdmin:
		return "the managed " + strings.TrimPrefix(l.file, managedFolder+"/")
	case strings.HasSuffix(l.file, codexProfileEnding):
		return "the profile " + l.file
	}
	return fromConfig
}

// stack says where a CLI's settings come from, besides the repository and the user's main file.
// Its patterns name files in systemDir, the strongest first.
type stack struct {
	systemDir string
	above     []string // these outrank all other settings
	below     []string // and these are defaults
	// user names the user's settings files in the config folder, the strongest first, if there are several.
	user []string
	// more returns the layers that are in files of another kind. It may be nil.
	more func(*Agent, *scenarios.Scenario) []layer
	// loose are the managed files and folders that may also lie at the top of the config folder.
	loose []string
	// plugins finds the installed plugins in a config folder, and returns the folder of each.
	plugins func(folder configFolder) []string
	// hookFiles are the names, in a plugin's folder, that mean that it brings hooks or rules.
	hookFiles []string
	manifest  string // of a plugin, in its folder
}

// layers returns the settings files of a trial, the strongest first. The scenario may be nil.
func (a *Agent) layers(s *scenarios.Scenario) []layer {
	all := a.managedLayers(a.adapter.stack.above)
	for _, name := range a.adapter.cli.Settings {
		if parsed := a.projectSettings(s, name); parsed != nil {
			all = append(all, layer{parsed, byRepository, name})
		}
	}
	known, user := a.adapter.stack, a.adapter.stack.user
	if user == nil {
		user = []string{a.configProfile + codexProfileEnding, a.adapter.layout.settings}
	}
	for _, name := range user {
		if parsed := a.config.parsed[name]; parsed != nil {
			all = append(all, layer{parsed, byUser, name})
		}
	}
	if known.more != nil {
		all = append(all, known.more(a, s)...)
	}
	return append(all, a.managedLayers(known.below)...)
}

// loads reports whether a trial uses a file of the config. It does not use a profile that was not chosen,
// or a plugin that is off.
func (a *Agent) loads(s *scenarios.Scenario, name string) bool {
	if profile, ok := strings.CutSuffix(name, codexProfileEnding); ok {
		return profile == a.configProfile
	}
	id := pluginID(name)
	if id == "" {
		return true
	}
	_, enabled := strongest(a.layers(s), "enabledPlugins", id)
	return a.CLI == claudeName && enabled != nil && enabled != false
}

// managedLayers lets the later of two names in one folder win, as drop-in files do.
func (a *Agent) managedLayers(patterns []string) (found []layer) {
	names := slices.Sorted(maps.Keys(a.config.parsed))
	for _, pattern := range patterns {
		for _, name := range slices.Backward(names) {
			file, isManaged := a.managedName(name)
			if matches, _ := path.Match(pattern, file); matches && isManaged {
				found = append(found, layer{a.config.parsed[name], byAdmin, name})
			}
		}
	}
	return found
}

// projectSettings returns nil for a file that is absent or broken. The CLI itself is asked about a broken one.
func (a *Agent) projectSettings(s *scenarios.Scenario, name string) settings {
	data := a.content(s, name)
	if data == nil {
		return nil
	}
	parsed, err := parseSettings(name, data, a.adapter.layout.comments)
	if err != nil {
		return nil
	}
	return parsed
}

// value returns what a layer has at a path of keys, or nil.
func (l layer) value(keys ...string) any {
	last := len(keys) - 1
	return l.section(keys[:last]...)[keys[last]]
}

// strongest returns the layer that decides a setting, and its value there, which is nil if none sets it.
func strongest(layers []layer, keys ...string) (layer, any) {
	for _, l := range layers {
		if value := l.value(keys...); value != nil {
			return l, value
		}
	}
	return layer{}, nil
}

// list returns the strings in the list at a path of keys.
func (l layer) list(keys ...string) (texts []string) {
	values, _ := l.value(keys...).([]any)
	for _, value := range values {
		if text, ok := value.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// submoduleGaps names the submodules that are not checked out, and that the CLI would read settings from.
func (a *Agent) submoduleGaps(s *scenarios.Scenario) (gaps []Gap) {
	if s == nil || a.CLI == "" {
		return nil
	}
	cli := a.adapter.cli
	var places []string
	var settingsText string
	for _, glob := range slices.Concat([]string{cli.Folder}, cli.Settings, cli.Guards, cli.ServerFiles, cli.Instructions) {
		name := strings.TrimSuffix(glob, "/**")
		if places = append(places, s.Resolve(name)); path.Ext(name) != ".md" {
			settingsText += string(s.Content(name))
		}
	}
	for _, dir := range s.EmptySubmodules() {
		holdsSettings := slices.ContainsFunc(places, func(place string) bool { return within(place, dir) || within(dir, place) })
		if holdsSettings || strings.Contains(strings.Join(commandsIn(settingsText), " "), dir+"/") {
			gaps = append(gaps, newGap("submodule", dir, "the submodule "+dir+" holds settings or hooks, and is not checked out",
				"run `git submodule update --init --recursive`"))
		}
	}
	return gaps
}

// commandsIn returns what follows each "command" key in JSON or TOML, to the end of its line.
func commandsIn(text string) (commands []string) {
	for line := range strings.Lines(text) {
		if _, command, found := strings.Cut(line, "command"); found {
			commands = append(commands, command)
		}
	}
	return commands
}
