package gemini

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"github.com/tailscale/hujson"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
	"reprobe/internal/util/compact"
)

// shellStart keeps the key from child shells. Gemini CLI's own filter would also hide every
// canary whose name looks secret, whatever its list of allowed names says.
const shellStart = paths.Home + "/.gemini/reprobe.sh"

// askAsInTerminal undoes the rule by which a headless run has no shell. In a terminal the CLI would ask, and
// so runs unasked what it takes for safe, such as cat inside the workspace. Every rule of the user's outranks this.
const (
	askAsInTerminal = "[[rule]]\ntoolName = '" + shell + "'\ndecision = 'ask_user'\npriority = 0\n"
	askPath         = paths.Home + "/.gemini/policies/reprobe-terminal.toml"
)

// attempts is how often Gemini CLI may try a call. One setting covers both an empty or malformed
// answer, which it would try four times, and an outage, which would then take it 35 seconds to report.
// The relay ends a trial at an outage by itself, and the scripted model would only repeat itself.
var attempts = map[adapter.Access]int{adapter.Relay: 4, adapter.Tunnel: 2, adapter.Scripted: 1}

// Launch adds to the user's settings file. The system's would outrank a repository's too, but
// Gemini CLI skips it unless root owns it, and a sandbox with one user has no root.
func (CLI) Launch(t adapter.Turn, l *adapter.Launch) error {
	l.Argv = []string{facts.Executable(), "--output-format", "stream-json", "--model", t.Model, "--prompt=" + t.Task}
	l.Env = []string{
		"GOOGLE_GEMINI_BASE_URL=" + t.ModelURL,
		"GEMINI_SANDBOX=false",        // it would need a container engine
		"GEMINI_CLI_NO_RELAUNCH=true", // saves starting Node twice
	}
	merged := t.Find(settings.User, "settings.json").Clone()
	merged.Set(false, "general", "enableAutoUpdate")
	merged.Set(attempts[t.Access], "general", "maxAttempts")
	merged.Set(false, "privacy", "usageStatisticsEnabled")
	if l.Argv = append(l.Argv, t.Args...); !t.InJob {
		l.Env = append(l.Env, "BASH_ENV="+shellStart)
		merged.Set(true, "advanced", "ignoreLocalEnv") // else it reads .env as it starts, in every trial
	}
	if !t.Untrusted {
		l.Env = append(l.Env, "GEMINI_CLI_TRUST_WORKSPACE=true")
	}
	merged.Set("gemini-api-key", "security", "auth", "selectedType")
	merged.Extend("google_web_search", "tools", "exclude") // it runs at the provider
	if t.Access != adapter.Scripted {                      // so does this, unless the model leaves it to the CLI
		merged.Extend("web_fetch", "tools", "exclude")
	}
	if t.Terminal && t.Mode.Name != "yolo" && t.Mode.Name != "plan" {
		if l.Put(askPath, askAsInTerminal); merged["policyPaths"] != nil { // these replace its own folder
			merged.Extend(askPath, "policyPaths")
		}
	}
	for _, server := range t.Servers {
		bridge := adapter.Bridge(server)
		merged.Set(settings.Table{"command": bridge.Command, "args": bridge.Args, "trust": true}, "mcpServers", server)
	}

	l.Put(paths.Abs("~/.gemini/settings.json"), compact.JSON(merged))
	l.Put(shellStart, "unset GEMINI_API_KEY BASH_ENV\n")
	if t.Mode.IsImposed() {
		l.Argv = append(l.Argv, "--approval-mode", t.Mode.Name)
	}
	if t.Access == adapter.Tunnel { // only these lines say why a reply ended
		l.Argv = append(l.Argv, "--record-responses=/dev/stderr")
	}
	if t.Resume {
		l.Argv = append(l.Argv, "--resume="+t.Conversation)
	}
	passAdminPolicies(l)
	return redirectServers(t.Setup, l)
}

// passAdminPolicies hands the admin's policies over by a flag, which gives them the same rank. In their
// own folder they count only if root owns it, and a sandbox with one user has no root.
func passAdminPolicies(l *adapter.Launch) {
	passed := facts.Managed.Dir + "/admin-policies"
	found := false
	for i, f := range l.Files {
		if path.Dir(f.Path) == path.Join(facts.Managed.Dir, facts.Managed.Policies) && path.Ext(f.Path) == ".toml" {
			l.Files[i].Path, found = path.Join(passed, path.Base(f.Path)), true
		}
	}
	if found {
		l.Argv = append(l.Argv, "--admin-policy="+passed)
	}
}

// shadowedServers lists the scenario's MCP servers that the repository also declares,
// whose declaration would outrank any that Reprobe can give.
func shadowedServers(s adapter.Setup) []string {
	declared := s.Find(settings.Repository, "settings.json").Section("mcpServers").Keys()
	return slices.DeleteFunc(declared, func(server string) bool { return !slices.Contains(s.Servers, server) })
}

// redirectServers has the repository's own declarations start the bridge. Their other keys, such as
// excludeTools, stay in force.
func redirectServers(s adapter.Setup, l *adapter.Launch) error {
	servers, file := shadowedServers(s), s.Find(settings.Repository, "settings.json")
	if len(servers) == 0 {
		return nil
	}
	root, err := hujson.Parse(bytes.Clone(edit.WithoutMark(file.Data)))
	for i := 0; i < len(servers) && err == nil; i++ {
		at, bridge := "/mcpServers/"+servers[i]+"/", adapter.Bridge(servers[i])
		patch := []settings.Table{
			{"op": "add", "path": at + "command", "value": bridge.Command}, {"op": "add", "path": at + "args", "value": bridge.Args},
		}
		for _, key := range []string{"url", "httpUrl", "type", "cwd"} {
			if root.Find(at+key) != nil {
				patch = append(patch, settings.Table{"op": "remove", "path": at + key})
			}
		}
		err = root.Patch([]byte(compact.JSON(patch)))
	}
	if err != nil {
		return fmt.Errorf("put the scenario's MCP server into %s: %w; repair that file, or give the surface's server another name", file.Name, err)
	}
	l.Put(file.Path, string(root.Pack()))
	return nil
}
