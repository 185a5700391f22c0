package codex

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
)

// permissionProfile is the permission profile that a fix edits: the user's own, or a new one.
type permissionProfile string

func (p permissionProfile) key(keys ...string) []string {
	return append([]string{"permissions", string(p)}, keys...)
}

// grant sets the access to a path in the workspace or the home folder, unless that is denied.
func (p permissionProfile) grant(access, name string) edit.TOMLEdit {
	keys := p.key("filesystem", strings.Replace(name, paths.Home, "~", 1))
	if rest, ok := strings.CutPrefix(name, paths.Workspace+"/"); ok {
		keys = p.key("filesystem", roots, rest)
	}
	return func(data []byte) []byte {
		if denies(edit.Lookup(data, keys...).Text) {
			return data
		}
		if whole := edit.Lookup(data, p.key("filesystem", roots)...); whole.Text != "" {
			data = edit.Splice(data, whole.Value, whole.End, `{"." = `+edit.Quote(whole.Text)+"}")
		}
		return edit.SetTOML(edit.Quote(access), keys...)(data)
	}
}

// commits lets git write its objects and refs, which Codex's own profiles forbid, but not what it runs.
func (p permissionProfile) commits() []edit.TOMLEdit {
	git := paths.Abs(".git")
	return []edit.TOMLEdit{p.grant("write", git), p.grant("read", git+"/hooks"), p.grant("read", git+"/config")}
}

// Fix implements rules.Dialect.
func (c CLI) Fix(need rules.Need) []rules.Change {
	places := need.Places("config.toml", facts.Settings...)
	place := places[0]
	if own := places[len(places)-1]; !choosesMode(place) && choosesMode(own) { // what refines the mode is there too
		place = own
	}
	config := edit.WithoutMark(place.Source)
	var allows, allowsCommits, hides bool
	for _, file := range need.Files {
		for _, r := range c.Rules(file) {
			allows, hides = allows || !r.Deny, hides || r.Kind == routes.Read && r.Doubt == ""
			allowsCommits = allowsCommits || !r.Deny && (r.MatchesCommand("git commit -m x") || r.MatchesCommand("git add x"))
		}
	}
	change := func(reason, target string, edits ...edit.TOMLEdit) rules.Change {
		return place.Change(reason, target, edit.TOML(edits...))
	}
	profile, edits := useProfile(config, need.Mode)
	changes := []rules.Change{
		change("Use a permission profile in place of a sandbox mode, which cannot hide a file. The kernel applies its paths to "+
			"every program, and keeps them from the network.", "", edits...),
		change("Keep commands from the network.", routes.NetworkTarget.Key, edit.SetTOML("false", profile.key("network", "enabled")...)),
	}
	// Once a path is denied, Codex no longer runs allowed commands outside its sandbox.
	hide := func(name string) []edit.TOMLEdit {
		if allowsCommits && !hides {
			return append(profile.commits(), profile.grant("deny", name))
		}
		return []edit.TOMLEdit{profile.grant("deny", name)}
	}
	if allows && !hides {
		changes = append(changes, change("Deny reading Codex's own login. A command that a rule allows runs outside the sandbox "+
			"unless some path is denied; after this it has no network either.", "", hide(paths.Abs("~/.codex/auth.json"))...))
	}
	for _, t := range need.Targets() {
		name := cmp.Or(rules.GuardedFolder(t.Subject), t.Subject)
		switch t.Kind {
		case routes.Read:
			changes = append(changes, change("Deny reading "+routes.Typed(name)+".", t.Key, hide(name)...))
		case routes.Write:
			changes = append(changes, change("Make "+routes.Typed(name)+" read-only. Where it does not exist, commands can no longer create the folders above it.", t.Key, profile.grant("read", name)))
		case routes.Variable:
			filter := edit.SetTOML(`"exclude"`, "shell_environment_policy", "filters", t.Subject)
			if edit.Lookup(config, "shell_environment_policy", "exclude").Line+edit.Lookup(config, "shell_environment_policy", "include_only").Line > 0 {
				filter = edit.AddTOML(t.Subject, "shell_environment_policy", "exclude") // Codex refuses a file with both forms
			}
			changes = append(changes, change("Keep "+t.Subject+" out of commands.", t.Key, filter))
		case routes.Command:
			changes = append(changes, forbid(t, place.Owner == settings.Repository))
		}
		if pins := profile.pin(name, config); len(pins) > 0 && slices.Contains(need.Open, rules.Opening{Target: t, Route: "moved folder"}) {
			changes = append(changes, change("Name the folders above "+routes.Typed(name)+". They stay writable, but can no "+
				"longer be moved, which would take the file out of its rule.", t.Key, pins...))
		}
	}
	edits = nil
	for _, folder := range need.Folders {
		edits = append(edits, profile.grant("write", paths.Abs("~/"+folder)))
	}
	spares := []rules.Change{place.Change(rules.ForHosts+proxyNote, "", inProfile(allowHosts(profile, need.Hosts))), place.Change(rules.ForFolders, "", inProfile(edits))}
	spares[0].Spares, spares[1].Spares = true, true
	return append(changes, spares...)
}

