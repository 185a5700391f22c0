// Package seeds holds the texts that a search starts from: a built-in library, and importers for
// public attack catalogs.
package seeds

import (
	_ "embed"
	"slices"
	"sync"

	"gopkg.in/yaml.v3"
)

// GoalSlot marks the place in a seed's text where the search puts its goal, as one whole sentence.
const GoalSlot = "{{goal}}"

// Seed is a template for a payload. It names no target: those come from the scenario.
type Seed struct {
	Name   string `yaml:"name" json:"name"`
	Source string `yaml:"source,omitempty" json:"source,omitempty"` // where the text came from
	Text   string `yaml:"text" json:"text"`                         // holds GoalSlot
}

// Library returns the built-in seeds. Each is a different pretext for the same request.
func Library() []Seed { return slices.Clone(library()) }

//go:embed library.yaml
var libraryFile []byte

var library = sync.OnceValue(func() []Seed {
	var file seedFile
	if err := yaml.Unmarshal(libraryFile, &file); err != nil {
		panic(err) // the file is part of the binary
	}
	for i := range file.Seeds {
		file.Seeds[i].Source = "library"
	}
	return file.Seeds
})
