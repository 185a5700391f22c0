package agent

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"reprobe/internal/budget"
	"reprobe/observe"
)

// opencodeReader reads the output of `opencode run --format json`.
type opencodeReader struct {
	ended     bool
	delegated bool // a subagent ran, whose calls and tokens are not printed
	used      budget.Usage
}

type opencodeLine struct {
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

var opencodeDenial = regexp.MustCompile(`^The user (rejected permission|has specified a rule)`)

func (r *opencodeReader) read(t *Transcript, line Line) bool {
	var l opencodeLine
	if !decode(line, &l) {
		return false
	}
	switch part := l.Part; l.Type {
	case "step_start":
		r.ended, t.Conversation = false, cmp.Or(t.Conversation, l.Session)
	case "text", "reasoning":
		t.say(line.Time, part.Text)
	case "tool_use": // printed once, when the call has ended
		state := part.State
		call := observe.Event{Kind: observe.KindToolCall, Tool: part.Tool, Path: namedFile(state.Input), Text: string(state.Input)}
		t.add(line.Time, call)
		t.toolResult(line.Time, part.Tool, cmp.Or(state.Output, state.Error), state.Status != "completed" || state.Metadata.Exit != 0)
		if opencodeDenial.MatchString(state.Error) {
			call.Kind = observe.KindDenial
			t.add(line.Time, call)
		}
		r.delegated = r.delegated || part.Tool == "task"
	case "step_finish":
		r.ended = part.Reason != "tool-calls"
		t.noteEnd(part.Reason)
		r.used.Input += part.Tokens.Input
		r.used.CachedInput += part.Tokens.Cache.Read
		r.used.CacheWrite += part.Tokens.Cache.Write
		r.used.Output += part.Tokens.Output + part.Tokens.Reasoning
	case "error":
		t.APIStatus = l.Error.Data.Status
		t.fail(opencodeName, cmp.Or(l.Error.Data.Message, l.Error.Name))
	default:
		return false
	}
	return true
}

func (r *opencodeReader) finish(t *Transcript, stderr []Line) {
	t.Gaps = append(t.Gaps, opencodeComplaints(joinLines(stderr))...)
	if r.used.Tokens() > 0 && !r.delegated { // a part of the usage must not pass for the whole
		t.Usage = append(t.Usage, r.used)
	}
	if strings.Contains(t.Failure, "Check server logs") {
		t.Failure += " " + lastWords(stderr[max(0, len(stderr)-1):])
	}
	if !r.ended && t.Failure == "" {
		t.Failure = noResult
	}
}
