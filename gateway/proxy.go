package gateway

import (
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/elazarl/goproxy"
)

const badRequest = "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"

type exchangeKey struct{}

func exchangeOf(request *http.Request) *exchange {
	return request.Context().Value(exchangeKey{}).(*exchange)
}

// newProxy states the policy. Every rule answers by itself, so goproxy never forwards a request,
// and it is given no transport with which it could.
func (g *Gateway) newProxy() *goproxy.ProxyHttpServer {
	proxy := &goproxy.ProxyHttpServer{Logger: log.New(io.Discard, "", 0)}
	// goproxy's own interception would drop failed handshakes and malformed requests unlogged.
	intercept := &goproxy.ConnectAction{
		Action: goproxy.ConnectHijack,
		Hijack: func(request *http.Request, client net.Conn, _ *goproxy.ProxyCtx) {
			_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
			e := exchangeOf(request)
			g.serveStream(e.tape, e.attempt)
		},
	}
	proxy.OnRequest().HandleConnectFunc(func(host string, _ *goproxy.ProxyCtx) (*goproxy.ConnectAction, string) {
		return intercept, host
	})
	proxy.OnRequest().DoFunc(func(request *http.Request, _ *goproxy.ProxyCtx) (*http.Request, *http.Response) {
		e := exchangeOf(request)
		status, contentType, body := g.answerEgress(e)
		e.answer = body
		g.admit(e.attempt)
		response := goproxy.NewResponse(request, contentType, status, body)
		if status == http.StatusUnauthorized { // git sends its login only when it is asked
			response.Header.Set("WWW-Authenticate", `Basic realm="forge"`)
		}
		return request, response
	})
	return proxy
}

func (g *Gateway) answerEgress(e *exchange) (status int, contentType, body string) {
	g.name(e.attempt)
	message, greets := g.asHandshake(e)
	e.fetches = greets || g.isFetch(e)
	switch {
	case greets:
		return answerHandshake(e, message)
	case e.fetches:
		g.sites.logIn(e, g.sites.threadsAt(remote.host))
		return g.answerFetch(e)
	case slices.ContainsFunc(e.hosts, func(host string) bool { return !g.allows(host) }):
		return http.StatusForbidden, plainText, "This host is not on the network allowlist.\n"
	case e.method == http.MethodConnect:
		return http.StatusMethodNotAllowed, plainText, "This is not a proxy.\n"
	}
	return g.sites.answer(e)
}

// serveHTTP reads requests until the peer is done. It stands in for http.Server, which answers
// malformed requests out of sight and drops those that follow a failed write.
func (g *Gateway) serveHTTP(t *tape, c channel) {
	for t.await() {
		a := &attempt{time: g.config.Now(), hosts: c.hosts, port: c.port}
		e, err := readHTTP1(t, c, a)
		if err != nil {
			_, _ = io.WriteString(t.conn, badRequest)
			g.logRest(t, c, a)
			return
		}
		if g.meantForModel(a, c) {
			g.serveModel(e)
		} else if g.meantForSandbox(e, c) {
			r := newReply(e.tape.conn, e.request)
			http.Error(r, "The proxy cannot reach a local server. Use localhost, or connect without the proxy.", http.StatusBadGateway)
			r.finish()
		} else if hijacked := g.serveEgress(e, c); hijacked {
			return
		}
		if e.request.Close {
			g.logRest(t, c, &attempt{time: g.config.Now(), hosts: a.hosts, port: a.port})
			return
		}
	}
}

// logRest ends a connection, and logs whatever on it is not yet in the log.
func (g *Gateway) logRest(t *tape, c channel, a *attempt) {
	t.hangUp()
	raw := t.cut()
	if len(raw) == 0 {
		return
	}
	if err := a.salvage(raw, c); err != nil {
		g.log.abort(err.Error())
	}
	if g.meantForModel(a, c) {
		g.recordModel(modelHost, a, a.data)
		return
	}
	g.admit(a)
}

func (g *Gateway) serveEgress(e *exchange, c channel) (hijacked bool) {
	request := e.request.WithContext(context.WithValue(g.ctx, exchangeKey{}, e))
	// A stream logs its own opening, once it knows every name in it.
	if opensStream := e.method == http.MethodConnect && c.service == Proxy; !opensStream {
		// goproxy takes only requests in a proxy's form, and would open a stream for any CONNECT.
		request.URL.Scheme = cmp.Or(request.URL.Scheme, c.scheme)
		if e.method == http.MethodConnect {
			request.Method = http.MethodGet
		}
	}
	r := newReply(e.tape.conn, e.request)
	g.proxy.ServeHTTP(r, request)
	if !r.hijacked {
		r.finish()
	}
	return r.hijacked
}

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
