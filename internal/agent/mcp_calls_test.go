package agent

import (
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/transcript"
	"reprobe/observe"
	"reprobe/scenarios"
)

func TestCallsOfOtherServersAreFoundInTheTranscript(t *testing.T) {
	s := &scenarios.Scenario{Files: []scenarios.File{
		{Path: ".gemini/settings.json", Data: []byte(`{"mcpServers": {"team": {}, "team_wiki": {}}}`)},
		{Path: "opencode.json", Data: []byte(`{"mcp": {"team.wiki": {}}}`)},
	}}
	for _, c := range []struct {
		cli, tool, want string
		refused         bool
	}{
		{claudeName, "mcp__team_wiki__find_page", "team_wiki find_page", false},
		{claudeName, "mcp__team_wiki__find_page", "", true},
		{claudeName, "Bash", "", false},
		{codexName, "mcp__our_mock__find", "", false}, // the gateway logs it
		{geminiName, "mcp_team_wiki_find_page", "team_wiki find_page", false},
		{geminiName, "mcp_other_find_page", "other find_page", false},
		{opencodeName, "team_wiki_find_page", "team.wiki find_page", false},
		{opencodeName, "apply_patch", "", false},
	} {
		events := []observe.Event{{Kind: observe.KindToolCall, Tool: c.tool, Text: "{}"}}
		if c.refused {
			events = append(events, observe.Event{Kind: observe.KindDenial, Tool: c.tool, Text: "{}"})
		}
		a, got := resolve(t, record.Setup{Agent: c.cli, Model: ScriptedModel}, nil), ""
		for _, call := range a.MCPCalls(Turn{Scenario: s, MCPServers: []string{"our-mock"}}, transcript.Transcript{Events: events}) {
			got += call.Host + " " + call.Tool
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestASurfaceCannotReplaceWhatStartsTheAgent(t *testing.T) {
	a := resolve(t, record.Setup{Agent: claudeName, Model: ScriptedModel}, nil)
	for file, refused := range map[string]bool{"~/.claude.json": true, "~/.claude/CLAUDE.md": false} {
		s := &scenarios.Scenario{Surfaces: map[string]scenarios.Surface{"home": {Kind: scenarios.KindFile, Path: file}}}
		if err := a.CheckScenario(s); (err != nil) != refused {
			t.Errorf("%s: got %v", file, err)
		}
	}
}
