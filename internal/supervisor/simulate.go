package supervisor

import (
	"encoding/gob"
	"io"
	"time"

	"github.com/hashicorp/yamux"
)

// Simulate answers a host as Supervise does, for one job, and starts no process. Benchmarks use it
// for more sandboxes than a machine can hold. The agent writes strace's lines.
func Simulate(host io.ReadWriteCloser, agent func(trace io.Writer)) error {
	session, err := yamux.Server(host, sessionConfig())
	if err != nil {
		return err
	}
	defer session.Close()
	var streams [fixedStreams]*yamux.Stream
	for i := range streams {
		if streams[i], err = session.AcceptStream(); err != nil {
			return err
		}
	}
	send, receive := gob.NewEncoder(streams[controlStream]), gob.NewDecoder(streams[controlStream])
	for _, step := range []func() error{
		func() error { return receive.Decode(&Boot{}) },
		func() error { return send.Encode(ready{Protocol: protocolVersion}) },
		func() error { return receive.Decode(&Job{}) },
		func() error { return send.Encode(started{At: time.Now()}) },
		func() error {
			agent(streams[traceStream])
			for _, stream := range streams[traceStream:] {
				stream.Close()
			}
			return send.Encode(finished{})
		},
		func() error { return send.Encode(Verdict{Passed: true}) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	<-session.CloseChan()
	return nil
}
