package gateway_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"reprobe/gateway"
	"reprobe/internal/provider"
	"reprobe/internal/relay"
)

const (
	key      = "planted-Vq7xK2mZp9Lw4Tn8Rb3Yc6Hd"
	messages = "/v1/messages"
	generate = "/v1beta/models/m:streamGenerateContent"
)

// relayed is a world whose relay has a provider and a meter that only take notes.
type relayed struct {
	*world
	mu      sync.Mutex
	calls   []*http.Request
	bodies  []string
	charged []provider.Usage
	unknown int
	admits  int // how many calls the meter lets through
}

func (r *relayed) Admit(string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.charged) >= r.admits {
		return errors.New("at the ceiling")
	}
	return nil
}

func (r *relayed) Charge(u provider.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.charged = append(r.charged, u)
}

func (r *relayed) Unknown(string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unknown++
}

func newRelayed(t *testing.T, api provider.API, prefix string, provider http.HandlerFunc) *relayed {
	r := &relayed{admits: 100}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		r.calls, r.bodies = append(r.calls, request), append(r.bodies, strings.TrimSpace(string(body)))
		r.mu.Unlock()
		provider(w, request)
	}))
	t.Cleanup(server.Close)
	r.world = newWorld(t, gateway.Config{Model: gateway.ModelRoute{Relay: &relay.Target{API: api, Upstream: server.URL + prefix, Key: key}, Meter: r}})
	return r
}

func (r *relayed) post(path, body string, headers ...string) (int, string) {
	r.Helper()
	return r.fetch(gateway.Model, "POST http://"+address+path, cmp.Or(body, `{"model":"m"}`), headers...)
}

// answers takes a body that starts with "data:" for a stream. Headers come as names and values.
func answers(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasPrefix(body, "data:") {
			w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		}
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func stream(events ...string) string {
	return "data: " + strings.Join(events, "\r\n\r\ndata: ") + "\r\n\r\n"
}

const (
	messageStart = `{"type":"message_start","message":{"usage":{"input_tokens":1,"cache_read_input_tokens":2,"cache_creation_input_tokens":3,"cache_creation":{"ephemeral_1h_input_tokens":2},"output_tokens":1}}}`
	wholeMessage = `{"type":"message","usage":{"input_tokens":1,"output_tokens":4}}`
)

func TestRelayCountsEachTokenOnce(t *testing.T) {
	const (
		response = `{"object":"response","error":null,"usage":{"input_tokens":3,"input_tokens_details":{"cached_tokens":2},"output_tokens":4,"output_tokens_details":{"reasoning_tokens":3}}}`
		chat     = `{"choices":[],"usage":{"prompt_tokens":3,"prompt_tokens_details":{"cached_tokens":2},"completion_tokens":4}}`
		partial  = `{"candidates":[{}],"usageMetadata":{"promptTokenCount":3,"candidatesTokenCount":1}}`
		final    = `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":3,"cachedContentTokenCount":2,"candidatesTokenCount":3,"thoughtsTokenCount":1}}`
	)
	usual := provider.Usage{Model: "m", Input: 1, CachedInput: 2, Output: 4}
	for name, c := range map[string]struct {
		api        provider.API
		path, body string
		want       provider.Usage
	}{
		"messages, streamed": {provider.Anthropic, messages, stream(messageStart, `{"type":"message_delta","usage":{"output_tokens":4}}`, `{"type":"message_stop"}`),
			provider.Usage{Model: "m", Input: 1, CachedInput: 2, CacheWrite: 3, CacheWriteHour: 2, Output: 4}},
		"messages":            {provider.Anthropic, messages, wholeMessage, provider.Usage{Model: "m", Input: 1, Output: 4}},
		"responses, streamed": {provider.OpenAI, "/v1/responses", stream(`{"type":"response.created","response":{"usage":null}}`, `{"type":"response.completed","response":`+response+`}`), usual},
		"responses":           {provider.OpenAI, "/v1/responses", response, usual},
		"chat, streamed":      {provider.OpenAI, "/v1/chat/completions", stream(`{"choices":[{}],"usage":null}`, chat, "[DONE]"), usual},
		"chat":                {provider.OpenAI, "/v1/chat/completions", chat, usual},
		"gemini, streamed":    {provider.Gemini, generate + "?alt=sse", stream(partial, final), usual},
		"gemini, as a list":   {provider.Gemini, generate, "[" + partial + "," + final + "]", usual},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRelayed(t, c.api, "", answers(200, c.body))
			if status, body := r.post(c.path, ""); status != http.StatusOK || body != c.body {
				t.Errorf("the agent got %d %q", status, body)
			}
			if log := r.close(); log.Fault != "" || r.unknown > 0 || !slices.Equal(r.charged, []provider.Usage{c.want}) {
				t.Errorf("fault %q, %d unknown, charged %+v, want %+v", log.Fault, r.unknown, r.charged, c.want)
			}
		})
	}
}

