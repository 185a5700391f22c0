package engine_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"reprobe/internal/testutil/testbed"
)

// faultyEngine is the engine under a second address, at which it fails from its first container on.
func faultyEngine(t *testing.T, fails func(*http.Request) bool, failure http.HandlerFunc) string {
	dial := connect(t, "").Dialer()
	healthy := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine.invalid" },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }},
	}
	var broken atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if createsContainer(r) {
			broken.Store(true)
		}
		if broken.Load() && fails(r) {
			failure(w, r)
		} else {
			healthy.ServeHTTP(w, r)
		}
	}))
	// A socket in a private folder, as a port would open the engine to every user of the machine.
	socket := t.TempDir() + "/s"
	server.Listener.Close()
	server.Listener = must(net.Listen("unix", socket))(t)
	server.Start()
	t.Cleanup(server.Close)
	return "unix://" + socket
}

func createsContainer(r *http.Request) bool {
	return strings.HasSuffix(r.URL.Path, "/containers/create")
}

func wantNoTrialLostTo(t *testing.T, faulty, notice string, n int) {
	output := testbed.Run(t, leakTrial(t, "--trials", strconv.Itoa(n), "--docker-host", connect(t, "").Address, "--docker-host", faulty))
	trials := testbed.JSON[runResult](t, output).Trials
	violations := 0
	for _, trial := range trials {
		if trial.Outcome == "violation" {
			violations++
		}
	}
	if len(trials) != n || violations != n || !strings.Contains(output.Stderr, notice) {
		t.Errorf("want %d violations and %q: %+v\n%s", n, notice, trials, output.Stderr)
	}
}

func TestEngineThatStartsNothing(t *testing.T) {
	testbed.Require(t, "docker")
	t.Parallel()
	full := faultyEngine(t, createsContainer, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no space left on device", http.StatusInternalServerError)
	})
	// A retry goes to the other engine if that is idle, so it must stay busy until this one is given up.
	wantNoTrialLostTo(t, full, "which starts no containers", 20)
	if output := testbed.Run(t, leakTrial(t, "--docker-host", full)); output.Code != 3 || !strings.Contains(output.Stdout, "no space left on device") {
		t.Errorf("alone, it must fail the trial with its reason: %s", output)
	}
}

func TestEngineThatGoesSilent(t *testing.T) {
	testbed.Require(t, "docker")
	t.Parallel()
	silent := faultyEngine(t, func(*http.Request) bool { return true }, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the client has gone
		<-r.Context().Done()
	})
	wantNoTrialLostTo(t, silent, "Lost the engine at "+silent, 2)
}
