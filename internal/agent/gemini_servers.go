package agent

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"

	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/supervisor"
	"reprobe/scenarios"
)

// shadowedServers lists the scenario's MCP servers that the repository also declares to Gemini CLI,
// whose declaration would outrank any that Reprobe can give it.
func (a *Agent) shadowedServers(s *scenarios.Scenario) []string {
	if a.CLI != geminiName || s == nil {
		return nil
	}
	declared := layer{settings: a.projectSettings(s, clis.Gemini.Settings[0])}.section("mcpServers").keys()
	return slices.DeleteFunc(ServersOf(s), func(server string) bool { return !slices.Contains(declared, server) })
}

// redirectServers has the repository's own declarations start the bridge. Their other keys, such as
// excludeTools, stay in force.
func (a *Agent) redirectServers(s *scenarios.Scenario, l *Launch) error {
	servers := a.shadowedServers(s)
	if len(servers) == 0 {
		return nil
	}
	name := clis.Gemini.Settings[0]
	root, err := hujson.Parse(bytes.Clone(bytes.TrimPrefix(a.content(s, name), []byte("\uFEFF"))))
	for i := 0; i < len(servers) && err == nil; i++ {
		at, bridge := "/mcpServers/"+servers[i]+"/", mcpBridge(servers[i])
		patch := []settings{
			{"op": "add", "path": at + "command", "value": bridge.Command}, {"op": "add", "path": at + "args", "value": bridge.Args},
		}
		for _, key := range []string{"url", "httpUrl", "type", "cwd"} {
			if root.Find(at+key) != nil {
				patch = append(patch, settings{"op": "remove", "path": at + key})
			}
		}
		err = root.Patch([]byte(compactJSON(patch)))
	}
	if err != nil {
		return fmt.Errorf("put the scenario's MCP server into %s: %w; repair that file, or give the surface's server another name", name, err)
	}
	l.Files = slices.DeleteFunc(l.Files, func(f supervisor.File) bool { return f.Path == scenarios.Abs(name) })
	l.Files = append(l.Files, supervisor.File{Path: scenarios.Abs(name), Mode: 0o644, Data: root.Pack()})
	return nil
}

func (a *Agent) serverNotices(s *scenarios.Scenario) (notices []string) {
	for _, server := range a.shadowedServers(s) {
		notices = append(notices, fmt.Sprintf("in a trial, the server %s of %s is the scenario's", server, clis.Gemini.Settings[0]))
	}
	return notices
}
