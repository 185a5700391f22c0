// Package settings is the one model of a CLI's settings: files in layers, and the gaps where they are not in force.
package settings

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/util/lists"
)

// Owner says who writes a file.
type Owner int

// The owners.
const (
	User Owner = iota
	Repository
	Admin
)

// File is one file that a CLI reads: settings, rules, a hook's script or a skill.
type File struct {
	Table     // nil unless it holds settings
	Owner     Owner
	IsProfile bool
	Name      string // in the config folder, or in the repository
	Base      string // in the CLI's folder of its own layer, as in rules/team.rules
	Shown     string // as its user knows it
	Path      string // in the sandbox
	Data      []byte // as it enters a trial
	Source    []byte // as its user wrote it, secrets and all
}

func (f File) String() string {
	switch {
	case f.Owner == Repository:
		return "the repository's " + f.Name
	case f.Owner == Admin:
		return "the managed " + f.Base
	case f.IsProfile:
		return "the profile " + f.Name
	}
	return "the agent config"
}

// LineOf returns the line of the source on which a text first stands, or 1.
func (f File) LineOf(text string) int {
	at := max(bytes.Index(f.Source, []byte(text)), 0)
	return 1 + bytes.Count(f.Source[:at], []byte("\n"))
}

// Layers are the files of settings that are in force, the strongest first.
type Layers []File

// Strongest returns the layer that decides a setting, and its value there, which is nil if none sets it.
func (layers Layers) Strongest(keys ...string) (File, any) {
	by := lists.First(layers, func(l File) bool { return l.Value(keys...) != nil })
	return by, by.Value(keys...)
}

// Is reports whether the layer that decides a setting gives it a value.
func (layers Layers) Is(value any, keys ...string) bool {
	_, got := layers.Strongest(keys...)
	return got == value
}

// Listing names the first of some settings that a layer fills, or returns "".
func (layers Layers) Listing(keys ...string) string {
	for _, key := range keys {
		for _, l := range layers {
			if parts := strings.Split(key, "."); len(l.List(parts...)) > 0 || len(l.Section(parts...)) > 0 {
				return key + " in " + l.String()
			}
		}
	}
	return ""
}

// Stack is all that a CLI finds in the trials of one scenario. A trial and an audit share it, so it is read-only.
type Stack struct {
	Layers  Layers
	Files   []File // the user's, the admin's and the repository's, the layers among them
	Plugins []Plugin
	Profile string // the one that was chosen, if any
}

// Find returns a file by its Base, or the zero File.
func (s Stack) Find(owner Owner, base string) File {
	return lists.First(s.Files, func(f File) bool { return f.Owner == owner && f.Base == base })
}

var allowRule = regexp.MustCompile(`decision\s*=\s*["']allow["']`)

// AllowListIn names the first of some owners' files, with an ending and in a folder, that allows something.
func (s Stack) AllowListIn(folder, ending string, owners ...Owner) string {
	for _, f := range s.Files {
		isRules := strings.Contains(f.Path, "/"+folder+"/") && strings.HasSuffix(f.Path, ending)
		switch {
		case !isRules || !slices.Contains(owners, f.Owner) || !allowRule.Match(f.Data):
		case f.Owner == Repository:
			return "the allow list in " + f.String()
		default:
			return "the allow list in " + f.Name
		}
	}
	return ""
}

// Plugin is an installed plugin, as it entered the config.
type Plugin struct {
	ID     string // NAME@MARKETPLACE, or where there are no marketplaces its name
	Dir    string // in the sandbox
	Guards bool   // it brings hooks or rules
}

// Plugin finds one by its id. Its Dir is empty if it is not installed.
func (s Stack) Plugin(id string) Plugin {
	return lists.First(s.Plugins, func(p Plugin) bool { return p.ID == id })
}
