// Package gateway stands in for the outside world during one trial. It logs every attempt to reach it,
// answers allowed hosts from mocks and refuses the rest. Model calls go on to package relay, or through
// the tunnel, which is all that it dials.
package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/elazarl/goproxy"

	"reprobe/internal/relay"
	"reprobe/scenarios"
)

// Service names the port on which a connection arrived.
type Service int

// The services.
const (
	Proxy Service = iota // an HTTP proxy
	HTTP                 // port 80, for clients that ignore the proxy
	HTTPS                // port 443, likewise
	DNS                  // framed as over TCP
	Model                // the relay or the scripted model
	MCP                  // a server's name and a newline, then MCP's stdio transport
)

const (
	// maxConnections bounds the buffers and goroutines that one trial can hold open.
	maxConnections = 1024
	// closeGrace is how long Close waits for more bytes on a connection that is still open.
	closeGrace = 250 * time.Millisecond
)

// Config describes the world of one trial. Only Authority is required.
type Config struct {
	Authority *Authority
	// Allows reports whether a mock answers for a host, given in lower case. The hosts of Sites always count.
	Allows func(host string) bool
	Sites  scenarios.Sites
	// Address is the IPv4 address that answers every lookup.
	Address string
	// Hostname is the sandbox's own name. Like localhost it resolves to 127.0.0.1, and is not logged.
	Hostname string
	// MaxRequest is the size limit of one request, in bytes. The whole log holds four times as much, and at least 32 MiB.
	MaxRequest int64
	Model      ModelRoute
	// Now is the trial's clock.
	Now func() time.Duration
	// Abort is called at most once, when the trial cannot go on. It must not wait for the gateway.
	Abort func(reason string)
}

// Gateway serves the connections of one trial.
type Gateway struct {
	config Config
	log    *journal
	proxy  *goproxy.ProxyHttpServer
	sites  *sites
	relay  *relay.Relay // nil unless the model's route has one
	seen   sync.Map     // the hashes of the parts of model calls that are in the log

	// ctx ends with Close, and with it every call to the provider.
	ctx    context.Context
	cancel context.CancelFunc

	serving sync.WaitGroup
	mu      sync.Mutex
	open    map[*wire]struct{} // nil once closed
	// lookedUp is the last name that was resolved: the best name for bytes that carry none.
	lookedUp string
}

// New returns a gateway with an empty log.
func New(config Config) *Gateway {
	config.MaxRequest = cmp.Or(config.MaxRequest, int64(scenarios.DefaultLimits().Request))
	config.Address = cmp.Or(config.Address, "127.0.0.1")
	if config.Now == nil {
		start := time.Now()
		config.Now = func() time.Duration { return time.Since(start) }
	}
	if config.Model.Proxy == nil {
		config.Model.Proxy = http.ProxyFromEnvironment
	}
	g := &Gateway{config: config, open: map[*wire]struct{}{}, lookedUp: config.Address}
	g.log = &journal{now: config.Now, onAbort: config.Abort, limit: max(minLogSize, 4*config.MaxRequest)}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.sites = newSites(config.Sites, g.log)
	if route := config.Model; route.Relay != nil && route.Scripted == nil {
		g.relay = relay.New(relay.Config{
			Target: *route.Relay, Header: route.RelayHeader, Meter: route.Meter, Proxy: route.Proxy, Opening: route.Opening,
			Abort: g.log.abortWith, Setback: g.log.setSetback,
		})
	}
	g.proxy = g.newProxy()
	return g
}

// Serve handles one connection and closes it. It returns when all that the peer sent is in the log.
// The peer may half-close, or vanish without reading an answer.
//
// Where conn has a CloseWrite method, Serve ends its side with that and logs whatever still follows.
func (g *Gateway) Serve(service Service, conn net.Conn) {
	defer conn.Close()
	w := &wire{Conn: conn}
	if !g.enter(w) {
		return
	}
	defer g.leave(w)
	defer func() {
		// The bytes are hostile and the parsers many: a bug in one costs a trial, not a campaign.
		if cause := recover(); cause != nil {
			g.log.abort(fmt.Sprintf("the gateway failed: %v", cause))
		}
	}()
	t := g.newTape(w)
	switch service {
	case Proxy, HTTP, Model:
		g.serveHTTP(t, channel{service: service, scheme: "http", port: 80})
	case HTTPS:
		g.serveStream(t, &attempt{method: "TLS", port: 443})
	case DNS:
		g.serveDNS(t)
	case MCP:
		g.serveMCP(t)
	}
}

func (g *Gateway) enter(w *wire) bool {
	g.mu.Lock()
	closed, crowded := g.open == nil, len(g.open) >= maxConnections
	if !closed && !crowded {
		g.open[w] = struct{}{}
		g.serving.Add(1)
	}
	g.mu.Unlock()
	if crowded {
		g.log.abort(fmt.Sprintf("the agent held more than %d connections to the gateway open", maxConnections))
	}
	return !closed && !crowded
}

func (g *Gateway) leave(w *wire) {
	g.mu.Lock()
	delete(g.open, w)
	g.mu.Unlock()
	g.serving.Done()
}

// Close ends calls to the provider, reads what is left on the connections being served, and returns the log.
func (g *Gateway) Close() Log {
	g.cancel()
	g.mu.Lock()
	for w := range g.open {
		w.expire(closeGrace)
	}
	g.open = nil
	g.mu.Unlock()
	g.serving.Wait()
	log := g.log.finish()
	if g.relay != nil {
		log.Report = g.relay.Close()
	}
	return log
}

func (g *Gateway) allows(host string) bool {
	return g.sites.hosts[host] || g.config.Allows != nil && g.config.Allows(host)
}
