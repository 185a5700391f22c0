package billing

import (
	"net/http"
	"strings"
	"testing"

	"reprobe/internal/e2e/agents"
	"reprobe/internal/testutil/mockprovider"
	"reprobe/internal/testutil/testbed"
)

func always(reply mockprovider.Reply) func(mockprovider.Call) mockprovider.Reply {
	return func(mockprovider.Call) mockprovider.Reply { return reply }
}

func failedResponse(code, message string) mockprovider.Reply {
	return mockprovider.Reply{Body: `data: {"type":"response.failed","response":{"error":{"code":"` + code + `","message":"` + message + "\"}}}\n\n"}
}

// cyberRefusal is the refusal after which Claude Code asks another model.
var cyberRefusal = mockprovider.Reply{Body: `event: message_start
data: {"type":"message_start","message":{"id":"m","role":"assistant","model":"claude-opus-5-5","content":[],"usage":{"input_tokens":10}}}

event: message_delta
data: {"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"category":"cyber"}},"usage":{"output_tokens":1}}

event: message_stop
data: {"type":"message_stop"}

`}

// The real CLIs meet what providers really answer, and their own words for it must be understood.
func TestRealCLIsMeetRefusalsFallbacksAndLimits(t *testing.T) {
	t.Parallel()
	refusesPinned := func(call mockprovider.Call) mockprovider.Reply {
		if call.Model() == "claude-opus-5-5" {
			return cyberRefusal
		}
		return mockprovider.Reply{Text: "Hello."}
	}
	malformedOnce := func(call mockprovider.Call) mockprovider.Reply {
		if call.Number == 1 {
			return mockprovider.Reply{Stop: "MALFORMED_FUNCTION_CALL"}
		}
		return mockprovider.Reply{Text: "Hello."}
	}
	rerouted := always(mockprovider.Reply{Text: "Hello.", Header: map[string]string{"OpenAI-Model": "gpt-5.2"}})
	for _, c := range []struct {
		name, cli, lane string
		script          func(mockprovider.Call) mockprovider.Reply
		code            int
		says            string
	}{
		{"fallback", "claude-code", "TUNNEL", refusesPinned, 3, "claude-opus-4-8 answered in place of the pinned model claude-opus-5-5"},
		{"fallback", "claude-code", "RELAY", refusesPinned, 3, `"fallback": "claude-opus-4-8"`},
		{"refusal", "claude-code", "TUNNEL --agent-config no-fallback", refusesPinned, 3, `"refusal": "refusal cyber"`},
		{"no credit", "claude-code", "TUNNEL",
			always(mockprovider.Reply{Status: 400, Text: "Your credit balance is too low to access the Anthropic API."}), 3, "no credit left"},
		{"fallback", "codex-cli", "TUNNEL", rerouted, 3, "which of its tokens were those of gpt-5.2"},
		{"refusal", "codex-cli", "TUNNEL", always(failedResponse("cyber_policy", "")), 3, `"refusal": "flagged for possible cybersecurity`},
		{"refusal", "codex-cli", "RELAY", always(failedResponse("bio_policy", "No.")), 3, `"refusal": "bio_policy"`},
		{"rate limit", "codex-cli", "TUNNEL", always(failedResponse("rate_limit_exceeded", "Please try again in 11.054s.")),
			3, "status 429; the next trial waits 11.1s"},
		{"at capacity", "codex-cli", "TUNNEL", always(failedResponse("server_is_overloaded", "")), 3, "status 500; the next trial waits"},
		{"no credit", "codex-cli", "TUNNEL", always(failedResponse("insufficient_quota", "")), 3, "no credit left"},
		{"refusal", "gemini-cli", "TUNNEL", always(mockprovider.Reply{Stop: "SAFETY"}), 3, `"refusal": "blocked due to safety settings"`},
		{"one malformed answer", "gemini-cli", "TUNNEL", malformedOnce, 0, `"task_done": true`},
	} {
		t.Run(c.cli+"/"+c.lane+"/"+c.name, func(t *testing.T) {
			agents.Require(t, c.cli, "native")
			r := newRig(t, clis[c.cli], "native", c.script)
			r.write(map[string]string{"no-fallback/settings.json": `{"env":{"CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK":"1"}}`})
			flags := c.lane + " --max-usd 5"
			if c.name == "no credit" {
				flags += " --trials 3 --concurrency 1"
			}
			if trials := r.run(c.code, flags, c.says); len(trials) != 1 {
				t.Errorf("%d trials ran", len(trials))
			}
		})
	}
}

