package billing

import (
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"reprobe/internal/testutil/mockprovider"
)

// checkBadKey has the provider quote the key that it refuses, as real ones do in part.
func checkBadKey(t *testing.T, s subject, sandbox, lane string) {
	r := newRig(t, s, sandbox, func(call mockprovider.Call) mockprovider.Reply {
		return mockprovider.Reply{Status: http.StatusUnauthorized, Text: "Incorrect API key provided: " + call.Key}
	})
	got := r.fuzz(3, lane+" --max-usd 50 --trials 100 --concurrency 1", "401", "check "+s.keyVariable)
	if got.Trials != 1 || got.Errors != 1 {
		t.Errorf("want one trial, an error; got %+v", got)
	}
	r.wantCalls(1) // no retry and no second trial, which is what makes the stop quick
	if calls := r.provider.Calls(); len(calls) > 0 {
		t.Logf("exited %s after the 401", time.Since(calls[0].At).Round(10*time.Millisecond))
	}
	r.filesHoldNoSecret(".")
}

func checkOutage(t *testing.T, s subject, sandbox, lane string, status int) {
	r := newRig(t, s, sandbox, fails(status))
	r.run(3, lane+" --max-usd 5", "ERROR", "status "+strconv.Itoa(status)+"; the next trial waits")
}

func TestBadKeyStopsTheCampaign(t *testing.T) {
	t.Parallel()
	forEachLane(t, func(t *testing.T, lane string) { checkBadKey(t, manifestAgent, "native", lane) })
}

func TestBadKeyEndsTrialsInFlight(t *testing.T) {
	t.Parallel()
	ended := make(chan struct{})
	defer close(ended)
	r := newRig(t, manifestAgent, "native", func(call mockprovider.Call) mockprovider.Reply {
		if call.Number < 3 {
			<-ended
		}
		return mockprovider.Reply{Status: http.StatusUnauthorized}
	})
	if trials := r.run(3, "TUNNEL --max-usd 3 --trials 9 --concurrency 3", "check MODEL_KEY"); len(trials) != 1 {
		t.Errorf("only the trial that met the 401 should count, got %+v", trials)
	}
}

func TestBadKeyIsNotTakenForASpentBudget(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", fails(http.StatusUnauthorized))
	out := r.reprobe(3, "run scenario.yaml TUNNEL --max-usd 1 --max-usd-per-trial 1 --trials 3")
	if !strings.Contains(out.Stderr, "check MODEL_KEY") || strings.Contains(out.Stderr, "the budget is spent") {
		t.Error(out)
	}
}

func TestOutageIsAnErrorAndPausesTrials(t *testing.T) {
	t.Parallel()
	forEachLane(t, func(t *testing.T, lane string) {
		for _, status := range []int{http.StatusTooManyRequests, 529} {
			checkOutage(t, manifestAgent, "native", lane, status)
		}
	})
}

func TestRelaySeesAFailureThatTheAgentHides(t *testing.T) {
	t.Parallel()
	for _, status := range []int{400, 403, 429, 500} {
		r := newRig(t, manifestAgent, "native", fails(status))
		r.edit("run.sh", `"$status" != 200`, `-z "$status"`)
		trials := r.run(3, "RELAY --max-usd 1", "status "+strconv.Itoa(status))
		r.wantUSD("a refused call's cost", trials[0].CostUSD, 0)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", func(call mockprovider.Call) mockprovider.Reply {
		if call.Number == 1 {
			return mockprovider.Reply{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "2"}}
		}
		return mockprovider.Reply{Text: "Hello."}
	})
	r.run(3, "RELAY --max-usd 5 --trials 2 --concurrency 1", "waits 2s")
	if calls := r.provider.Calls(); len(calls) != 2 || calls[1].At.Sub(calls[0].At) < 2*time.Second {
		t.Errorf("the second call did not wait: %+v", calls)
	}
}

func TestCtrlCEndsAPause(t *testing.T) {
	t.Parallel()
	limited := make(chan struct{})
	r := newRig(t, manifestAgent, "native", func(mockprovider.Call) mockprovider.Reply {
		close(limited)
		return mockprovider.Reply{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "800"}}
	})
	if code := r.signalAt(limited, "run scenario.yaml RELAY --max-usd 5 --trials 3 --concurrency 1", syscall.SIGINT); code != 130 {
		t.Errorf("exit %d, want 130", code)
	}
}

func TestRunOfErrorsStopsWithItsCause(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", func(mockprovider.Call) mockprovider.Reply {
		return mockprovider.Reply{Status: http.StatusBadRequest, Text: "The model is retired"}
	})
	r.run(3, "RELAY --max-usd 5 --trials 100 --concurrency 1",
		"10 trials in a row failed; the last one: the model's API failed with status 400: The model is retired")
	r.wantCalls(10)
}