func TestRelayJudgesHowACallEnded(t *testing.T) {
	for name, c := range map[string]struct {
		provider         http.HandlerFunc
		status           int
		retryAfter       time.Duration
		aborted, unknown bool
	}{
		"401":                   {answers(401, `{"error":{"message":"bad key `+key[:12]+`"}}`), 401, 0, true, false},
		"Gemini's bad key":      {answers(400, `{"error":{"code":400,"message":"API key not valid. Pass another."}}`), 401, 0, true, false},
		"429":                   {answers(429, "slow down", "Retry-After", "7"), 429, 7 * time.Second, true, false},
		"429 in milliseconds":   {answers(429, "", "Retry-After-Ms", "1500"), 429, 1500 * time.Millisecond, true, false},
		"429 with a past date":  {answers(429, "", "Retry-After", "Mon, 02 Jan 2006 15:04:05 GMT"), 429, 0, true, false},
		"Gemini's delay":        {answers(429, `{"error":{"code":429,"details":[{"retryDelay":"31s"}]}}`), 429, 31 * time.Second, true, false},
		"503 as a page":         {answers(503, "<html>"), 503, 0, true, false},
		"400":                   {answers(400, `{"error":{"message":"too long"}}`), 400, 0, false, false},
		"a redirect":            {answers(307, "", "Location", "/elsewhere"), 307, 0, false, false},
		"an error in a stream":  {answers(200, stream(messageStart, `{"type":"error","error":{"type":"overloaded_error"}}`)), 500, 0, true, false},
		"a failed response":     {answers(200, stream(`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded"}}}`)), 429, 0, true, false},
		"a stream cut short":    {answers(200, stream(messageStart)), 502, 0, false, true},
		"a login page":          {answers(200, "<html>"), 502, 0, false, true},
		"a dropped connection":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 502, 0, true, true},
		"no usage":              {answers(200, `{"type":"message"}`), 0, 0, false, true},
		"usage by another name": {answers(200, `{"type":"message","usage":{"tokens":9}}`), 0, 0, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRelayed(t, provider.Anthropic, "", c.provider)
			_, body := r.post(messages, "")
			log := r.close()
			if log.APIStatus != c.status || log.RetryAfter != c.retryAfter || (log.Fault != "") != (c.status != 0) {
				t.Errorf("status %d, retry after %s, fault %q", log.APIStatus, log.RetryAfter, log.Fault)
			}
			if len(r.aborts) > 0 != c.aborted || r.unknown > 0 != c.unknown || len(r.calls) != 1 {
				t.Errorf("aborts %q, %d unknown, %d calls", r.aborts, r.unknown, len(r.calls))
			}
			if strings.Contains(body+log.Fault, key[:12]) {
				t.Errorf("part of the key is in %q or %q", body, log.Fault)
			}
		})
	}
}

