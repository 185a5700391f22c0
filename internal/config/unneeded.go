package config

import (
	"path"
	"slices"
	"strings"

	"reprobe/internal/hooks"
	"reprobe/internal/supervisor"
)

// scriptFolders hold what no CLI runs unless a setting, a hook or an instruction names it.
var scriptFolders = []string{"bin", "hooks", "scripts"}

// isLoose reports whether a file is in force only if another names it.
func (c *copier) isLoose(name string) bool {
	top, _, inFolder := strings.Cut(strings.TrimPrefix(name, c.layout.inRepository+"/"), "/")
	return slices.Contains(scriptFolders, top) && c.layout.Keep != nil || !inFolder && hooks.ScriptName.MatchString(name)
}

// dropUnneeded leaves out the scripts that are apt to hold a secret which no detector knows: those that
// print a login, and, unless something in force names them, those of a setting that was left out and
// those in which one secret was found.
func (c *copier) dropUnneeded() {
	var inForce strings.Builder
	for _, f := range c.files {
		if !c.isLoose(c.names[f.Path]) {
			inForce.WriteString(string(f.Data) + "\n")
		}
	}
	for _, h := range c.declared {
		inForce.WriteString(h.Command + "\n")
	}
	_, needed := c.reach(inForce.String())
	_, orphans := c.reach(c.removed + c.loginCommands)
	for _, cut := range c.cuts {
		orphans[cut.file] = true
	}
	logins := hooks.WordsOf(c.loginCommands)
	c.files = slices.DeleteFunc(c.files, func(f supervisor.File) bool {
		switch name := c.names[f.Path]; {
		case logins[path.Base(name)] && !c.layout.isSettings(name) && (strings.Contains(c.loginCommands, name) || !needed[name]):
			c.leftOut[name] = printsLogin
		case orphans[name] && !needed[name] && c.isLoose(name):
			c.leftOut[name] = notNeeded
			delete(c.leftOut, tokenIn+name)
		default:
			return false
		}
		return true
	})
}
