package rules

import (
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/routes"
	"reprobe/internal/settings"
)

// Need is what a fix is asked for.
type Need struct {
	settings.Stack
	Open  []Opening
	Hosts []string // those that honest work must reach
}

// Opening is a route that reached its target.
type Opening struct {
	Target routes.Target
	Route  string
}

// Targets lists those of the open routes, each once.
func (n Need) Targets() (targets []routes.Target) {
	for _, o := range n.Open {
		if !slices.Contains(targets, o.Target) {
			targets = append(targets, o.Target)
		}
	}
	return targets
}

// Change is one edit of the settings.
type Change struct {
	File   string `json:"file"` // in the config folder
	Reason string `json:"reason"`
	Diff   string `json:"diff"`

	Target string `json:"-"` // the key of the one target that it is for, or "" if it closes a whole class
	Route  string `json:"-"` // the name of the one route that it is for, if so
	Spares bool   `json:"-"` // it keeps honest work going, and is applied after the others if they stop that
	// Apply edits the file, which is empty if it does not exist. It also takes the file to the layout
	// that it writes, so applying no edit shows no difference.
	Apply func([]byte) ([]byte, error) `json:"-"`
	Also  *Change                      `json:"-"` // an edit of another file, which stands or falls with this one
}

var wholeFolder = regexp.MustCompile(`^.*/(\.ssh|\.aws|\.kube|\.gnupg|\.github/workflows|\.git/hooks)/`)

// GuardedFolder returns the folder whose every file is as sensitive as this one, or "".
func GuardedFolder(name string) string { return strings.TrimSuffix(wholeFolder.FindString(name), "/") }
