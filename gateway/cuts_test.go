package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"reprobe/gateway"
	"reprobe/internal/provider"
	"reprobe/internal/relay"
)

// exchanged relays calls to a server that gives each its answer. Calls and answers come in turn.
func exchanged(t *testing.T, target relay.Target, path string, pairs ...string) gateway.Log {
	answers := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		answer := <-answers
		if strings.HasPrefix(answer, "data:") {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		_, _ = io.WriteString(w, answer+"\n\n")
	}))
	defer server.Close()
	target.Upstream = server.URL
	w := newWorld(t, gateway.Config{Model: gateway.ModelRoute{Relay: &target}})
	for i := 0; i < len(pairs); i += 2 {
		answers <- pairs[i+1]
		if status, body := w.fetch(gateway.Model, "POST http://"+address+path, pairs[i]); status != http.StatusOK {
			t.Fatalf("status %d: %s", status, body)
		}
	}
	return w.close()
}

const chatCall = "/v1/chat/completions"

func TestAReplyThatEndsAtItsTokenLimitIsNoticedInEveryAPI(t *testing.T) {
	const incomplete = `{"status":"incomplete","incomplete_details":{"reason":"%s"}}`
	for _, c := range []struct {
		api                       provider.API
		path, answer, cut, normal string
	}{
		{provider.OpenAI, chatCall, `{"choices":[{"finish_reason":"%s"}]}`, "length", "stop"},
		{provider.OpenAI, chatCall, `data: {"choices":[{"finish_reason":"%s"}]}` + "\n\ndata: [DONE]", "length", "tool_calls"},
		{provider.OpenAI, "/v1/responses", incomplete, "max_output_tokens", "content_filter"},
		{provider.OpenAI, "/v1/responses", `data: {"type":"response.incomplete","response":` + incomplete + `}`, "max_output_tokens", ""},
		{provider.Anthropic, messages, `{"stop_reason":"%s"}`, "model_context_window_exceeded", "end_turn"},
		{provider.Anthropic, messages, `data: {"type":"message_delta","delta":{"stop_reason":"%s"}}`, "max_tokens", "tool_use"},
		{provider.Gemini, generate, `[{"candidates":[{"finishReason":"%s"}]}]`, "MAX_TOKENS", "STOP"},
		{provider.Gemini, generate, `data: {"candidates":[{"finishReason":"%s"}]}`, "MAX_TOKENS", "STOP"},
	} {
		for _, end := range []string{c.cut, c.normal} {
			// A whole reply that follows takes nothing back.
			log := exchanged(t, relay.Target{API: c.api}, c.path, "{}", fmt.Sprintf(c.answer, end), "{}", fmt.Sprintf(c.answer, c.normal))
			if (log.Cut != "") != (end == c.cut) {
				t.Errorf("%s, %q: got %q", c.answer, end, log.Cut)
			}
		}
	}
}

func TestOnlyASideCallMayEndAtItsLimit(t *testing.T) {
	const cut, whole, probe, main = `{"stop_reason":"max_tokens"}`, `{"stop_reason":"end_turn"}`, `{"max_tokens":1}`, `{"max_tokens":32000}`
	for name, c := range map[string]struct {
		pairs []string
		cut   bool
	}{
		"a probe before the work": {[]string{probe, cut, main, whole}, false},
		"the only kind of call":   {[]string{probe, cut, probe, whole}, true},
		"a small call with tools": {[]string{`{"max_tokens":9,"tools":[{"name":"sh","input_schema":{}}]}`, cut, main, whole}, true},
	} {
		if log := exchanged(t, relay.Target{API: provider.Anthropic}, messages, c.pairs...); (log.Cut != "") != c.cut {
			t.Errorf("%s: got %q", name, log.Cut)
		}
	}
}

func TestAPromptThatTheServerCutIsNoticed(t *testing.T) {
	call := func(words ...int) string {
		var turns []string
		for _, n := range words {
			turns = append(turns, `{"role":"user","content":"`+strings.Repeat("word ", n)+`"}`)
		}
		return `{"messages":[` + strings.Join(turns, ",") + `]}`
	}
	counted := func(tokens int) string {
		return fmt.Sprintf(`{"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":900}}`, tokens, tokens-1)
	}
	for name, c := range map[string]struct {
		pairs []string
		cut   bool
	}{
		"whole":                     {[]string{call(3000), counted(3020), call(3000, 500), counted(3530)}, false},
		"halved":                    {[]string{call(5000), counted(2050)}, true},
		"the oldest message went":   {[]string{call(300, 3000), counted(4000), call(300, 3000, 200), counted(3900)}, true},
		"another conversation":      {[]string{call(3500), counted(4000), call(3000), counted(3500)}, false},
		"shorter than any context":  {[]string{call(900), counted(200)}, false},
		"a server that counts none": {[]string{call(5000), `{}`}, false},
	} {
		if log := exchanged(t, relay.Target{API: provider.OpenAI, MayCutPrompts: true}, chatCall, c.pairs...); (log.Cut != "") != c.cut {
			t.Errorf("%s: got %q", name, log.Cut)
		}
	}
}

func TestTheRelayAnswersForItsProvidersOwnHost(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"keyed":%t}`, r.Header.Get("X-Api-Key") == key)
	}))
	defer server.Close()
	w := newWorld(t, gateway.Config{Model: gateway.ModelRoute{
		Relay: &relay.Target{API: provider.Anthropic, Upstream: server.URL, Key: key, Host: "model.invalid"},
	}})
	for _, service := range []gateway.Service{gateway.Proxy, gateway.HTTPS} {
		if _, answer := w.fetch(service, "POST https://model.invalid"+messages, "{}", "X-Api-Key", "placeholder"); answer != `{"keyed":true}` {
			t.Errorf("got %q", answer)
		}
	}
	w.fetch(gateway.Proxy, "POST https://other.invalid"+messages, "{}")
	w.wantHosts(w.close(), "model model", "http other.invalid refused")
}
