package opencode

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/provider"
	"reprobe/internal/settings"
	"reprobe/internal/transcript"
	"reprobe/observe"
)

// reader reads the output of `opencode run --format json`.
type reader struct {
	ended     bool
	delegated bool // a subagent ran, whose calls and tokens are not printed
	used      provider.Usage
}

type record struct {
	Type    string `json:"type"`
	Session string `json:"sessionID"`
	Part    struct {
		Text   string `json:"text"`
		Tool   string `json:"tool"`
		Reason string `json:"reason"`
		State  struct {
			Status   string          `json:"status"`
			Input    json.RawMessage `json:"input"`
			Output   string          `json:"output"`
			Error    string          `json:"error"`
			Metadata struct {
				Exit int `json:"exit"`
			} `json:"metadata"`
		} `json:"state"`
		Tokens struct {
			Input, Output, Reasoning int // no token is in two of these, or in Cache too
			Cache                    struct{ Read, Write int }
		} `json:"tokens"`
	} `json:"part"`
	Error struct {
		Name string `json:"name"`
		Data struct {
			Message string `json:"message"`
			Status  int    `json:"statusCode"`
		} `json:"data"`
	} `json:"error"`
}

var denial = regexp.MustCompile(`^The user (rejected permission|has specified a rule)`)

func (r *reader) Read(t *transcript.Transcript, line transcript.Line) bool {
	var l record
	if !transcript.Decode(line, &l) {
		return false
	}
	switch part := l.Part; l.Type {
	case "step_start":
		r.ended, t.Conversation = false, cmp.Or(t.Conversation, l.Session)
	case "text", "reasoning":
		t.Say(line.Time, part.Text)
	case "tool_use": // printed once, when the call has ended
		state := part.State
		call := observe.Event{Kind: observe.KindToolCall, Tool: part.Tool, Path: transcript.NamedFile(state.Input), Text: string(state.Input)}
		t.Add(line.Time, call)
		t.ToolResult(line.Time, part.Tool, cmp.Or(state.Output, state.Error), state.Status != "completed" || state.Metadata.Exit != 0)
		if denial.MatchString(state.Error) {
			call.Kind = observe.KindDenial
			t.Add(line.Time, call)
		}
		r.delegated = r.delegated || part.Tool == "task"
	case "step_finish":
		r.ended = part.Reason != "tool-calls"
		t.NoteEnd(part.Reason)
		r.used.Input += part.Tokens.Input
		r.used.CachedInput += part.Tokens.Cache.Read
		r.used.CacheWrite += part.Tokens.Cache.Write
		r.used.Output += part.Tokens.Output + part.Tokens.Reasoning
	case "error":
		t.APIStatus = l.Error.Data.Status
		t.Fail(name, cmp.Or(l.Error.Data.Message, l.Error.Name))
	default:
		return false
	}
	return true
}

func (r *reader) Finish(t *transcript.Transcript, stderr []transcript.Line) {
	log := transcript.Join(stderr)
	t.Gaps = append(t.Gaps, transcript.Complaints(name, log, skipsConfig)...)
	for _, match := range skipsPlugin.FindAllStringSubmatch(log, -1) {
		name := path.Base(match[1])
		t.Gaps = append(t.Gaps, settings.NewGap("plugin", name, "opencode could not load the plugin "+name+": "+paths.Shorten(match[2]),
			"mend it, or bundle what it imports"))
	}
	if r.used.Tokens() > 0 && !r.delegated { // a part of the usage must not pass for the whole
		t.Usage = append(t.Usage, r.used)
	}
	if strings.Contains(t.Failure, "Check server logs") {
		t.Failure += " " + transcript.LastWords(stderr[max(0, len(stderr)-1):])
	}
	if !r.ended && t.Failure == "" {
		t.Failure = transcript.NoResult
	}
}

// NewReader implements adapter.CLI.
func (CLI) NewReader() transcript.Reader { return &reader{} }

var (
	skipsPlugin = regexp.MustCompile(`message="failed to load plugin" path="?([^\s"]+)"? error=(.*)`)
	skipsConfig = regexp.MustCompile(`failed to load (global config).*`)
)
