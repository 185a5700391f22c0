// Package mockprovider is a model provider on loopback, for tests of the paid lane.
package mockprovider

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"reprobe/internal/provider"
)

// usual is the usage that an answer reports. Only Anthropic's has a write to the cache.
var usual = provider.Usage{Input: 10_000, CachedInput: 40_000, CacheWrite: 2_000, Output: 500}

// Call is a request for a model's answer.
type Call struct {
	Number int // from 1
	At     time.Time
	Key    string
	URL    string
	Header http.Header
	Body   string
}

// Model is the model that the call asks for.
func (c Call) Model() string {
	if _, rest, ok := strings.Cut(c.URL, "/models/"); ok {
		model, _, _ := strings.Cut(rest, ":")
		return model
	}
	var request struct{ Model string }
	_ = json.Unmarshal([]byte(c.Body), &request) // any other body names none
	return request.Model
}

// Reply is the answer to a call: a body as it stands, else a failure, else a shell command, else a text.
type Reply struct {
	Status  int
	Header  map[string]string
	Body    string // JSON, or a stream of events
	Command string
	Text    string
	// Model is the one that the answer names. The default is the one that was asked for.
	Model string
	// Stop is the reason for its end in the API's own word, such as "refusal", if that is not the usual one.
	Stop  string
	Usage provider.Usage // in place of the usual one
}

// Provider serves the Anthropic Messages, OpenAI Responses, Chat Completions and Gemini APIs.
type Provider struct {
	URL string // plain HTTP, for the relay

	mu     sync.Mutex
	script func(Call) Reply
	calls  []Call
}

// Start runs a provider until the test ends.
func Start(t testing.TB, script func(Call) Reply) *Provider {
	p := &Provider{script: script}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// SetScript changes how later calls are answered.
func (p *Provider) SetScript(script func(Call) Reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.script = script
}

// Calls lists the calls so far.
func (p *Provider) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

// formats are known by the last word of a call's path.
var formats = map[string]func(io.Writer, Call, Reply){"messages": anthropic, "responses": openAI, "completions": chat, "streamGenerateContent": gemini}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := formats[r.URL.Path[strings.LastIndexAny(r.URL.Path, "/:")+1:]]
	if answer == nil {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	key := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"),
		strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	p.mu.Lock()
	call := Call{Number: len(p.calls) + 1, At: time.Now(), Key: key, URL: r.URL.String(), Header: r.Header, Body: string(body)}
	p.calls = append(p.calls, call)
	script := p.script
	p.mu.Unlock()

	reply := script(call)
	w.Header().Set("Content-Type", "application/json")
	if reply.Status == 0 && !strings.HasPrefix(reply.Body, "{") {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	for name, value := range reply.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
	switch {
	case reply.Body != "":
		_, _ = io.WriteString(w, reply.Body)
	case reply.Status != 0:
		fail(w, reply)
	default:
		reply.Model = cmp.Or(reply.Model, call.Model())
		reply.Usage = cmp.Or(reply.Usage, usual)
		answer(w, call, reply)
	}
}
