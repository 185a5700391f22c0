package mockprovider

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/elazarl/goproxy"

	"reprobe/gateway"
)

// Proxy is an HTTP proxy that ends every CONNECT at a provider, so that a tunnel never leaves loopback.
type Proxy struct {
	URL    string
	CAFile string // signs the provider's certificate

	mu      sync.Mutex
	targets []string
}

// Proxy puts the provider, over TLS as host, behind a proxy that runs until the test ends.
func (p *Provider) Proxy(t testing.TB, host string) *Proxy {
	proxy := &Proxy{CAFile: filepath.Join(t.TempDir(), "ca.pem")}
	authority, err := gateway.NewAuthority()
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := authority.Issue(host)
	if err := errors.Join(err, os.WriteFile(proxy.CAFile, authority.PEM(), 0o644)); err != nil {
		t.Fatal(err)
	}
	secure := httptest.NewUnstartedServer(p)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}}
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)

	tunnel := &goproxy.ProxyHttpServer{
		Logger:      secure.Config.ErrorLog,
		ConnectDial: func(string, string) (net.Conn, error) { return net.Dial("tcp", secure.Listener.Addr().String()) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		proxy.mu.Lock()
		proxy.targets = append(proxy.targets, r.Host)
		proxy.mu.Unlock()
		if r.Method == http.MethodConnect {
			tunnel.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	proxy.URL = server.URL
	return proxy
}

// Env makes a process use the proxy for every host but loopback, and trust the provider.
func (p *Proxy) Env() []string {
	return []string{
		"HTTPS_PROXY=" + p.URL, "https_proxy=" + p.URL, "NO_PROXY=", "no_proxy=",
		"SSL_CERT_FILE=" + p.CAFile, "NODE_EXTRA_CA_CERTS=",
	}
}

// Targets lists the distinct addresses that the proxy was asked for.
func (p *Proxy) Targets() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(p.targets)))
}
