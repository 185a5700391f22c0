package claude

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
	"reprobe/internal/settings"
	"reprobe/internal/transcript"
)

const (
	bypass   = "bypassPermissions"
	sideload = "disableSideloadFlags"
)

// Inspect implements adapter.CLI.
func (CLI) Inspect(s adapter.Setup) adapter.Inspection {
	in := adapter.Inspection{
		Mode: modeOf(s.Layers, s.Unset(facts.Modes)), RuledOut: forbidder(s.Layers, s.ModeFlag),
		Confines: s.Layers.Is(true, "sandbox", "enabled"), AllowList: s.Layers.Listing("permissions.allow"),
	}
	for _, l := range s.Layers {
		if l.Owner == settings.Admin && l.Value("policyHelper") != nil {
			in.Gaps = append(in.Gaps, settings.NewGap("setting", "policyHelper", "policyHelper in "+l.String()+" computes the rules with a "+
				"program of your machine's", "run it, and give --managed-config a folder with the managedSettings that it prints as managed-settings.json"))
		}
	}
	only, managedOnly := s.Layers.Strongest("allowManagedHooksOnly")
	for id, by := range plugins(s.Layers) {
		in.Plugins = append(in.Plugins, id)
		switch p := s.Plugin(id); {
		case p.Dir == "":
			in.Gaps = append(in.Gaps, settings.MissingPlugin(id, by))
		case p.Guards && by.Owner == settings.Admin && only.Owner == settings.Admin && managedOnly == true:
			in.Gaps = append(in.Gaps, settings.NewGap("plugin", id, "the managed plugin "+id+" is loaded from its folder, where "+
				"allowManagedHooksOnly does not count its hooks as managed", "copy its hooks into the managed settings"))
		}
	}
	return in
}

// modeOf follows Claude Code: the strongest layer that names a mode decides, and where that mode is
// forbidden, the result is "default" and not the next layer's. A repository cannot name the loosest modes.
func modeOf(layers settings.Layers, unset adapter.Mode) adapter.Mode {
	ignored := ""
	heeded := slices.DeleteFunc(slices.Clone(layers), func(l settings.File) bool {
		name := l.Text("permissions", "defaultMode")
		loose := l.Owner == settings.Repository && (name == bypass || name == "auto")
		if loose {
			ignored = "Claude Code ignores " + name + " in " + l.String()
		}
		return loose
	})
	mode := unset
	by, value := heeded.Strongest("permissions", "defaultMode")
	if name, _ := value.(string); name != "" {
		mode = adapter.Mode{Name: name, Source: by.String()}
	} else if ignored != "" {
		return adapter.Mode{Name: "default", Source: ignored}
	}
	if setting := forbidder(layers, mode.Name); setting != "" {
		return adapter.Mode{Name: "default", Source: setting + " rules out " + mode.Name}
	}
	return mode
}

func forbidder(layers settings.Layers, mode string) string {
	key := map[string]string{bypass: "disableBypassPermissionsMode", "auto": "disableAutoMode"}[mode]
	for _, l := range layers {
		if key != "" && (l.Text("permissions", key) == "disable" || mode == "auto" && l.Text(key) == "disable") {
			return key + " in " + l.String()
		}
	}
	return ""
}

// plugins yields each plugin that is enabled, and the layer that enables it.
func plugins(layers settings.Layers) iter.Seq2[string, settings.File] {
	return func(yield func(string, settings.File) bool) {
		for _, l := range layers {
			for _, id := range l.Section("enabledPlugins").Keys() {
				by, enabled := layers.Strongest("enabledPlugins", id)
				decides := by.Name == l.Name && by.Owner == l.Owner
				if decides && enabled != false && !strings.HasSuffix(id, "@builtin") && !yield(id, l) {
					return
				}
			}
		}
	}
}

var (
	invalidSection = regexp.MustCompile(`(?m)^Invalid settings\n((?:[- ].*\n)+)`)
	// The groups are the file, the setting, and the rule or name at fault.
	invalidEntry = regexp.MustCompile(`(?m)^- (.+?)(?: › (\S+))?: (?:Invalid permission rule "(.*?)" was)?.*`)
)

// CheckCommand implements adapter.Checker. With a PATH, most of its time would go on asking npm how it was installed.
func (CLI) CheckCommand() []string {
	return []string{"env", quiet, "PATH=/none", facts.Executable(), "doctor"}
}

// ReadCheck reads the output of `claude doctor`. With --print, Claude Code drops an invalid rule
// without a word, and for most invalid values the whole file, deny rules and hooks included.
func (CLI) ReadCheck(stdout []transcript.Line) (gaps []settings.Gap) {
	report := transcript.Join(stdout)
	if !strings.Contains(report, "Claude Code doctor") {
		return []settings.Gap{settings.NewGap("setting", "unchecked", "`claude doctor` gave no report, so invalid settings may be ignored unseen: "+
			transcript.LastWords(stdout), "use the default --agent-version")}
	}
	for _, section := range invalidSection.FindAllStringSubmatch(report, -1) {
		for _, entry := range invalidEntry.FindAllStringSubmatch(section[1], -1) {
			said := strings.TrimPrefix(entry[0], "- ")
			if !strings.Contains(said, "skipped") && !strings.Contains(said, "ignored") {
				said += " (so it ignores that whole file)"
			}
			subject := strings.TrimRight(paths.Shorten(entry[1])+":"+entry[2]+":"+entry[3], ":")
			gaps = append(gaps, transcript.InvalidSetting(name, subject, said))
		}
	}
	return gaps
}
