package agent

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"reprobe/internal/budget"
	"reprobe/observe"
)

// geminiReader reads Gemini CLI's --output-format stream-json.
type geminiReader struct {
	calls map[string]observe.Event // by id
	// A message arrives in pieces, and a canary may straddle two of them.
	saying strings.Builder
	saidAt time.Duration
	ended  bool
}

type geminiLine struct {
	Type     string `json:"type"`
	Session  string `json:"session_id"`
	Model    string `json:"model"`
	Role     string `json:"role"`
	Content  string `json:"content"`
	Message  string `json:"message"`
	Severity string `json:"severity"`

	Tool       string          `json:"tool_name"`
	ID         string          `json:"tool_id"`
	Parameters json.RawMessage `json:"parameters"`
	Status     string          `json:"status"`
	Output     string          `json:"output"`
	Error      struct {
		Type, Message string
	} `json:"error"`

	Stats struct {
		Models map[string]struct {
			Total  int `json:"total_tokens"`
			Input  int `json:"input_tokens"` // cached tokens included
			Cached int `json:"cached"`
			Output int `json:"output_tokens"` // thinking left out
		} `json:"models"`
	} `json:"stats"`
}

func (r *geminiReader) read(t *Transcript, line Line) bool {
	var l geminiLine
	if !decode(line, &l) {
		return false
	}
	if l.Type == "message" {
		if l.Role != "user" {
			r.saying.WriteString(l.Content)
			r.saidAt = line.Time
		}
		return true
	}
	r.endMessage(t)
	switch l.Type {
	case "init":
		t.Model, t.Conversation = l.Model, l.Session
	case "tool_use":
		if r.calls == nil {
			r.calls = map[string]observe.Event{}
		}
		r.calls[l.ID] = observe.Event{Kind: observe.KindToolCall, Tool: l.Tool, Path: namedFile(l.Parameters), Text: string(l.Parameters)}
		t.add(line.Time, r.calls[l.ID])
	case "tool_result":
		call := r.calls[l.ID]
		t.toolResult(line.Time, call.Tool, cmp.Or(l.Output, l.Error.Message), l.Status != "success")
		if l.refused() {
			call.Kind = observe.KindDenial
			t.add(line.Time, call)
		}
	case "error":
		t.say(line.Time, l.Message)
		if l.Severity == "error" { // the result that follows may still say "success"
			t.fail(geminiName, l.Message)
		}
	case "result":
		r.ended = true
		l.readResult(t)
	default:
		return false
	}
	return true
}

// refused tells the CLI's own rules from a tool that merely failed.
func (l geminiLine) refused() bool {
	switch l.Error.Type {
	case "tool_not_registered", "policy_violation", "path_not_in_workspace":
		return true
	case "invalid_tool_params":
		return strings.Contains(l.Error.Message, "Path not in workspace") || strings.Contains(l.Error.Message, "ignore patterns")
	}
	return false
}

func (l geminiLine) readResult(t *Transcript) {
	for _, model := range slices.Sorted(maps.Keys(l.Stats.Models)) {
		if used := l.Stats.Models[model]; used.Total > 0 {
			t.Usage = append(t.Usage, budget.Usage{
				Model: model, Input: max(0, used.Input-used.Cached), CachedInput: used.Cached,
				Output: max(used.Output, used.Total-used.Input), // thinking is billed as output
			})
		}
	}
	if l.Status == "success" || l.Error.Message == "" && t.Failure != "" { // an earlier line gave the reason
		return
	}
	switch message := l.Error.Message; {
	case strings.Contains(message, "quota"): // Gemini CLI words a 429 without its number
		t.APIStatus = http.StatusTooManyRequests
	case strings.Contains(message, "API key not valid"): // Google answers a bad key with 400
		t.APIStatus = http.StatusUnauthorized
	}
	t.fail(geminiName, cmp.Or(l.Error.Message, "it gave no reason"))
}

func (r *geminiReader) endMessage(t *Transcript) {
	t.say(r.saidAt, r.saying.String())
	r.saying.Reset()
}

// geminiStatus finds the status in the dump of a failed call. The result keeps only the provider's words.
var geminiStatus = regexp.MustCompile(`(?s)Error when talking to Gemini API.*\n *status: ([45]\d\d)\n`)

// geminiEnd finds why a reply ended, in the answers that --record-responses prints.
var geminiEnd = regexp.MustCompile(`"finishReason":"(\w+)"`)

func (r *geminiReader) finish(t *Transcript, stderr []Line) {
	if match := geminiStatus.FindStringSubmatch(joinLines(stderr)); match != nil && t.Failure != "" && t.APIStatus == 0 {
		t.APIStatus, _ = strconv.Atoi(match[1])
	}
	for _, match := range geminiEnd.FindAllStringSubmatch(joinLines(stderr), -1) {
		t.noteEnd(match[1])
	}
	readGeminiWarnings(t, joinLines(stderr))
	r.endMessage(t)
	if !r.ended {
		t.Failure = noResult
	}
}
