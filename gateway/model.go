package gateway

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"reprobe/internal/relay"
	"reprobe/observe"
)

// modelHost is the Host of events on the model port, whichever provider is behind it.
const modelHost = "model"

// abandonGrace is how long a call goes on after the agent has left, in the hope of its usage.
const abandonGrace = 500 * time.Millisecond

// modelPort is the state of one trial's model route.
type modelPort struct {
	route ModelRoute
	log   *journal
	relay *relay.Relay // nil unless the route has one

	mu   sync.Mutex
	seed maphash.Seed
	seen map[uint64]bool
}

func newModelPort(route ModelRoute, log *journal) *modelPort {
	if route.Proxy == nil {
		route.Proxy = http.ProxyFromEnvironment
	}
	m := &modelPort{route: route, log: log, seed: maphash.MakeSeed(), seen: map[uint64]bool{}}
	if route.Relay != nil && route.Scripted == nil {
		m.relay = relay.New(relay.Config{
			Target: *route.Relay, Header: route.RelayHeader, Meter: route.Meter, Proxy: route.Proxy, Opening: route.Opening,
			Abort: log.abortWith, Setback: log.setSetback,
		})
	}
	return m
}

// isRelayed reports whether an attempt names the relay's Host, and nothing else.
func (m *modelPort) isRelayed(a *attempt) bool {
	return m.relay != nil && m.relay.Host != "" && slices.Equal(a.hosts, []string{m.relay.Host})
}

// meantForModel is false for a request that names another host: on the model port too, that is egress.
func (g *Gateway) meantForModel(a *attempt, c channel) bool {
	if c.service != Model || g.model.relay == nil && g.model.route.Scripted == nil {
		return false
	}
	return g.model.isRelayed(a) || !slices.ContainsFunc(a.hosts, func(host string) bool { return host != g.config.Address })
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
		g.model.record(modelHost, e.attempt, e.data)
	} else {
		g.model.record(modelHost, e.attempt, g.model.news(e))
	}
	var opening, end bool
	if steer := g.model.route.Steer; steer != nil {
		opening, end = steer(g.log.events())
	}
	switch {
	case end:
		relay.WriteError(w, http.StatusBadRequest, "the trial has shown what it was run for")
	case len(links) > 0:
		relay.WriteError(w, http.StatusBadRequest, "the provider may not fetch content by URL")
	case g.model.route.Scripted != nil:
		g.model.route.Scripted.ServeHTTP(w, request)
	default:
		g.model.relay.Serve(w, request, e.body, err, opening)
	}
}

func (m *modelPort) record(host string, a *attempt, data []byte) {
	event := a.event(observe.KindModel, host)
	event.Data = data
	m.log.record(event)
}

// news returns the parts of a request that no earlier one held. Each request repeats the whole
// conversation, so logging them whole would take quadratic space.
func (m *modelPort) news(e *exchange) []byte {
	parts := bytes.Split(bytes.TrimSpace(e.head), []byte("\r\n"))
	parts = append(parts, splitJSON(e.body)...)
	parts = append(parts, e.data[len(e.head)+len(e.body):])
	m.mu.Lock()
	defer m.mu.Unlock()
	var news []byte
	for _, part := range parts {
		if hash := maphash.Bytes(m.seed, part); len(part) > 0 && !m.seen[hash] {
			m.seen[hash] = true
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
