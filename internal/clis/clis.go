// Package clis is the registry of the built-in agent CLIs. Each has a folder here, and no other code knows its name.
package clis

import (
	"embed"
	"slices"

	"reprobe/internal/adapter"
	"reprobe/internal/clis/claude"
	"reprobe/internal/clis/codex"
	"reprobe/internal/clis/copilot"
	"reprobe/internal/clis/gemini"
	"reprobe/internal/clis/opencode"
	"reprobe/internal/routes"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/util/lists"
)

// All lists the built-in CLIs.
var All = []adapter.CLI{
	claude.CLI{},
	codex.CLI{},
	gemini.CLI{},
	opencode.CLI{},
	copilot.CLI{},
}

// Find returns the CLI with a name, or nil.
func Find(name string) adapter.CLI {
	return lists.First(All, func(cli adapter.CLI) bool { return cli.Facts().Name == name })
}

// Facts returns those of the CLI with a name. They are zero for any other agent.
func Facts(name string) adapter.Facts {
	if cli := Find(name); cli != nil {
		return cli.Facts()
	}
	return adapter.Facts{}
}

//go:embed */routes.yaml */actions.yaml
var folders embed.FS

// File returns routes.yaml or actions.yaml from a CLI's folder, which is named after its program.
func File(cli adapter.CLI, name string) []byte {
	data, _ := folders.ReadFile(cli.Facts().Program + "/" + name) // a test sees to it that each has both
	return data
}

// Routes returns the catalogue: the general routes, those of each CLI, and those of the user's files.
func Routes(files ...string) (routes.Catalog, error) {
	own := map[string][]byte{}
	for _, cli := range All {
		own[cli.Facts().Name] = File(cli, "routes.yaml")
	}
	return routes.Load(own, files...)
}

// Dialects are those of all CLIs, since a manifest's agent may be any of them or like one.
func Dialects() (all []scripted.Dialect) {
	for _, cli := range All {
		all = append(all, cli)
	}
	return all
}

func gather(field func(adapter.Facts) []string) (values []string) {
	for _, c := range All {
		for _, value := range field(c.Facts()) {
			if !slices.Contains(values, value) { // several read AGENTS.md
				values = append(values, value)
			}
		}
	}
	return values
}

// The fields of the same names, over all CLIs.
var (
	Names         = gather(func(c adapter.Facts) []string { return []string{c.Name} })
	Folders       = gather(func(c adapter.Facts) []string { return []string{c.Folder} })
	Settings      = gather(func(c adapter.Facts) []string { return c.Settings })
	ConfigFolders = gather(func(c adapter.Facts) []string { return c.ConfigFolders })
	Guards        = gather(func(c adapter.Facts) []string { return c.Guards })
	ProjectFiles  = gather(adapter.Facts.ProjectFiles)
	ServerFiles   = gather(func(c adapter.Facts) []string { return c.ServerFiles })
	Instructions  = gather(func(c adapter.Facts) []string { return c.Instructions })
	RuleFolders   = gather(func(c adapter.Facts) []string { return c.RuleFolders })
	Logins        = gather(func(c adapter.Facts) []string { return c.Logins })
	Variables     = gather(func(c adapter.Facts) []string { return append([]string{c.API.KeyVariable()}, c.Variables...) })
	Headers       = gather(func(c adapter.Facts) []string { return c.Headers })
	Homes         = gather(func(c adapter.Facts) []string { return []string{c.Home()} })
	ShellTools    = gather(func(c adapter.Facts) []string { return c.ShellTools })
)
