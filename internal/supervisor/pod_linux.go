package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A pod's own standard streams end up in its node's logs. So the host runs Relay by exec, which logs
// nothing, and Relay hands its streams to the supervisor. Nothing listens once that is done.
var handOver = &net.UnixAddr{Net: "unix", Name: "@reprobe-supervisor"}

// A pod pings its host, since a network can fail without closing the stream.
const (
	pingEvery    = 15 * time.Second
	hostSilentAt = time.Minute
)

// relayPID is zero outside a pod. The exec lasts only as long as that process, so killAll spares it.
var relayPID int

// SupervisePod is Supervise for the first process of a Kubernetes pod.
func SupervisePod(innerSandbox bool) error {
	if os.Getpid() != 1 {
		return errNotFirst
	}
	if err := takeRelayStreams(); err != nil {
		return err
	}
	greeting := Greeting{Recipe: os.Getenv(RecipeVariable), HasWorkspace: os.Getenv(WorkspaceVariable) == "true"}
	if err := isolatePod(innerSandbox); err != nil {
		greeting.Error = err.Error()
	}
	if err := json.NewEncoder(os.Stdout).Encode(greeting); err != nil {
		return err
	}
	if greeting.Error != "" {
		// The end of the pod would cut the exec off, perhaps before the host has read why.
		time.AfterFunc(ConnectWithin, func() { os.Exit(1) })
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	}
	config := sessionConfig()
	config.EnableKeepAlive, config.KeepAliveInterval, config.ConnectionWriteTimeout = true, pingEvery, hostSilentAt
	return supervise(config)
}

func takeRelayStreams() error {
	listener, err := net.ListenUnix(handOver.Net, handOver)
	if err != nil {
		return err
	}
	defer listener.Close()
	_ = listener.SetDeadline(time.Now().Add(ConnectWithin)) // fails only once it is closed
	conn, err := listener.AcceptUnix()
	if err != nil {
		return fmt.Errorf("no Reprobe process connected to this pod: %w", err)
	}
	defer conn.Close()
	socket, err := conn.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	peer, err := unix.GetsockoptUcred(int(socket.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return err
	}
	streams, err := receiveDescriptors(int(socket.Fd()), 3)
	for standard, fd := range streams {
		err = errors.Join(err, unix.Dup3(fd, standard, 0), unix.Close(fd))
	}
	relayPID = int(peer.Pid)
	return err
}

// Relay lends its standard streams to the supervisor of its pod, and ends with the pod.
func Relay() error {
	conn, err := net.DialUnix(handOver.Net, nil, handOver)
	// The pod counts as running a moment before its supervisor listens.
	for tries := 0; err != nil && tries < 500; tries++ {
		time.Sleep(20 * time.Millisecond)
		conn, err = net.DialUnix(handOver.Net, nil, handOver)
	}
	if err != nil {
		return err
	}
	if _, _, err := conn.WriteMsgUnix([]byte{0}, unix.UnixRights(0, 1, 2), nil); err != nil {
		return err
	}
	for {
		time.Sleep(time.Hour)
	}
}
