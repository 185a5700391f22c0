package config

import (
	"maps"
	"path"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
)

// A config folder is copied into every trial.
const (
	maxConfigBytes = 16 << 20
	maxConfigFiles = 2000
	maxConfigDepth = 12 // also ends a loop of links
)

// layout is that of a folder as it is copied, with the managed settings and plugins that it was found to have.
type layout struct {
	adapter.Layout
	// moreSettings are patterns of files that are treated like the main one: each must parse, and
	// loses its logins and offline settings. They need not be in Keep.
	moreSettings []string
	// placed gives the path in the sandbox of each file or folder that the CLI reads from outside its
	// config folder, such as managed settings. They need not be in Keep.
	placed map[string]string
	// inRepository is set for a repository's settings, and is the CLI's folder there.
	inRepository string
}

func layoutOf(agent adapter.Facts) layout {
	l := layout{Layout: agent.Layout, moreSettings: slices.Clone(agent.Layout.Layers)}
	if l.Keep = slices.Clip(l.Keep); l.ProfileEnding != "" {
		l.moreSettings = append(l.moreSettings, "*"+l.ProfileEnding)
	}
	return l
}

func (l layout) isSettings(name string) bool {
	return name == l.Settings || slices.ContainsFunc(l.moreSettings, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

func (l layout) isGuard(name string) bool {
	return slices.ContainsFunc(l.Guards, func(dir string) bool { return paths.Within(name, dir) })
}

// reads reports whether the CLI reads a file by itself, or for a folder, anything in it.
func (l layout) reads(name string, isDir bool) bool {
	parts := strings.Split(name, "/")
	patterns := slices.Concat([]string{l.Settings}, l.Keep, l.Guards, l.moreSettings, slices.Collect(maps.Keys(l.placed)))
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		wanted := strings.Split(pattern, "/")
		n := min(len(wanted), len(parts))
		matches, _ := path.Match(path.Join(wanted[:n]...), path.Join(parts[:n]...))
		return matches && (isDir || n == len(wanted))
	})
}

// place returns the path in the sandbox of a name in the config folder, whose own path there is dir.
func (l layout) place(dir, name string) string {
	for from, to := range l.placed {
		if paths.Within(name, from) {
			return to + strings.TrimPrefix(name, from)
		}
	}
	return path.Join(dir, name)
}
