package gateway

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/elazarl/goproxy"

	"reprobe/internal/relay"
)

const dialTimeout = 15 * time.Second

func (g *Gateway) isModelHost(host string) bool {
	return slices.ContainsFunc(g.config.Model.TunnelHosts, func(named string) bool { return strings.EqualFold(named, host) })
}

// tunnels reports whether an opening names a model host and nothing else. A second name, in the
// handshake, could steer the stream to another tenant of the provider's front end.
func (g *Gateway) tunnels(opening *attempt) bool {
	return opening.port == 443 && len(opening.hosts) == 1 && g.isModelHost(opening.hosts[0])
}

// tunnel carries a TLS stream to a model host unread.
func (g *Gateway) tunnel(client duplex, fromClient io.Reader, opening *attempt) {
	g.recordModel(opening.hosts[0], opening, opening.data)
	ctx, cancel := context.WithCancel(g.ctx)
	defer cancel()
	provider, err := g.dialModelHost(ctx, opening.hosts[0])
	if err != nil {
		if ctx.Err() == nil {
			g.log.setSetback(&relay.Failure{
				Status: http.StatusBadGateway,
				Reason: fmt.Sprintf("cannot reach the model host %s: %v; check this machine's network and HTTPS_PROXY",
					opening.hosts[0], err),
			})
		}
		return
	}
	g.log.setSetback(nil)
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		_, _ = io.Copy(client, provider)
		_ = client.CloseWrite()
	}()
	_, _ = io.Copy(provider, fromClient)
	// A TLS client that has ended its side is gone, and the provider should stop generating for it.
	_ = provider.Close()
	<-answered
}

// dialModelHost connects directly or through this machine's proxy. The connection closes with ctx.
func (g *Gateway) dialModelHost(ctx context.Context, host string) (net.Conn, error) {
	address := net.JoinHostPort(host, "443")
	ctx, giveUp := context.WithCancel(ctx)
	defer time.AfterFunc(dialTimeout, giveUp).Stop()
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
	via, err := g.config.Model.Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	if err != nil {
		return nil, err
	}
	if via == nil {
		return dial(ctx, "tcp", address)
	}
	dialer := goproxy.ProxyHttpServer{Tr: &http.Transport{DialContext: dial, TLSClientConfig: &tls.Config{}}}
	connect := dialer.NewConnectDialToProxyWithHandler(via.String(), func(request *http.Request) {
		if password, _ := via.User.Password(); via.User != nil {
			credentials := base64.StdEncoding.EncodeToString([]byte(via.User.Username() + ":" + password))
			request.Header.Set("Proxy-Authorization", "Basic "+credentials)
		}
	})
	if connect == nil {
		return nil, fmt.Errorf("the tunnel needs an http or https proxy, not %s", via.Scheme)
	}
	return connect("tcp", address)
}
