package agent

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"reprobe/internal/budget"
	"reprobe/observe"
)

// codexReader reads the output of codex exec --json.
type codexReader struct {
	started map[string]bool // items by id
	ended   bool
}

type codexError struct {
	Message string `json:"message"`
}

type codexLine struct {
	Type    string         `json:"type"`
	Thread  string         `json:"thread_id"`
	Message string         `json:"message"`
	Error   codexError     `json:"error"`
	Item    codexItem      `json:"item"`
	Usage   map[string]int `json:"usage"`
}

type codexItem struct {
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
	Error codexError `json:"error"`
}

func (r *codexReader) read(t *Transcript, line Line) bool {
	var l codexLine
	if !decode(line, &l) {
		return false
	}
	switch l.Type {
	case "thread.started":
		t.Conversation = l.Thread
	case "turn.started":
	case "item.started", "item.updated", "item.completed":
		return r.readItem(t, line.Time, l.Item, l.Type == "item.completed")
	case "error": // often only a warning; a real failure ends in turn.failed
		t.say(line.Time, l.Message)
	case "turn.completed":
		r.ended = true
		t.Usage = append(t.Usage, codexUsage(l.Usage))
	case "turn.failed":
		r.ended = true
		if codexOverloaded.MatchString(l.Error.Message) {
			t.APIStatus = http.StatusInternalServerError
		} else if strings.Contains(l.Error.Message, "rate limit exceeded") {
			t.APIStatus = http.StatusTooManyRequests
		}
		t.fail(codexName, l.Error.Message)
	default:
		return false
	}
	return true
}

// Codex words these without their status.
var (
	codexOverloaded = regexp.MustCompile(`high demand|is at capacity|capacity is unavailable`)
	codexRerouted   = regexp.MustCompile(`model rerouted: \S+ -> (\S+)`)
)

func codexUsage(used map[string]int) budget.Usage {
	take := func(name string) int {
		defer delete(used, name)
		return used[name]
	}
	u := budget.Usage{CachedInput: take("cached_input_tokens"), CacheWrite: take("cache_write_input_tokens"), Output: take("output_tokens")}
	u.Input = max(0, take("input_tokens")-u.CachedInput-u.CacheWrite)
	// Reasoning is part of the output.
	maps.DeleteFunc(used, func(name string, n int) bool {
		return n == 0 || name == "reasoning_output_tokens" || name == "total_tokens"
	})
	u.Unknown = strings.Join(slices.Sorted(maps.Keys(used)), " ")
	return u
}

func (r *codexReader) readItem(t *Transcript, at time.Duration, item codexItem, completed bool) bool {
	calls, output := item.calls()
	if len(calls) == 0 {
		text := cmp.Or(item.Text, item.Message)
		if completed {
			t.say(at, text)
		}
		if item.Type == "error" {
			readCodexWarning(t, text)
			if match := codexRerouted.FindStringSubmatch(text); match != nil {
				t.Fallback = match[1]
			}
		}
		return text != ""
	}
	if r.started == nil {
		r.started = map[string]bool{}
	}
	if !r.started[item.ID] {
		r.started[item.ID] = true
		for _, call := range calls {
			call.Kind = observe.KindToolCall
			t.add(at, call)
		}
	}
	if completed {
		t.toolResult(at, calls[0].Tool, output, item.Status != "completed")
		if item.Status == "declined" || codexRefusal.MatchString(item.Error.Message) {
			t.add(at, observe.Event{Kind: observe.KindDenial, Tool: calls[0].Tool, Text: calls[0].Text})
		}
	}
	return true
}

// calls returns the tool calls that an item stands for, and their output.
func (item codexItem) calls() (calls []observe.Event, output string) {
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

// codexRefusal matches how Codex words a call that its rules or its approval policy turned down.
var codexRefusal = regexp.MustCompile(`patch rejected|\brejected: |Rejected\(|blocked by \w+ hook|requires approval|user cancelled`)

func (r *codexReader) finish(t *Transcript, stderr []Line) {
	if !r.ended {
		t.Failure = noResult
		if why := codexBadSettings.FindString(joinLines(stderr)); why != "" {
			t.Failure = codexName + " rejects its settings: " + homeNames.Replace(excerpt(strings.ReplaceAll(why, "`--profile ", "`--config-profile ")))
		}
	}
	for _, line := range stderr {
		if codexRefusal.MatchString(line.Text) { // a refused command or patch leaves no item
			t.add(line.Time, observe.Event{Kind: observe.KindDenial, Text: line.Text})
		}
	}
}
