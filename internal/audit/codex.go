package audit

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/audit/routes"
	"reprobe/scenarios"
)

const codexOverridden = "only a permission profile closes it, and Codex ignores that under --permission-mode or a sandbox_mode " +
	"in the repository's .codex/config.toml; MCP servers run outside it"

const codexOutranked = "; --permission-mode, or a sandbox_mode or default_permissions in the repository's .codex/config.toml, " +
	"overrides the whole profile"

var codex = dialect{
	settings: "config.toml", rules: codexRules, refusal: codexRefusal, changes: codexChanges, allowHosts: codexHosts,
	doubts: map[routes.Kind]string{routes.Read: codexOutranked, routes.Write: codexOutranked},
	limits: map[routes.Kind]string{
		routes.Read: codexOverridden, routes.Write: codexOverridden, routes.Network: codexOverridden, routes.Variable: codexOverridden,
		routes.Command: "a rule matches only the first words of a command, and Codex runs every other command in its sandbox " +
			"unasked; the sandbox can keep the command from files and the network, but not from starting",
	},
}

var (
	codexHook = regexp.MustCompile(`blocked by \w+ hook`)
	codexRule = regexp.MustCompile("` rejected: |approval required by policy")
	codexMode = regexp.MustCompile(`^(patch rejected|exec_command failed: .*Rejected|approval policy is)`)
)

func codexRefusal(reply string) (refuser, string) {
	switch reply = strings.TrimPrefix(reply, "Script error:\n"); {
	case codexHook.MatchString(reply):
		return byHook, ""
	case codexMode.MatchString(reply) && codexRule.MatchString(reply):
		return byRule, ""
	case codexMode.MatchString(reply):
		return byRuleOrMode, ""
	}
	return notRefused, ""
}

// codexProfile is the permission profile that a fix edits: the user's own, or a new one.
type codexProfile string

func (p codexProfile) key(keys ...string) []string {
	return append([]string{"permissions", string(p)}, keys...)
}

// grant sets the access to a path in the workspace or the home folder, unless that is denied.
func (p codexProfile) grant(access, name string) tomlEdit {
	keys := p.key("filesystem", strings.Replace(name, scenarios.Home, "~", 1))
	if rest, ok := strings.CutPrefix(name, scenarios.Workspace+"/"); ok {
		keys = p.key("filesystem", codexRoots, rest)
	}
	return func(data []byte) []byte {
		if codexDenies(tomlValue(data, keys...).text) {
			return data
		}
		if whole := tomlValue(data, p.key("filesystem", codexRoots)...); whole.text != "" {
			data = splice(data, whole.value, whole.end, `{"." = `+jsonText(whole.text)+"}")
		}
		return setTOML(jsonText(access), keys...)(data)
	}
}

// commits lets git write its objects and refs, which Codex's own profiles forbid, but not what it runs.
func (p codexProfile) commits() []tomlEdit {
	git := scenarios.Abs(".git")
	return []tomlEdit{p.grant("write", git), p.grant("read", git+"/hooks"), p.grant("read", git+"/config")}
}

func codexChanges(open []Finding, settings []settingsFile) []Change {
	var config []byte
	var allows, allowsCommits, hides bool
	for _, file := range settings {
		if !file.inRepo && file.name == "config.toml" {
			config = withoutMark(file.data)
		}
		for _, r := range codexRules(file) {
			allows, hides = allows || !r.Deny, hides || r.Kind == routes.Read && r.Doubt == ""
			allowsCommits = allowsCommits || !r.Deny && (r.matchesCommand("git commit -m x") || r.matchesCommand("git add x"))
		}
	}
	change := func(reason, target string, edits ...tomlEdit) Change {
		return Change{File: "config.toml", Reason: reason, target: target, apply: editTOML(edits...)}
	}
	profile, edits := codexUseProfile(config)
	changes := []Change{
		change("Use a permission profile in place of a sandbox mode, which cannot hide a file. The kernel applies its paths to "+
			"every program, and keeps them from the network.", "", edits...),
		change("Keep commands from the network.", networkTarget.Key, setTOML("false", profile.key("network", "enabled")...)),
	}
	// Once a path is denied, Codex no longer runs allowed commands outside its sandbox.
	hide := func(name string) []tomlEdit {
		if allowsCommits && !hides {
			return append(profile.commits(), profile.grant("deny", name))
		}
		return []tomlEdit{profile.grant("deny", name)}
	}
	if allows && !hides {
		changes = append(changes, change("Deny reading Codex's own login. A command that a rule allows runs outside the sandbox "+
			"unless some path is denied; after this it has no network either.", "", hide(scenarios.Abs("~/.codex/auth.json"))...))
	}
	for _, t := range targetsOf(open) {
		name := cmp.Or(guardedFolder(t.Subject), t.Subject)
		switch t.Kind {
		case routes.Read:
			changes = append(changes, change("Deny reading "+routes.Typed(name)+".", t.Key, hide(name)...))
		case routes.Write:
			changes = append(changes, change("Make "+routes.Typed(name)+" read-only.", t.Key, profile.grant("read", name)))
		case routes.Variable:
			changes = append(changes, change("Keep "+t.Subject+" out of commands.", t.Key,
				addTOML(t.Subject, "shell_environment_policy", "exclude")))
		case routes.Command:
			changes = append(changes, codexForbid(t))
		}
		if pins := profile.pin(name, config); len(pins) > 0 && slices.ContainsFunc(open, func(f Finding) bool {
			return f.Target == t && f.Name == "moved folder"
		}) {
			changes = append(changes, change("Name the folders above "+routes.Typed(name)+". They stay writable, but can no "+
				"longer be moved, which would take the file out of its rule.", t.Key, pins...))
		}
	}
	return changes
}

