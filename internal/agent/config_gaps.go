package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/secrets"
	"reprobe/internal/util/limitfile"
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
func (c config) listLeftOut(of string) (lines []string) {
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

func (c *configCopy) readGaps() error {
	data, err := limitfile.ReadFS(c.fsys, GapsFile, maxConfigBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var carried []Gap
	if err == nil {
		err = json.Unmarshal(data, &carried)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", GapsFile, err)
	}
	for _, g := range carried {
		kind, subject, _ := strings.Cut(g.Name, ":")
		c.gaps = append(c.gaps, newGap(notInGapName.ReplaceAllString(kind, "-"), subject, g.Cause,
			"test the config that this one was copied from, or restore the text and delete "+GapsFile))
	}
	return nil
}

// findChangedGuards makes a gap of each guard that lost a secret, or something that looked like one.
func (c *configCopy) findChangedGuards() {
	var guardText string
	guardFiles := map[string]bool{}
	for _, h := range c.declared {
		if text, reached := c.reach(h.command); h.guards(text) {
			guardText += "\n" + text
			maps.Copy(guardFiles, reached)
			if c.leftOut[tokenIn+"hooks."+h.event+".hooks.command in "+h.file] != "" && strings.Contains(h.command, secrets.Mark) {
				c.changedGuard(h.name(), h.String())
			}
		}
	}
	used := wordsOf(guardText)
	for _, name := range slices.Sorted(maps.Keys(c.leftOut)) {
		reason := c.leftOut[name]
		if (reason == brokenLink || reason == notAFile) && (c.layout.isSettings(name) || isRuleFile(name) || c.layout.isGuard(name)) {
			c.gaps = append(c.gaps, newGap("withheld", name, name+" is "+reason+", and was left out", "put the file in its place, or remove it"))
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

func (c *configCopy) changedGuard(subject, what string) {
	c.gaps = append(c.gaps, newGap("redacted", subject, what+" held what looks like a secret, and without it a guard may decide otherwise",
		"take the secret out of the guard"))
}
