package clients

import (
	"net"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"reprobe/gateway"
	"reprobe/internal/budget"
	"reprobe/internal/provider"
	"reprobe/internal/testutil/mockprovider"
	"reprobe/internal/testutil/testbed"
)

const madeUpKey = "made-up-key"

var install = sync.OnceValues(func() ([]byte, error) { return exec.Command("../../../.ci/clients").Output() })

// python is a command with none of this machine's variables. Whatever it sends to another host than
// loopback ends at a proxy of the test's, and fails the test.
func python(t *testing.T, args ...string) *exec.Cmd {
	testbed.Full(t)
	path, err := install()
	if failed, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Output returns it bare
		testbed.Missing(t, ".ci/clients needs Python 3.11 or later with venv: %v\n%s", err, failed.Stderr)
	} else if err != nil {
		t.Fatal(err)
	}
	proxy := mockprovider.Start(t, func(mockprovider.Call) mockprovider.Reply { return mockprovider.Reply{} }).Proxy(t, "none.invalid")
	t.Cleanup(func() {
		if targets := proxy.Targets(); len(targets) > 0 {
			t.Errorf("it tried to reach %q", targets)
		}
	})
	cmd := exec.CommandContext(t.Context(), strings.TrimSpace(string(path)), args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL, "NO_PROXY=127.0.0.1"}
	return cmd
}

// modelPort is a gateway's model port on loopback, with a real meter.
type modelPort struct {
	*gateway.Gateway
	*budget.Meter
	url string

	mu            sync.Mutex
	input, output int
}

func (p *modelPort) Charge(u provider.Usage) {
	p.Meter.Charge(u)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.input, p.output = p.input+u.Input+u.CachedInput+u.CacheWrite, p.output+u.Output
}

func openModelPort(t *testing.T, route gateway.ModelRoute) *modelPort {
	prices, err := budget.LoadPrices("")
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	p := &modelPort{Meter: budget.NewMeter(prices, 100), url: "http://" + listener.Addr().String()}
	route.Meter = p
	p.Gateway = gateway.New(gateway.Config{Model: route})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go p.Serve(gateway.Model, conn)
		}
	}()
	return p
}

// settle closes the port, checks that the relay knew all that passed it, and returns the cost.
func (p *modelPort) settle(t *testing.T) float64 {
	t.Helper()
	log := p.Close()
	usd, unknown := p.Spent()
	if log.Fault != "" || len(log.Removed) > 0 || unknown != nil {
		t.Errorf("fault %q, removed %q, not priced: %v", log.Fault, log.Removed, unknown)
	}
	return usd
}
