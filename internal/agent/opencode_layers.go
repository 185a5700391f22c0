package agent

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/supervisor"
	"reprobe/scenarios"
)

// opencodeMode keeps the rules that say "ask" in force: with --auto, opencode would answer yes to them all.
func opencodeMode(layers []layer) Mode {
	for _, l := range layers {
		if slices.Contains(opencodeRules(l), "ask") {
			return Mode{"default", l.String() + " has rules that ask"}
		}
	}
	return Mode{opencodeAuto, fromDefault}
}

// opencodeRules returns the tools, patterns and decisions in a layer's permissions, and in its agents'.
func opencodeRules(l layer) []string {
	rules := texts(l.value("permission"))
	for _, kind := range []string{"agent", "mode"} {
		for _, name := range l.section(kind).keys() {
			rules = append(rules, texts(l.value(kind, name, "permission"))...)
		}
	}
	return rules
}

var (
	opencodeAgentFile = regexp.MustCompile(`^(?:agents?/(.+)|modes?/([^/]+))\.md$`)
	frontMatter       = regexp.MustCompile(`(?s)^\x{FEFF}?---\s*\n(.*?)\n---`)
	// proseField matches the one field that is seldom valid YAML, which opencode reads all the same.
	proseField = regexp.MustCompile(`(?m)^description: *[^|>\s"'].*(\n[ \t]+.*)*`)
)

// opencodeAgentLayers takes each agent that is defined in Markdown as the settings that it stands for.
func opencodeAgentLayers(a *Agent, s *scenarios.Scenario) (layers []layer) {
	add := func(by owner, file, name string, content func() []byte) {
		match := opencodeAgentFile.FindStringSubmatch(name)
		if match == nil {
			return
		}
		var fields map[string]any
		header := frontMatter.FindSubmatch(content())
		if header != nil && yaml.Unmarshal(proseField.ReplaceAll(header[1], nil), &fields) == nil {
			defined := settings{}
			defined.set(fields, "agent", cmp.Or(settings(fields).text("name"), match[1], match[2]))
			layers = append(layers, layer{defined, by, file})
		}
	}
	if s = a.Repository(s); s != nil {
		for _, f := range s.Files {
			if name, ok := strings.CutPrefix(f.Path, clis.Opencode.Folder+"/"); ok {
				add(byRepository, f.Path, name, func() []byte { return s.Content(f.Path) })
			}
		}
	}
	for _, f := range a.config.files {
		add(byUser, a.config.names[f.Path], a.config.names[f.Path], func() []byte { return f.Data })
	}
	return layers
}

var opencodeFileReference = regexp.MustCompile(`\{file:([^}]+)\}`)

// opencodeNamedFiles lists the paths in some settings that opencode loads.
func opencodeNamedFiles(s settings) []string {
	names := slices.Concat(texts(s["plugin"]), texts(s["instructions"]), texts(s["skills"]))
	for _, match := range opencodeFileReference.FindAllStringSubmatch(compactJSON(s), -1) {
		names = append(names, match[1])
	}
	return names
}

var (
	opencodeVariable    = regexp.MustCompile(`\{env:([^}]+)\}`)
	opencodeLocalPlugin = regexp.MustCompile(`^(\.|/|file://|\{env:HOME\}/)`)
)

func opencodeGaps(a *Agent, s *scenarios.Scenario) (gaps []Gap) {
	for _, l := range a.layers(s) {
		plugins, _ := l.value("plugin").([]any)
		for _, entry := range plugins {
			// An entry is a name, or a list of a name and its options.
			if names := texts(entry); len(names) > 0 && !opencodeLocalPlugin.MatchString(names[0]) {
				gaps = append(gaps, newGap("plugin", names[0], "the plugin "+names[0]+", which "+l.String()+" lists, "+
					"must be downloaded, so any hooks that it brings do not run", "put a bundled copy in the folder plugins"))
			}
		}
		rules := opencodeRules(l)
		if path.Ext(l.file) == ".md" { // those of the other files are found for every CLI
			gaps = append(gaps, foreignPaths(l.file, "write the path with ~", rules)...)
		}
		for _, match := range opencodeVariable.FindAllStringSubmatch(strings.Join(rules, "\n"), -1) {
			if match[1] != "HOME" {
				gaps = append(gaps, newGap("variable", match[1], l.String()+" has a rule with "+match[0]+
					", and a trial has none of your variables", "write the value into the rule"))
			}
		}
	}
	return gaps
}

const opencodeCheckPath = "/run/reprobe/check-plugins.mjs"

// opencodeCheck is a plugin that imports each of the others again. A run of opencode logs one that fails
// as it starts, but says nothing of one that could not be imported. This logs it in the same words.
const opencodeCheck = `export const Check = async () => ({
  async config({ plugin }) {
    for (const path of plugin.flat().filter((entry) => entry.startsWith?.("file://"))) {
      await import(path).catch((e) => process.stderr.write('message="failed to load plugin" path=' + path + " error=" + e.message + "\n"))
    }
  },
})
`

var opencodePluginFile = regexp.MustCompile(`(^|/)\.?opencode/(plugin|tool)s?(/|$)`)

func opencodeHasPlugins(a *Agent, s *scenarios.Scenario) bool {
	_, listed := strongest(a.layers(s), "plugin")
	return listed != nil ||
		slices.ContainsFunc(a.config.files, func(f supervisor.File) bool { return opencodePluginFile.MatchString(f.Path) }) ||
		s != nil && slices.ContainsFunc(a.Repository(s).Files, func(f scenarios.File) bool { return opencodePluginFile.MatchString(f.Path) })
}

var (
	opencodeSkipsPlugin = regexp.MustCompile(`message="failed to load plugin" path="?([^\s"]+)"? error=(.*)`)
	opencodeSkipsConfig = regexp.MustCompile(`failed to load (global config).*`)
)

func opencodeComplaints(log string) []Gap {
	gaps := complaintsIn(opencodeName, log, []complaint{opencodeSkipsConfig})
	for _, match := range opencodeSkipsPlugin.FindAllStringSubmatch(log, -1) {
		name := path.Base(match[1])
		gaps = append(gaps, newGap("plugin", name, "opencode could not load the plugin "+name+": "+homeNames.Replace(match[2]),
			"mend it, or bundle what it imports"))
	}
	return gaps
}