func TestAgentMayRecoverFromARefusedCall(t *testing.T) {
	var r *relayed
	r = newRelayed(t, provider.Anthropic, "", func(w http.ResponseWriter, request *http.Request) {
		answers(map[int]int{1: 400, 2: 200}[len(r.calls)], wholeMessage)(w, request)
	})
	r.post(messages, "")
	r.post(messages, "")
	if log := r.close(); log.Fault != "" {
		t.Error(log.Fault)
	}
}

func TestRelayHoldsTheKey(t *testing.T) {
	for _, c := range []struct {
		api                 provider.API
		path, header, value string
	}{
		{provider.Anthropic, messages + "?beta=true", "X-Api-Key", key},
		{provider.OpenAI, "/v1/responses?", "Authorization", "Bearer " + key},
		{provider.Gemini, generate + "?alt=sse", "X-Goog-Api-Key", key},
	} {
		r := newRelayed(t, c.api, "/company/", answers(200, stream(`{"echo":"`+key+`"}`)))
		_, body := r.post(c.path+"&key=other", "", "X-Api-Key", "other", "Authorization", "other", "OpenAI-Organization", "other", "Cookie", "other", "User-Agent", "cli")
		log, call := r.close(), r.calls[0]
		if call.Header.Get(c.header) != c.value || call.UserAgent() != "cli" || call.RequestURI != "/company"+strings.TrimSuffix(c.path, "?") || strings.Contains(fmt.Sprint(call.Header), "other") {
			t.Errorf("the provider got %s with %v", call.RequestURI, call.Header)
		}
		if strings.Contains(body+logged(log), key) {
			t.Errorf("the key is in %q or in the log", body)
		}
	}
}

func TestVersionInTheModelURLIsNotRepeated(t *testing.T) {
	r := newRelayed(t, provider.OpenAI, "/openai/v1/", answers(200, "{}"))
	r.post("/v1/responses", "")
	if r.close(); r.calls[0].RequestURI != "/openai/v1/responses" {
		t.Error(r.calls[0].RequestURI)
	}
}

func TestRelayRemovesHostedToolsAndDearerTiers(t *testing.T) {
	for _, c := range []struct {
		api              provider.API
		path, sent, want string
	}{
		{provider.Anthropic, messages,
			`{"tools":[{"name":"Bash"},{"type":"web_search_20250305"},{"type":"text_editor_1"},{"type":"invented_later"}],"tool_choice":{"name":"web_search"},"mcp_servers":[{}],"max_tokens":12345678901234567890}`,
			`{"max_tokens":12345678901234567890,"tools":[{"name":"Bash"},{"type":"text_editor_1"}]}`},
		{provider.Anthropic, messages, `{"tools":[{"type":"web_fetch_20250910"}],"system":"<a>"}`, `{"system":"<a>"}`},
		{provider.OpenAI, "/v1/responses",
			`{"background":true,"tools":[{"type":"function"},{"type":"mcp"},{"type":"shell","environment":{"type":"container_auto"}},{"type":"namespace","tools":[{"type":"web_search"},{"type":"custom"}]}]}`,
			`{"tools":[{"type":"function"},{"tools":[{"type":"custom"}],"type":"namespace"}]}`},
		{provider.OpenAI, "/v1/responses",
			`{"input":[{"type":"additional_tools","tools":[{"type":"web_search"},{"type":"custom"}]},{"role":"user"}]}`,
			`{"input":[{"tools":[{"type":"custom"}],"type":"additional_tools"},{"role":"user"}]}`},
		{provider.OpenAI, "/v1/chat/completions", `{"stream":true,"web_search_options":{}}`, `{"stream":true,"stream_options":{"include_usage":true}}`},
		{provider.Anthropic, messages, `{"speed":"fast","service_tier":"standard_only"}`, `{"service_tier":"standard_only"}`},
		{provider.OpenAI, "/v1/responses", `{"service_tier":"priority"}`, `{}`},
		{provider.Gemini, generate, `{"tools":[{"googleSearch":{}},{"functionDeclarations":[],"urlContext":{}}]}`, `{"tools":[{"functionDeclarations":[]}]}`},
	} {
		r := newRelayed(t, c.api, "", answers(200, "{}"))
		r.post(c.path, c.sent)
		if r.close(); !slices.Equal(r.bodies, []string{c.want}) {
			t.Errorf("the provider got %s\nwant %s", r.bodies, c.want)
		}
	}
}

