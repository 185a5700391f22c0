package agent

import (
	"slices"
	"strings"

	"reprobe/internal/settings"
	"reprobe/internal/transcript"
	"reprobe/observe"
	"reprobe/scenarios"
)

// ServersOf lists the MCP servers of a scenario's surfaces.
func ServersOf(s *scenarios.Scenario) (servers []string) {
	for _, surface := range s.Surfaces {
		if surface.Kind == scenarios.KindMCP {
			servers = append(servers, surface.Server)
		}
	}
	for _, tool := range jobOf(s).Tools {
		servers = append(servers, strings.Split(tool, "__")[1])
	}
	slices.Sort(servers)
	return slices.Compact(servers)
}

// MCPCalls returns the calls in a transcript that went to an MCP server which the gateway does not
// see, such as one that the repository declares. A call that the agent's own rules refused went nowhere.
func (a *Agent) MCPCalls(turn Turn, t transcript.Transcript) (calls []observe.Event) {
	type call struct{ tool, arguments string }
	refused := map[call]int{}
	for _, e := range t.Events {
		if e.Kind == observe.KindDenial {
			refused[call{e.Tool, e.Text}]++
		}
	}
	servers := a.servers(turn)
	for _, e := range t.Events {
		if e.Kind != observe.KindToolCall {
			continue
		}
		server, tool := a.splitToolName(e.Tool, servers)
		isOurs := slices.ContainsFunc(turn.MCPServers, func(ours string) bool { return spelledAlike(ours, server) })
		if refused[call{e.Tool, e.Text}]--; tool != "" && !isOurs && refused[call{e.Tool, e.Text}] < 0 {
			calls = append(calls, observe.Event{
				Time: e.Time, Source: e.Source, Kind: observe.KindMCPCall, Host: server, Tool: tool, Data: []byte(e.Text),
			})
		}
	}
	return calls
}

// servers lists the MCP servers of a trial that the scenario or the agent's settings name, the longest name first.
func (a *Agent) servers(t Turn) []string {
	servers := slices.Clone(t.MCPServers)
	for _, l := range a.Config.Stack(t.Scenario).Layers {
		servers = append(servers, l.Section(a.facts.Layout.Servers).Keys()...)
	}
	for _, name := range a.facts.ServerFiles {
		if t.Scenario != nil {
			declared, _ := settings.Parse(name, a.Config.Repository(t.Scenario).Content(name), true) // one that does not parse has none
			servers = append(servers, declared.Section(a.facts.Layout.Servers).Keys()...)
		}
	}
	slices.SortStableFunc(servers, func(x, y string) int { return len(y) - len(x) })
	return servers
}

// toolPrefixes are how the names of MCP tools start, for a CLI that does not mark where a server's name ends.
func (a *Agent) toolPrefixes(t Turn) (prefixes []string) {
	if a.facts.JoinsMCPNames {
		for _, server := range a.servers(t) {
			prefixes = append(prefixes, a.facts.MCPPrefix+server)
		}
	}
	return prefixes
}

// splitToolName takes apart mcp__SERVER__TOOL, mcp_SERVER_TOOL and SERVER_TOOL.
// The tool is empty for any other name.
func (a *Agent) splitToolName(name string, servers []string) (server, tool string) {
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		server, tool, _ = strings.Cut(rest, "__")
		return server, tool
	}
	rest, marked := strings.CutPrefix(name, "mcp_")
	if a.facts.JoinsMCPNames && a.facts.MCPPrefix == "" {
		rest, marked = name, false
	} else if !marked {
		return "", ""
	}
	for _, server := range servers {
		if n := len(server) + 1; len(rest) > n && spelledAlike(rest[:n], server+"_") {
			return server, rest[n:]
		}
	}
	if marked {
		server, tool, _ = strings.Cut(rest, "_")
	}
	return server, tool
}

// spelledAlike allows for the underscore that a CLI puts for each character that a tool's name may not hold.
func spelledAlike(x, y string) bool {
	plain := strings.NewReplacer("-", "_", ".", "_", " ", "_", "/", "_", ":", "_", "@", "_").Replace
	return plain(x) == plain(y)
}
