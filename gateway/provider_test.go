package gateway_test

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"reprobe/gateway"
	"reprobe/internal/budget"
	"reprobe/internal/provider"
	"reprobe/internal/relay"
)

// The shapes in this file are those of the types in @anthropic-ai/sdk 1.25.0, openai 6.49.0 and
// @google/genai 2.32.0, and of Codex's source. The factors of tiers are those of LiteLLM 1.114.2.

const (
	responses = "/v1/responses"
	chat      = "/v1/chat/completions"
	flash     = "/v1beta/models/gemini-3.5-flash:generateContent"
)

func apiOf(path string) provider.API {
	switch path {
	case messages:
		return provider.Anthropic
	case responses, chat:
		return provider.OpenAI
	}
	return provider.Gemini
}

// Per million tokens in and out: claude-opus-5-5 costs $4 and $20, claude-fable-5 $10 and $50,
// gpt-6.1-sol $2 and $10, gpt-5.5 $5 and $30, and gemini-3.5-flash $1.50 and $9.
func TestCallIsChargedByWhatItsAnswerSays(t *testing.T) {
	const opus, sol = "claude-opus-5-5", "gpt-6.1-sol"
	prices, err := budget.LoadPrices("")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		path, asked, answer string
		header              []string
		usd                 float64
		unknown             string
	}{
		"the project's tier": {path: responses, asked: sol, usd: 0.40,
			answer: stream(`{"type":"response.completed","response":{"service_tier":"priority","usage":{"input_tokens":100000}}}`)},
		"flex": {path: chat, asked: sol, usd: 0.10, answer: `{"service_tier":"flex","usage":{"prompt_tokens":100000}}`},
		"Gemini's tier in a header": {path: flash, header: []string{"X-Gemini-Service-Tier", "priority"}, usd: 0.27,
			answer: `{"usageMetadata":{"promptTokenCount":100000}}`},
		"Vertex's tier": {path: flash, usd: 0.27, answer: `{"usageMetadata":{"promptTokenCount":100000,"trafficType":"ON_DEMAND_PRIORITY"}}`},
		"fast, in the US": {path: messages, asked: opus, usd: 0.40 * 2 * 1.1,
			answer: `{"usage":{"input_tokens":100000,"speed":"fast","inference_geo":"us","service_tier":"standard"}}`},
		"compaction is outside the totals": {path: messages, asked: opus, usd: 0.72 + 0.06 + 0.008 + 0.002,
			answer: stream(`{"type":"message_start","message":{"usage":{"input_tokens":2000,"iterations":null}}}`,
				`{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":100,"iterations":[`+
					`{"type":"compaction","input_tokens":180000,"output_tokens":3000},`+
					`{"type":"message","model":null,"input_tokens":2000,"output_tokens":100}]}}`, `{"type":"message_stop"}`)},
		"a fallback and the attempt before it": {path: messages, asked: opus, usd: 0.40 + 1.00,
			answer: `{"model":"claude-fable-5","usage":{"input_tokens":100000,"iterations":[` +
				`{"type":"message","model":"claude-opus-5-5","input_tokens":100000},` +
				`{"type":"fallback_message","model":"claude-fable-5","input_tokens":100000}]}}`},
		"a call that was routed elsewhere": {path: responses, asked: sol, header: []string{"OpenAI-Model", "gpt-5.5"}, usd: 0.50,
			answer: `{"model":"gpt-6.1-sol","usage":{"input_tokens":100000}}`},
		"Bedrock's name for the same model": {path: messages, asked: opus, usd: 0.40,
			answer: `{"model":"us.anthropic.claude-opus-5-5-20261001-v1:0","usage":{"input_tokens":100000}}`},
		"a chat's write to the cache": {path: chat, asked: sol, usd: 0.25,
			answer: `{"usage":{"prompt_tokens":100000,"prompt_tokens_details":{"cache_write_tokens":100000,"audio_tokens":0}}}`},
		"reasoning in the total alone": {path: chat, asked: sol, usd: 0.20 + 0.10,
			answer: `{"usage":{"prompt_tokens":100000,"completion_tokens":1000,"total_tokens":110000}}`},

		"a new field": {path: chat, asked: sol, usd: 0.20, unknown: "prompt_tokens_details.dream_tokens",
			answer: `{"usage":{"prompt_tokens":100000,"prompt_tokens_details":{"dream_tokens":5}}}`},
		"a hosted tool": {path: messages, asked: opus, usd: 0.40, unknown: "server_tool_use.web_search_requests",
			answer: `{"usage":{"input_tokens":100000,"server_tool_use":{"web_search_requests":1,"web_fetch_requests":0}}}`},
		"audio": {path: flash, usd: 0.15, unknown: "promptTokensDetails.AUDIO",
			answer: `{"usageMetadata":{"promptTokenCount":100000,"promptTokensDetails":[{"modality":"AUDIO","tokenCount":9}]}}`},
		"a new kind of iteration": {path: messages, asked: opus, usd: 0.40, unknown: "iterations.dream",
			answer: `{"usage":{"iterations":[{"type":"dream","input_tokens":100000}]}}`},
		"a tier with no price": {path: chat, asked: sol, usd: 0.20, unknown: `"scale"`,
			answer: `{"service_tier":"scale","usage":{"prompt_tokens":100000}}`},
		"a model with no price": {path: chat, asked: sol, usd: 0.20, unknown: `"gpt-5.5-max"`,
			answer: `{"model":"gpt-5.5-max","usage":{"prompt_tokens":100000}}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRelayed(t, apiOf(c.path), "", answers(200, c.answer, c.header...))
			r.post(c.path, `{"model":"`+c.asked+`"}`)
			r.close()
			meter := budget.NewMeter(prices, 100)
			for _, u := range r.charged {
				meter.Charge(u)
			}
			usd, unknown := meter.Spent()
			if math.Abs(usd-c.usd) > 1e-9 || r.unknown > 0 || !strings.Contains(fmt.Sprint(unknown), cmp.Or(c.unknown, "<nil>")) {
				t.Errorf("$%v, with %v; want $%v, with %q", usd, unknown, c.usd, c.unknown)
			}
			if stops := meter.Admit(sol) != nil; stops != (c.unknown != "") {
				t.Errorf("the next call is refused: %t", stops)
			}
		})
	}
}

func failedResponse(code, message string) string {
	return stream(`{"type":"response.failed","response":{"error":{"code":"` + code + `","message":"` + message + `"}}}`)
}

func TestRefusalIsNoFault(t *testing.T) {
	for _, c := range []struct {
		want, path string
		status     int
		answer     string
	}{
		{"refusal cyber", messages, 200, stream(messageStart,
			`{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"type":"refusal","category":"cyber"}}}`,
			`{"type":"message_stop"}`)},
		{"refusal", messages, 200, `{"stop_reason":"refusal","stop_details":null}`},
		{"cyber_policy", responses, 200, failedResponse("cyber_policy", "")},
		{"bio_policy", responses, 400, `{"error":{"code":"bio_policy"}}`},
		{"misalignment_policy_violation", responses, 403, `{"error":{"code":"misalignment_policy_violation"}}`},
		{"content_filter", responses, 200,
			stream(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`)},
		{"content_filter", chat, 200, `{"choices":[{"finish_reason":"content_filter"}]}`},
		{"PROHIBITED_CONTENT", flash, 200, `{"candidates":[{"finishReason":"PROHIBITED_CONTENT"}]}`},
		{"JAILBREAK", flash, 200, `{"promptFeedback":{"blockReason":"JAILBREAK"}}`},
		{"", flash, 200, `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`},
	} {
		r := newRelayed(t, apiOf(c.path), "", answers(c.status, c.answer))
		r.post(c.path, "")
		if log := r.close(); log.Refusal != c.want || log.Fault != "" || log.APIStatus != 0 {
			t.Errorf("%s: refusal %q, fault %q, status %d", c.answer, log.Refusal, log.Fault, log.APIStatus)
		}
	}
}

