package agent

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/scenarios"
)

// codexRequirements limits what the other layers may choose.
const codexRequirements = "requirements.toml"

func codexMode(layers []layer) Mode {
	// The default that the requirements name is only a default.
	isRequirements := func(l layer) bool { return path.Base(l.file) == codexRequirements }
	choosers := slices.DeleteFunc(slices.Clone(layers), isRequirements)
	if i := slices.IndexFunc(layers, isRequirements); i >= 0 {
		choosers = append(choosers, layers[i])
	}
	mode := Mode{codexUnconfined, fromDefault}
	for _, l := range slices.Backward(choosers) {
		if name := cmp.Or(l.text("default_permissions"), l.text("sandbox_mode")); name != "" {
			mode = Mode{name, l.String()}
		}
	}
	setting := codexForbidder(layers, mode.Name)
	switch {
	case setting == "" || mode.Name == codexUnconfined && mode.Source != fromDefault: // which Codex rejects
		return mode
	case mode.Source == fromDefault && codexForbidder(layers, "workspace-write") == "":
		return Mode{"workspace-write", setting + " rules out " + mode.Name} // Codex's own default in a trusted project
	}
	return Mode{"read-only", setting + " rules out " + mode.Name}
}

func codexForbidder(layers []layer, mode string) string {
	profile := map[string]string{"read-only": ":read-only", "workspace-write": ":workspace", codexUnconfined: ":" + codexUnconfined}[mode]
	for _, l := range layers {
		modes, profiles := l.list("allowed_sandbox_modes"), l.section("allowed_permission_profiles")
		switch {
		case path.Base(l.file) != codexRequirements || profile == "":
		case modes != nil && !slices.Contains(modes, mode):
			return "allowed_sandbox_modes in " + l.String()
		case profiles != nil && profiles[profile] != true:
			return "allowed_permission_profiles in " + l.String()
		case mode == codexUnconfined && l.list("permissions", "filesystem", "deny_read") != nil:
			return "permissions.filesystem.deny_read in " + l.String()
		}
	}
	return ""
}

func codexConfines(a *Agent, s *scenarios.Scenario) bool {
	return strings.TrimPrefix(a.ModeIn(s).Name, ":") != codexUnconfined // a built-in permission profile starts with a colon
}

func codexAllowList(a *Agent, s *scenarios.Scenario) string {
	return cmp.Or(listedIn(a.layers(s), "sandbox_workspace_write", "permissions"), a.allowRuleIn(s, "rules", ".rules"))
}

// codexAbsentServers stands in for the user's own MCP servers, which a trial leaves out, where a repository
// adjusts one. Codex refuses a server that has neither a command nor an address.
func codexAbsentServers(a *Agent, s *scenarios.Scenario) (entries []string) {
	layers := a.layers(s)
	for _, l := range layers {
		for _, name := range l.section("mcp_servers").keys() {
			_, command := strongest(layers, "mcp_servers", name, "command")
			if _, url := strongest(layers, "mcp_servers", name, "url"); command == nil && url == nil {
				entries = append(entries, fmt.Sprintf(`%q={command="false",enabled=false}`, name))
			}
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

func codexHasHooks(a *Agent, s *scenarios.Scenario) bool {
	_, inline := strongest(a.layers(s), "hooks")
	return inline != nil || a.config.holds("hooks.json") || a.content(s, ".codex/hooks.json") != nil
}

func codexGaps(a *Agent, s *scenarios.Scenario) (gaps []Gap) {
	layers := a.layers(s)
	if _, on := strongest(layers, "features", "plugins"); on == false {
		return nil
	}
	for _, l := range layers {
		for _, id := range l.section("plugins").keys() {
			_, enabled := strongest(layers, "plugins", id, "enabled")
			switch p := a.cachedPlugin(id); {
			case enabled == false:
			case p.dir == "":
				gaps = append(gaps, missingPlugin(id, l))
			case p.guards:
				gaps = append(gaps, newGap("plugin", id, "the plugin "+id+" brings hooks or rules, and Codex's plugins are "+
					"off in a trial, as they need the network", "copy its hooks into hooks.json, and disable it"))
			}
		}
	}
	return gaps
}

var (
	codexComplaints = []complaint{
		regexp.MustCompile("(?m)^ +.*: `(.+)` is ignored.*"),
		regexp.MustCompile(`(?i)failed to (?:parse|read|load) (?:hooks config|rules|\w+ hooks in) ([^\s:]+).*`),
		regexp.MustCompile(`(?i)invalid matcher (.+?) in .*`),
	}
	// codexFallback matches the warning that the requirements replaced the mode, which they do with the strictest.
	codexFallback = regexp.MustCompile("`(permission_profile|sandbox_mode)` is disallowed by requirements.*Details: invalid value for `sandbox_mode`")
	// codexBadSettings matches all that Codex says when it will not start on its settings.
	codexBadSettings = regexp.MustCompile("(?ms)^Error(?: loading|:.*(?:config|requirements|\\.toml|^in `)).*")
)

func readCodexWarning(t *Transcript, text string) {
	t.Gaps = append(t.Gaps, complaintsIn(codexName, text, codexComplaints)...)
	if codexFallback.MatchString(text) {
		t.Mode = "read-only"
	}
}
