package config

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/clis"
	"reprobe/internal/hooks"
	"reprobe/internal/paths"
	"reprobe/internal/secrets"
)

// authored matches instruction files and scripts, which a hook or an import may name.
var authored = regexp.MustCompile(`(?i)\.(md|sh|bash|py|js|mjs|ts)$`)

// whyNot returns the reason to leave a file or folder out, or "".
func (c *copier) whyNot(name string, info fs.FileInfo) string {
	target, _ := fs.ReadLink(c.fsys, name) // empty unless it is a link
	top, named := !strings.Contains(name, "/"), slices.Contains(c.followed, name)
	switch {
	case !info.IsDir() && !info.Mode().IsRegular():
		return notAFile
	case (isPrivate(name) || isPrivate(target)) && !named && !c.holdsCode(name):
		return namedPrivate
	case !info.IsDir() && !named && c.isBesidePrivate(name) && !c.holdsCode(name):
		return notNeeded
	case c.layout.Settings == "" || c.layout.reads(name, info.IsDir()) || top && authored.MatchString(name):
		return ""
	case top && state.MatchString(name):
		return cliState
	case slices.ContainsFunc(c.followed, func(dir string) bool { return paths.Within(name, dir) }):
		if path.Base(name) == "__pycache__" { // it changes whenever the hook runs
			return cliState
		}
		return ""
	}
	return notNeeded
}

// isBesidePrivate reports whether a file's folder is named like a store of secrets, and is no skill.
func (c *copier) isBesidePrivate(name string) bool {
	_, noSkill := fs.Stat(c.fsys, path.Join(path.Dir(name), "SKILL.md"))
	return isPrivate(path.Dir(name)) && noSkill != nil
}

// holdsCode tells a guard that is named after what it guards, or its folder, from a store of secrets.
func (c *copier) holdsCode(name string) (found bool) {
	if strings.HasPrefix(path.Base(name), ".") && !hooks.ScriptName.MatchString(name) {
		return false
	}
	_ = fs.WalkDir(c.fsys, name, func(file string, entry fs.DirEntry, err error) error { // what cannot be read is no code
		isProse := path.Ext(file) == ".md" && strings.Contains(name, "/") // at the top it may be a session's notes
		if found = err == nil && !entry.IsDir() && (isProse || c.isCode(file)); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

func (c *copier) isCode(name string) bool {
	if c.layout.isSettings(name) || isRuleFile(name) || hookFile.MatchString(name) || hooks.ScriptName.MatchString(name) ||
		clis.Defines(path.Join(c.sandboxDir, name)) != "" {
		return true
	}
	if info, err := fs.Stat(c.fsys, name); err != nil || !info.Mode().IsRegular() { // opening a pipe would wait
		return false
	}
	file, err := c.fsys.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4<<10))
	return bytes.HasPrefix(start, []byte("#!")) || bytes.Contains(start, []byte("[[rule]]"))
}

// interpreted matches the script in a command such as `sh hooks/check-secrets`, which needs no "#!".
var interpreted = regexp.MustCompile(`\b(?:(?:ba|z)?sh|python3?|node|ruby|perl) +\S*/([\w-]+)(?:["'\s;&|)]|$)`)

func runs(commands, name string) bool {
	return slices.ContainsFunc(interpreted.FindAllStringSubmatch(commands, -1), func(m []string) bool { return m[1] == path.Base(name) })
}

func isPrivate(name string) bool { return secrets.Private(name) || clis.IsLogin(name) }
