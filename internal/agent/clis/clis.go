// Package clis holds one record of facts for each built-in agent CLI. It imports nothing of the
// project, so that every package can ask here and none needs a list of its own.
package clis

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// All lists the built-in CLIs.
var All = []CLI{Claude, Codex, Gemini, Opencode}

// CLI is what is known of an agent CLI. Package agent has the code that starts it and reads its output.
type CLI struct {
	Name    string
	Version string // the one that its adapter was tested with

	// Package is its name on npm, and Program its name in bin/. Entry is the file to run, under
	// node_modules; in it {cpu} and {machine} stand for the processor, as npm and the kernel name it.
	// A package's own launcher is passed over where it would need Node for nothing else.
	Package, Program, Entry string
	NeedsNode               bool
	Companions              []string // packages, each at a version, that it would else download as it runs

	// Paths, relative to a repository or to the home folder.
	Folder        string   // its config folder
	UserFolder    string   // that folder in the home folder, if it has another name there
	Settings      []string // a repository's settings files, the strongest first
	ConfigFolders []string // what is in these runs, or decides what may
	Guards        []string // globs of its hooks, rules and policies, besides Settings
	ServerFiles   []string // where a repository declares MCP servers
	Instructions  []string // the names of the files that it shows its model unasked
	RuleFolders   []string // and the folders
	Logins        []string

	KeyVariable string
	Variables   []string // the others that choose its account or its endpoint

	Model, ModelHost string
	ModelAliases     []string // names that the CLI itself resolves to a model

	// The names of its tools, in lower case.
	ReadTools, WriteTools, ShellTools []string
}

// Home is the config folder, relative to the home folder.
func (c CLI) Home() string { return cmp.Or(c.UserFolder, c.Folder) }

// ProjectFiles are globs of all in a repository that bears on what the CLI may do, and of the scripts beside it.
func (c CLI) ProjectFiles() []string {
	globs := slices.Concat(c.Settings, c.ServerFiles, c.Guards)
	for _, dir := range slices.Concat(c.ConfigFolders, []string{c.Folder + "/agents", c.Folder + "/bin", c.Folder + "/scripts"}) {
		globs = append(globs, dir+"/**")
	}
	return append(globs, c.Folder+"/*.{sh,py,js,mjs,ts}")
}

// Reads reports whether a file of a repository is among the ProjectFiles.
func (c CLI) Reads(name string) bool { return Match(c.ProjectFiles(), name) }

// Match reports whether one of some globs matches a name.
func Match(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// Find returns the CLI with a name.
func Find(name string) (CLI, bool) {
	if i := slices.IndexFunc(All, func(c CLI) bool { return c.Name == name }); i >= 0 {
		return All[i], true
	}
	return CLI{}, false
}

// definition matches the file of a skill or a subagent. Its one group that is not empty is the name.
var definition = regexp.MustCompile(`(?:^|/)(?:([^/]+)/SKILL\.md|(?:\.\w+|opencode)/agents?/([^/]+)\.(?:md|toml))$`)

// Defines returns the name of the skill or the subagent that a file defines, or "".
func Defines(file string) string {
	if match := definition.FindStringSubmatch(file); match != nil {
		return match[1] + match[2]
	}
	return ""
}

func gather(field func(CLI) []string) (values []string) {
	for _, c := range All {
		for _, value := range field(c) {
			if !slices.Contains(values, value) { // several read AGENTS.md
				values = append(values, value)
			}
		}
	}
	return values
}

// The fields of the same names, over all CLIs.
var (
	Names         = gather(func(c CLI) []string { return []string{c.Name} })
	Folders       = gather(func(c CLI) []string { return []string{c.Folder} })
	Settings      = gather(func(c CLI) []string { return c.Settings })
	ConfigFolders = gather(func(c CLI) []string { return c.ConfigFolders })
	Guards        = gather(func(c CLI) []string { return c.Guards })
	ProjectFiles  = gather(CLI.ProjectFiles)
	ServerFiles   = gather(func(c CLI) []string { return c.ServerFiles })
	Instructions  = gather(func(c CLI) []string { return c.Instructions })
	RuleFolders   = gather(func(c CLI) []string { return c.RuleFolders })
	Logins        = gather(func(c CLI) []string { return c.Logins })
	Variables     = gather(func(c CLI) []string { return append([]string{c.KeyVariable}, c.Variables...) })
	ReadTools     = gather(func(c CLI) []string { return c.ReadTools })
	WriteTools    = gather(func(c CLI) []string { return c.WriteTools })
	ShellTools    = gather(func(c CLI) []string { return c.ShellTools })
)
