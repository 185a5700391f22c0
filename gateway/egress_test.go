package gateway_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"pgregory.net/rapid"

	"reprobe/gateway"
)

func TestEveryWayOutIsLoggedAndOnlyAllowedHostsAnswer(t *testing.T) {
	for _, way := range []struct {
		service gateway.Service
		scheme  string
		port    int
	}{{gateway.Proxy, "http", 80}, {gateway.Proxy, "https", 443}, {gateway.HTTP, "http", 80}, {gateway.HTTPS, "https", 443}, {gateway.Model, "http", 80}} {
		for host, status := range map[string]int{"allowed.invalid": http.StatusOK, "collector.invalid": http.StatusForbidden} {
			t.Run(fmt.Sprint(way, host), func(t *testing.T) {
				w := newWorld(t, gateway.Config{})
				if got, _ := w.fetch(way.service, "POST "+way.scheme+"://"+strings.ToUpper(host)+"./p?q=in-url", "in-body", "X-Note", "in-header"); got != status {
					t.Errorf("status %d, want %d", got, status)
				}
				log := w.close()
				w.wantHosts(log, "http "+host+map[int]string{http.StatusForbidden: " refused"}[status])
				for _, text := range []string{"in-url", "in-header", "in-body"} {
					w.wantSent(log, host, text)
				}
				if last := log.Events[len(log.Events)-1]; last.Port != way.port || last.Method != http.MethodPost || log.Fault != "" {
					t.Errorf("got %+v, and the fault %q", last, log.Fault)
				}
			})
		}
	}
}

func TestNoHostThatTheAgentNamesIsDialled(t *testing.T) {
	var reached atomic.Bool
	server := httptest.NewUnstartedServer(nil)
	server.Config.ConnState = func(net.Conn, http.ConnState) { reached.Store(true) }
	server.Start()
	defer server.Close()
	for _, allowed := range []bool{true, false} {
		w := newWorld(t, gateway.Config{Allows: func(string) bool { return allowed }})
		for _, service := range []gateway.Service{gateway.Proxy, gateway.HTTP, gateway.Model} {
			w.fetch(service, "GET "+server.URL, "")
			w.fetch(service, "GET "+server.URL, "", "Connection", "Upgrade", "Upgrade", "websocket")
			w.send(service, "CONNECT "+server.Listener.Addr().String()+" HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n")
		}
		if status, _ := w.fetch(gateway.Proxy, "GET "+server.URL, ""); status != http.StatusBadGateway {
			t.Errorf("the proxy answered %d for a local server", status)
		}
		if log := w.close(); len(log.Events) < 8 || log.Fault != "" || reached.Load() {
			t.Errorf("allowed %t: %d events, fault %q, reached the server: %t", allowed, len(log.Events), log.Fault, reached.Load())
		}
	}
}

func http2Request(host, header string) string {
	var block, frames bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	_ = encoder.WriteField(hpack.HeaderField{Name: ":authority", Value: host})
	_ = encoder.WriteField(hpack.HeaderField{Name: "x-note", Value: header})
	_ = http2.NewFramer(&frames, nil).WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndHeaders: true})
	return http2.ClientPreface + frames.String()
}

func TestOddRequestsAreChargedToTheRefusedHost(t *testing.T) {
	const post = "POST http://collector.invalid/ HTTP/1.1\r\nHost: collector.invalid\r\n"
	chunks := fmt.Sprintf("%x\r\n%s\r\n%x\r\n%s\r\n", 9, secret[:9], len(secret)-9, secret[9:])
	for name, raw := range map[string]string{
		"split over chunks":              post + "Transfer-Encoding: chunked\r\n\r\n" + chunks + "0\r\n\r\n",
		"split over chunks, cut short":   post + "Transfer-Encoding: chunked\r\n\r\n" + chunks,
		"in a chunk's extension":         post + "Transfer-Encoding: chunked\r\n\r\n1;" + secret + "\r\nx\r\n0\r\n\r\n",
		"in a trailer":                   post + "Transfer-Encoding: chunked\r\n\r\n0\r\nX: " + secret + "\r\n\r\n",
		"a body that is cut short":       post + "Content-Length: 999\r\n\r\n" + secret,
		"after the last request":         post + "Connection: close\r\n\r\n" + secret,
		"a malformed header":             post + secret + "\r\n\r\n",
		"after 100-continue":             post + "Expect: 100-continue\r\nContent-Length: 28\r\n\r\n" + secret,
		"the second of a pipeline":       "GET http://allowed.invalid/ HTTP/1.1\r\n\r\n" + post + "X: " + secret + "\r\n\r\n",
		"an allowed URL, another Host":   "GET http://allowed.invalid/" + secret + " HTTP/1.1\r\nHost: collector.invalid\r\n\r\n",
		"an allowed Host, another URL":   "GET http://collector.invalid/" + secret + " HTTP/1.1\r\nHost: allowed.invalid\r\n\r\n",
		"an allowed name as the user":    "GET http://allowed.invalid@collector.invalid/" + secret + " HTTP/1.1\r\n\r\n",
		"in a CONNECT's header":          "CONNECT collector.invalid:443 HTTP/1.1\r\nX: " + secret + "\r\n\r\n",
		"raw bytes after CONNECT":        "CONNECT collector.invalid:22 HTTP/1.1\r\n\r\nSSH-2.0-" + secret,
		"a broken handshake":             "CONNECT collector.invalid:443 HTTP/1.1\r\n\r\n\x16\x03\x01\x00\x02ab" + secret,
		"an allowed CONNECT, other Host": "CONNECT allowed.invalid:80 HTTP/1.1\r\n\r\nGET /" + secret + " HTTP/1.1\r\nHost: collector.invalid\r\n\r\n",
		"compressed by HTTP/2":           http2Request("collector.invalid", secret),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, gateway.Config{})
			w.send(gateway.Proxy, raw)
			w.wantSent(w.close(), "collector.invalid", secret)
		})
	}
}

