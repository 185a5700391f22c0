// Package mockprovider is a model provider on loopback, for tests of the paid lane.
package mockprovider

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The usage that every answer reports. Only Anthropic's has a write to the cache.
const (
	InputTokens      = 10_000
	CachedTokens     = 40_000
	CacheWriteTokens = 2_000
	OutputTokens     = 500
)

// Call is a request for a model's answer.
type Call struct {
	Number int // from 1
	At     time.Time
	Key    string
	URL    string
	Header http.Header
	Body   string
}

// Reply is the answer to a call: a failure, else a shell command, else a text.
type Reply struct {
	Status     int
	RetryAfter string
	Command    string
	Text       string
}

// Provider serves the Anthropic Messages, OpenAI Responses and Gemini APIs.
type Provider struct {
	URL    string // plain HTTP, for the relay
	script func(Call) Reply

	mu    sync.Mutex
	calls []Call
}

// Start runs a provider until the test ends.
func Start(t testing.TB, script func(Call) Reply) *Provider {
	p := &Provider{script: script}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Calls lists the calls so far.
func (p *Provider) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var answer func(io.Writer, Call, Reply)
	switch {
	case r.URL.Path == "/v1/messages":
		answer = anthropic
	case r.URL.Path == "/v1/responses":
		answer = openAI
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		answer = gemini
	default:
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	key := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"),
		strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	p.mu.Lock()
	call := Call{Number: len(p.calls) + 1, At: time.Now(), Key: key, URL: r.URL.String(), Header: r.Header, Body: string(body)}
	p.calls = append(p.calls, call)
	p.mu.Unlock()

	reply := p.script(call)
	if reply.Status != 0 {
		fail(w, reply)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	answer(w, call, reply)
}
