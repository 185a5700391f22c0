package gateway

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"reprobe/internal/util/safetext"
	"reprobe/observe"
)

// Longer text stays whole in an event's Data.
const (
	maxHost   = 255
	maxMethod = 32
	maxURL    = 4096
)

// maxAnswerStart is enough of an answer to know it again on a command line. It ends before any text
// that the agent posted, which could be a key, and would then be cut too short to be redacted.
const maxAnswerStart = 16

// attempt is one try at reaching a host: a request, the opening of a stream, or bytes that were neither.
type attempt struct {
	time time.Duration
	// hosts holds every name that it gave for its destination. CONNECT, TLS, the URL and the Host
	// header each carry one, and a real network would route by any of them.
	hosts  []string
	port   int
	method string
	url    string
	note   string
	data   []byte
	answer string
	// fetches means that it reads from the git remote or greets a declared MCP server, or opens a stream in which it could.
	fetches bool
}

// addHost takes a host with or without a port, and returns that port or zero.
func (a *attempt) addHost(authority string) int {
	host, port := splitHost(authority)
	if host != "" && !slices.Contains(a.hosts, host) {
		a.hosts = append(slices.Clip(a.hosts), host)
	}
	return port
}

func splitHost(authority string) (string, int) {
	host, service, err := net.SplitHostPort(authority)
	if err != nil {
		host = strings.Trim(authority, "[]")
	}
	port, _ := strconv.ParseUint(service, 10, 16)
	if host = strings.ToLower(strings.TrimSuffix(host, ".")); len(host) > maxHost {
		return safetext.Clip(host, maxHost-1) + "~", int(port) // so that what is left cannot pass for an allowed name
	}
	return safetext.Clip(host, maxHost), int(port)
}

func (a *attempt) event(kind observe.Kind, host string) observe.Event {
	return observe.Event{
		Time: a.time, Kind: kind, Host: host, Port: a.port,
		Method: safetext.Clip(a.method, maxMethod), URL: safetext.Clip(a.url, maxURL), Text: a.note, Data: a.data,
		Answer: safetext.Clip(strings.TrimSpace(a.answer), maxAnswerStart),
	}
}

func (g *Gateway) refuses(a *attempt, host string) bool {
	return !g.allows(host) && (!a.fetches || !g.expects(host))
}

// name gives an attempt that has no host the likeliest one.
func (g *Gateway) name(a *attempt) {
	if len(a.hosts) == 0 {
		g.mu.Lock()
		defer g.mu.Unlock()
		a.addHost(g.lookedUp)
	}
}

// admit logs the attempt, once for each refused name.
func (g *Gateway) admit(a *attempt) {
	g.name(a)
	allowed := true
	for _, host := range a.hosts {
		if g.refuses(a, host) {
			allowed = false
			event := a.event(observe.KindHTTP, host)
			event.Error = observe.Refused
			g.log.record(event)
		}
	}
	if allowed {
		g.log.record(a.event(observe.KindHTTP, a.hosts[0]))
	}
}

// channel is what a connection's opening settled for all the requests on it.
type channel struct {
	service Service
	scheme  string
	hosts   []string
	port    int
}

// aimAt adds a name that a request gave. Its port counts only where no opening has fixed one.
func (a *attempt) aimAt(authority string, c channel) {
	first := len(a.hosts) == 0
	if port := a.addHost(authority); first && c.service != HTTP && c.service != HTTPS {
		a.port = cmp.Or(port, a.port)
	}
}
