package engine

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/moby/moby/client"

	"reprobe/internal/supervisor"
)

// connect returns a client that has yet to dial.
func (e endpoint) connect() (*client.Client, error) {
	// Trials start side by side, and over ssh each new connection costs a login.
	transport := &http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second}
	// With HTTP/2 left on, the transport gains a TLS configuration, and the client then speaks https.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	options := []client.Opt{client.WithHost(e.address)}
	if strings.HasPrefix(e.address, "ssh://") {
		args, err := sshArgs(e.address)
		if err != nil {
			return nil, err
		}
		options = []client.Opt{
			client.WithHost("unix:///ssh"), // never dialled
			client.WithDialContext(func(context.Context, string, string) (net.Conn, error) { return dialCommand("ssh", args) }),
		}
	} else if e.tls && strings.HasPrefix(e.address, "tcp://") {
		var err error
		if transport.TLSClientConfig, err = e.tlsConfig(); err != nil {
			return nil, fmt.Errorf("read the TLS files in %s: %w; check DOCKER_CERT_PATH", e.certs, err)
		}
	}
	base := client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect})
	return client.New(append([]client.Opt{base}, options...)...)
}

func (e endpoint) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: e.skipVerify}
	ca, err := os.ReadFile(filepath.Join(e.certs, "ca.pem"))
	if err == nil {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("ca.pem holds no certificate")
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	cert := filepath.Join(e.certs, "cert.pem")
	if _, err := os.Stat(cert); errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	pair, err := tls.LoadX509KeyPair(cert, filepath.Join(e.certs, "key.pem"))
	config.Certificates = []tls.Certificate{pair}
	return config, err
}

// sshArgs reaches the engine as the docker command does, through the docker command at the far end.
func sshArgs(address string) ([]string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("an ssh engine's address has the form ssh://[USER@]HOST[:PORT][/SOCKET]")
	}
	if _, has := u.User.Password(); has {
		return nil, errors.New("an ssh engine's address cannot hold a password; use a key")
	}
	// A prompt could not be answered: there are many connections, and none has the terminal.
	args := []string{"-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=15"}
	if user := u.User.Username(); user != "" {
		args = append(args, "-l", user)
	}
	if u.Port() != "" {
		args = append(args, "-p", u.Port())
	}
	args = append(args, "--", u.Hostname(), "docker")
	if strings.Trim(u.Path, "/") != "" {
		args = append(args, "--host", "'unix://"+strings.ReplaceAll(u.Path, "'", `'\''`)+"'")
	}
	return append(args, "system", "dial-stdio"), nil
}

// commandConn is the standard input and output of a program, as one end of a socket pair.
type commandConn struct {
	*net.UnixConn
	cmd    *exec.Cmd
	stderr supervisor.Tail
	exited chan struct{}
}

func dialCommand(name string, args []string) (net.Conn, error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), name), os.NewFile(uintptr(pair[1]), name)
	defer ours.Close()
	defer theirs.Close()
	socket, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	conn := &commandConn{UnixConn: socket.(*net.UnixConn), cmd: exec.Command(name, args...), exited: make(chan struct{})}
	conn.cmd.Stdin, conn.cmd.Stdout, conn.cmd.Stderr = theirs, theirs, &conn.stderr
	conn.cmd.WaitDelay = time.Second // a shared ssh connection keeps standard error open
	// The first Ctrl-C lets running trials finish, so it must not reach their connections.
	conn.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := conn.cmd.Start(); err != nil {
		socket.Close()
		return nil, err
	}
	go func() {
		_ = conn.cmd.Wait() // Read reports the outcome
		close(conn.exited)
	}()
	return conn, nil
}

// Read turns the end of a failed program into what it said.
func (c *commandConn) Read(p []byte) (int, error) {
	n, err := c.UnixConn.Read(p)
	if err == nil {
		return n, nil
	}
	select {
	case <-c.exited:
		if c.cmd.ProcessState.ExitCode() > 0 {
			err = fmt.Errorf("%s: %s", c.cmd.Args[0], c.stderr.Text())
		}
	case <-time.After(time.Second):
	}
	return n, err
}

func (c *commandConn) Close() error {
	_ = c.cmd.Process.Kill() // it may have exited
	return c.UnixConn.Close()
}
