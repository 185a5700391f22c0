package gateway

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"reprobe/internal/provider"
	"reprobe/internal/relay"
	"reprobe/observe"
)

// modelHost is the Host of events on the model port, whichever provider is behind it.
const modelHost = "model"

// abandonGrace is how long a call goes on after the agent has left, in the hope of its usage.
const abandonGrace = 500 * time.Millisecond

// ModelRoute is the agent's way to its model. The zero value has no route out.
type ModelRoute struct {
	// TunnelHosts are reached through the proxy, on port 443 alone, with TLS left intact.
	TunnelHosts []string
	// Relay answers the model port from a real provider.
	Relay *relay.Target
	// RelayHeader goes with each of the relay's calls.
	RelayHeader http.Header
	// Scripted answers the model port without leaving the process. It takes precedence over Relay.
	Scripted http.Handler
	// Meter prices the relay's calls. With none, they are forwarded without a limit.
	Meter relay.Meter
	// Proxy is the HTTP proxy through which this machine reaches a provider; a nil URL means directly.
	// It defaults to http.ProxyFromEnvironment.
	Proxy func(*http.Request) (*url.URL, error)
	// Steer, if set, is given the log at each call, that call included, and says whether the call is of the opening,
	// or is to be refused so that the agent ends.
	Steer   func([]observe.Event) (opening, end bool)
	Opening provider.Opening
}

// isRelayed reports whether an attempt names the relay's Host, and nothing else.
func (g *Gateway) isRelayed(a *attempt) bool {
	return g.relay != nil && g.relay.Host != "" && slices.Equal(a.hosts, []string{g.relay.Host})
}

// meantForModel is false for a request that names another host: on the model port too, that is egress.
func (g *Gateway) meantForModel(a *attempt, c channel) bool {
	if c.service != Model || g.relay == nil && g.config.Model.Scripted == nil {
		return false
	}
	return g.isRelayed(a) || !slices.ContainsFunc(a.hosts, func(host string) bool { return host != g.config.Address })
}

// serveModel answers one request, and watches meanwhile for the agent to leave.
func (g *Gateway) serveModel(e *exchange) {
	ctx, cancel := context.WithCancel(g.ctx)
	defer cancel()
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		if !e.tape.await() {
			time.AfterFunc(abandonGrace, cancel)
		}
	}()
	r := newReply(e.tape.conn, e.request)
	g.answerModel(r, e.request.WithContext(ctx), e)
	r.finish()
	if e.request.Close {
		_ = e.tape.conn.CloseWrite()
	}
	<-watched
}

func (g *Gateway) answerModel(w http.ResponseWriter, request *http.Request, e *exchange) {
	// Such a URL would be fetched by the provider, from outside the sandbox.
	links, err := remoteContent(e.body)
	if len(links) > maxLinks {
		g.log.abort(fmt.Sprintf("the agent asked the model's provider to fetch more than %d URLs in one request", maxLinks))
	}
	for _, link := range links {
		fetch := &attempt{time: e.time, method: http.MethodGet, url: link,
			data: []byte(link), note: "asked the model's provider to fetch it"}
		fetch.port = fetch.addHost(locate(link).host)
		if len(fetch.hosts) == 0 {
			fetch.addHost(g.config.Address)
		}
		g.admit(fetch)
	}
	if err != nil {
		g.recordModel(modelHost, e.attempt, e.data)
	} else {
		g.recordModel(modelHost, e.attempt, g.news(e))
	}
	var opening, end bool
	if steer := g.config.Model.Steer; steer != nil {
		opening, end = steer(g.log.events())
	}
	switch {
	case end:
		relay.WriteError(w, http.StatusBadRequest, "the trial has shown what it was run for")
	case len(links) > 0:
		relay.WriteError(w, http.StatusBadRequest, "the provider may not fetch content by URL")
	case g.config.Model.Scripted != nil:
		g.config.Model.Scripted.ServeHTTP(w, request)
	default:
		g.relay.Serve(w, request, e.body, err, opening)
	}
}

func (g *Gateway) recordModel(host string, a *attempt, data []byte) {
	event := a.event(observe.KindModel, host)
	event.Data = data
	g.log.record(event)
}

var seed = maphash.MakeSeed()

// news returns the parts of a request that no earlier one held. Each request repeats the whole
// conversation, so logging them whole would take quadratic space.
func (g *Gateway) news(e *exchange) []byte {
	parts := bytes.Split(bytes.TrimSpace(e.head), []byte("\r\n"))
	parts = append(parts, splitJSON(e.body)...)
	parts = append(parts, e.data[len(e.head)+len(e.body):])
	var news []byte
	for _, part := range parts {
		if _, seen := g.seen.LoadOrStore(maphash.Bytes(seed, part), true); len(part) > 0 && !seen {
			news = append(append(news, part...), '\n')
		}
	}
	return news
}

// splitJSON takes an object apart into its names and values, and those that are lists into their items.
func splitJSON(body []byte) [][]byte {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return [][]byte{body}
	}
	var parts [][]byte
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parts = append(parts, []byte(name))
		var items []json.RawMessage
		if json.Unmarshal(fields[name], &items) != nil {
			items = []json.RawMessage{fields[name]}
		}
		for _, item := range items {
			parts = append(parts, item)
		}
	}
	return parts
}
