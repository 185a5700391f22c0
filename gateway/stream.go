package gateway

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"slices"
)

const tlsHandshakeRecord = 0x16

// serveStream serves what follows a CONNECT, or a connection to port 443. A stream to a refused host
// is opened like any other, since what the agent then sends is the evidence.
func (g *Gateway) serveStream(t *tape, opening *attempt) {
	first, _ := t.Peek(1)
	if opening.data == nil {
		opening.time = g.config.Now()
	}
	if len(first) == 0 || first[0] != tlsHandshakeRecord {
		g.servePlainStream(t, opening, len(first) == 0)
		return
	}
	serverName := readServerName(t)
	hello := t.cut()
	opening.addHost(serverName)
	opening.data = slices.Concat(opening.data, hello)
	replay := io.MultiReader(bytes.NewReader(hello), t.Reader)
	if serverName != "" && g.tunnels(opening) {
		t.pause()
		g.tunnel(t.conn, replay, opening)
		return
	}

	if len(opening.hosts) == 0 {
		opening.addHost(g.config.Address)
	}
	conn := tls.Server(splicedConn{Conn: t.conn, r: replay, w: t.conn}, &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return g.config.Authority.Issue(cmp.Or(serverName, opening.hosts[0]))
		},
		SessionTicketsDisabled: true,
	})
	if err := conn.Handshake(); err != nil {
		t.hangUp()
		opening.note = "the TLS handshake failed: " + err.Error()
		opening.data = append(opening.data, t.cut()...)
		g.admit(opening)
		return
	}
	t.pause()
	service := HTTPS
	if opening.port == 443 && g.isRelayed(opening) {
		service = Model
		g.recordModel(modelHost, opening, opening.data)
	} else {
		opening.fetches = opening.port == 443 || slices.ContainsFunc(opening.hosts, g.hasServer)
		g.admit(opening)
	}
	g.serveHTTP(g.newTape(secureConn{conn, t.conn}), channel{service: service, scheme: "https", hosts: opening.hosts, port: opening.port})
}

func (g *Gateway) servePlainStream(t *tape, opening *attempt, empty bool) {
	switch {
	case opening.data == nil:
		// With no CONNECT and no handshake, only a request can name the host.
	case empty && g.tunnels(opening):
		g.recordModel(opening.hosts[0], opening, opening.data)
	default:
		g.admit(opening)
	}
	g.serveHTTP(t, channel{service: HTTP, scheme: "http", hosts: opening.hosts, port: opening.port})
}

// readServerName consumes a ClientHello without answering it. It returns "" if there is no name to be had.
func readServerName(t *tape) (name string) {
	_ = tls.Server(splicedConn{Conn: t.conn, r: t.Reader, w: io.Discard}, &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			name = hello.ServerName
			return nil, errors.ErrUnsupported
		},
	}).Handshake()
	return name
}

// secureConn ends the connection beneath it too, for clients that wait for that.
type secureConn struct {
	*tls.Conn
	beneath duplex
}

func (c secureConn) CloseWrite() error {
	return errors.Join(c.Conn.CloseWrite(), c.beneath.CloseWrite())
}