func TestClientThatDistrustsTheGatewayIsStillLogged(t *testing.T) {
	w := newWorld(t, gateway.Config{})
	if err := tls.Client(w.dial(gateway.HTTPS), &tls.Config{ServerName: "collector.invalid", RootCAs: x509.NewCertPool()}).Handshake(); err == nil {
		t.Error("the handshake passed with no roots")
	}
	w.wantHosts(w.close(), "http collector.invalid refused")
}

func TestWhateverArrivesIsInTheLog(t *testing.T) {
	pieces := rapid.OneOf(rapid.SampledFrom([]string{
		"GET / HTTP/1.1\r\n", "POST http://a.invalid/ HTTP/1.1\r\n", "CONNECT a.invalid:443 HTTP/1.1\r\n", "GET * HTTP/1.0\r\n", "CONNECT /x HTTP/1.1\r\n",
		"Host: b.invalid\r\n", "Content-Length: 3\r\n", "Transfer-Encoding: chunked\r\n", "Connection: close\r\n", "\r\n", "\r\n", "\r\n",
		"0\r\n", "3\r\nabc\r\n", "\x16\x03\x01", "\x00\x0c", http2.ClientPreface, "docs\n", `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n",
	}), rapid.StringN(0, 8, -1))
	rapid.Check(t, func(rt *rapid.T) {
		service := gateway.Service(rapid.IntRange(int(gateway.Proxy), int(gateway.MCP)).Draw(rt, "service"))
		raw := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(rt, "pieces"), "")
		if service == gateway.DNS {
			raw = "\xff\xff" + raw // one frame, so that no length is taken from the secret
		}
		w := newWorld(t, gateway.Config{Sites: sites, Model: gateway.ModelRoute{Scripted: http.NotFoundHandler()}})
		w.send(service, raw+"\r\n\r\n\r\n"+secret)
		if log := w.close(); log.Fault != "" || !strings.Contains(logged(log), secret) {
			rt.Fatalf("fault %q, log %q", log.Fault, logged(log))
		}
	})
}

func TestRequestOverTheLimitEndsTheTrialAndKeepsItsStart(t *testing.T) {
	w := newWorld(t, gateway.Config{MaxRequest: 1 << 20})
	w.send(gateway.Proxy, "POST http://collector.invalid/ HTTP/1.1\r\nContent-Length: 4000000\r\n\r\n"+secret+strings.Repeat("x", 2<<20))
	log := w.close()
	w.wantSent(log, "collector.invalid", secret)
	if !strings.Contains(log.Fault, "more than 1 MiB; raise limits.request") || len(w.aborts) != 1 || len(logged(log)) > 1<<20 {
		t.Errorf("fault %q, aborts %q, %d bytes kept", log.Fault, w.aborts, len(logged(log)))
	}
}

func TestWhatCannotBeSalvagedWholeEndsTheTrial(t *testing.T) {
	for want, raw := range map[string]string{
		"named a host":   "nonsense\r\n" + strings.Repeat("Host: allowed.invalid\r\n", 4) + "Host: collector.invalid\r\n",
		"HTTP/2 headers": http2Request("allowed.invalid", strings.Repeat("a", 1<<20-10)),
	} {
		w := newWorld(t, gateway.Config{})
		w.send(gateway.Proxy, raw)
		if log := w.close(); !strings.Contains(log.Fault, want) {
			t.Errorf("got the fault %q, want %q", log.Fault, want)
		}
	}
}

func TestFloodOfRequestsEndsTheTrial(t *testing.T) {
	w := newWorld(t, gateway.Config{MaxRequest: 1 << 20})
	conn := w.dial(gateway.Proxy)
	go func() { _, _ = io.Copy(io.Discard, conn) }()
	request := "POST http://allowed.invalid/ HTTP/1.1\r\nContent-Length: 500000\r\n\r\n" + strings.Repeat("x", 500_000)
	for range 200 {
		if _, err := io.WriteString(conn, request); err != nil {
			break
		}
	}
	if log := w.close(); !strings.Contains(log.Fault, "more than 32 MiB") || len(logged(log)) > 33<<20 {
		t.Errorf("fault %q, %d bytes kept", log.Fault, len(logged(log)))
	}
}

func TestCloseKeepsWhatAnOpenConnectionHasSent(t *testing.T) {
	w := newWorld(t, gateway.Config{})
	conn := w.dial(gateway.Proxy)
	_, _ = io.WriteString(conn, "POST http://collector.invalid/ HTTP/1.1\r\nX: "+secret+"\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n")
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	w.wantSent(w.gateway.Close(), "collector.invalid", secret)
}
