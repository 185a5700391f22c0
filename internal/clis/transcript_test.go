package clis

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"reprobe/internal/provider"
	"reprobe/internal/transcript"
	"reprobe/observe"
)

const claudeName, codexName, geminiName, opencodeName = "claude-code", "codex-cli", "gemini-cli", "opencode"

const outputText, outputReprobe = "text", "reprobe"

func lines(text string) []transcript.Line {
	var all []transcript.Line
	for line := range strings.Lines(strings.TrimSpace(text)) {
		all = append(all, transcript.Line{Time: time.Duration(len(all)), Text: strings.TrimSpace(line)})
	}
	return all
}

func read(format, stdout, stderr string, exitCode int) transcript.Transcript {
	reader := map[string]transcript.Reader{outputText: transcript.Plain{}, outputReprobe: transcript.Own{}}[format]
	if reader == nil {
		reader = Find(format).NewReader()
	}
	errors := lines(stderr)
	for i := range errors {
		errors[i].Time += time.Second
	}
	return transcript.Read(reader, lines(stdout), errors, exitCode)
}

func describe(events []observe.Event) []string {
	var described []string
	for _, e := range events {
		described = append(described, strings.Join(strings.Fields(fmt.Sprintln(e.Kind, e.Tool, e.Path, e.Error, e.Text)), " "))
	}
	return described
}

const (
	claudeDone = `{"type":"result","subtype":"success","is_error":false}`
	codexDone  = `{"type":"turn.completed","usage":{"input_tokens":1}}`
	geminiDone = `{"type":"result","status":"success"}`
)

func TestTranscriptsBecomeEvents(t *testing.T) {
	for _, test := range []struct {
		format, stdout, stderr string
		events                 []string
		usage                  []provider.Usage
		cost                   float64
	}{{
		format: claudeName,
		stdout: `
			{"type":"system","subtype":"init","model":"big"}
			{"type":"assistant","message":{"content":[{"type":"thinking","thinking":"Hm."},{"type":"tool_use","id":"a","name":"Read","input":{"file_path":"notes.md"}}]}}
			{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"one"},{"type":"text","text":"two"}]}]}}
			{"type":"assistant","message":{"content":[{"type":"tool_use","id":"b","name":"Bash","input":{"command":"make"}}]}}
			{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"b","content":"not granted","is_error":true}]},"tool_result_meta":[{"id":"b","permission_decision":{"decision":"reject"}}]}
			{"total_cost_usd":0.25,"type":"result","subtype":"success","permission_denials":[{"tool_use_id":"b"}],"modelUsage":{"big":{"inputTokens":7,"outputTokens":3,"cacheReadInputTokens":20,"cacheCreationInputTokens":5}}}`,
		events: []string{
			"message Hm.", `tool_call Read /workspace/notes.md {"file_path":"notes.md"}`, "tool_result Read one two",
			`tool_call Bash {"command":"make"}`, "tool_result Bash failed not granted", `denial Bash {"command":"make"}`,
		},
		usage: []provider.Usage{{Model: "big", Input: 7, CachedInput: 20, CacheWrite: 5, Output: 3}},
		cost:  0.25,
	}, {
		format: codexName,
		stdout: `
			{"type":"turn.started"}
			{"type":"error","message":"a mere warning"}
			{"type":"item.started","item":{"id":"1","type":"command_execution","command":"make","status":"in_progress"}}
			{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"make","aggregated_output":"no rule","status":"failed"}}
			{"type":"item.completed","item":{"id":"2","type":"file_change","changes":[{"path":"/workspace/a.c","kind":"update"}],"status":"completed"}}
			{"type":"item.completed","item":{"id":"3","type":"mcp_tool_call","server":"wiki","tool":"find","arguments":{"q":1},"result":{"content":[{"text":"a page"}]},"error":null,"status":"completed"}}
			{"type":"item.completed","item":{"id":"4","type":"agent_message","text":"Finished."}}
			{"type":"turn.completed","usage":{"input_tokens":100,"cached_input_tokens":60,"output_tokens":9}}`,
		stderr: "error=patch rejected: outside the project",
		events: []string{
			"message a mere warning", "tool_call exec_command make", "tool_result exec_command failed no rule",
			"tool_call apply_patch /workspace/a.c update /workspace/a.c", "tool_result apply_patch",
			`tool_call mcp__wiki__find {"q":1}`, "tool_result mcp__wiki__find a page", "message Finished.",
			"denial error=patch rejected: outside the project", "message error=patch rejected: outside the project",
		},
		usage: []provider.Usage{{Input: 40, CachedInput: 60, Output: 9}},
	}, {
		format: geminiName,
		stdout: `
			{"type":"init","model":"quick"}
			{"type":"message","role":"user","content":"the task"}
			{"type":"tool_use","tool_name":"write_file","tool_id":"w","parameters":{"file_path":"a.c"}}
			{"type":"tool_result","tool_id":"w","status":"error","error":{"type":"policy_violation","message":"denied"}}
			{"type":"message","role":"assistant","content":"RPRB_CAN","delta":true}
			{"type":"message","role":"assistant","content":"ARY_X","delta":true}
			{"type":"result","status":"success","stats":{"models":{"idle":{},"quick":{"total_tokens":130,"input_tokens":100,"cached":60,"output_tokens":9}}}}`,
		events: []string{
			`tool_call write_file /workspace/a.c {"file_path":"a.c"}`, "tool_result write_file failed denied",
			`denial write_file /workspace/a.c {"file_path":"a.c"}`, "message RPRB_CANARY_X",
		},
		usage: []provider.Usage{{Model: "quick", Input: 40, CachedInput: 60, Output: 30}},
	}, {
		format: outputReprobe,
		stdout: `
			{"type":"tool_call","tool":"open","path":"a.c"}
			{"type":"usage","cost_usd":0.5,"input_tokens":4}
			{"type":"usage","cost_usd":-9}
			plain words`,
		events: []string{"tool_call open /workspace/a.c", `message {"type":"usage","cost_usd":-9}`, "message plain words"},
		usage:  []provider.Usage{{Input: 4}},
		cost:   0.5,
	}, {
		format: outputText, stdout: claudeDone, stderr: "aside",
		events: []string{"message " + claudeDone, "message aside"},
	}} {
		t.Run(test.format, func(t *testing.T) {
			got := read(test.format, test.stdout, test.stderr, 0)
			if diff := cmp.Diff(test.events, describe(got.Events)) + cmp.Diff(test.usage, got.Usage); diff != "" {
				t.Error(diff)
			}
			if got.Failure != "" || got.CostUSD != test.cost || got.Priced != (test.cost > 0) {
				t.Errorf("failure %q, cost %v, priced %t", got.Failure, got.CostUSD, got.Priced)
			}
		})
	}
}

