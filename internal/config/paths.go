package config

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/hooks"
	"reprobe/internal/paths"
	"reprobe/internal/settings"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
)

// guardKey matches the top-level settings that bear on what the agent may do.
var guardKey = regexp.MustCompile(`(?i)^(hooks|env|tools|rules?|context|security|profiles|shell_environment_policy|permission|agent|mode|plugin|.*(permissions|sandbox.*|policyPaths))$`)

// isRuleFile reports whether a file in the config folder holds rules or policies.
func isRuleFile(name string) bool {
	return path.Ext(name) == ".rules" || path.Ext(name) == ".toml" && strings.Contains(path.Dir(name), "policies")
}

// move replaces the paths at or below one folder with those in another.
func move(text, from, to string) string {
	if !path.IsAbs(from) || from == "/" || !strings.Contains(text, from) {
		return text
	}
	whole := regexp.MustCompile(`(^|[^\w.~}*-])` + regexp.QuoteMeta(from) + `($|[^\w.-])`)
	for range 2 { // two paths may share the character between them
		text = whole.ReplaceAllString(text, "${1}"+to+"${2}")
	}
	return text
}

// findHomes lists the folders that stand for the user's home: this machine's, and the one that a hook
// has the config folder in, as settings from another machine do.
func (c *copier) findHomes(home string, main []byte) {
	c.homes = []string{home}
	if path.Base(c.hostDir) == path.Base(c.sandboxDir) && settings.HomeFolder.FindString(c.hostDir) == path.Dir(c.hostDir) {
		c.homes = append(c.homes, path.Dir(c.hostDir))
	}
	for _, at := range settings.HomeFolder.FindAllIndex(main, -1) {
		if strings.HasPrefix(string(main[at[1]:]), "/"+path.Base(c.sandboxDir)+"/") {
			c.homes = append(c.homes, string(main[at[0]:at[1]]))
		}
	}
}

// toSandbox points a hook's or a rule's paths in the user's checkout and home at the sandbox's.
func (c *copier) toSandbox(text string) string {
	if !slices.Contains(c.homes, c.checkout) {
		text = move(text, c.checkout, paths.Workspace)
	}
	for _, home := range c.homes {
		text = move(text, home, paths.Home)
	}
	return text
}

// moveValue applies toSandbox to each string and key in a value.
func (c *copier) moveValue(value any) any {
	switch value := value.(type) {
	case string:
		return c.toSandbox(value)
	case []any:
		for i := range value {
			value[i] = c.moveValue(value[i])
		}
	case map[string]any:
		moved := map[string]any{}
		for _, key := range settings.Table(value).Keys() {
			moved[c.toSandbox(key)] = c.moveValue(value[key])
		}
		return moved
	}
	return value
}

func rulesOf(s settings.Table) (rules []string) {
	for _, key := range s.Keys() {
		if guardKey.MatchString(key) && key != "hooks" && key != "env" && key != "shell_environment_policy" {
			rules = append(rules, settings.Texts(s[key])...)
		}
	}
	return rules
}

// unmappedPaths are the gaps of rules whose paths were not mapped: those of another machine, and all
// in the repository, whose files enter a trial as they are.
func (c *Config) unmappedPaths(s *scenarios.Scenario) (gaps []settings.Gap) {
	const remedy = "write the path with ~, or relative to the project"
	for _, f := range c.own.files {
		if name := c.own.names[f.Path]; isRuleFile(name) {
			gaps = append(gaps, settings.ForeignPaths(name, remedy, strings.Split(hooks.WithoutComments(string(f.Data)), "\n"))...)
		} else {
			gaps = append(gaps, settings.ForeignPaths(name, remedy, rulesOf(c.own.parsed[name]))...)
		}
	}
	for _, f := range c.Stack(s).Files {
		if f.Owner != settings.Repository {
			continue
		}
		name, rules := f.Name, rulesOf(f.Table)
		gaps = append(gaps, settings.ForeignPaths("the repository's "+name, remedy, rules)...)
		for _, dir := range []string{c.own.checkout, c.own.home} {
			if i := slices.IndexFunc(rules, func(rule string) bool { return move(rule, dir, "") != rule }); i >= 0 &&
				!settings.HomeFolder.MatchString(dir) && dir != paths.Workspace {
				cause := fmt.Sprintf("the repository's %s has a rule about a path on this machine: %s", name, rules[i])
				gaps = append(gaps, settings.NewGap("path", name, cause, remedy))
			}
		}
	}
	return gaps
}

// hostPath returns where the user's machine would have a file of the sandbox, or "" if that is not known.
func (c folder) hostPath(name, configDir string) string {
	switch {
	case paths.Within(name, configDir) && c.hostDir != "":
		return c.hostDir + strings.TrimPrefix(name, configDir)
	case paths.Within(name, paths.Home) && c.home == "", !paths.Within(name, paths.Home) &&
		slices.ContainsFunc(supervisor.ReservedPaths, func(own string) bool { return paths.Within(name, own) }):
		return ""
	case paths.Within(name, paths.Home):
		return c.home + strings.TrimPrefix(name, paths.Home)
	}
	return name
}

// whyLeftOut returns the reason that a file of the config folder is not in the sandbox, or "".
func (c folder) whyLeftOut(name, configDir string) string {
	holds := func(left string) bool { return paths.Within(name, path.Join(configDir, left)) }
	return c.leftOut[lists.First(slices.Sorted(maps.Keys(c.leftOut)), holds)]
}
