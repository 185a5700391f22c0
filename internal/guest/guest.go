// Package guest is the one program that Reprobe puts into a sandbox.
package guest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"

	"reprobe/internal/guest/fake"
	"reprobe/internal/guest/mini"
	"reprobe/internal/guest/supervisor"
)

// Name is the program name under which the reprobe binary acts as the guest.
const Name = "guest"

// Main runs the role that args name, and returns the exit code.
func Main(args []string) int {
	err := errors.New("this program runs inside Reprobe's sandboxes; run `reprobe` instead")
	switch {
	case len(args) == 0:
	case args[0] == "fake-agent":
		return fake.Main(args[1:])
	case args[0] == "mini-agent":
		return mini.Main(args[1:])
	case args[0] == "supervise":
		err = supervisor.Supervise()
	case args[0] == "launch":
		err = supervisor.Launch()
	case args[0] == "mcp" && len(args) == 2:
		err = bridgeMCP(args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// bridgeMCP looks like a stdio MCP server. The real one is in the gateway, out of the agent's reach.
func bridgeMCP(server string) error {
	conn, err := net.Dial("tcp", net.JoinHostPort(supervisor.GatewayAddress, strconv.Itoa(supervisor.PortMCP)))
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := fmt.Fprintln(conn, server); err != nil {
		return err
	}
	go func() {
		// A failure here also ends the copy below.
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, conn)
	return err
}
