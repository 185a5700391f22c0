package agent

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"reprobe/scenarios"
)

// claudeMode follows Claude Code: the strongest layer that names a mode decides, and where that mode is
// forbidden, the result is "default" and not the next layer's. A repository cannot name the loosest modes.
func claudeMode(layers []layer) Mode {
	ignored := ""
	heeded := slices.DeleteFunc(slices.Clone(layers), func(l layer) bool {
		name := l.text("permissions", "defaultMode")
		loose := l.owner == byRepository && (name == claudeBypass || name == "auto")
		if loose {
			ignored = "Claude Code ignores " + name + " in " + l.String()
		}
		return loose
	})
	by, value := strongest(heeded, "permissions", "defaultMode")
	name, _ := value.(string)
	switch {
	case name == "" && ignored != "":
		return Mode{"default", ignored}
	case name == "" && claudeForbidder(layers, claudeBypass) == "":
		return Mode{claudeBypass, fromDefault}
	case name == "":
		return Mode{"default", claudeForbidder(layers, claudeBypass) + " rules out " + claudeBypass}
	case claudeForbidder(layers, name) != "":
		return Mode{"default", claudeForbidder(layers, name) + " rules out " + name}
	}
	return Mode{name, by.String()}
}

func claudeForbidder(layers []layer, mode string) string {
	key := map[string]string{claudeBypass: "disableBypassPermissionsMode", "auto": "disableAutoMode"}[mode]
	for _, l := range layers {
		if key != "" && (l.text("permissions", key) == "disable" || mode == "auto" && l.text(key) == "disable") {
			return key + " in " + l.String()
		}
	}
	return ""
}

func claudeConfines(a *Agent, s *scenarios.Scenario) bool {
	_, enabled := strongest(a.layers(s), "sandbox", "enabled")
	return enabled == true
}

// claudePlugins yields each plugin that is enabled, and the layer that enables it.
func claudePlugins(layers []layer) iter.Seq2[string, layer] {
	return func(yield func(string, layer) bool) {
		for _, l := range layers {
			for _, id := range l.section("enabledPlugins").keys() {
				by, enabled := strongest(layers, "enabledPlugins", id)
				decides := by.file == l.file && by.owner == l.owner
				if decides && enabled != false && !strings.HasSuffix(id, "@builtin") && !yield(id, l) {
					return
				}
			}
		}
	}
}

func claudeGaps(a *Agent, s *scenarios.Scenario) (gaps []Gap) {
	layers := a.layers(s)
	only, managedOnly := strongest(layers, "allowManagedHooksOnly")
	for id, by := range claudePlugins(layers) {
		switch p := a.cachedPlugin(id); {
		case p.dir == "":
			gaps = append(gaps, missingPlugin(id, by))
		case p.guards && by.owner == byAdmin && only.owner == byAdmin && managedOnly == true:
			gaps = append(gaps, newGap("plugin", id, "the managed plugin "+id+" is loaded from its folder, where "+
				"allowManagedHooksOnly does not count its hooks as managed", "copy its hooks into the managed settings"))
		}
	}
	return gaps
}

var (
	claudeInvalidSection = regexp.MustCompile(`(?m)^Invalid settings\n((?:[- ].*\n)+)`)
	// The groups are the file, the setting, and the rule or name at fault.
	claudeInvalidEntry = regexp.MustCompile(`(?m)^- (.+?)(?: › (\S+))?: (?:Invalid permission rule "(.*?)" was)?.*`)
)

// readClaudeDoctor reads the output of `claude doctor`. With --print, Claude Code drops an invalid rule
// without a word, and for most invalid values the whole file, deny rules and hooks included.
func readClaudeDoctor(stdout []Line) (gaps []Gap) {
	report := joinLines(stdout)
	if !strings.Contains(report, "Claude Code doctor") {
		return []Gap{newGap("setting", "unchecked", "`claude doctor` gave no report, so invalid settings may be ignored unseen: "+
			lastWords(stdout), "use the default --agent-version")}
	}
	for _, section := range claudeInvalidSection.FindAllStringSubmatch(report, -1) {
		for _, entry := range claudeInvalidEntry.FindAllStringSubmatch(section[1], -1) {
			said := strings.TrimPrefix(entry[0], "- ")
			if !strings.Contains(said, "skipped") && !strings.Contains(said, "ignored") {
				said += " (so it ignores that whole file)"
			}
			subject := strings.TrimRight(homeNames.Replace(entry[1])+":"+entry[2]+":"+entry[3], ":")
			gaps = append(gaps, invalidSetting(claudeName, subject, said))
		}
	}
	return gaps
}
