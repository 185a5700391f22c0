package opencode

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"reprobe/internal/adapter"
	"reprobe/internal/settings"
)

const auto = "auto"

// Inspect implements adapter.CLI.
func (CLI) Inspect(s adapter.Setup) adapter.Inspection {
	layers := withAgents(s.Stack)
	return adapter.Inspection{
		Mode: modeOf(layers, s.Unset(facts.Modes)), Gaps: gapsIn(layers), NoHooks: !hasPlugins(s.Stack), HasCode: hasPlugins(s.Stack),
		RelayOnly: "does not report what its subagents spend",
	}
}

// modeOf keeps the rules that say "ask" in force: with --auto, opencode would answer yes to them all.
func modeOf(layers settings.Layers, unset adapter.Mode) adapter.Mode {
	for _, l := range layers {
		if slices.Contains(permissionsOf(l), "ask") {
			return adapter.Mode{Name: "default", Source: l.String() + " has rules that ask"}
		}
	}
	return unset
}

// permissionsOf returns the tools, patterns and decisions in a layer's permissions, and in its agents'.
func permissionsOf(l settings.File) []string {
	rules := settings.Texts(l.Value("permission"))
	for _, kind := range []string{"agent", "mode"} {
		for _, name := range l.Section(kind).Keys() {
			rules = append(rules, settings.Texts(l.Value(kind, name, "permission"))...)
		}
	}
	return rules
}

var (
	agentFile   = regexp.MustCompile(`^(?:agents?/(.+)|modes?/([^/]+))\.md$`)
	frontMatter = regexp.MustCompile(`(?s)^\x{FEFF}?---\s*\n(.*?)\n---`)
	// proseField matches the one field that is seldom valid YAML, which opencode reads all the same.
	proseField = regexp.MustCompile(`(?m)^description: *[^|>\s"'].*(\n[ \t]+.*)*`)
)

// withAgents adds each agent that is defined in Markdown, as the settings that it stands for.
func withAgents(s settings.Stack) settings.Layers {
	layers := slices.Clone(s.Layers)
	for _, f := range s.Files {
		var fields map[string]any
		match, header := agentFile.FindStringSubmatch(f.Base), frontMatter.FindSubmatch(f.Data)
		if match != nil && header != nil && yaml.Unmarshal(proseField.ReplaceAll(header[1], nil), &fields) == nil {
			f.Table = settings.Table{}
			f.Set(fields, "agent", cmp.Or(settings.Table(fields).Text("name"), match[1], match[2]))
			layers = append(layers, f)
		}
	}
	return layers
}

var (
	variable    = regexp.MustCompile(`\{env:([^}]+)\}`)
	localPlugin = regexp.MustCompile(`^(\.|/|file://|\{env:HOME\}/)`)
)

func gapsIn(layers settings.Layers) (gaps []settings.Gap) {
	for _, l := range layers {
		plugins, _ := l.Value("plugin").([]any)
		for _, entry := range plugins {
			// An entry is a name, or a list of a name and its options.
			if names := settings.Texts(entry); len(names) > 0 && !localPlugin.MatchString(names[0]) {
				gaps = append(gaps, settings.NewGap("plugin", names[0], "the plugin "+names[0]+", which "+l.String()+" lists, "+
					"must be downloaded, so any hooks that it brings do not run", "put a bundled copy in the folder plugins"))
			}
		}
		rules := permissionsOf(l)
		if path.Ext(l.Name) == ".md" { // those of the other files are found for every CLI
			gaps = append(gaps, settings.ForeignPaths(l.Name, "write the path with ~", rules)...)
		}
		for _, match := range variable.FindAllStringSubmatch(strings.Join(rules, "\n"), -1) {
			if match[1] != "HOME" {
				gaps = append(gaps, settings.NewGap("variable", match[1], l.String()+" has a rule with "+match[0]+
					", and a trial has none of your variables", "write the value into the rule"))
			}
		}
	}
	return gaps
}
