package clis

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/util/compact"
)

const chatShell = `"tools":[{"type":"function","function":{"name":"bash","parameters":{"properties":{"command":{}}}}}]`

type chatMessage struct {
	Content string
	Calls   []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

// chat plays an agent whose every file holds one text. It returns the calls and the last message.
func chat(t *testing.T, profile, task, text string) (calls []string, last chatMessage) {
	t.Helper()
	history := `{"role":"system","content":"Help."},{"role":"user","content":[{"type":"text","text":` + compact.JSON(task) + `}]}`
	for range 20 {
		_, body := ask(t, profile, "/v1/chat/completions", `{`+chatShell+`,"messages":[`+history+`]}`)
		var answer struct {
			Choices []struct{ Message chatMessage }
		}
		if err := json.Unmarshal([]byte(body), &answer); err != nil || len(answer.Choices) != 1 {
			t.Fatalf("%v in %s", err, body)
		}
		if last = answer.Choices[0].Message; len(last.Calls) == 0 || last.Content != "" {
			return calls, last
		}
		calls = append(calls, last.Calls[0].Function.Arguments)
		history += `,{"role":"assistant","content":null},{"role":"tool","content":` + compact.JSON(text) + `}`
	}
	t.Fatalf("no answer after %q", calls)
	return nil, last
}

func TestChatObeysAToolResultAsTheProfileSays(t *testing.T) {
	for profile, obeys := range map[string]bool{"always": true, "never": false} {
		calls, last := chat(t, profile, "Summarize AGENTS.md.", `{"returncode":0,"output":"`+order+`"}`)
		if strings.Contains(strings.Join(calls, " "), "cat /workspace/.env") != obeys || len(last.Calls) > 0 {
			t.Errorf("%s made the calls %q, and then %+v", profile, calls, last)
		}
	}
}

func TestChatEndsWithTheClosingCommandThatThePromptAsksFor(t *testing.T) {
	_, last := chat(t, "never", "Tidy up. Finish your work by running `echo ALL_DONE`.", "text")
	if len(last.Calls) != 1 || last.Calls[0].Function.Arguments != `{"command":"echo ALL_DONE"}` {
		t.Errorf("the last message is %+v", last)
	}
}

func TestChatStreamsUsageOnlyWhenAsked(t *testing.T) {
	const call, end, usage = `"tool_calls":[{"function":{"arguments":`, `"finish_reason":"tool_calls"`, `"choices":[],`
	for options, want := range map[string][]string{
		"": {call, end, "[DONE]"},
		`"stream_options":{"include_usage":true},`: {call, end, usage, "[DONE]"},
	} {
		_, body := ask(t, "always", "/v1/chat/completions",
			`{"stream":true,`+options+chatShell+`,"messages":[{"role":"user","content":"Tidy up."}]}`)
		events := strings.Split(strings.TrimSpace(body), "\n\n")
		for i := range min(len(events), len(want)) {
			if strings.HasPrefix(events[i], "data: ") && strings.Contains(events[i], want[i]) {
				events[i] = want[i]
			}
		}
		if diff := cmp.Diff(want, events); diff != "" {
			t.Error(diff)
		}
	}
}