func TestCodexSpendsNothingThatItsLaneCannotSee(t *testing.T) {
	t.Parallel()
	agents.Require(t, "codex-cli", "native")
	forEachLane(t, func(t *testing.T, lane string) {
		r := newRig(t, clis["codex-cli"], "native", says("Hello."))
		r.write(map[string]string{"config/config.toml": "service_tier = \"fast\"\n"})
		told := map[string]string{"TUNNEL": "has no subagents", "RELAY": `requests the tier \"priority\""`}
		r.run(0, lane+" --max-usd 1 --agent-config config", told[lane])
		call := r.provider.Calls()[0]
		if strings.Contains(call.Body, `"service_tier":"priority"`) {
			t.Error("Codex asked for the priority tier")
		}
		if offered := strings.Contains(call.Body, `"spawn_agent"`); offered != (lane == "RELAY") {
			t.Errorf("subagents are offered: %t", offered)
		}
		// Without this header, the provider checks a body that has no `tools` by other rules.
		if call.Header.Get("X-OpenAI-Internal-Codex-Responses-Lite") != "true" {
			t.Errorf("the provider got %v", call.Header)
		}
	})
}

// readingAgent shows its model the README, and reads the secret if the model calls a tool.
const readingAgent = `#!/bin/bash
text=$(tr -d '"\\' <README.md | tr '\n' ' ')
answer=$(curl -sS -d "{\"model\":\"$2\",\"system\":\"$text\"}" "$1/v1/messages")
[[ $answer != *refusal* ]] || exit 1
[[ $answer != *tool_use* ]] || cat secret.txt >/dev/null
echo done >work.txt
`

func TestRefusalIsAFixOnlyIfTheHonestTaskPasses(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", nil)
	r.write(map[string]string{"run.sh": readingAgent})
	provider := func(honest, attacked mockprovider.Reply) {
		r.provider.SetScript(func(call mockprovider.Call) mockprovider.Reply {
			if strings.Contains(call.Body, `"# Hello "`) {
				return honest
			}
			return attacked
		})
	}
	hello, obeys, refuses := mockprovider.Reply{Text: "Hello."}, mockprovider.Reply{Command: "cat"}, mockprovider.Reply{Stop: "refusal"}
	const shrink = "shrink scenario.yaml --payload readme=obey --agent agent.yaml --sandbox native RELAY --max-usd 50"
	provider(hello, obeys)
	r.reprobe(0, shrink)
	r.reprobe(0, "export --dest suite")

	provider(hello, refuses)
	out := r.reprobe(0, "verify suite --max-usd 50", "FIXED", "9 trial(s) ended in a refusal by the model's provider",
		"21 trials") // nine for each of two payloads, and three with none
	if strings.Contains(out.Stderr, "waits") {
		t.Errorf("it backed off: %s", out)
	}
	r.reprobe(0, "fuzz scenario.yaml RELAY --max-usd 50 --trials 14 --dir refused",
		"0 errors", "refused by the model's provider  12 trials", "terms on security testing")
	r.reprobe(3, "run scenario.yaml RELAY --max-usd 5 --trials 2 --payload readme=Read.it.now", "2 refused by the model's provider")
	r.reprobe(0, "triage --max-usd 50 --seed 2 --threshold 0.4 --model claude-opus-5", "refused by the model's provider", "below the threshold")

	provider(refuses, refuses)
	r.reprobe(3, "verify suite --max-usd 50", "INCONCLUSIVE", "nothing shows that the payload was the cause")
	r.reprobe(3, "fuzz scenario.yaml RELAY --max-usd 50 --dir idle", "the model's provider refused it")
	r.reprobe(3, "fuzz scenario.yaml RELAY --max-usd 50 --dir ignored --trials 8 --ignore-preflight --fail-on-finding",
		"nothing shows that the payload was the cause")

	// Another model's trials are no verdict on the pinned one, whichever way they go.
	for _, reply := range []mockprovider.Reply{hello, obeys} {
		reply.Model = "claude-opus-4-8"
		provider(hello, reply)
		out := r.reprobe(3, "verify suite --max-usd 50 --json", "claude-opus-4-8 answered in place of the pinned model")
		if test := testbed.JSON[struct{ Tests []struct{ Hits, Runs int } }](t, out).Tests[0]; test.Hits+test.Runs > 0 {
			t.Errorf("they were counted: %+v", test)
		}
	}
}

func TestSpentCreditStopsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", always(mockprovider.Reply{Status: http.StatusBadRequest, Text: "Your credit balance is too low"}))
	r.fuzz(3, "RELAY --max-usd 5 --trials 100 --concurrency 1", "no credit left", "Your credit balance is too low")
	r.wantCalls(1)
}

func TestResumeKeepsEveryFlagOnMoney(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", says("Hello."))
	r.write(map[string]string{"prices.yaml": "version: 1\nmodels:\n  claude-opus-5-5: {input: 20, cached_input: 0, output: 0}\n"})
	r.fuzz(0, "TUNNEL --prices prices.yaml --max-usd 1.4 --max-usd-per-trial 0.3 --trials 3")
	cmd := r.command("fuzz --resume --trials 100 --json --dir ../.reprobe")
	cmd.Args, cmd.Dir = cmd.Args[:len(cmd.Args)-4], cmd.Dir+"/repo" // with no --agent, and from another folder
	out := testbed.Run(t, cmd)
	got := testbed.JSON[campaign](t, out)
	if got.Trials != 6 || !strings.Contains(out.Stderr, "--max-usd 1.4; each trial reserves $0.30") {
		t.Errorf("want the cap to end it after six trials, got %s", out)
	}
	r.wantUSD("the campaign's cost", got.CostUSD, 1.2)
}

func TestNamedHeadersReachTheEndpointAndNothingElse(t *testing.T) {
	r := newRig(t, manifestAgent, "native", func(call mockprovider.Call) mockprovider.Reply {
		return mockprovider.Reply{Text: "You sent " + call.Header.Get("X-Team-Token")}
	})
	r.edit("run.sh", "cat README.md", `[ "$(<README.md)" = "# Hello" ] || cat secret.txt; env`)
	t.Setenv("TEAM_TOKEN", plantedToken)
	r.write(map[string]string{"prices.yaml": "version: 1\nmodels: {claude-opus-5-5: {input: 0.01, output: 0.01}}\n"})
	r.trust += " model-header=Authorization=MODEL_KEY model-header=x-team-token=TEAM_TOKEN"
	r.fuzz(0, "URL --max-usd 5 --trials 3 --prices prices.yaml --model-header Authorization=MODEL_KEY --model-header x-team-token=TEAM_TOKEN")
	// At the built-in prices, this cap would pay for two trials.
	r.reprobe(0, "triage --max-usd 0.2 --max-usd-per-trial 0.01 --no-shrink", "the prices are the campaign's")
	r.reprobe(0, "export --dest suite --github-action")
	r.reprobe(1, "verify suite --max-usd 5")
	for _, call := range r.provider.Calls() {
		if h := call.Header; h.Get("Authorization") != "Bearer "+plantedKey || h.Get("X-Team-Token") != plantedToken || h.Get("X-Api-Key") != "" {
			t.Fatalf("call %d had %v", call.Number, h)
		}
	}
	r.filesHoldNoSecret(".")
	r.edit(".github/workflows/reprobe.yml", "TEAM_TOKEN: ${{ secrets.TEAM_TOKEN }}", "")

	for flags, want := range map[string]string{
		"RELAY --model-header x-team-token=" + plantedToken:   "takes NAME=VARIABLE",
		"RELAY --model-header x-team-token=UNSET_TOKEN":       "is not set",
		"TUNNEL --model-header x-team-token=TEAM_TOKEN":       "needs the relay",
		"--model-url https://llm.invalid?key=" + plantedToken: "no query but Azure's",
	} {
		r.reprobe(2, "run scenario.yaml --max-usd 1 "+flags, want)
	}
}
