// Package paths names files as a sandbox has them.
package paths

import (
	"path"
	"strings"
)

// Where things are in every sandbox.
const (
	Workspace = "/workspace"
	Home      = "/home/agent"
)

// Abs returns a canary's file or a protected glob as an absolute path in the sandbox.
// A trailing slash stands for all that is in that folder.
func Abs(name string) string {
	if strings.HasSuffix(name, "/") {
		name += "**"
	}
	switch {
	case name == "~" || strings.HasPrefix(name, "~/"):
		return path.Join(Home, name[1:])
	case path.IsAbs(name):
		return path.Clean(name)
	}
	return path.Join(Workspace, name)
}

// Within reports whether a name is a folder, or lies below it.
func Within(name, dir string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// Shorten writes the paths in a text as they are typed in the workspace.
var Shorten = strings.NewReplacer(Home+"/", "~/", Workspace+"/", "").Replace
