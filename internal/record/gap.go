package record

import (
	"slices"
	"strings"

	"reprobe/internal/settings"
)

// OpenGaps returns the gaps of a trial that the user has not accepted.
func (r Result) OpenGaps() []settings.Gap {
	return slices.DeleteFunc(slices.Clone(r.Gaps), func(g settings.Gap) bool { return g.Accepted })
}

// GapNames is a set of names, sorted and joined by spaces. It is a string so that a Setup and Pins can be compared.
type GapNames string

// With adds names to the set.
func (n GapNames) With(names ...string) GapNames {
	all := strings.Fields(string(n) + " " + strings.Join(names, " "))
	slices.Sort(all)
	return GapNames(strings.Join(slices.Compact(all), " "))
}

// Has reports whether a name is in the set.
func (n GapNames) Has(name string) bool { return slices.Contains(strings.Fields(string(n)), name) }