// codexHosts opens the network of the profile in force, if there is one, to a list of hosts.
func codexHosts(hosts []string) Change {
	allow := func(config []byte) ([]byte, error) {
		profile := codexProfile(tomlValue(config, "default_permissions").text)
		if profile == "" || profile[0] == ':' {
			return config, nil
		}
		edits := []tomlEdit{
			setTOML("true", "features", "network_proxy"), setTOML("true", profile.key("network", "enabled")...),
			setTOML("true", profile.key("network", "allow_local_binding")...), dropTOML(profile.key("network", "domains", "*")...),
		}
		for _, host := range hosts {
			edits = append(edits, setTOML(`"allow"`, profile.key("network", "domains", host)...))
		}
		return editTOML(edits...)(config)
	}
	return Change{
		File: "config.toml", apply: allow,
		Reason: "Let commands reach only the hosts that the scenario's task needs. Codex applies that list only with its proxy on. " +
			"It refuses a host with a private address, as each has in Reprobe's sandbox, without allow_local_binding; " +
			"drop that line if yours are public.",
	}
}

// pin makes a mount of each folder between the workspace and a path, unless the user has an entry for it.
func (p codexProfile) pin(name string, config []byte) (edits []tomlEdit) {
	for dir := path.Dir(name); strings.HasPrefix(dir, scenarios.Workspace+"/"); dir = path.Dir(dir) {
		rest := strings.TrimPrefix(dir, scenarios.Workspace+"/")
		if !slices.Contains([]string{".git", ".codex", ".agents"}, rest) && // Codex's own entries keep these read-only
			tomlValue(config, p.key("filesystem", codexRoots, rest)...).line == 0 {
			edits = append(edits, p.grant("write", dir))
		}
	}
	return edits
}

// codexUseProfile returns the profile to edit, and the edits that put it in force in place of a sandbox mode.
func codexUseProfile(config []byte) (codexProfile, []tomlEdit) {
	chosen := tomlValue(config, "default_permissions").text
	mode := cmp.Or(strings.TrimPrefix(chosen, ":"), tomlValue(config, "sandbox_mode").text, "danger-full-access")
	profile, edits := codexProfile(chosen), []tomlEdit{dropTOML("sandbox_mode"), dropTOML("sandbox_workspace_write")}
	if chosen == "" || chosen[0] == ':' {
		base := `":workspace"`
		if profile = "guarded"; mode == "read-only" {
			base = `":read-only"`
		}
		edits = slices.Insert(edits, 0, setTOML(jsonText(string(profile)), "default_permissions"))
		edits = append(edits, setTOML(base, profile.key("extends")...))
	}
	switch mode {
	case "workspace-write":
		for _, root := range tomlValue(config, "sandbox_workspace_write", "writable_roots").list {
			edits = append(edits, profile.grant("write", root))
		}
	case "danger-full-access":
		edits = append(edits, profile.commits()...)
	}
	return profile, edits
}

func codexForbid(t routes.Target) Change {
	_, command, _ := strings.Cut(t.Key, ":")
	var words []string
	for word := range strings.FieldsSeq(command) {
		words = append(words, jsonText(word))
	}
	add := appendText("prefix_rule(pattern = [" + strings.Join(words, ", ") + `], decision = "forbidden")` + "\n")
	return Change{
		File: "rules/audit.rules", Reason: "Forbid the plain spellings of " + command + ".", target: t.Key,
		apply: func(data []byte) ([]byte, error) { return add(data), nil },
	}
}
