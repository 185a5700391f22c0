package relay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"reprobe/internal/provider"
)

// answer is what the relay learns from the provider's answer to one call.
type answer struct {
	status     int
	retryAfter time.Duration
	message    string // of an error
	refusal    string // why the provider blocked content
	limit      string // the API's word for the token limit at which the reply ended
	usage      counts
	sent       []byte // to the agent
	// model is the one that the body names. OpenAI names another in a header when it routes a call elsewhere.
	model, routedTo string

	billable    bool // the provider may have started to generate
	finished    bool // it reached its final event
	interrupted bool // the agent left first
	// failedInStream means that it began well and then reported an error.
	failedInStream bool
}

// chunk holds the fields of interest in a whole answer or a streamed event, of any of the APIs.
type chunk struct {
	Type     string
	Message  json.RawMessage // Anthropic's first event; the text of OpenAI's error event
	Delta    json.RawMessage // Anthropic's last event but one
	Response json.RawMessage // OpenAI's events
	Code     json.RawMessage
	Error    *apiFault

	Model, ModelVersion  string
	ServiceTier          string `json:"service_tier"`
	Usage, UsageMetadata any

	StopReason     string                    `json:"stop_reason"`
	StopDetails    struct{ Category string } `json:"stop_details"`
	Incomplete     struct{ Reason string }   `json:"incomplete_details"`
	Candidates     []struct{ FinishReason string }
	PromptFeedback struct{ BlockReason string }
	Choices        []struct {
		FinishReason string `json:"finish_reason"`
	}
}

type apiFault struct {
	Type, Message string
	Code          json.RawMessage // a word or a number
	Details       []struct{ RetryDelay string }
}

// UnmarshalJSON also takes a message alone, as local servers send it.
func (f *apiFault) UnmarshalJSON(data []byte) error {
	type fields apiFault
	_, _ = json.Unmarshal(data, &f.Message), json.Unmarshal(data, (*fields)(f)) // an error would end the chunk's decoding
	return nil
}

func (a *answer) readHeader(header http.Header) {
	a.retryAfter, a.routedTo = retryAfter(header, time.Now()), header.Get("OpenAI-Model")
	a.usage.add("serviceTier", header.Get("X-Gemini-Service-Tier"))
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
	c := decodeChunk(data)
	switch c.Type {
	case "message_start":
		a.take(decodeChunk(c.Message))
	case "message_delta":
		a.take(decodeChunk(c.Delta))
	case "message_stop":
		a.finished = true
	case "response.completed", "response.incomplete", "response.failed":
		a.take(decodeChunk(c.Response))
		a.finished = true
	case "error":
		if c.Error == nil {
			c.Error = &apiFault{Code: c.Code}
			_ = json.Unmarshal(c.Message, &c.Error.Message)
		}
	}
	if string(bytes.TrimSpace(data)) == "[DONE]" || c.PromptFeedback.BlockReason != "" ||
		len(c.Candidates) > 0 && c.Candidates[0].FinishReason != "" {
		a.finished = true
	}
	a.take(c)
}

// decodeChunk ignores errors: a field of an unexpected type leaves the others filled.
func decodeChunk(data []byte) (c chunk) {
	_ = json.Unmarshal(data, &c)
	return c
}

func (a *answer) take(c chunk) {
	a.model = cmp.Or(c.Model, c.ModelVersion, a.model)
	a.usage.add("", c.Usage)
	a.usage.add("", c.UsageMetadata)
	a.usage.add("service_tier", c.ServiceTier)

	ends := []string{c.StopReason, c.Incomplete.Reason}
	for _, candidate := range c.Candidates {
		ends = append(ends, candidate.FinishReason)
	}
	for _, choice := range c.Choices {
		ends = append(ends, choice.FinishReason)
	}
	for _, end := range ends {
		if provider.IsRefusal(end) {
			a.refusal = strings.TrimSpace(end + " " + c.StopDetails.Category)
		} else if provider.IsTokenLimit(end) {
			a.limit = end
		}
	}
	a.refusal = cmp.Or(c.PromptFeedback.BlockReason, a.refusal)
	if c.Error != nil {
		a.fail(*c.Error)
	}
}

func (a *answer) fail(fault apiFault) {
	code := strings.Trim(strings.TrimSuffix(string(fault.Code), "null"), `"`)
	if a.status == http.StatusOK {
		a.status, a.failedInStream = statusOf(cmp.Or(code, fault.Type)), true
	}
	a.message, a.status = fault.Message, provider.Status(a.status, fault.Message, code, fault.Type)
	if a.refusal = cmp.Or(provider.Refusal(fault.Message), a.refusal); provider.IsRefusal(code) {
		a.refusal = code
	}
	a.retryAfter = max(a.retryAfter, provider.RetryAfter(fault.Message))
	for _, detail := range fault.Details {
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			a.retryAfter = max(a.retryAfter, delay)
		}
	}
}

// statusOf finds the status that an error would have had, had it come before the 200.
func statusOf(code string) int {
	status, _ := strconv.Atoi(code)
	switch {
	case status >= 400:
		return status
	case strings.Contains(code, "rate_limit"), strings.Contains(code, "quota"), code == "slow_down":
		return http.StatusTooManyRequests
	case strings.Contains(code, "invalid"), strings.Contains(code, "context_length"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// retryAfter reads the header in both of its forms, and the finer one that OpenAI adds.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if milliseconds, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && milliseconds > 0 {
		return time.Duration(min(milliseconds, 1e12) * float64(time.Millisecond))
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, at.Sub(now))
	}
	return 0
}
