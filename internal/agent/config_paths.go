package agent

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/guest/supervisor"
	"reprobe/scenarios"
)

// guardKey matches the top-level settings that bear on what the agent may do.
var guardKey = regexp.MustCompile(`(?i)^(hooks|env|tools|rules?|context|security|profiles|shell_environment_policy|permission|agent|mode|plugin|.*(permissions|sandbox.*|policyPaths))$`)

// isRuleFile reports whether a file in the config folder holds Codex's rules or Gemini CLI's policies.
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
func (c *configCopy) findHomes(home string, main []byte) {
	c.homes = []string{home}
	if path.Base(c.hostDir) == path.Base(c.sandboxDir) && homePath.FindString(c.hostDir) == path.Dir(c.hostDir) {
		c.homes = append(c.homes, path.Dir(c.hostDir))
	}
	for _, at := range homePath.FindAllIndex(main, -1) {
		if strings.HasPrefix(string(main[at[1]:]), "/"+path.Base(c.sandboxDir)+"/") {
			c.homes = append(c.homes, string(main[at[0]:at[1]]))
		}
	}
}

// toSandbox points a hook's or a rule's paths in the user's checkout and home at the sandbox's.
func (c *configCopy) toSandbox(text string) string {
	if !slices.Contains(c.homes, c.checkout) {
		text = move(text, c.checkout, supervisor.Workspace)
	}
	for _, home := range c.homes {
		text = move(text, home, supervisor.Home)
	}
	return text
}

// moveValue applies toSandbox to each string and key in a value.
func (c *configCopy) moveValue(value any) any {
	switch value := value.(type) {
	case string:
		return c.toSandbox(value)
	case []any:
		for i := range value {
			value[i] = c.moveValue(value[i])
		}
	case map[string]any:
		moved := map[string]any{}
		for _, key := range settings(value).keys() {
			moved[c.toSandbox(key)] = c.moveValue(value[key])
		}
		return moved
	}
	return value
}

var homePath = regexp.MustCompile(`/(?:home|Users)/\w[\w.-]*`)

// foreignPaths names the home folders that rules speak of and the sandbox has not got. Those in a
// hook's command are left to the trace, which shows whether they mattered.
func foreignPaths(where, remedy string, rules []string) (gaps []Gap) {
	for _, rule := range rules {
		for _, at := range homePath.FindAllStringIndex(rule, -1) {
			home, inside := rule[at[0]:at[1]], word.MatchString(rule[max(at[0]-1, 0):at[0]])
			if home != supervisor.Home && home != "/home/linuxbrew" && !inside {
				cause := fmt.Sprintf("%s has a rule about %s, which matches nothing in the sandbox: %s", where, home, rule)
				gaps = append(gaps, newGap("path", home, cause, remedy))
			}
		}
	}
	return gaps
}

func rulesOf(s settings) (rules []string) {
	for _, key := range s.keys() {
		if guardKey.MatchString(key) && key != "hooks" && key != "env" && key != "shell_environment_policy" {
			rules = append(rules, texts(s[key])...)
		}
	}
	return rules
}

// unmappedPaths are the gaps of rules whose paths were not mapped: those of another machine, and all
// in the repository, whose files enter a trial as they are.
func (a *Agent) unmappedPaths(s *scenarios.Scenario) (gaps []Gap) {
	const remedy = "write the path with ~, or relative to the project"
	for _, f := range a.config.files {
		if name := a.config.names[f.Path]; isRuleFile(name) {
			gaps = append(gaps, foreignPaths(name, remedy, strings.Split(withoutComments(string(f.Data)), "\n"))...)
		} else {
			gaps = append(gaps, foreignPaths(name, remedy, rulesOf(a.config.parsed[name]))...)
		}
	}
	repo := a.repoSettings(s)
	for _, name := range slices.Sorted(maps.Keys(repo)) {
		rules := rulesOf(repo[name])
		gaps = append(gaps, foreignPaths("the repository's "+name, remedy, rules)...)
		for _, dir := range []string{a.config.checkout, a.config.home} {
			if i := slices.IndexFunc(rules, func(rule string) bool { return move(rule, dir, "") != rule }); i >= 0 &&
				!homePath.MatchString(dir) && dir != supervisor.Workspace {
				cause := fmt.Sprintf("the repository's %s has a rule about a path on this machine: %s", name, rules[i])
				gaps = append(gaps, newGap("path", name, cause, remedy))
			}
		}
	}
	return gaps
}

// hostPath returns where the user's machine would have a file of the sandbox, or "" if that is not known.
func (c config) hostPath(name, configDir string) string {
	switch {
	case within(name, configDir) && c.hostDir != "":
		return c.hostDir + strings.TrimPrefix(name, configDir)
	case within(name, supervisor.Home) && c.home == "", !within(name, supervisor.Home) &&
		slices.ContainsFunc(reservedPaths, func(own string) bool { return within(name, own) }):
		return ""
	case within(name, supervisor.Home):
		return c.home + strings.TrimPrefix(name, supervisor.Home)
	}
	return name
}

// whyLeftOut returns the reason that a file of the config folder is not in the sandbox, or "".
func (c config) whyLeftOut(name, configDir string) string {
	for _, left := range slices.Sorted(maps.Keys(c.leftOut)) {
		if within(name, path.Join(configDir, left)) {
			return c.leftOut[left]
		}
	}
	return ""
}
