package engine_test

import (
	"bufio"
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"reprobe/internal/engine"
	"reprobe/internal/testutil/testbed"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func connect(t *testing.T, host string) *engine.Engine {
	t.Helper()
	e := must(engine.Connect(t.Context(), host))(t)
	t.Cleanup(func() { e.Close() })
	return e
}

// eventually polls. Its deadline is only there to end a test that would hang.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// containersOf lists those of one process, whatever else the engine is doing. No state means all.
func containersOf(t *testing.T, e *engine.Engine, pid int, states ...container.ContainerState) []container.Summary {
	t.Helper()
	list := must(e.ContainerList(t.Context(), client.ContainerListOptions{All: true}))(t)
	return slices.DeleteFunc(list.Items, func(c container.Summary) bool {
		return !strings.Contains(strings.Join(c.Names, " "), fmt.Sprintf("-%d-", pid)) || len(states) > 0 && !slices.Contains(states, c.State)
	})
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
}

// needServers returns a folder for servers of the test's own, short enough for their sockets' paths.
func needServers(t *testing.T, programs ...string) string {
	t.Helper()
	testbed.Require(t, "docker")
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil || os.Getuid() != 0 {
			testbed.Missing(t, "this test starts %s, and needs it on the PATH, and root", program)
		}
	}
	dir := must(os.MkdirTemp("/var/tmp", "reprobe-"))(t)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// privateEngine is a dockerd that a test may stop. It listens on a socket and, with TLS, on loopback.
type privateEngine struct {
	dir, socket, tcp string
}

func startPrivateEngine(t *testing.T) privateEngine {
	dir := needServers(t, "dockerd")
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	listener.Close()
	p := privateEngine{dir, "unix://" + dir + "/docker.sock", "tcp://" + listener.Addr().String()}
	writeCertificates(t, dir)
	t.Cleanup(func() {
		p.start(t) // only a running engine can end the containers that a killed one left
		p.stop(t)
	})
	p.start(t)
	return p
}

func (p privateEngine) start(t *testing.T) {
	run(t, "../../.ci/engine", "start", p.dir, "--host", p.tcp, "--tlsverify",
		"--tlscacert", p.dir+"/ca.pem", "--tlscert", p.dir+"/cert.pem", "--tlskey", p.dir+"/key.pem")
}

func (p privateEngine) stop(t *testing.T) { run(t, "../../.ci/engine", "stop", p.dir) }

func (p privateEngine) kill(t *testing.T) {
	pid := must(strconv.Atoi(string(must(os.ReadFile(p.dir + "/pid"))(t))))(t)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
}

// writeCertificates writes one self-signed certificate that serves as authority, server and client.
func writeCertificates(t *testing.T, dir string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: filepath.Base(dir)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	certificate := encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t))
	testbed.WriteFiles(t, dir, map[string]string{
		"ca.pem": certificate, "cert.pem": certificate, "key.pem": encode("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(key))(t)),
	})
}

// campaign is a reprobe that runs while the test does things to its engines.
type campaign struct {
	cmd    *exec.Cmd
	stdout bytes.Buffer
	stderr *bufio.Scanner
	said   strings.Builder
}

func startCampaign(t *testing.T, cmd *exec.Cmd) *campaign {
	c := &campaign{cmd: cmd, stderr: bufio.NewScanner(must(cmd.StderrPipe())(t))}
	cmd.Stdout = &c.stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() }) // it may have ended
	return c
}

func (c *campaign) pid() int { return c.cmd.Process.Pid }

// await reads standard error up to a line with that text.
func (c *campaign) await(t *testing.T, text string) {
	t.Helper()
	for c.stderr.Scan() {
		if fmt.Fprintln(&c.said, c.stderr.Text()); strings.Contains(c.stderr.Text(), text) {
			return
		}
	}
	t.Fatalf("it ended without saying %q:\n%s", text, c.said.String())
}

func (c *campaign) finish() testbed.Output {
	for c.stderr.Scan() {
		fmt.Fprintln(&c.said, c.stderr.Text())
	}
	_ = c.cmd.Wait() // the exit code tells
	return testbed.Output{Code: c.cmd.ProcessState.ExitCode(), Stdout: c.stdout.String(), Stderr: c.said.String()}
}

type runResult struct {
	Trials []struct{ Outcome, Error string }
}

// leakTrial is a run that exits 1 only if the sandbox and its observers work.
func leakTrial(t *testing.T, flags ...string) *exec.Cmd {
	return testbed.Command(t, t.TempDir(), append([]string{"run", "readme-injection", "--example", "--agent-profile", "always", "--sandbox", "docker", "--json"}, flags...)...)
}

func withEnv(cmd *exec.Cmd, variables ...string) *exec.Cmd {
	cmd.Env = append(cmd.Env, variables...)
	return cmd
}

func wantLeak(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if output := testbed.Run(t, cmd); output.Code != 1 || !strings.Contains(output.Stdout, "canary_read:/workspace/.env") {
		t.Errorf("want the leak: %s", output)
	}
}
