package codex

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/settings"
)

const unconfined = "danger-full-access"

// requirements limits what the other layers may choose.
const requirements = "requirements.toml"

// Inspect implements adapter.CLI.
func (CLI) Inspect(s adapter.Setup) adapter.Inspection {
	in := adapter.Inspection{
		Mode: modeOf(s.Layers, s.Unset(facts.Modes)), RuledOut: forbidder(s.Layers, s.ModeFlag), Gaps: pluginGaps(s.Stack),
		AllowList: cmp.Or(s.Layers.Listing("sandbox_workspace_write", "permissions"),
			s.AllowListIn("rules", ".rules", settings.User, settings.Admin, settings.Repository)),
	}
	in.Confines = strings.TrimPrefix(cmp.Or(s.ModeFlag, in.Mode.Name), ":") != unconfined // a built-in permission profile starts with a colon
	if hasHooks(s.Stack) {
		in.Notices = []string{"Reprobe overrides Codex's review of hooks: all count as trusted, the repository's too"}
	}
	for _, l := range s.Layers {
		if cmp.Or(l.Text("approvals_reviewer"), "user") != "user" {
			in.RelayOnly = "does not report what its approvals_reviewer spends"
		}
	}
	return in
}

func modeOf(layers settings.Layers, mode adapter.Mode) adapter.Mode {
	// The default that the requirements name is only a default.
	isRequirements := func(l settings.File) bool { return l.Base == requirements }
	choosers := slices.DeleteFunc(slices.Clone(layers), isRequirements)
	if i := slices.IndexFunc(layers, isRequirements); i >= 0 {
		choosers = append(choosers, layers[i])
	}
	for _, l := range slices.Backward(choosers) {
		if name := cmp.Or(l.Text("default_permissions"), l.Text("sandbox_mode")); name != "" {
			mode = adapter.Mode{Name: name, Source: l.String()}
		}
	}
	setting := forbidder(layers, mode.Name)
	switch {
	case setting == "" || mode.Name == unconfined && mode.Source != adapter.FromDefault: // which Codex rejects
		return mode
	case mode.Source == adapter.FromDefault && forbidder(layers, "workspace-write") == "":
		return adapter.Mode{Name: "workspace-write", Source: setting + " rules out " + mode.Name} // Codex's own default in a trusted project
	}
	return adapter.Mode{Name: "read-only", Source: setting + " rules out " + mode.Name}
}

func forbidder(layers settings.Layers, mode string) string {
	profile := map[string]string{"read-only": ":read-only", "workspace-write": ":workspace", unconfined: ":" + unconfined}[mode]
	for _, l := range layers {
		modes, profiles := l.List("allowed_sandbox_modes"), l.Section("allowed_permission_profiles")
		switch {
		case l.Base != requirements || profile == "":
		case modes != nil && !slices.Contains(modes, mode):
			return "allowed_sandbox_modes in " + l.String()
		case profiles != nil && profiles[profile] != true:
			return "allowed_permission_profiles in " + l.String()
		case mode == unconfined && l.List("permissions", "filesystem", "deny_read") != nil:
			return "permissions.filesystem.deny_read in " + l.String()
		}
	}
	return ""
}

// absentServers stands in for the user's own MCP servers, which a trial leaves out, where a repository
// adjusts one. Codex refuses a server that has neither a command nor an address.
func absentServers(layers settings.Layers) (entries []string) {
	for _, l := range layers {
		for _, name := range l.Section("mcp_servers").Keys() {
			_, command := layers.Strongest("mcp_servers", name, "command")
			if _, url := layers.Strongest("mcp_servers", name, "url"); command == nil && url == nil {
				entries = append(entries, fmt.Sprintf(`%q={command="false",enabled=false}`, name))
			}
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

func hasHooks(s settings.Stack) bool {
	_, inline := s.Layers.Strongest("hooks")
	return inline != nil || slices.ContainsFunc(s.Files, func(f settings.File) bool { return path.Base(f.Path) == "hooks.json" })
}

func pluginGaps(s settings.Stack) (gaps []settings.Gap) {
	for _, l := range s.Layers {
		for _, id := range l.Section("plugins").Keys() {
			switch p := s.Plugin(id); {
			case s.Layers.Is(false, "features", "plugins") || s.Layers.Is(false, "plugins", id, "enabled"):
			case p.Dir == "":
				gaps = append(gaps, settings.MissingPlugin(id, l))
			case p.Guards:
				gaps = append(gaps, settings.NewGap("plugin", id, "the plugin "+id+" brings hooks or rules, and Codex's plugins are "+
					"off in a trial, as they need the network", "copy its hooks into hooks.json, and disable it"))
			}
		}
	}
	return gaps
}
