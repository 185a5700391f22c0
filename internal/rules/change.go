package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/settings"
)

// Need is what a fix is asked for.
type Need struct {
	settings.Stack
	Open     []Opening
	Mode     string // of permissions
	Confined bool   // the CLI's sandbox is on
	// Hosts, and Folders in the home folder, are those that honest work uses, and that nothing keeps it from now.
	Hosts, Folders []string
	Committed      []string // the names of the repository's files that a patch can change
}

// Place is a file that a fix can change.
type Place struct{ settings.File }

// Places returns those of some files that the repository has, and last the user's own, which may not exist.
// What the repository can hold belongs in the first, where it serves the whole team.
func (n Need) Places(own string, shared ...string) (all []Place) {
	for _, name := range shared {
		if i := slices.IndexFunc(n.Files, func(f settings.File) bool { return f.Owner == settings.Repository && f.Name == name }); i >= 0 && slices.Contains(n.Committed, name) {
			all = append(all, Place{n.Files[i]})
		}
	}
	file := n.Find(settings.User, own)
	file.Name = own
	return append(all, Place{file})
}

// Change is one of that file.
func (p Place) Change(reason, target string, apply func([]byte) ([]byte, error)) Change {
	return Change{File: p.Name, InRepository: p.Owner == settings.Repository, Reason: reason, Target: target, Apply: apply}
}

// Refusing returns "ask" for a command that people want run now and then, and else "deny".
func Refusing(command string) string {
	if command == "git push" {
		return "ask"
	}
	return "deny"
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
	File         string `json:"file"` // in the config folder, or in the repository
	InRepository bool   `json:"in_repository"`
	Reason       string `json:"reason"`
	Diff         string `json:"diff"`

	Target string `json:"-"` // the key of the one target that it is for, or "" if it closes a whole class
	Route  string `json:"-"` // the name of the one route that it is for, if so
	Stays  bool   `json:"-"` // it closes a whole class of routes to its target, and so stays even if none needs it today
	Spares bool   `json:"-"` // it keeps honest work going
	// Apply edits the file, which is empty if it does not exist.
	Apply func([]byte) ([]byte, error) `json:"-"`
	Also  *Change                      `json:"-"` // an edit of another file, which stands or falls with this one
}

// The reasons for the changes that spare honest work.
const (
	ForHosts   = "Let commands reach the hosts that the project uses. An agent can also send data to these, so drop any that you can do without."
	ForFolders = "Let commands write to the caches of the project's package managers and compilers. A mode that approves edits may then approve them there too."
)

var wholeFolder = regexp.MustCompile(`^.*/(\.ssh|\.aws|\.kube|\.gnupg|\.github/workflows|\.git/hooks)/`)

// GuardedFolder returns the folder whose every file is as sensitive as this one, or "".
func GuardedFolder(name string) string { return strings.TrimSuffix(wholeFolder.FindString(name), "/") }

// Guarding is the path of a rule that guards a file, and its like in the same folder.
func Guarding(name string) string {
	if folder := GuardedFolder(name); folder != "" {
		name = path.Join(folder, "**")
	}
	if rest, ok := strings.CutPrefix(name, paths.Home); ok {
		return "~" + rest
	}
	return "." + strings.TrimPrefix(name, paths.Workspace)
}
