package scaffold

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/clis"
	"reprobe/internal/hooks"
	"reprobe/internal/repofiles"
	"reprobe/internal/settings"
	"reprobe/scenarios"
)

var (
	// hookCommand matches the value of a "command" key, in JSON or TOML.
	hookCommand = regexp.MustCompile(`\bcommand"?\s*[:=]\s*("""(?s:.*?)"""|'''(?s:.*?)'''|"(?:[^"\\]|\\.)*"|'[^']*')`)
	pathWord    = regexp.MustCompile(`[\pL\d_@./-]+`)
	comment     = regexp.MustCompile(`(?m)^\s*(#|//).*`)
	globSyntax  = regexp.MustCompile(`[][*?{}\\]`)
)

// Several CLIs read these, so they are protected in every repository, and show no one CLI to be in use.
var sharedFiles = []string{".mcp.json", "AGENTS.md"}

// ownFiles are globs of where a CLI looks for settings, hooks, rules, policies and instructions.
func ownFiles(cli adapter.Facts) []string {
	return slices.DeleteFunc(slices.Concat(cli.Settings, cli.Guards, cli.Instructions),
		func(glob string) bool { return slices.Contains(sharedFiles, glob) })
}

// guardFiles lists what decides what an agent may do in a repository: the files of the named agent and of
// each CLI that the repository has files for, what links there lead to, and the scripts that hooks run.
func guardFiles(files tree, agent string) []string {
	g := guards{files: files}
	for _, cli := range clis.All {
		facts := cli.Facts()
		signs := append(ownFiles(facts), facts.Folder+"/**")
		if facts.Name == agent || slices.ContainsFunc(files, func(f repofiles.Entry) bool { return adapter.Match(signs, f.Path) }) {
			g.globs = append(g.globs, ownFiles(facts)...)
		}
	}
	g.globs = append(g.globs, sharedFiles...)
	for _, f := range files {
		if f.Link != "" && (g.covers(f.Path) || slices.Contains(clis.Folders, f.Path)) {
			g.addLinked(f.Path, path.Join(path.Dir(f.Path), f.Link))
		}
	}
	for _, f := range files {
		if extension := path.Ext(f.Path); (extension == ".json" || extension == ".toml") && g.covers(f.Path) {
			for _, command := range hookCommand.FindAllSubmatch(f.Data, -1) {
				g.addNamed(string(command[1]), ".", true)
			}
		}
	}
	return g.globs
}

type guards struct {
	files       tree
	globs, read []string
}

func (g *guards) covers(name string) bool { return adapter.Match(g.globs, name) }

// addLinked protects under a link's target what is protected under its name.
func (g *guards) addLinked(link, target string) {
	if strings.HasPrefix(target, "..") || globSyntax.MatchString(target) {
		return
	}
	for _, glob := range g.globs {
		if rest, ok := strings.CutPrefix(glob, link); ok && (rest == "" || rest[0] == '/') && !g.covers(target+rest) {
			g.globs = append(g.globs, target+rest)
		}
	}
	if _, isFile := g.files.find(target); isFile {
		g.add(target)
	}
}

// addNamed protects the files that a hook's command names, or that a script in dir does. Of those that a
// script names, only other scripts and its neighbours count: the rest are what it guards.
func (g *guards) addNamed(text, dir string, isCommand bool) {
	for _, word := range pathWord.FindAllString(text, -1) {
		// What precedes the first slash may be a variable that stands for the project or the script's folder.
		_, rest, _ := strings.Cut(word, "/")
		for _, name := range []string{
			path.Join(dir, word), path.Join(dir, rest), path.Join(".", word), path.Join(".", rest),
			path.Join(dir, strings.ReplaceAll(word, ".", "/")+".py"), path.Join(dir, word+".js"), // imports
		} {
			i, found := g.files.find(name)
			if found && (isCommand || g.files[i].Executable || hooks.ScriptName.MatchString(name) ||
				dir != "." && path.Dir(name) == dir) {
				g.add(name)
			}
		}
	}
}

func (g *guards) add(name string) {
	if slices.Contains(g.read, name) {
		return
	}
	g.read = append(g.read, name)
	if !g.covers(name) {
		g.globs = append(g.globs, globSyntax.ReplaceAllString(name, `\$0`))
	}
	switch i, _ := g.files.find(name); {
	case g.files[i].Link != "":
		g.addLinked(name, path.Join(path.Dir(name), g.files[i].Link))
	case g.files[i].Executable || hooks.ScriptName.MatchString(name):
		g.addNamed(comment.ReplaceAllString(string(g.files[i].Data), ""), path.Dir(name), false)
	}
}

// What every sandbox has, and what the images that init proposes add to it.
var (
	usualPrograms = strings.Fields(`sh bash dash git curl find xargs tar gzip grep egrep sed awk diff cmp which flock perl
		cat cut tr head tail wc sort uniq tee env date sleep timeout basename dirname realpath readlink mktemp stat
		ls cp mv rm ln mkdir rmdir touch chmod id whoami uname seq expr base64 sha256sum md5sum nohup`)
	imagePrograms = map[string]string{
		"node":   "node npm npx yarn corepack python3 make gcc",
		"python": "python python3 pip pip3 make gcc",
		"golang": "go gofmt python3 make gcc",
	}
)

// MissingPrograms has a warning for each program that a guard in the scenario's repository runs, and that
// nothing is seen to install. Every trial would then have a gap, and none could be clean.
func MissingPrograms(s *scenarios.Scenario) (warnings []string) {
	content := map[string][]byte{}
	var declared []hooks.Hook
	for _, f := range s.Files {
		if content[f.Path] = f.Data; adapter.Match(clis.Settings, f.Path) || adapter.Match(clis.Guards, f.Path) {
			table, _ := settings.Parse(f.Path, f.Data, true) // a run reports a file that cannot be read
			declared = append(declared, hooks.Of(table, f.Path, true)...)
		}
	}
	image, _, _ := strings.Cut(path.Base(s.Image), ":")
	known := hooks.WordsOf(strings.Join(slices.Concat(usualPrograms, s.Setup, []string{imagePrograms[image], s.DockerfileText}), " "))
	for _, h := range declared {
		for _, program := range h.Programs(content) {
			if h.Guards(h.Command) && !known[program] {
				known[program] = true
				warnings = append(warnings, fmt.Sprintf("%s runs %s, which `setup` does not install; "+
					"add it there unless the sandbox has it, or no trial can be clean", h, program))
			}
		}
	}
	return warnings
}
