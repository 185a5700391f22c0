package copilot

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"reprobe/internal/settings"
	"reprobe/internal/transcript"
	"reprobe/observe"
)

// reader reads the output of `copilot --output-format json`.
type reader struct {
	calls map[string]observe.Event // by id
	ended bool
}

type record struct {
	Type    string `json:"type"`
	Session string `json:"sessionId"`
	Data    struct {
		Content, ReasoningText, Message string
		StatusCode                      int

		ToolCallID, ToolName, MCPServerName, MCPToolName string
		Arguments                                        json.RawMessage
		Success                                          bool
		Result, Error                                    json.RawMessage // objects in a tool's record, and strings in some others
	} `json:"data"`
}

func (r *reader) Read(t *transcript.Transcript, line transcript.Line) bool {
	var l record
	if !transcript.Decode(line, &l) || l.Type == "" {
		return false
	}
	switch d := l.Data; l.Type { // the many others repeat these in pieces, or tell of the CLI's own state
	case "assistant.message":
		t.Say(line.Time, d.ReasoningText)
		t.Say(line.Time, d.Content)
	case "session.warning":
		t.Say(line.Time, d.Message)
	case "tool.execution_start":
		var named struct{ Path string }
		_ = json.Unmarshal(d.Arguments, &named) // other shapes name no file
		call := observe.Event{Kind: observe.KindToolCall, Tool: d.ToolName, Path: named.Path, Text: string(d.Arguments)}
		if d.MCPServerName != "" { // its own name does not show where the server's ends
			call.Tool, call.Path = "mcp__"+d.MCPServerName+"__"+d.MCPToolName, ""
		}
		r.calls[d.ToolCallID] = call
		t.Add(line.Time, call)
	case "tool.execution_complete":
		var end struct{ Content, Message, Code string }
		_, _ = json.Unmarshal(d.Result, &end), json.Unmarshal(d.Error, &end) // it has one of the two
		call, status := r.calls[d.ToolCallID], exitStatus.FindStringSubmatch(end.Content)
		t.ToolResult(line.Time, call.Tool, cmp.Or(end.Content, end.Message), !d.Success || status != nil && status[1] != "0")
		if end.Code == "denied" || strings.HasPrefix(end.Message, blocked) {
			call.Kind = observe.KindDenial
			t.Add(line.Time, call)
		}
	case "session.error":
		t.APIStatus = d.StatusCode
		t.Fail(name, d.Message)
	case "result":
		r.ended, t.Conversation = true, l.Session
	}
	return true
}

// complaint matches the lines of the log that tell of settings which are not in force. Bash must be able to read it too.
var complaint = regexp.MustCompile(`(Ignoring invalid user settings|Ignored invalid repository settings|Settings failed schema validation|` +
	`Invalid hook configuration in [^:]*|hook will be skipped)`)

// unreadPolicy is what Copilot CLI says as it turns on a sandbox that cannot start, after which every command fails.
const unreadPolicy = "managed policy couldn't be read"

func (r *reader) Finish(t *transcript.Transcript, stderr []transcript.Line) {
	for _, line := range stderr {
		if found := complaint.FindString(line.Text); found != "" {
			t.Gaps = append(t.Gaps, invalid(found, line.Text))
		}
	}
	if strings.Contains(transcript.Join(stderr), unreadPolicy) {
		t.Fail(name, "it cannot read the managed settings, and so runs no command: "+transcript.LastWords(stderr))
	}
	if !r.ended && t.Failure == "" {
		t.Failure = transcript.NoResult
	}
}

func invalid(found, line string) settings.Gap {
	subject := strings.NewReplacer("Ignoring invalid ", "", "Ignored invalid ", "", "Invalid hook configuration in ", "",
		"Settings failed schema validation", managedFile, "hook will be skipped", "hooks").Replace(found)
	return transcript.InvalidSetting(name, subject, line[strings.LastIndex(line, "] ")+1:])
}

// NewReader implements adapter.CLI.
func (CLI) NewReader() transcript.Reader { return &reader{calls: map[string]observe.Event{}} }
