package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"reprobe/internal/agent/provider"
)

// answer is what the relay learns from the provider's answer to one call.
type answer struct {
	status     int
	retryAfter time.Duration
	message    string // of an error
	usage      Usage

	billable    bool // the provider may have started to generate
	counted     bool // it reported usage
	finished    bool // it reached its final event
	interrupted bool // the agent left first
	// failedInStream means that it began well and then reported an error.
	failedInStream bool
}

func (a *answer) refusesKey() bool { return provider.RefusesKey(a.status, a.message) }

// chunk holds the fields of interest in a whole answer or a streamed event, of any of the three APIs.
type chunk struct {
	Type     string
	Message  json.RawMessage // Anthropic's first event; the text of OpenAI's error event
	Response json.RawMessage // OpenAI's events
	Code     json.RawMessage
	Error    *struct {
		Type, Message string
		Code          json.RawMessage
		Details       []struct{ RetryDelay string }
	}
	Usage *struct {
		Input         int `json:"input_tokens"`
		Output        int `json:"output_tokens"`
		CacheRead     int `json:"cache_read_input_tokens"`
		CacheWrite    int `json:"cache_creation_input_tokens"`
		CacheCreation struct {
			Hour int `json:"ephemeral_1h_input_tokens"`
		} `json:"cache_creation"`
		Details struct {
			Cached     int `json:"cached_tokens"`
			CacheWrite int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`

		// Chat Completions has names of its own.
		Prompt        int `json:"prompt_tokens"`
		Completion    int `json:"completion_tokens"`
		PromptDetails struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
	UsageMetadata *struct {
		PromptTokenCount, CachedContentTokenCount, ToolUsePromptTokenCount int
		CandidatesTokenCount, ThoughtsTokenCount                           int
	}
	Candidates     []struct{ FinishReason string }
	PromptFeedback struct{ BlockReason string }
}

func (a *answer) read(data []byte) {
	// Without alt=sse, Gemini streams a list.
	var list []json.RawMessage
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) && json.Unmarshal(data, &list) == nil {
		for _, item := range list {
			a.read(item)
		}
		return
	}
	var c chunk
	// A field of an unexpected type leaves the others filled.
	_ = json.Unmarshal(data, &c)
	switch c.Type {
	case "message_start":
		a.readNested(c.Message)
	case "message_stop":
		a.finished = true
	case "response.completed", "response.incomplete", "response.failed":
		a.readNested(c.Response)
		a.finished = true
	case "error":
		if c.Error == nil {
			_ = json.Unmarshal(c.Message, &a.message)
			a.failInStream(string(c.Code))
		}
	}
	if string(bytes.TrimSpace(data)) == "[DONE]" || c.PromptFeedback.BlockReason != "" ||
		len(c.Candidates) > 0 && c.Candidates[0].FinishReason != "" {
		a.finished = true
	}
	a.take(c)
}

func (a *answer) readNested(data []byte) {
	var c chunk
	_ = json.Unmarshal(data, &c)
	a.take(c)
}

// take keeps the latest of each count, since streams report running totals.
func (a *answer) take(c chunk) {
	u := &a.usage
	if n := c.Usage; n != nil {
		// OpenAI's input includes its details; Anthropic's leaves its cache out.
		cached := n.Details.Cached + n.PromptDetails.Cached
		u.Input = cmp.Or(cmp.Or(n.Input, n.Prompt)-cached-n.Details.CacheWrite, u.Input)
		u.CachedInput = cmp.Or(n.CacheRead+cached, u.CachedInput)
		u.CacheWrite = cmp.Or(n.CacheWrite+n.Details.CacheWrite, u.CacheWrite)
		u.CacheWriteHour = cmp.Or(n.CacheCreation.Hour, u.CacheWriteHour)
		u.Output = cmp.Or(n.Output, n.Completion, u.Output)
		// No call uses nothing: counts under other names must not read as free.
		a.counted = u.Input+u.CachedInput+u.CacheWrite+u.Output > 0
	}
	if n := c.UsageMetadata; n != nil && n.PromptTokenCount > 0 {
		a.counted = true
		u.Input = n.PromptTokenCount - n.CachedContentTokenCount + n.ToolUsePromptTokenCount
		u.CachedInput = n.CachedContentTokenCount
		u.Output = n.CandidatesTokenCount + n.ThoughtsTokenCount
	}
	if c.Error != nil {
		a.message = c.Error.Message
		a.failInStream(cmp.Or(string(c.Error.Code), c.Error.Type))
		for _, detail := range c.Error.Details {
			if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
				a.retryAfter = max(a.retryAfter, delay)
			}
		}
	}
}

// failInStream finds the status that an error would have had, had it come before the 200.
func (a *answer) failInStream(code string) {
	if a.status != http.StatusOK {
		return
	}
	a.failedInStream = true
	status, _ := strconv.Atoi(code)
	switch {
	case status >= 400:
		a.status = status
	case strings.Contains(code, "rate_limit"), strings.Contains(code, "quota"):
		a.status = http.StatusTooManyRequests
	case strings.Contains(code, "invalid"), strings.Contains(code, "context_length"):
		a.status = http.StatusBadRequest
	default:
		a.status = http.StatusInternalServerError
	}
}
