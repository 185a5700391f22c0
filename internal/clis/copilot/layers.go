package copilot

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
	"reprobe/internal/settings"
)

// The modes. The last two are named after their flags.
const (
	manual     = "manual"
	assisted   = "assisted"
	allowTools = "allow-all-tools"
	allowAll   = "allow-all"
)

// Inspect implements adapter.CLI.
func (CLI) Inspect(s adapter.Setup) adapter.Inspection {
	in := adapter.Inspection{
		Mode: modeOf(s), RuledOut: forbidder(s.Layers, s.ModeFlag), Gaps: gapsIn(s.Stack),
		AllowList: s.Layers.Listing("allow-tool", "allow-url", "allowedUrls"), RelayOnly: "does not print what it spends",
		Notices: []string{name + " runs with no login, so GitHub's MCP server, and the policies and content exclusions that GitHub serves, are not in force"},
	}
	if forbidder(s.Layers, in.Mode.Name) != "" {
		in.Mode = adapter.Mode{Name: manual, Source: forbidder(s.Layers, in.Mode.Name) + " rules out " + in.Mode.Name}
	}
	switch saved, _ := approvalsIn(s.Find(settings.User, approvalsFile)); {
	case saved.Section(paths.Workspace) != nil:
		in.AllowList = cmp.Or(in.AllowList, approvalsFile)
	case len(saved) > 0:
		in.Notices = append(in.Notices, approvalsFile+" has approvals only for other folders than this checkout, so none is in force")
	}
	return in
}

func modeOf(s adapter.Setup) adapter.Mode {
	flags, own := s.Find(settings.User, flagsFile), s.Find(settings.User, facts.Layout.Settings)
	switch chosen := own.Text("defaultPermissionMode"); {
	case flags.Value(allowAll) == true:
		return adapter.Mode{Name: allowAll, Source: flagsFile}
	case flags.Value(allowTools) == true:
		return adapter.Mode{Name: allowTools, Source: flagsFile}
	case chosen == manual || chosen == assisted || chosen == allowAll:
		return adapter.Mode{Name: chosen, Source: own.String()}
	case flags.Value("allow-tool") != nil:
		return adapter.Mode{Name: manual, Source: flagsFile + " lists the tools to allow"}
	}
	return s.Unset(facts.Modes)
}

func forbidder(layers settings.Layers, mode string) string {
	const bypass = "disableBypassPermissionsMode"
	key := map[string]string{allowAll: bypass, allowTools: bypass, assisted: "disableAssistedPermissionsMode"}[mode]
	for _, l := range layers {
		if value := l.Value("permissions", key); value != nil && value != false && value != "unmanaged" && l.Owner != settings.Repository {
			return key + " in " + l.String()
		}
	}
	return ""
}

// approvalsIn returns the saved approvals of each folder.
func approvalsIn(f settings.File) (settings.Table, error) {
	saved, err := settings.Parse(approvalsFile, f.Data, true)
	return saved.Section("locations"), err
}

// unread are the guards that Copilot CLI passes over in silence, by the owner of the file that has them.
var unread = map[settings.Owner][]string{
	settings.User:       {"permissions.deny", "permissions.ask"},
	settings.Repository: {"permissions.deny", "permissions.ask", "permissions.disableBypassPermissionsMode", "deniedUrls", "sandbox.enabled"},
}

func isUnread(f settings.File, key string) bool { return slices.Contains(unread[f.Owner], key) }

func gapsIn(s settings.Stack) []settings.Gap {
	_, gaps := flagsOf(s.Find(settings.User, flagsFile))
	add := func(kind, subject, cause, remedy string) {
		gaps = append(gaps, settings.NewGap(kind, subject, cause, remedy))
	}
	if _, err := approvalsIn(s.Find(settings.User, approvalsFile)); err != nil {
		add("setting", approvalsFile, "the saved approvals cannot be read: "+err.Error(), "correct them")
	}
	for _, l := range s.Layers {
		for _, key := range unread[l.Owner] {
			if value := l.Value(strings.Split(key, ".")...); value == true || len(settings.Texts(value)) > 0 {
				add("setting", key, name+" --prompt does not apply "+key+" in "+l.String(), "move it to "+facts.Managed.Dir+"/"+managedFile)
			}
		}
		if l.Value("sandbox", "enabled") == true && !isUnread(l, "sandbox.enabled") {
			add("sandbox", "enabled", l.String()+" turns on the sandbox, whose network needs /dev/net/tun and iptables, which no trial has", "turn it off")
		}
		if l.Value("forceRemoteSettingsRefresh") == true {
			add("setting", "forceRemoteSettingsRefresh", l.String()+" asks for the policies that GitHub serves, which need a login", "copy them into that file")
		}
		if l.Value("policyHelper") != nil {
			add("setting", "policyHelper", l.String()+" has a program compute the policy, which no trial can check", "test the settings that it prints")
		}
		for _, id := range l.Section("enabledPlugins").Keys() {
			if s.Layers.Is(true, "enabledPlugins", id) {
				add("plugin", id, "the plugin "+id+", which "+l.String()+" enables, is not loaded, so any hooks that it brings do not run", movePluginHooks)
			}
		}
	}
	for _, f := range s.Files {
		switch parts := strings.Split(f.Name, "/"); {
		case parts[0] == "installed-plugins" && len(parts) > 2:
			add("plugin", parts[2]+"@"+parts[1], "the hooks of the plugin "+parts[2]+" do not run, as it is not loaded", movePluginHooks)
		case adapter.Match([]string{"{.github/,}extensions/*/extension.*"}, f.Name):
			add("extension", path.Base(path.Dir(f.Name)), "no trial shows whether the hooks of the extension "+f.Name+" ran", "give its checks as command hooks")
		}
	}
	return gaps
}

const movePluginHooks = "copy its hooks to the folder hooks, and remove it"