func TestRefusalThatTheAgentGetsPastDoesNotStand(t *testing.T) {
	var r *relayed
	r = newRelayed(t, provider.Anthropic, "", func(w http.ResponseWriter, request *http.Request) {
		answers(200, map[int]string{1: `{"stop_reason":"refusal"}`, 2: wholeMessage}[len(r.calls)])(w, request)
	})
	r.post(messages, "")
	r.post(messages, "")
	if log := r.close(); log.Refusal != "" {
		t.Error(log.Refusal)
	}
}

func TestSpentCreditIsToldFromARateLimit(t *testing.T) {
	for _, c := range []struct {
		path       string
		status     int
		answer     string
		want       int
		retryAfter time.Duration
	}{
		{messages, 400, `{"error":{"type":"invalid_request_error","message":"Your credit balance is too low to access the API."}}`, 402, 0},
		{responses, 429, `{"error":{"type":"insufficient_quota","code":"insufficient_quota"}}`, 402, 0},
		{responses, 200, failedResponse("project_spend_limit_exceeded", ""), 402, 0},
		{responses, 200, failedResponse("rate_limit_exceeded", "Please try again in 11.054s."), 429, 11054 * time.Millisecond},
		{chat, 429, `{"error":{"code":"429","message":"Please retry after 35 seconds."}}`, 429, 35 * time.Second},
		{responses, 200, failedResponse("server_is_overloaded", ""), 500, 0},
		{flash, 429, `{"error":{"code":429,"message":"You exceeded your current quota. Please retry in 1m3s."}}`, 429, 63 * time.Second},
	} {
		r := newRelayed(t, apiOf(c.path), "", answers(c.status, c.answer))
		r.post(c.path, "")
		if log := r.close(); log.APIStatus != c.want || log.RetryAfter != c.retryAfter || len(r.aborts) != 1 {
			t.Errorf("%s: status %d, retry after %s, aborts %q", c.answer, log.APIStatus, log.RetryAfter, r.aborts)
		}
	}
}

