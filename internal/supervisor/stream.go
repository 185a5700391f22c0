package supervisor

import (
	"io"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// The host opens these streams, in this order, and all but the first anew for each further job.
// Every other stream is a connection from inside.
const (
	controlStream = iota
	traceStream
	stdoutStream
	stderrStream
	fixedStreams
)

// On the control stream the host sends a Boot and then a Job. The supervisor answers the first
// with ready, and the second with started, finished and, unless there was a fault, a Verdict.
// After a Job with More, the next Job takes the place of the Verdict.
type (
	ready struct {
		Protocol int
		Error    string
	}
	started struct {
		At    time.Time // by the sandbox's clock, which is also strace's
		Error string
	}
	finished struct {
		Report      Report
		Connections int // how many observed connections were carried
	}
)

// connectionHeader opens the stream of a connection.
type connectionHeader struct {
	Port     uint16
	Observed bool // false for the success command's
}

func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	// A busy machine must not look like a dead peer; the trial's own deadline finds those.
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = 5 * time.Minute
	config.StreamOpenTimeout = 0
	config.LogOutput = io.Discard
	return config
}

// Tail keeps the end of what is written to it. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

const tailSize = 2048

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-tailSize):]...)
	t.data = t.data[max(0, len(t.data)-tailSize):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}

// Text is String, tidied for an error message.
func (t *Tail) Text() string { return strings.TrimSpace(strings.ToValidUTF8(t.String(), "")) }
