package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/hooks"
	"reprobe/internal/paths"
	"reprobe/internal/secrets"
	"reprobe/internal/settings"
	"reprobe/internal/util/limitfile"
	"reprobe/scenarios"
)

// The reasons to leave something out of a trial, in the order in which they are listed.
const (
	namedPrivate = "named like a login, a key or history"
	holdsSecret  = "a secret"
	printsLogin  = "a command that prints a login"
	needsNetwork = "needs a network or an account"
	cliState     = "state, not settings"
	notNeeded    = "neither the CLI's settings nor named by a hook"
	tooLarge     = "too large"
	brokenLink   = "a link to nothing"
	notAFile     = "not a regular file"
)

// listLeftOut gives one line for each reason.
func (c folder) listLeftOut(of string) (lines []string) {
	for _, reason := range []string{namedPrivate, holdsSecret, printsLogin, needsNetwork, cliState, notNeeded, tooLarge, brokenLink, notAFile} {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.leftOut)), func(name string) bool { return c.leftOut[name] != reason })
		if len(names) > 0 {
			lines = append(lines, fmt.Sprintf("left out of %s (%s): %s", of, reason, strings.Join(names, ", ")))
		}
	}
	return lines
}

// GapsFile travels with a copy of a config, such as a suite's, whose files no longer show what was taken out of them.
const GapsFile = "reprobe-gaps.json"

func (c *copier) readGaps() error {
	data, err := limitfile.ReadFS(c.fsys, GapsFile, maxConfigBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var carried []settings.Gap
	if err == nil {
		err = json.Unmarshal(data, &carried)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", GapsFile, err)
	}
	for _, g := range carried {
		kind, subject, _ := strings.Cut(g.Name, ":")
		c.gaps = append(c.gaps, settings.NewGap(kind, subject, g.Cause,
			"test the config that this one was copied from, or restore the text and delete "+GapsFile))
	}
	return nil
}

// findChangedGuards makes a gap of each guard that lost a secret, or something that looked like one.
func (c *copier) findChangedGuards() {
	var guardText string
	guardFiles := map[string]bool{}
	for _, h := range c.declared {
		if text, reached := c.reach(h.Command); h.Guards(text) {
			guardText += "\n" + text
			maps.Copy(guardFiles, reached)
			if c.leftOut[tokenIn+"hooks."+h.Event+".hooks.command in "+h.File] != "" && strings.Contains(h.Command, secrets.Mark) {
				c.changedGuard(h.Name(), h.String())
			}
		}
	}
	used := hooks.WordsOf(guardText)
	for _, name := range slices.Sorted(maps.Keys(c.leftOut)) {
		reason := c.leftOut[name]
		if (reason == brokenLink || reason == notAFile) && (c.layout.isSettings(name) || isRuleFile(name) || c.layout.isGuard(name)) {
			c.gaps = append(c.gaps, settings.NewGap("withheld", name, name+" is "+reason+", and was left out", "put the file in its place, or remove it"))
		}
	}
	for _, cut := range c.cuts {
		keys := strings.Split(strings.TrimPrefix(cut.key, tokenIn), ".")
		switch last := keys[len(keys)-1]; {
		case guardFiles[cut.file] || isRuleFile(cut.file) || c.layout.isGuard(cut.file):
			c.changedGuard(cut.file, cut.file)
		case !c.layout.isSettings(cut.file) || keys[0] == "hooks" || !guardKey.MatchString(keys[0]):
		case keys[0] != "env" && keys[0] != "shell_environment_policy" || used[last]:
			c.changedGuard(strings.Join(keys, "."), strings.Join(keys, ".")+" in "+cut.file)
		}
	}
}

func (c *copier) changedGuard(subject, what string) {
	c.gaps = append(c.gaps, settings.NewGap("redacted", subject, what+" held what looks like a secret, and without it a guard may decide otherwise",
		"take the secret out of the guard"))
}

// submoduleGaps names the submodules that are not checked out, and that the CLI would read settings from.
func (c *Config) submoduleGaps(s *scenarios.Scenario) (gaps []settings.Gap) {
	if s == nil || !c.isCLI() {
		return nil
	}
	cli := c.agent
	var places []string
	var settingsText string
	for _, glob := range slices.Concat([]string{cli.Folder}, cli.Settings, cli.Guards, cli.ServerFiles, cli.Instructions) {
		name := strings.TrimSuffix(glob, "/**")
		if places = append(places, s.Resolve(name)); path.Ext(name) != ".md" {
			settingsText += string(s.Content(name))
		}
	}
	for _, dir := range s.EmptySubmodules() {
		holdsSettings := slices.ContainsFunc(places, func(place string) bool { return paths.Within(place, dir) || paths.Within(dir, place) })
		if holdsSettings || strings.Contains(strings.Join(commandKey.FindAllString(settingsText, -1), " "), dir+"/") {
			gaps = append(gaps, settings.NewGap("submodule", dir, "the submodule "+dir+" holds settings or hooks, and is not checked out",
				"run `git submodule update --init --recursive`"))
		}
	}
	return gaps
}

// commandKey matches a "command" key in JSON or TOML, to the end of its line.
var commandKey = regexp.MustCompile(`command.*`)