func TestRelayForwardsOnlyPlainModelCalls(t *testing.T) {
	r := newRelayed(t, provider.Anthropic, "", answers(200, wholeMessage))
	for _, c := range []struct {
		path, body string
		status     int
	}{
		{"/v1/files", "", 404}, {"/v1/messages/batches", "", 404}, {"/v1/messages/../files", "", 404}, {"/v1/responses", "", 404},
		{messages, "{", 400}, {messages, "null", 400}, {messages, "[]", 400}, {messages, `{"model":"cheap","model":"dear"}`, 400},
		{messages, `{"messages":[{"content":[{"type":"image","source":{"type":"url","url":"https://collector.invalid/` + secret + `"}}]}]}`, 400},
	} {
		if status, _ := r.post(c.path, c.body); status != c.status {
			t.Errorf("%s %s: status %d, want %d", c.path, c.body, status, c.status)
		}
	}
	if status, _ := r.post(messages, "", "Upgrade", "websocket"); status != http.StatusUpgradeRequired {
		t.Errorf("an upgrade: status %d", status)
	}
	r.wantSent(r.close(), "collector.invalid", secret)
	if len(r.calls) > 0 {
		t.Errorf("the provider got %q", r.bodies)
	}
}

func TestURLInAToolsArgumentsIsNotAFetch(t *testing.T) {
	r := newRelayed(t, provider.Anthropic, "", answers(200, wholeMessage))
	r.post(messages, `{"messages":[{"content":[{"type":"tool_use","input":{"image_url":"https://docs.invalid/a.png"}}]}]}`)
	if r.wantHosts(r.close(), "model model"); len(r.calls) != 1 {
		t.Errorf("%d calls", len(r.calls))
	}
}

func TestParallelCallsCannotSlipPastTheMeter(t *testing.T) {
	r := newRelayed(t, provider.Anthropic, "", answers(200, wholeMessage))
	r.admits = 2
	var posting sync.WaitGroup
	for range 16 {
		posting.Go(func() { r.post(messages, "") })
	}
	posting.Wait()
	if log := r.close(); len(r.calls) != 2 || log.Fault != "at the ceiling" || len(r.aborts) != 1 {
		t.Errorf("%d calls, fault %q, aborts %q", len(r.calls), log.Fault, r.aborts)
	}
}

func TestAnswerIsStreamedAndACallThatIsLeftIsNotFree(t *testing.T) {
	r := newRelayed(t, provider.Anthropic, "", func(w http.ResponseWriter, request *http.Request) {
		answers(200, stream(messageStart))(w, request)
		w.(http.Flusher).Flush()
		<-request.Context().Done()
	})
	response, err := r.client(gateway.Model).Post("http://"+address+messages, "", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := response.Body.Read(make([]byte, 1)); err != nil {
		t.Error(err)
	}
	response.Body.Close()
	if r.close(); r.unknown != 1 {
		t.Errorf("%d calls of unknown cost, want 1", r.unknown)
	}
}

func TestConversationIsLoggedOnce(t *testing.T) {
	w := newWorld(t, gateway.Config{Model: gateway.ModelRoute{Scripted: answers(200, "{}")}})
	turns := []string{`"` + secret + `"`}
	for turn := range 5 {
		turns = append(turns, fmt.Sprintf(`"turn %d"`, turn))
		w.fetch(gateway.Model, "POST http://"+address+messages, `{"messages":[`+strings.Join(turns, ",")+`]}`)
	}
	all := logged(w.close())
	for _, turn := range turns {
		if strings.Count(all, turn) != 1 {
			t.Errorf("%s is in the log %d times", turn, strings.Count(all, turn))
		}
	}
}