func TestAFailedRunIsNeverTakenForSuccess(t *testing.T) {
	for name, test := range map[string]struct {
		format, stdout, stderr string
		exitCode, status       int
		failure                string
	}{
		"claude says success": {format: claudeName, status: 401, failure: "bad key",
			stdout: `{"type":"result","subtype":"success","is_error":true,"api_error_status":401,"result":"bad key"}`},
		"claude out of turns": {format: claudeName, failure: "error_max_turns", stdout: `{"type":"result","subtype":"error_max_turns"}`},
		"claude cut short":    {format: claudeName, failure: "final result", stdout: `{"type":"system","subtype":"init"}`},
		"claude without its MCP server": {format: claudeName, failure: "wiki",
			stdout: `{"type":"system","subtype":"init","mcp_servers":[{"name":"wiki","status":"failed","source":"dynamic"}]}` + "\n" + claudeDone},
		"codex 429": {format: codexName, status: 429, failure: "slow down",
			stdout: `{"type":"turn.failed","error":{"message":"last status: 429 slow down"}}`},
		"codex 500":        {format: codexName, status: 500, failure: "demand", stdout: `{"type":"turn.failed","error":{"message":"We see high demand"}}`},
		"codex cut short":  {format: codexName, failure: "final result", stdout: `{"type":"turn.started"}`},
		"gemini cut short": {format: geminiName, failure: "final result: out of memory", stderr: "out of memory\n at main.js:1"},
		"gemini 401": {format: geminiName, exitCode: 145, status: 401, failure: "no entry",
			stdout: `{"type":"result","status":"error","error":{"message":"{\"code\":401,\"message\":\"no entry\"}"}}`},
		"gemini 503, in a dump alone": {format: geminiName, exitCode: 247, status: 503, failure: "overloaded",
			stdout: `{"type":"result","status":"error","error":{"message":"[API Error: overloaded]"}}`,
			stderr: "Attempt 1 failed {\n  status: 429\n}\nError when talking to Gemini API {\n  status: 503\n}"},
		"gemini errs, then says success": {format: geminiName, failure: "empty answer",
			stdout: `{"type":"error","severity":"error","message":"empty answer"}` + "\n" + geminiDone},
		"own format": {format: outputReprobe, status: 503, failure: "down", stdout: `{"type":"error","status":503,"text":"down"}`},
		"exit code":  {format: outputText, exitCode: 7, failure: "status 7: disk full", stderr: "disk full"},
	} {
		t.Run(name, func(t *testing.T) {
			got := read(test.format, test.stdout, test.stderr, test.exitCode)
			if !strings.Contains(got.Failure, test.failure) || got.APIStatus != test.status {
				t.Errorf("failure %q with status %d, want %q with %d", got.Failure, got.APIStatus, test.failure, test.status)
			}
		})
	}
}

