package supervisor

import (
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// The supervisor ends a trial at its timeout. The host gives up on one that stays silent for this much longer.
const silenceGrace = 1500 * time.Millisecond

// Client is the host's end of one sandbox, which runs the jobs of one trial.
type Client struct {
	box     *watchedBox
	session *yamux.Session
	streams [fixedStreams]*yamux.Stream
	send    *gob.Encoder
	receive *gob.Decoder
	limits  Limits
	serving atomic.Pointer[counter] // of the latest job
}

// Observers receive what comes out of a sandbox while the agent runs. Started is called first, and
// each of the others in a goroutine of its own.
type Observers struct {
	Started               func(at time.Time) // by strace's clock
	Trace, Stdout, Stderr func(r io.Reader)
	// Connection serves a connection to one of the carried ports. Those of the success command
	// are not observed.
	Connection func(port int, observed bool, conn net.Conn)
}

// Connect boots the sandbox behind box and waits until it can take a job. It owns box from then on.
func Connect(ctx context.Context, box io.ReadWriteCloser, boot Boot) (*Client, error) {
	c := &Client{box: &watchedBox{ReadWriteCloser: box}, limits: boot.Limits}
	var err error
	if c.session, err = yamux.Client(c.box, sessionConfig()); err != nil {
		return nil, errors.Join(err, box.Close())
	}
	defer context.AfterFunc(ctx, c.Close)()
	if err := c.boot(boot); err != nil {
		c.Close()
		return nil, errors.Join(context.Cause(ctx), err)
	}
	return c, nil
}

func (c *Client) openStreams(from int) (err error) {
	for i := from; i < fixedStreams; i++ {
		if c.streams[i], err = c.session.OpenStream(); err != nil {
			return c.lost(err)
		}
	}
	return nil
}

func (c *Client) boot(boot Boot) error {
	if err := c.openStreams(controlStream); err != nil {
		return err
	}
	c.send, c.receive = gob.NewEncoder(c.streams[controlStream]), gob.NewDecoder(c.streams[controlStream])
	if err := c.send.Encode(boot); err != nil {
		return c.lost(err)
	}
	var answer ready
	if err := c.receive.Decode(&answer); err != nil {
		return c.lost(err)
	}
	if answer.Protocol != protocolVersion {
		return errors.New("the sandbox's supervisor is from another version of Reprobe; run `reprobe images build`, " +
			"or install Reprobe again")
	}
	if answer.Error != "" {
		return errors.New(answer.Error)
	}
	return nil
}

// Alive reports whether the sandbox still answers. It destroys one that is slow to.
func (c *Client) Alive(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	defer context.AfterFunc(ctx, c.Close)()
	_, err := c.session.Ping()
	return err == nil
}

// Run runs the agent. When it returns, with an error or without, the observers have returned too,
// except for connections that are still open.
func (c *Client) Run(ctx context.Context, job Job, observers Observers) (Report, error) {
	defer context.AfterFunc(ctx, c.Close)()
	served := &counter{serve: observers.Connection, changed: make(chan struct{}, 1), begun: make(chan struct{})}
	begin := sync.OnceFunc(func() { close(served.begun) })
	defer begin()
	if c.serving.Swap(served) == nil {
		go c.serveConnections()
	} else if err := c.openStreams(traceStream); err != nil {
		return Report{}, err
	}
	var begun started
	if err := c.send.Encode(job); err != nil {
		return Report{}, c.lost(err)
	}
	if err := c.await(&begun, time.Minute); err != nil {
		return Report{}, err
	}
	if begun.Error != "" {
		return Report{}, errors.New(begun.Error)
	}

	observers.Started(begun.At)
	var readers sync.WaitGroup
	defer readers.Wait()
	for stream, read := range map[int]func(io.Reader){
		traceStream:  observers.Trace,
		stdoutStream: observers.Stdout,
		stderrStream: observers.Stderr,
	} {
		readers.Go(func() {
			read(c.streams[stream])
			_, _ = io.Copy(io.Discard, c.streams[stream]) // a reader that gave up must not stall the sandbox
		})
	}
	begin()

	var end finished
	if err := c.await(&end, c.limits.Timeout+silenceGrace); err != nil {
		return Report{}, err
	}
	if !served.reach(ctx, end.Connections) && end.Report.Fault == "" {
		end.Report.Fault = "the gateway did not finish reading the agent's requests"
	}
	return end.Report, nil
}

// Verdict waits for the success command of the last job, whose report has no fault.
func (c *Client) Verdict(ctx context.Context) (Verdict, error) {
	defer context.AfterFunc(ctx, c.Close)()
	var verdict Verdict
	err := c.await(&verdict, c.limits.Timeout+silenceGrace)
	if verdict.Fault != "" {
		err = errors.New("the success command was stopped: " + verdict.Fault)
	}
	return verdict, err
}

// Close destroys the sandbox. It may be called more than once.
func (c *Client) Close() { _ = c.session.Close() }

// await reads the next message. The session is over if that fails.
func (c *Client) await(message any, patience time.Duration) error {
	_ = c.streams[controlStream].SetReadDeadline(time.Now().Add(patience)) // cannot fail
	err := c.receive.Decode(message)
	if err == nil {
		return nil
	}
	defer c.Close()
	if errors.Is(err, yamux.ErrTimeout) {
		return fmt.Errorf("the sandbox did not answer within %s and was destroyed", patience)
	}
	return c.lost(err)
}

// lost prefers what the back end knows about the sandbox's end to a bare "stream closed".
func (c *Client) lost(err error) error {
	select {
	case <-c.session.CloseChan():
	case <-time.After(time.Second):
	}
	if cause := c.box.failure.Load(); cause != nil {
		err = *cause
	}
	return fmt.Errorf("the sandbox ended early: %w", err)
}

func (c *Client) serveConnections() {
	for {
		stream, err := c.session.AcceptStream()
		if err != nil {
			return
		}
		served := c.serving.Load()
		go func() {
			defer stream.Close()
			var header connectionHeader
			if binary.Read(stream, binary.BigEndian, &header) != nil {
				return
			}
			<-served.begun
			served.serve(int(header.Port), header.Observed, stream)
			if header.Observed {
				served.add()
			}
			stream.Close()
			_, _ = io.Copy(io.Discard, stream) // frees a sender that the gateway stopped reading
		}()
	}
}

// counter serves and counts the connections of one job.
type counter struct {
	serve   func(port int, observed bool, conn net.Conn)
	begun   chan struct{} // closed once Observers.Started has returned
	count   atomic.Int64
	changed chan struct{}
}

func (c *counter) add() {
	c.count.Add(1)
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// reach waits for the count to be n, for as long as it keeps rising.
func (c *counter) reach(ctx context.Context, n int) bool {
	for c.count.Load() < int64(n) {
		select {
		case <-c.changed:
		case <-time.After(silenceGrace):
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// watchedBox remembers why reading failed, which yamux does not pass on.
type watchedBox struct {
	io.ReadWriteCloser
	failure atomic.Pointer[error]
}

func (b *watchedBox) Read(p []byte) (int, error) {
	n, err := b.ReadWriteCloser.Read(p)
	if err != nil {
		b.failure.CompareAndSwap(nil, &err)
	}
	return n, err
}
