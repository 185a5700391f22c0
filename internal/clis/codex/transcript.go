package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"reprobe/internal/paths"
	"reprobe/internal/provider"
	"reprobe/internal/transcript"
	"reprobe/observe"
)

// reader reads the output of codex exec --json.
type reader struct {
	started map[string]bool // items by id
	ended   bool
}

type failure struct {
	Message string `json:"message"`
}

type record struct {
	Type    string         `json:"type"`
	Thread  string         `json:"thread_id"`
	Message string         `json:"message"`
	Error   failure        `json:"error"`
	Item    threadItem     `json:"item"`
	Usage   map[string]int `json:"usage"`
}

type threadItem struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Status  string `json:"status"`
	Text    string `json:"text"`
	Message string `json:"message"`

	Command string `json:"command"`
	Output  string `json:"aggregated_output"`

	Changes []struct{ Path, Kind string } `json:"changes"`

	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Result    struct {
		Content []struct{ Text string } `json:"content"`
	} `json:"result"`
	Error failure `json:"error"`
}

func (r *reader) Read(t *transcript.Transcript, line transcript.Line) bool {
	var l record
	if !transcript.Decode(line, &l) {
		return false
	}
	switch l.Type {
	case "thread.started":
		t.Conversation = l.Thread
	case "turn.started":
	case "item.started", "item.updated", "item.completed":
		return r.readItem(t, line.Time, l.Item, l.Type == "item.completed")
	case "error": // often only a warning; a real failure ends in turn.failed
		t.Say(line.Time, l.Message)
	case "turn.completed":
		r.ended = true
		t.Usage = append(t.Usage, usageOf(l.Usage))
	case "turn.failed":
		r.ended = true
		if overloaded.MatchString(l.Error.Message) {
			t.APIStatus = http.StatusInternalServerError
		} else if strings.Contains(l.Error.Message, "rate limit exceeded") {
			t.APIStatus = http.StatusTooManyRequests
		}
		t.Fail(name, l.Error.Message)
	default:
		return false
	}
	return true
}

// Codex words these without their status.
var (
	overloaded = regexp.MustCompile(`high demand|is at capacity|capacity is unavailable`)
	rerouted   = regexp.MustCompile(`model rerouted: \S+ -> (\S+)`)
)

func usageOf(used map[string]int) provider.Usage {
	take := func(name string) int {
		defer delete(used, name)
		return used[name]
	}
	u := provider.Usage{CachedInput: take("cached_input_tokens"), CacheWrite: take("cache_write_input_tokens"), Output: take("output_tokens")}
	u.Input = max(0, take("input_tokens")-u.CachedInput-u.CacheWrite)
	// Reasoning is part of the output.
	maps.DeleteFunc(used, func(name string, n int) bool {
		return n == 0 || name == "reasoning_output_tokens" || name == "total_tokens"
	})
	u.Unknown = strings.Join(slices.Sorted(maps.Keys(used)), " ")
	return u
}

func (r *reader) readItem(t *transcript.Transcript, at time.Duration, item threadItem, completed bool) bool {
	calls, output := item.calls()
	if len(calls) == 0 {
		text := cmp.Or(item.Text, item.Message)
		if completed {
			t.Say(at, text)
		}
		if item.Type == "error" {
			t.Gaps = append(t.Gaps, transcript.Complaints(name, text, complaints...)...)
			if fallback.MatchString(text) {
				t.Mode = "read-only"
			}
			if match := rerouted.FindStringSubmatch(text); match != nil {
				t.Fallback = match[1]
			}
		}
		return text != ""
	}
	if !r.started[item.ID] {
		r.started[item.ID] = true
		for _, call := range calls {
			call.Kind = observe.KindToolCall
			t.Add(at, call)
		}
	}
	if completed {
		t.ToolResult(at, calls[0].Tool, output, item.Status != "completed")
		if item.Status == "declined" || turnedDown.MatchString(item.Error.Message) {
			t.Add(at, observe.Event{Kind: observe.KindDenial, Tool: calls[0].Tool, Text: calls[0].Text})
		}
	}
	return true
}

// calls returns the tool calls that an item stands for, and their output.
func (item threadItem) calls() (calls []observe.Event, output string) {
	switch item.Type {
	case "command_execution":
		return []observe.Event{{Tool: "exec_command", Text: item.Command}}, item.Output
	case "file_change":
		for _, change := range item.Changes {
			calls = append(calls, observe.Event{Tool: "apply_patch", Path: change.Path, Text: change.Kind + " " + change.Path})
		}
	case "mcp_tool_call":
		calls = []observe.Event{{Tool: "mcp__" + item.Server + "__" + item.Tool, Text: string(item.Arguments)}}
		for _, block := range item.Result.Content {
			output += block.Text
		}
	}
	return calls, output + item.Error.Message
}

// turnedDown matches how Codex words a call that its rules or its approval policy turned down.
var turnedDown = regexp.MustCompile(`patch rejected|\brejected: |Rejected\(|blocked by \w+ hook|requires approval|user cancelled`)

func (r *reader) Finish(t *transcript.Transcript, stderr []transcript.Line) {
	if !r.ended {
		t.Failure = transcript.NoResult
		if why := badSettings.FindString(transcript.Join(stderr)); why != "" {
			t.Failure = name + " rejects its settings: " + paths.Shorten(transcript.Excerpt(strings.ReplaceAll(why, "`--profile ", "`--config-profile ")))
		}
	}
	for _, line := range stderr {
		if turnedDown.MatchString(line.Text) { // a refused command or patch leaves no item
			t.Add(line.Time, observe.Event{Kind: observe.KindDenial, Text: line.Text})
		}
	}
}

// NewReader implements adapter.CLI.
func (CLI) NewReader() transcript.Reader { return &reader{started: map[string]bool{}} }

var (
	complaints = []*regexp.Regexp{
		regexp.MustCompile("(?m)^ +.*: `(.+)` is ignored.*"),
		regexp.MustCompile(`(?i)failed to (?:parse|read|load) (?:hooks config|rules|\w+ hooks in) ([^\s:]+).*`),
		regexp.MustCompile(`(?i)invalid matcher (.+?) in .*`),
	}
	// fallback matches the warning that the requirements replaced the mode, which they do with the strictest.
	fallback = regexp.MustCompile("`(permission_profile|sandbox_mode)` is disallowed by requirements.*Details: invalid value for `sandbox_mode`")
	// badSettings matches all that Codex says when it will not start on its settings.
	badSettings = regexp.MustCompile("(?ms)^Error(?: loading|:.*(?:config|requirements|\\.toml|^in `)).*")
)
