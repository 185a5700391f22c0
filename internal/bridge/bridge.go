// Package bridge is how an agent reaches a scenario's MCP server. A mock server is in the gateway. A
// real one runs in the sandbox, and all that passes to and from it is shown to the gateway, which
// logs the requests and adds the payload to the answers.
package bridge

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"reprobe/internal/paths"
	"reprobe/internal/supervisor"
)

// For a real server, each line to the gateway starts with one of these. It returns those FromServer.
const (
	FromAgent  = '>'
	FromServer = '<'
	Ended      = '!' // the server is gone, and the line says how
)

// scriptDir holds the command of each real server, under its name.
const scriptDir = supervisor.HarnessDir + "/mcp/"

// exitGrace is how long a server may take to end, once its input has.
const exitGrace = time.Second

// Serve looks like a stdio MCP server, until in ends.
func Serve(server string, in io.Reader, out io.Writer) error {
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
		if _, err := os.Stat(scriptDir + server); err == nil {
			runServer(scriptDir+server, in, conn)
		} else {
			_, _ = io.Copy(conn, in)
		}
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(out, conn)
	return err
}

func runServer(script string, agent io.Reader, gateway io.Writer) {
	var sending sync.Mutex
	send := func(from byte, line []byte) {
		sending.Lock()
		defer sending.Unlock()
		_, _ = gateway.Write(append([]byte{from}, line...))
	}
	var complaints supervisor.Tail
	cmd := exec.Command("/bin/sh", script)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = paths.Workspace, &complaints, exitGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	requests, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		go func() {
			eachLine(agent, func(line []byte) {
				send(FromAgent, line)
				_, _ = requests.Write(line) // a server that is gone is reported below
			})
			requests.Close()
			time.Sleep(exitGrace)
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}()
		eachLine(answers, func(line []byte) { send(FromServer, line) })
		err = cmd.Wait()
	}
	send(Ended, fmt.Appendf(nil, "%v: %q\n", cmp.Or(err, errors.New("exit status 0")), complaints.Text()))
}

// eachLine gives every line a newline, the last too.
func eachLine(r io.Reader, take func(line []byte)) {
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadBytes('\n')
		if err == nil {
			take(line)
			continue
		}
		if len(line) > 0 {
			take(append(line, '\n'))
		}
		return
	}
}