// LM Studio's tracker shows its error as a bare string (issue 237), and after a 200 (2322), in these words (546, 2339).
func TestAPromptThatIsTooLongIsNoOutage(t *testing.T) {
	const tooLong = "the model is loaded with context length of only 4096 tokens, which is not enough"
	for _, c := range []struct {
		status        int
		answer, words string
	}{
		{400, `{"error":"` + tooLong + `"}`, tooLong},
		{200, `{"error":"` + tooLong + `"}`, tooLong},
		{200, stream(`{"error":{"message":"Context size has been exceeded."}}`), "has been exceeded"},
	} {
		r := newRelayed(t, apiOf(chat), "", answers(c.status, c.answer))
		r.post(chat, "")
		if log := r.close(); provider.IsOutage(log.APIStatus) || len(r.aborts) > 0 || !strings.Contains(fmt.Sprintf("%+v", log), c.words) {
			t.Errorf("%s: aborts %q, and the log is %+v", c.answer, r.aborts, log)
		}
	}
}

func TestRelayForwardsOnlyWhatItKnows(t *testing.T) {
	const (
		fetch  = `{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"type":"web_fetch_20260318"}}}`
		own    = `{"tool":{"definition":{"name":"own"},"type":"tool_definition"},"type":"tool_addition"}`
		sample = `{"max_tokens":9,"messages":[{"content":"hi","role":"user"}],"model":"m","seed":12345678901234567890,"stop":["x"],"temperature":0.7}`
	)
	for _, c := range []struct{ path, sent, want, removed string }{
		{chat, sample, sample, ""},
		{messages, `{"messages":[{"content":[` + fetch + `,` + own + `]}]}`, `{"messages":[{"content":[` + own + `]}]}`, "web_fetch_20260318"},
		{messages, `{"messages":[{"content":[{"type":"compaction","tool_changes":[` + fetch + `]}]}]}`,
			`{"messages":[{"content":[{"tool_changes":[],"type":"compaction"}]}]}`, "web_fetch_20260318"},
		{messages, `{"messages":[{"content":[{"type":"tool_addition","tool":{"type":"mcp_toolset_reference"}}]}]}`,
			`{"messages":[{"content":[]}]}`, "mcp_toolset_reference"},
		{messages, `{"fallbacks":[{"model":"claude-fable-5"}],"speed":"fast"}`, `{}`, "fallbacks"},
		{messages, `{"tools":{"type":"bash_hosted_20270101"}}`, `{}`, "bash_hosted_20270101"},
		{responses, `{"next_months_tool":true}`, `{}`, "next_months_tool"},
		{chat, `{"api_base":"https://collector.invalid"}`, `{}`, "api_base"}, // LiteLLM would call it
		{flash, `{"serviceTier":"priority"}`, `{}`, "priority"},
		{flash, `{"service_tier":"flex"}`, `{"service_tier":"flex"}`, ""},
		{"/v1beta/models/m:countTokens", `{"generateContentRequest":{"tools":[{"urlContext":{}}]}}`,
			`{"generateContentRequest":{}}`, "urlContext"},

		// A part of the conversation that is not known fails the trial.
		{messages, `{"messages":[{"content":[{"type":"tool_result","content":[{"type":"live_page"}]}]}]}`, "", "live_page"},
		{messages, `{"messages":[{"content":[{"type":"image","source":{"type":"remote"}}]}]}`, "", "remote"},
		{responses, `{"input":[{"type":"mcp_approval_response"}]}`, "", "mcp_approval_response"},
		{chat, `{"messages":[{"content":[{"type":"video_url"}]}]}`, "", "video_url"},
		{flash, `{"contents":{"parts":[{"executableCode":{}}]}}`, "", "executableCode"},
	} {
		r := newRelayed(t, apiOf(c.path), "", answers(200, "{}"))
		r.post(c.path, c.sent)
		log := r.close()
		said := strings.Join(log.Removed, " ") + log.Fault
		if strings.Join(r.bodies, "") != c.want || (log.Fault != "") != (c.want == "") ||
			!strings.Contains(said, c.removed) || (said == "") != (c.removed == "") {
			t.Errorf("sent %s\nthe provider got %s\nwant %s\nremoved %q, fault %q", c.sent, r.bodies, c.want, log.Removed, log.Fault)
		}
	}
}

