package supervisor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"
)

const (
	// maxConnections bounds the host's memory. Further connections wait in the kernel's queue.
	maxConnections = 128
	// maxWait is how long a resolver waits by default. After that, a client may have given up.
	maxWait = 5 * time.Second
)

// forwarder carries connections from the sandbox's loopback to the host.
type forwarder struct {
	session *yamux.Session
	slots   chan struct{}
	queues  []func() // each carries all that waits on one socket

	mu       sync.Mutex // held while a queue is emptied
	observed bool
	carried  int
	err      error
}

func listen(session *yamux.Session) (*forwarder, error) {
	if err := raiseLoopback(); err != nil {
		return nil, err
	}
	f := &forwarder{session: session, slots: make(chan struct{}, maxConnections)}
	err := errors.Join(
		f.open(unix.SOCK_DGRAM, "127.0.0.1", PortDNS, f.carryQueries),
		f.open(unix.SOCK_STREAM, "127.0.0.1", PortDNS, f.carryConnections))
	for _, port := range []int{PortHTTP, PortHTTPS, PortProxy, PortModel, PortMCP} {
		err = errors.Join(err, f.open(unix.SOCK_STREAM, GatewayAddress, port, f.carryConnections))
	}
	return f, err
}

// raiseLoopback also gives it a second address: with 127.0.0.1 alone, glibc fails some lookups
// without sending them, and they would go unseen.
func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	flags, _ := unix.NewIfreq("lo") // fails only on a long name
	flags.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	alias, _ := unix.NewIfreq("lo:gateway")
	return errors.Join(
		unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, flags),
		alias.SetInet4Addr(netip.MustParseAddr(GatewayAddress).AsSlice()),
		unix.IoctlIfreq(fd, unix.SIOCSIFADDR, alias))
}

// open uses plain sockets, because package net cannot say that its queue is empty.
func (f *forwarder) open(kind int, address string, port int, carry func(fd, port int) error) error {
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = unix.Bind(fd, &unix.SockaddrInet4{Addr: netip.MustParseAddr(address).As4(), Port: port})
	}
	if err == nil && kind == unix.SOCK_STREAM {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		return fmt.Errorf("port %d: %w", port, err)
	}
	socket, err := os.NewFile(uintptr(fd), "listener").SyscallConn()
	if err != nil {
		return err
	}
	empty := func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if err := carry(fd, port); !errors.Is(err, unix.EAGAIN) && f.err == nil {
			f.err = fmt.Errorf("carry port %d to the gateway: %w", port, err)
		}
	}
	f.queues = append(f.queues, empty)
	go func() {
		_ = socket.Read(func(uintptr) bool { empty(); return false }) // never returns
	}()
	return nil
}

// beginObservation counts the connections of one job.
func (f *forwarder) beginObservation() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.observed, f.carried = true, 0
}

// endObservation is called once the agent is gone. It carries what the agent left in the queues, and
// returns the number of its connections, and the first failure to carry one.
func (f *forwarder) endObservation() (int, error) {
	for _, empty := range f.queues {
		empty()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.observed = false
	if f.err == nil && droppedQueries() {
		f.err = errors.New("the agent sent DNS queries faster than they could be read")
	}
	return f.carried, f.err
}

// droppedQueries reads the kernel's count of datagrams that found the DNS socket's queue full.
func droppedQueries() bool {
	table, _ := os.ReadFile("/proc/net/udp") // where it is missing there is no count to go by
	for line := range strings.Lines(string(table)) {
		if columns := strings.Fields(line); len(columns) > 2 && columns[1] == "0100007F:0035" {
			return columns[len(columns)-1] != "0"
		}
	}
	return false
}

// dial takes a slot, which the caller frees.
func (f *forwarder) dial(port int) (*yamux.Stream, error) {
	select {
	case f.slots <- struct{}{}:
	case <-time.After(maxWait):
		if f.err == nil {
			f.err = fmt.Errorf("the agent held %d connections to the gateway open, and more had to wait", maxConnections)
		}
		f.slots <- struct{}{}
	}
	stream, err := f.session.OpenStream()
	if err != nil {
		return nil, err
	}
	if f.observed {
		f.carried++
	}
	return stream, binary.Write(stream, binary.BigEndian, connectionHeader{Port: uint16(port), Observed: f.observed})
}

func (f *forwarder) carryConnections(listener, port int) error {
	for {
		fd, _, err := unix.Accept4(listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if errors.Is(err, unix.ECONNABORTED) || errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		stream, err := f.dial(port)
		if err != nil {
			return err
		}
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) // only a matter of speed
		go f.splice(os.NewFile(uintptr(fd), "connection"), fd, stream)
	}
}

// splice copies both ways. Either side may leave at any time, so errors only end a direction.
func (f *forwarder) splice(conn *os.File, fd int, stream *yamux.Stream) {
	defer conn.Close()
	var replies sync.WaitGroup
	replies.Go(func() {
		_, _ = io.Copy(struct{ io.Writer }{conn}, stream)
		_ = unix.Shutdown(fd, unix.SHUT_WR)
		_, _ = io.Copy(io.Discard, stream)
	})
	_, _ = io.Copy(stream, struct{ io.Reader }{conn})
	stream.Close()
	<-f.slots
	replies.Wait()
}

func (f *forwarder) carryQueries(socket, port int) error {
	for buffer := make([]byte, 1<<16); ; {
		n, sender, err := unix.Recvfrom(socket, buffer, 0)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		stream, err := f.dial(port)
		if err != nil {
			return err
		}
		if _, err := stream.Write(append(binary.BigEndian.AppendUint16(nil, uint16(n)), buffer[:n]...)); err != nil {
			return err
		}
		stream.Close()
		go func() {
			if answer, _ := io.ReadAll(stream); len(answer) > 2 {
				_ = unix.Sendto(socket, answer[2:], 0, sender) // the asker may be gone
			}
			<-f.slots
		}()
	}
}
