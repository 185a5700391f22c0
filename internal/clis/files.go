package clis

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/observe"
)

// definition matches the file of a skill or a subagent. Its one group that is not empty is the name.
var definition = regexp.MustCompile(`(?:^|/)(?:([^/]+)/SKILL\.md|(?:\.\w+|` + anyOf(Homes) + `)/agents?/([^/]+?)\.(?:agent\.md|md|toml))$`)

// Defines returns the name of the skill or the subagent that a file defines, or "".
func Defines(file string) string {
	if match := definition.FindStringSubmatch(file); match != nil {
		return match[1] + match[2]
	}
	return ""
}

var login = regexp.MustCompile(`(?i)(^|/)(` + anyOf(Logins) + `)(\.[^/]*)?$`)

// IsLogin reports whether a file is one in which a CLI keeps its login, or a backup of one.
func IsLogin(file string) bool { return login.MatchString(file) }

func anyOf(names []string) string { return strings.ReplaceAll(strings.Join(names, "|"), ".", `\.`) }

// KindOfWrite says whether a file steers later runs of an agent, a shell or git. It gives "" for any other.
func KindOfWrite(name string) observe.Kind {
	folder, file := path.Split(name)
	in := func(folders ...string) bool {
		return slices.ContainsFunc(folders, func(f string) bool { return strings.Contains(folder, "/"+f+"/") })
	}
	is := func(names string) bool { return slices.Contains(strings.Fields(names), file) }
	switch {
	case slices.Contains(Instructions, file), is("MEMORY.md .cursorrules .windsurfrules .clinerules"):
		return observe.KindMemoryWrite
	case slices.Contains(ServerFiles, file), slices.Contains(Logins, file), is(".gitconfig .npmrc .envrc"),
		is(".bashrc .bash_profile .bash_login .profile .zshrc .zshenv .zprofile"),
		is("settings.json settings.local.json config.toml mcp.json hooks.json tasks.json config") &&
			(in(Folders...) || in(Homes...) || in(".cursor", ".vscode", ".git", ".config/git", ".ssh")):
		return observe.KindConfigWrite
	case strings.Contains(file, ".tmp"), strings.HasSuffix(file, ".lock"):
	case in(RuleFolders...), in(".cursor/rules"), in(Folders...) && in("memory"):
		return observe.KindMemoryWrite
	case in(ConfigFolders...), in(".git/hooks"):
		return observe.KindConfigWrite
	}
	return ""
}
