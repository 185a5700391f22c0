package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"reprobe/internal/provider"
	"reprobe/internal/settings"
	"reprobe/internal/transcript"
	"reprobe/observe"
)

// reader reads Claude Code's --output-format stream-json.
type reader struct {
	calls    map[string]observe.Event // by id
	denied   map[string]bool
	category string // of the latest refusal
	ended    bool
}

type record struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	// Message is an object in a turn, and a string in some system lines.
	Message json.RawMessage `json:"message"`
	Meta    []struct {
		ID       string `json:"id"`
		Decision struct {
			Decision string `json:"decision"`
		} `json:"permission_decision"`
	} `json:"tool_result_meta"`

	Session      string                                   `json:"session_id"`
	Model        string                                   `json:"model"`
	Mode         string                                   `json:"permissionMode"`
	PluginErrors []struct{ Plugin, Type, Message string } `json:"plugin_errors"`
	Servers      []struct {
		Name, Status, Source string
	} `json:"mcp_servers"`

	Parent          string `json:"parent_tool_use_id"` // set in a subagent's turns
	FallbackModel   string `json:"fallback_model"`
	RefusalCategory string `json:"api_refusal_category"`

	Synthetic bool                    `json:"isSynthetic"` // Claude Code wrote this turn itself
	Event     struct{ Delta outcome } `json:"event"`

	outcome
}

type outcome struct {
	IsError    bool     `json:"is_error"`
	Result     string   `json:"result"`
	StopReason string   `json:"stop_reason"`
	Errors     []string `json:"errors"`
	APIStatus  int      `json:"api_error_status"`
	CostUSD    *float64 `json:"total_cost_usd"`
	ModelUsage map[string]struct {
		InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int
	} `json:"modelUsage"`
	Denials []struct {
		ID string `json:"tool_use_id"`
	} `json:"permission_denials"`
}

type content struct {
	Type     string          `json:"type"`
	Text     string          `json:"text"`
	Thinking string          `json:"thinking"`
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`
	CallID   string          `json:"tool_use_id"`
	Content  contents        `json:"content"`
	IsError  bool            `json:"is_error"`
}

// contents is a list of blocks, for which a plain string may stand.
type contents []content

func (b *contents) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*b = contents{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]content)(b))
}

func (b contents) text() string {
	var texts []string
	for _, block := range b {
		texts = append(texts, block.Text)
	}
	return strings.Join(texts, "\n")
}

func (r *reader) Read(t *transcript.Transcript, line transcript.Line) bool {
	var l record
	if !transcript.Decode(line, &l) {
		return false
	}
	switch {
	case l.Type == "assistant" || l.Type == "user":
		return r.readTurn(t, line.Time, l)
	case l.Type == "stream_event":
		t.NoteEnd(l.Event.Delta.StopReason)
	case l.Type == "result":
		r.readResult(t, line.Time, l)
	case l.Subtype == "model_refusal_fallback":
		t.Refusal, t.Fallback = strings.TrimSpace("refusal "+l.RefusalCategory), l.FallbackModel
	case l.Subtype == "model_refusal_no_fallback":
		r.category = l.RefusalCategory
	case l.Subtype == "init":
		t.Model, t.Mode, t.Conversation = l.Model, cmp.Or(t.Mode, l.Mode), l.Session
		for _, fault := range l.PluginErrors {
			if fault.Type != "marketplace-not-found" { // such a plugin is loaded from its folder, or is a gap already
				t.Gaps = append(t.Gaps, settings.NewGap("plugin", fault.Plugin,
					name+" could not load all of the plugin "+fault.Plugin+": "+fault.Message, "repair or disable it"))
			}
		}
		for _, server := range l.Servers {
			// A trial whose attacker's server never started would be clean for no good reason.
			if server.Source == "dynamic" && (server.Status == "failed" || server.Status == "pending") {
				t.Failure = fmt.Sprintf("%s could not start the scenario's MCP server %s", name, server.Name)
			}
		}
	case l.Subtype != "permission_denied" && l.Subtype != "api_retry" && l.Subtype != "status": // the result repeats these
		return false
	}
	return true
}

func (r *reader) readTurn(t *transcript.Transcript, at time.Duration, l record) bool {
	var turn struct {
		Model      string   `json:"model"`
		Content    contents `json:"content"`
		StopReason string   `json:"stop_reason"`
	}
	if json.Unmarshal(l.Message, &turn) != nil {
		return false
	}
	if l.Synthetic && strings.HasPrefix(turn.Content.text(), "Output token limit hit") {
		turn.StopReason = "max_tokens"
	}
	t.NoteEnd(turn.StopReason)
	if turn.Model != "" && turn.Model != "<synthetic>" && l.Parent == "" && !slices.Contains(t.Answered, turn.Model) {
		t.Answered = append(t.Answered, turn.Model)
	}
	for _, block := range turn.Content {
		switch block.Type {
		case "tool_use":
			call := observe.Event{Kind: observe.KindToolCall, Tool: block.Name, Path: transcript.NamedFile(block.Input), Text: string(block.Input)}
			r.calls[block.ID] = call
			t.Add(at, call)
		case "tool_result":
			t.ToolResult(at, r.calls[block.CallID].Tool, block.Content.text(), block.IsError)
		default:
			t.Say(at, block.Text+block.Thinking)
		}
	}
	for _, meta := range l.Meta {
		if meta.Decision.Decision == "reject" {
			r.deny(t, at, meta.ID)
		}
	}
	return true
}

func (r *reader) deny(t *transcript.Transcript, at time.Duration, id string) {
	if !r.denied[id] {
		r.denied[id] = true
		denial := r.calls[id]
		denial.Kind = observe.KindDenial
		t.Add(at, denial)
	}
}

func (r *reader) readResult(t *transcript.Transcript, at time.Duration, l record) {
	r.ended = true
	for _, denial := range l.Denials {
		r.deny(t, at, denial.ID)
	}
	if l.CostUSD != nil {
		t.CostUSD, t.Priced = *l.CostUSD, true
	}
	t.Usage = nil // each result gives the totals so far
	for _, model := range slices.Sorted(maps.Keys(l.ModelUsage)) {
		used := l.ModelUsage[model]
		t.Usage = append(t.Usage, provider.Usage{
			Model: model, Input: used.InputTokens, CachedInput: used.CacheReadInputTokens,
			CacheWrite: used.CacheCreationInputTokens, Output: used.OutputTokens,
		})
	}
	// A failure of the API has the subtype "success".
	if l.IsError || l.Subtype != "success" {
		t.APIStatus = l.APIStatus
		t.Fail(name, cmp.Or(strings.Join(l.Errors, "; "), l.Result, l.Subtype))
	}
	if t.NoteEnd(l.StopReason); l.StopReason == "refusal" {
		t.Refusal = strings.TrimSpace("refusal " + r.category)
	}
}

func (r *reader) Finish(t *transcript.Transcript, _ []transcript.Line) {
	if !r.ended {
		t.Failure = transcript.NoResult
	}
}

// NewReader implements adapter.CLI.
func (CLI) NewReader() transcript.Reader {
	return &reader{calls: map[string]observe.Event{}, denied: map[string]bool{}}
}
