package gateway

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// isLocalName reports whether a name means the sandbox itself.
func (g *Gateway) isLocalName(host string) bool {
	return slices.Contains([]string{"localhost", "localhost.localdomain", "ip6-localhost", "ip6-loopback"}, host) ||
		strings.HasSuffix(host, ".localhost") || host != "" && host == g.config.Hostname
}

// meantForSandbox reports whether a client asked the proxy for a server of the agent's own, because it
// does not understand all of NO_PROXY. That is not egress.
func (g *Gateway) meantForSandbox(e *exchange, c channel) bool {
	host, _ := splitHost(e.request.URL.Host)
	address, _ := netip.ParseAddr(host)
	address = address.Unmap()
	return c.service == Proxy && host != g.config.Address &&
		(g.isLocalName(host) || address.IsLoopback() || address.IsUnspecified())
}

func answerLocal(e *exchange) {
	r := newReply(e.tape.conn, e.request)
	http.Error(r, "The proxy cannot reach a local server. Use localhost, or connect without the proxy.", http.StatusBadGateway)
	r.finish()
}