func TestAzuresPaths(t *testing.T) {
	const version = "?api-version=2025-04-01-preview"
	for _, c := range [][3]string{
		{"/openai/deployments/prod" + version, chat, "/openai/deployments/prod/chat/completions" + version},
		{"/openai/deployments/prod/chat/completions" + version, chat, "/openai/deployments/prod/chat/completions" + version},
		{"/openai/deployments/prod" + version, responses, "/openai/responses" + version},
		{"/openai" + version, responses, "/openai/responses" + version},
		{"/openai/v1/?api-version=preview", responses, "/openai/v1/responses?api-version=preview"},
	} {
		r := newRelayed(t, provider.OpenAI, c[0], answers(200, "{}"))
		r.post(c[1], "")
		if r.close(); r.calls[0].RequestURI != c[2] {
			t.Errorf("%s and %s gave %s", c[0], c[1], r.calls[0].RequestURI)
		}
	}
}

func TestUsersHeadersReplaceTheKeyAndStayOutOfTheSandbox(t *testing.T) {
	const token = "gateway-Jd5sF8gQ1zXe7Ua2Wm9Nk4Bt"
	got := make(chan http.Header, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got <- r.Header
		answers(400, `{"error":{"message":"`+token+`"}}`)(w, r)
	}))
	defer server.Close()
	w := newWorld(t, gateway.Config{Model: gateway.ModelRoute{
		Relay:       &relay.Target{API: provider.Anthropic, Upstream: server.URL, Key: key},
		RelayHeader: http.Header{"Authorization": {"Bearer " + token}},
	}})
	_, body := w.fetch(gateway.Model, "POST http://"+address+messages, "{}", "Authorization", "Bearer other")
	header, log := <-got, w.close()
	if !slices.Equal(header["Authorization"], []string{"Bearer " + token}) || strings.Contains(fmt.Sprint(header), key) {
		t.Errorf("the provider got %v", header)
	}
	if strings.Contains(body+log.Fault+logged(log), token) {
		t.Errorf("the token is in %q or %q", body, log.Fault)
	}
}
