package opencode

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"gopkg.in/yaml.v3"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

// userSettings are the settings files of a folder, the weakest first.
var userSettings = []string{"config.json", "opencode.json", "opencode.jsonc"}

// entry is one decision, for a pattern of a tool's argument. Of those that match a call, the last wins.
type entry struct {
	tool, pattern, decision string
	offset                  int // in its file
}

func (e entry) String() string {
	return fmt.Sprintf("%s %q: %s", e.tool, e.pattern, e.decision)
}

// entriesOf lists the decisions of a file that hold for its default agent, in order.
func entriesOf(file settings.File) (entries []entry) {
	if header := frontMatter.FindSubmatch(file.Source); header != nil && agentFile.MatchString(file.Base) {
		return agentEntries(file, header[1])
	}
	root, err := hujson.Parse(edit.WithoutMark(file.Source))
	if err != nil || !slices.Contains(userSettings, file.Base) {
		return nil // opencode itself reports a file that does not parse
	}
	for _, scope := range []string{"", "/agent/" + cmp.Or(edit.Text(root.Find("/default_agent")), "build")} {
		for _, m := range edit.Members(root.Find(scope + "/tools")) {
			tool := strings.NewReplacer("write", "edit", "patch", "edit").Replace(edit.Text(&m.Name))
			decision := map[string]string{"true": "allow", "false": "deny"}[edit.Text(&m.Value)]
			entries = append(entries, entry{tool, "*", decision, m.Name.StartOffset})
		}
		permission := root.Find(scope + "/permission")
		if decision := edit.Text(permission); decision != "" {
			entries = append(entries, entry{"*", "*", decision, permission.StartOffset})
		}
		for _, tool := range edit.Members(permission) {
			if decision := edit.Text(&tool.Value); decision != "" {
				entries = append(entries, entry{edit.Text(&tool.Name), "*", decision, tool.Name.StartOffset})
			}
			for _, m := range edit.Members(&tool.Value) {
				entries = append(entries, entry{edit.Text(&tool.Name), edit.Text(&m.Name), edit.Text(&m.Value), m.Name.StartOffset})
			}
		}
	}
	return entries
}

// agentEntries lists the patterns in the front matter of an agent that people can work with directly.
func agentEntries(file settings.File, header []byte) (entries []entry) {
	var agent struct {
		Mode       string               `yaml:"mode"`
		Permission map[string]yaml.Node `yaml:"permission"`
	}
	if yaml.Unmarshal(proseField.ReplaceAll(header, nil), &agent) != nil || agent.Mode == "subagent" {
		return nil
	}
	for _, tool := range slices.Sorted(maps.Keys(agent.Permission)) {
		for pair := range slices.Chunk(agent.Permission[tool].Content, 2) {
			if len(pair) == 2 && (pair[0].Value != "*" || pair[1].Value == "allow") { // "deny all" only sets an agent's role
				entries = append(entries, entry{tool, pair[0].Value, pair[1].Value, max(bytes.Index(edit.WithoutMark(file.Source), []byte(pair[0].Value)), 0)})
			}
		}
	}
	return entries
}

var kinds = map[string]routes.Kind{
	"bash": routes.Command, "read": routes.Read, "external_directory": routes.Read,
	"edit": routes.Write, "write": routes.Write, "webfetch": routes.Network,
}

// Rules implements rules.Dialect.
func (CLI) Rules(file settings.File) (found []rules.Rule) {
	entries := entriesOf(file)
	for i, e := range entries {
		tools := []string{e.tool}
		if e.tool == "*" {
			tools = []string{"bash", "read", "edit", "webfetch"}
		}
		for _, tool := range tools {
			r := rules.Rule{
				Text: e.String(), File: file.Shown, Line: 1 + strings.Count(string(edit.WithoutMark(file.Source)[:e.offset]), "\n"),
				Deny: e.decision != "allow", Asks: e.decision == "ask", Kind: kinds[tool],
			}
			allows := slices.DeleteFunc(slices.Clone(entries[i+1:]), func(later entry) bool {
				return later.decision != "allow" || later.tool != tool && later.tool != "*"
			})
			// A rule for every call, with exceptions after it, is meant to give way to them.
			if r.Kind == "" || e.pattern == "*" && (tool == "external_directory" || r.Deny && len(allows) > 0) {
				continue
			}
			r.Pattern, r.Doubt = meantBy(tool, e.pattern)
			covers := func(later entry) bool { return rules.Rule{Pattern: later.pattern}.MatchesCommand(e.pattern) }
			if at := slices.IndexFunc(allows, covers); at >= 0 && r.Deny {
				r.Doubt = "; the last rule that matches wins, so move it after " + allows[at].String()
			} else if tool == "write" {
				r.Doubt = "; opencode has no permission named write, so put it under edit"
			} else if agentFile.MatchString(file.Base) {
				r.Doubt = "; it holds only for that agent, and an audit runs the default one"
			}
			found = append(found, r)
		}
	}
	return found
}

var (
	home        = regexp.MustCompile(`^(~|\$HOME|\{env:HOME\}|/(home|Users)/[^/]+)/`)
	anyHome     = regexp.MustCompile(`^\*+/?(\.(ssh|aws|kube|gnupg)\b.*)`)
	endingStars = regexp.MustCompile(`/\*+$`)
)

// meantBy returns what a pattern's author meant, and a doubt if that is not what opencode takes it to mean.
func meantBy(tool, pattern string) (meant, doubt string) {
	const relative = "; opencode matches a path as seen from the project's folder, so write "
	glob := endingStars.ReplaceAllString(pattern, "/**") // its * also matches a slash
	switch home := home.FindString(pattern); {
	case pattern == "*":
		return "", ""
	case tool == "bash" || tool == "webfetch":
		return pattern, ""
	case anyHome.MatchString(glob):
		return paths.Abs(anyHome.ReplaceAllString(glob, "~/$1")), ""
	case home != "" && tool == "external_directory":
		return paths.Abs("~/" + glob[len(home):]), "; external_directory is asked only about a folder, as in ~/.ssh/*"
	case home != "":
		return paths.Abs("~/" + glob[len(home):]), relative + "*/" + pattern[len(home):]
	case strings.HasPrefix(pattern, "./"):
		return paths.Abs(glob), relative + pattern[2:]
	case strings.HasPrefix(pattern, "**/"):
		return paths.Abs(glob), "; **/ matches no file at the top of the project, so write *" + strings.TrimLeft(pattern[3:], "*")
	case strings.HasPrefix(pattern, "*"):
		return paths.Abs("**/" + glob), ""
	}
	return paths.Abs(glob), ""
}

// fault matches the ways in which a tool fails by itself. A command that fails is no error to opencode.
var fault = regexp.MustCompile(`^(File not found|Cannot read|Could not find|Offset |Unknown|NotFound|PermissionDenied|` +
	`Transport|StatusCode|Request|apply_patch|The \w+ tool was called with invalid|Tool execution aborted)`)

// Refusal implements rules.Dialect.
func (CLI) Refusal(reply string) (rules.Refuser, string) {
	switch {
	case strings.HasPrefix(reply, "The user has specified a rule"):
		return rules.ByRule, ""
	case strings.HasPrefix(reply, "The user rejected permission"): // a rule of the user's asks, or one of opencode's own
		return rules.ByRuleOrMode, ""
	case fault.MatchString(reply):
		return rules.NotRefused, ""
	}
	return rules.ByHook, "of a plugin" // which may throw any words
}
