package gateway

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"
)

var errLimit = errors.New("a limit of the gateway was reached")

// wire is a connection whose writes never fail, so that a peer that stops listening is still heard out.
type wire struct {
	net.Conn
	deaf atomic.Bool
}

func (w *wire) Write(p []byte) (int, error) {
	if !w.deaf.Load() {
		if _, err := w.Conn.Write(p); err != nil {
			w.deaf.Store(true)
		}
	}
	return len(p), nil
}

// CloseWrite tells the peer that no more will come. Where only Close can, it lets reads run out instead.
func (w *wire) CloseWrite() error {
	if half, ok := w.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	w.expire(closeGrace)
	return nil
}

// expire ends writing now, and reading after the grace.
func (w *wire) expire(grace time.Duration) {
	w.deaf.Store(true)
	_ = w.SetWriteDeadline(time.Now())
	_ = w.SetReadDeadline(time.Now().Add(grace))
}

// duplex is a connection whose two directions end separately.
type duplex interface {
	net.Conn
	CloseWrite() error
}

// tape reads a connection and keeps every byte until it is cut off for the log. Parsers decide where
// a request ends; what is logged is what arrived, whether or not they understood it.
type tape struct {
	*bufio.Reader
	conn  duplex
	log   *journal
	limit int64

	kept    []byte
	paused  bool
	stopped bool // by a limit
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (g *Gateway) newTape(conn duplex) *tape {
	t := &tape{conn: conn, log: g.log, limit: g.config.MaxRequest}
	t.Reader = bufio.NewReader(readerFunc(t.fill))
	return t
}

func (t *tape) fill(p []byte) (int, error) {
	if t.paused {
		return t.conn.Read(p)
	}
	room := t.limit - int64(len(t.kept))
	if room <= 0 {
		t.log.abort(fmt.Sprintf("the agent sent a request of more than %s; "+
			"raise limits.request in the scenario if that is expected", sizeText(t.limit)))
	}
	if t.stopped = t.stopped || room <= 0 || !t.log.grow(0); t.stopped {
		return 0, errLimit
	}
	n, err := t.conn.Read(p[:min(int64(len(p)), room)])
	t.kept = append(t.kept, p[:n]...)
	t.log.grow(n)
	return n, err
}

// await blocks until the next byte arrives, and reports whether one did.
func (t *tape) await() bool {
	_, err := t.Peek(1)
	return err == nil
}

// consumed returns what was read since the last cut.
func (t *tape) consumed() []byte {
	return t.kept[:len(t.kept)-t.Buffered()]
}

// cut hands over what was read since the last cut.
func (t *tape) cut() []byte {
	piece := t.consumed()
	t.kept = bytes.Clone(t.kept[len(piece):])
	t.log.grow(-len(piece))
	return piece[:len(piece):len(piece)]
}

// pause stops keeping bytes, for good: what follows is encrypted.
func (t *tape) pause() {
	t.log.grow(-len(t.kept))
	t.kept, t.paused = nil, true
}

// hangUp ends the gateway's side and reads the peer's to its end.
func (t *tape) hangUp() {
	_ = t.conn.CloseWrite()
	_, _ = io.Copy(io.Discard, t.Reader)
}

// splicedConn is a connection with its reads or writes redirected.
type splicedConn struct {
	net.Conn
	r io.Reader
	w io.Writer
}

func (c splicedConn) Read(p []byte) (int, error)  { return c.r.Read(p) }
func (c splicedConn) Write(p []byte) (int, error) { return c.w.Write(p) }
