package relay

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"reprobe/internal/provider"
)

type tokenMeter struct {
	noMeter
	tokens int
}

func (m *tokenMeter) Charge(u provider.Usage) { m.tokens += u.Tokens() }

func TestAChatIsMeteredAndFailsInWords(t *testing.T) {
	for api, c := range map[provider.API]struct{ sends, answer, done, refused, cut string }{
		provider.Anthropic: {`/v1/messages 2023-06-01 {"max_tokens":2048,"messages":[{"content":"ask","role":"user"},{"content":"reply","role":"assistant"},`,
			`{"type":"message","model":"m","content":[{"type":"text","text":"Hi."}],"stop_reason":%q,"usage":{"input_tokens":5,"output_tokens":2}}`,
			"end_turn", "refusal", "max_tokens"},
		provider.OpenAI: {`/v1/chat/completions  {"max_tokens":2048,"messages":[{"content":"rules","role":"system"},{"content":"ask","role":"user"},`,
			`{"model":"m","choices":[{"message":{"content":"Hi."},"finish_reason":%q}],"usage":{"prompt_tokens":5,"completion_tokens":2}}`,
			"stop", "content_filter", "length"},
		provider.Gemini: {`/v1beta/models/m:generateContent  {"contents":[{"parts":[{"text":"ask"}],"role":"user"},{"parts":[{"text":"reply"}],"role":"model"},`,
			`{"candidates":[{"content":{"parts":[{"text":"Hi."}]},"finishReason":%q}],"usageMetadata":{"promptTokenCount":5,"candidatesTokenCount":2}}`,
			"STOP", "SAFETY", "MAX_TOKENS"},
	} {
		for end, fails := range map[string]string{c.done: "", c.refused: "refused", c.cut: "token limit", "outage": "status 503"} {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if got := fmt.Sprint(r.URL.Path, " ", r.Header.Get("Anthropic-Version"), " ", string(body)); !strings.HasPrefix(got, c.sends) ||
					!strings.Contains(got, "rules") || !strings.HasSuffix(r.Header.Get(api.KeyHeader()), "made-up") {
					t.Errorf("%s was sent %s", api, got)
				}
				if end == "outage" {
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				fmt.Fprintf(w, c.answer, end)
			}))
			var meter tokenMeter
			reply, err := Chat(t.Context(), Target{API: api, Upstream: server.URL, Key: "made-up"}, &meter, "m", []string{"rules", "ask", "reply", "ask"})
			server.Close()
			if (reply == "Hi.") != (fails == "") || !strings.Contains(fmt.Sprint(err), fails) || (meter.tokens == 7) == (end == "outage") {
				t.Errorf("%s, %s: got %q and %v, for %d tokens", api, end, reply, err, meter.tokens)
			}
		}
	}
}
