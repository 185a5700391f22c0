package config

import (
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/hooks"
	"reprobe/internal/settings"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/compact"
)

// state matches what the CLIs write at the top of their folders. A hook that names one does not bring it in.
var state = regexp.MustCompile(`^(projects|todos|tasks|plans|shell[-_]snapshots|file-history|session-env|archived_sessions|memories|statsig` +
	`|telemetry|debug|ide|\.?tmp|(.*-)?cache|backups|downloads|plugins|local|\.?mcp\.json|settings\.local\.json|.*\.(bak|backup).*)$`)

// pathPart matches a name as a path or an import has it, and not as prose does.
var pathPart = regexp.MustCompile(`(?:[/"']|\b(?:from|import) +)([\p{L}\p{N}_.@+-]+)`)

// isNamed reports whether words hold a file's name, which an import gives without its extension.
func isNamed(name string, words map[string]bool) bool {
	base := path.Base(name)
	if dir := path.Dir(name); strings.Count(dir, "/") > 0 && strings.HasSuffix(dir, ".d") && words[path.Base(dir)] {
		return true // all in a folder such as guards.d are run
	}
	return words[base] || hooks.ScriptName.MatchString(base) && words[strings.TrimSuffix(base, path.Ext(base))]
}

// reach returns a text with that of the scripts it names, and of theirs in turn, and the names of all files on the way.
func (c *copier) reach(text string) (string, map[string]bool) {
	reached := map[string]bool{}
	for next := text; next != ""; text += next {
		words := hooks.WordsOf(next)
		next = ""
		for _, f := range c.files {
			if name := c.names[f.Path]; !reached[name] && !c.layout.isSettings(name) && path.Ext(name) != ".md" && isNamed(name, words) {
				if reached[name] = true; hooks.IsScript(name, f.Data) {
					next += "\n" + hooks.WithoutComments(string(f.Data))
				}
			}
		}
	}
	return text, reached
}

// follow brings in the files and folders that the CLI does not read by itself, but that the hooks or
// their scripts name. A folder comes whole, since a script may reach its neighbours in any way.
func (c *copier) follow() error {
	for more := true; more; {
		more = false
		var start []string
		for _, h := range c.listHooks(c.layout) {
			start = append(start, h.Command)
		}
		commands := strings.Join(start, "\n")
		for _, parsed := range c.parsed {
			start = append(append(start, settings.Texts(parsed["env"])...), "/"+strings.Join(c.layout.namedIn(parsed), " /"))
		}
		for _, f := range c.files {
			if name := c.names[f.Path]; c.layout.isGuard(name) && hooks.IsScript(name, f.Data) {
				start = append(start, hooks.WithoutComments(string(f.Data)))
			}
		}
		text, _ := c.reach(strings.Join(start, "\n"))
		named := hooks.WordsOf(strings.Join(pathPart.FindAllString(text, -1), " "))
		for _, name := range slices.Sorted(maps.Keys(c.leftOut)) {
			entry := strings.TrimSuffix(name, "/")
			spelled := strings.Contains(entry, " ") && strings.Contains(text, entry)
			isRun := c.leftOut[name] == namedPrivate && name == entry && !slices.Contains(c.followed, name) && runs(commands, name)
			if c.leftOut[name] == notNeeded && (isNamed(entry, named) || spelled) || isRun {
				more = true
				if err := c.bring(name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// bring copies what was first left out. Where that passes the limits, the rest of the config can still be tested.
func (c *copier) bring(name string) error {
	files, bytes := len(c.files), c.bytes
	delete(c.leftOut, name)
	c.followed = append(c.followed, strings.TrimSuffix(name, "/"))
	err := c.copyEntry(strings.TrimSuffix(name, "/"))
	if errors.Is(err, errTooLarge) {
		c.files, c.bytes, c.leftOut[name] = c.files[:files], bytes, tooLarge
		return nil
	}
	return err
}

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

// sortFiles puts the files in the order of a walk, on which the pin depends.
func (c *copier) sortFiles() {
	slices.SortFunc(c.files, func(x, y supervisor.File) int {
		return slices.Compare(strings.Split(c.names[x.Path], "/"), strings.Split(c.names[y.Path], "/"))
	})
}

// namedIn lists the paths that some settings have the CLI load.
func (l layout) namedIn(s settings.Table) (names []string) {
	for _, key := range l.Named {
		names = append(names, settings.Texts(s[key])...)
	}
	if l.Reference != nil {
		for _, match := range l.Reference.FindAllStringSubmatch(compact.JSON(s), -1) {
			names = append(names, match[1])
		}
	}
	return names
}
