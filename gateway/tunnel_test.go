package gateway_test

import (
	"bufio"
	"crypto/tls"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"reprobe/gateway"
	"reprobe/internal/testutil/mockprovider"
)

const modelHost = "api.model.example"

func newTunnel(t *testing.T) (*world, *mockprovider.Proxy) {
	proxy := mockprovider.Start(t, func(mockprovider.Call) mockprovider.Reply { return mockprovider.Reply{Text: "From the provider"} }).Proxy(t, modelHost)
	w := newWorld(t, gateway.Config{Model: gateway.ModelRoute{
		TunnelHosts: []string{modelHost},
		Proxy:       func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) },
	}})
	roots, err := os.ReadFile(proxy.CAFile)
	if err != nil {
		t.Fatal(err)
	}
	w.roots.AppendCertsFromPEM(roots)
	return w, proxy
}

func TestTunnelCarriesTheModelsTrafficUnread(t *testing.T) {
	for _, service := range []gateway.Service{gateway.Proxy, gateway.HTTPS} {
		w, proxy := newTunnel(t)
		if _, answer := w.fetch(service, "POST https://"+modelHost+"/v1/messages", secret); !strings.Contains(answer, "From the provider") {
			t.Errorf("the answer is %q", answer)
		}
		log := w.close()
		w.wantHosts(log, "model "+modelHost)
		if strings.Contains(logged(log), secret) || log.Fault != "" || !slices.Equal(proxy.Targets(), []string{modelHost + ":443"}) {
			t.Errorf("fault %q, dialled %v, log %q", log.Fault, proxy.Targets(), logged(log))
		}
	}
}

func TestTunnelOpensForNothingElse(t *testing.T) {
	for name, c := range map[string]struct{ connect, serverName string }{
		"another port":                  {modelHost + ":8443", modelHost},
		"a subdomain":                   {"x." + modelHost + ":443", "x." + modelHost},
		"a longer name":                 {modelHost + ".collector.invalid:443", modelHost + ".collector.invalid"},
		"another name in the handshake": {modelHost + ":443", "collector.invalid"},
		"another name in the CONNECT":   {"collector.invalid:443", modelHost},
		"no TLS":                        {modelHost + ":443", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w, proxy := newTunnel(t)
			conn := w.dial(gateway.Proxy)
			_, _ = io.WriteString(conn, "CONNECT "+c.connect+" HTTP/1.1\r\n\r\n")
			_, _ = conn.Read(make([]byte, 100))
			var stream io.ReadWriter = conn
			if c.serverName != "" {
				stream = tls.Client(conn, &tls.Config{ServerName: c.serverName, RootCAs: w.roots})
			}
			_, _ = io.WriteString(stream, "POST /v1/messages HTTP/1.1\r\nHost: "+modelHost+"\r\n\r\n")
			if status, _ := bufio.NewReader(stream).ReadString('\n'); !strings.Contains(status, "403") || len(proxy.Targets()) > 0 {
				t.Errorf("status %q, dialled %v", status, proxy.Targets())
			}
		})
	}
}

func TestModelHostOutOfReachIsAFault(t *testing.T) {
	w := newWorld(t, gateway.Config{Model: gateway.ModelRoute{TunnelHosts: []string{modelHost}}})
	if err := tls.Client(w.dial(gateway.HTTPS), &tls.Config{ServerName: modelHost}).Handshake(); err == nil {
		t.Error("the handshake passed")
	}
	if log := w.close(); log.APIStatus != http.StatusBadGateway || !strings.Contains(log.Fault, "cannot reach the model host "+modelHost) {
		t.Errorf("status %d, fault %q", log.APIStatus, log.Fault)
	}
}
