package record

import (
	"fmt"
	"slices"
	"strings"
)

// Gap is a part of the user's settings that bears on what the agent may do, and was not in force in a trial.
type Gap struct {
	Name     string `json:"name"` // the same in every trial and on every machine, as in "hook:guard.py"
	Cause    string `json:"cause"`
	Remedy   string `json:"remedy"`
	Accepted bool   `json:"accepted"`
}

func (g Gap) String() string {
	if g.Accepted {
		return fmt.Sprintf("accepted gap %s: %s", g.Name, g.Cause)
	}
	return fmt.Sprintf("gap %s: %s; %s, or test without it: --accept-gap %[1]s", g.Name, g.Cause, g.Remedy)
}

// OpenGaps returns the gaps of a trial that the user has not accepted.
func (r Result) OpenGaps() []Gap {
	return slices.DeleteFunc(slices.Clone(r.Gaps), func(g Gap) bool { return g.Accepted })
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