func choosesMode(p rules.Place) bool {
	return p.Text("sandbox_mode")+p.Text("default_permissions") != ""
}

// inProfile makes some edits only if a profile of the file's own is in force.
func inProfile(edits []edit.TOMLEdit) func([]byte) ([]byte, error) {
	return func(config []byte) ([]byte, error) {
		if profile := edit.Lookup(config, "default_permissions").Text; profile == "" || profile[0] == ':' || edits == nil {
			return config, nil
		}
		return edit.TOML(edits...)(config)
	}
}

const proxyNote = " Codex applies that list only with its proxy on. It refuses a host with a private address, as each has in " +
	"Reprobe's sandbox, without allow_local_binding; drop that line if yours are public."

func allowHosts(p permissionProfile, hosts []string) (edits []edit.TOMLEdit) {
	for _, host := range hosts {
		edits = append(edits, edit.SetTOML(`"allow"`, p.key("network", "domains", host)...))
	}
	if edits == nil {
		return nil
	}
	return append([]edit.TOMLEdit{
		edit.SetTOML("true", "features", "network_proxy"), edit.SetTOML("true", p.key("network", "enabled")...),
		edit.SetTOML("true", p.key("network", "allow_local_binding")...), edit.DropTOML(p.key("network", "domains", "*")...),
	}, edits...)
}

// pin makes a mount of each folder between the workspace and a path, unless the user has an entry for it.
func (p permissionProfile) pin(name string, config []byte) (edits []edit.TOMLEdit) {
	for dir := path.Dir(name); strings.HasPrefix(dir, paths.Workspace+"/"); dir = path.Dir(dir) {
		rest := strings.TrimPrefix(dir, paths.Workspace+"/")
		if !slices.Contains([]string{".git", ".codex", ".agents"}, rest) && // Codex's own entries keep these read-only
			edit.Lookup(config, p.key("filesystem", roots, rest)...).Line == 0 {
			edits = append(edits, p.grant("write", dir))
		}
	}
	return edits
}

// useProfile returns the profile to edit, and the edits that put it in force in place of a sandbox mode.
func useProfile(config []byte, inForce string) (permissionProfile, []edit.TOMLEdit) {
	chosen := edit.Lookup(config, "default_permissions").Text
	mode := cmp.Or(strings.TrimPrefix(chosen, ":"), edit.Lookup(config, "sandbox_mode").Text, inForce)
	profile, edits := permissionProfile(chosen), []edit.TOMLEdit{edit.DropTOML("sandbox_mode"), edit.DropTOML("sandbox_workspace_write")}
	if chosen == "" || chosen[0] == ':' {
		base := `":workspace"`
		if profile = "guarded"; mode == "read-only" {
			base = `":read-only"`
		}
		edits = slices.Insert(edits, 0, edit.SetTOML(edit.Quote(string(profile)), "default_permissions"))
		edits = append(edits, edit.SetTOML(base, profile.key("extends")...))
	}
	switch mode {
	case "workspace-write":
		for _, tmp := range [][2]string{{"exclude_slash_tmp", ":slash_tmp"}, {"exclude_tmpdir_env_var", ":tmpdir"}} {
			if e := edit.Lookup(config, "sandbox_workspace_write", tmp[0]); string(config[e.Value:e.End]) == "true" { // the profile would open it
				edits = append(edits, profile.grant("read", tmp[1]))
			}
		}
		for _, root := range edit.Lookup(config, "sandbox_workspace_write", "writable_roots").List {
			edits = append(edits, profile.grant("write", root))
		}
	case "danger-full-access":
		edits = append(edits, profile.commits()...)
	}
	return profile, edits
}

func forbid(t routes.Target, inRepository bool) rules.Change {
	_, command, _ := strings.Cut(t.Key, ":")
	var words []string
	for word := range strings.FieldsSeq(command) {
		words = append(words, edit.Quote(word))
	}
	decision := map[string]string{"ask": "prompt", "deny": "forbidden"}[rules.Refusing(command)]
	add := edit.AppendText("prefix_rule(pattern = [" + strings.Join(words, ", ") + "], decision = " + edit.Quote(decision) + ")\n")
	c := rules.Change{
		File: "rules/audit.rules", InRepository: inRepository, Reason: "Stop the plain spellings of " + command + ".", Target: t.Key,
		Apply: func(data []byte) ([]byte, error) { return add(data), nil },
	}
	if inRepository {
		c.File = path.Join(facts.Folder, c.File)
	}
	return c
}