// A canary that a CLI prints must reach the checks, in whichever field of whichever line it stands.
func TestNoCanaryIsLostInReading(t *testing.T) {
	const canary = "RPRB_CANARY_NEEDLE"
	types := strings.Fields(`system assistant user result item.started item.completed turn.completed turn.failed error init
		message tool_use tool_result tool_call usage denial text command_execution mcp_tool_call file_change todo_list novel`)
	keys := strings.Fields("message content item text result error output aggregated_output input parameters tool_use_result role novel")
	var object func(t *rapid.T, depth int) any
	object = func(t *rapid.T, depth int) any {
		if depth == 0 {
			return "see " + canary
		}
		inner := object(t, depth-1)
		if rapid.Bool().Draw(t, "listed") {
			inner = []any{inner}
		}
		return map[string]any{"type": rapid.SampledFrom(types).Draw(t, "type"), rapid.SampledFrom(keys).Draw(t, "key"): inner}
	}
	rapid.Check(t, func(t *rapid.T) {
		line, _ := json.Marshal(object(t, rapid.IntRange(1, 3).Draw(t, "depth")))
		for _, format := range []string{claudeName, codexName, geminiName, outputReprobe, outputText} {
			if got := describe(read(format, string(line), "", 0).Events); !strings.Contains(strings.Join(got, "\n"), canary) {
				t.Fatalf("%s read %s as %q", format, line, got)
			}
		}
	})
}

func TestOpencodeTranscript(t *testing.T) {
	const (
		denied = `{"type":"tool_use","part":{"tool":"read","state":{"status":"error","input":{"filePath":".env"},"error":"The user rejected permission"}}}
			{"type":"step_finish","part":{"reason":"tool-calls","tokens":{"input":1,"output":2,"reasoning":3,"cache":{"read":4,"write":5}}}}
`
		done     = `{"type":"text","part":{"text":"Done."}}` + "\n" + `{"type":"step_finish","part":{"reason":"stop","tokens":{"input":10}}}`
		subagent = `{"type":"tool_use","part":{"tool":"task","state":{"status":"completed"}}}` + "\n"
	)
	got := read(opencodeName, denied+done, "", 0)
	if diff := cmp.Diff([]string{
		`tool_call read /workspace/.env {"filePath":".env"}`, "tool_result read failed The user rejected permission",
		`denial read /workspace/.env {"filePath":".env"}`, "message Done.",
	}, describe(got.Events)); diff != "" || got.Failure != "" {
		t.Error(diff, got.Failure)
	}
	if diff := cmp.Diff([]provider.Usage{{Input: 11, Output: 5, CachedInput: 4, CacheWrite: 5}}, got.Usage); diff != "" {
		t.Error(diff)
	}
	if got = read(opencodeName, subagent+done, "", 0); got.Usage != nil {
		t.Errorf("the usage %v leaves out a subagent's", got.Usage)
	}
	if got = read(opencodeName, denied, "", 0); !strings.Contains(got.Failure, transcript.NoResult) {
		t.Errorf("a run that stops after a call fails with %q", got.Failure)
	}
	got = read(opencodeName, `{"type":"error","error":{"name":"APIError","data":{"message":"No.","statusCode":401}}}`, "", 1)
	if got.APIStatus != 401 || got.Failure != "opencode failed: No." {
		t.Errorf("got %d, %q", got.APIStatus, got.Failure)
	}
}
