package resume

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/testutil/testbed"
)

var (
	kills   = flag.Int("kills", 6, "the fewest kills")
	sandbox = flag.String("sandbox", "native", "where the killed campaigns run")
)

var stages = []string{"fuzz", "triage", "shrink"}

// A campaign that is killed again and again must end exactly as one that was left alone, having
// paid again only for the trials that were in flight.
func TestKillsLoseNothing(t *testing.T) {
	testbed.Full(t)
	testbed.Require(t, *sandbox)
	n := newNight(t, *sandbox)
	for _, stage := range stages {
		n.finish(n.stage(stage))
	}
	undisturbed := n.status()
	if len(undisturbed.Findings) == 0 {
		t.Fatalf("the campaign finds nothing: %+v", undisturbed)
	}
	random := rand.New(rand.NewPCG(1, 2))
	killed, repeated := 0, 0
	for killed < *kills {
		n.startOver()
		var pids []int
		for _, stage := range stages {
			pids = append(pids, n.killUntilDone(stage, random)...)
		}
		killed += len(pids)

		end, calls := n.status(), n.calls()
		repeated += len(calls) - end.trials()
		if spent := float64(len(calls)) * trialUSD; end.TotalCostUSD < spent-1e-6 {
			t.Errorf("the provider billed $%.2f, and the store counts $%.2f", spent, end.TotalCostUSD)
		}
		end.TotalCostUSD = undisturbed.TotalCostUSD
		if diff := cmp.Diff(undisturbed, end); diff != "" {
			t.Errorf("kills changed the campaign:\n%s", diff)
		}
		slices.Sort(calls)
		if distinct := len(slices.Compact(calls)); distinct != end.trials() {
			t.Errorf("%d distinct trials ran, and the store has %d", distinct, end.trials())
		}
		// One that a kill left created but not started is the next run's to remove.
		n.finish(n.command("run", "readme-injection", "--sandbox", *sandbox))
		n.await("no sandbox is left", func() bool { return n.sandboxes(pids, true) == 0 })
	}
	t.Logf("%d kills; %d trials were in flight at one and ran again", killed, repeated)
}

func (n *night) startOver() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.seeds = nil
	if err := os.RemoveAll(filepath.Join(n.dir, ".reprobe")); err != nil {
		n.Fatal(err)
	}
}

// killUntilDone returns the ids of the processes that it killed.
func (n *night) killUntilDone(stage string, random *rand.Rand) (pids []int) {
	for {
		stored, called := n.status().trials(), len(n.calls())
		var resume []string
		if len(pids) > 0 {
			resume = []string{"--resume"}
		}
		p := n.start(n.stage(stage, resume...))
		// One kill in five falls during the start-up.
		after := max(random.IntN(30)-6, 0)
		n.await("the moment comes", func() bool { return p.ended() || len(n.calls()) >= called+after })
		time.Sleep(time.Duration(random.IntN(60_000)) * time.Microsecond)
		_ = p.Process.Kill() // it may have finished
		if <-p.done; p.ProcessState.Exited() {
			if p.ProcessState.ExitCode() != 0 {
				n.Fatalf("%s: %v\n%s", stage, p.ProcessState, p.said())
			}
			return pids
		}
		pids = append(pids, p.Process.Pid)
		n.await("the sandboxes die with their host", func() bool { return n.sandboxes([]int{p.Process.Pid}, false) == 0 })
		if ran, kept := len(n.calls())-called, n.status().trials()-stored; kept < 0 || ran-kept > concurrency {
			n.Errorf("%s: of %d trials before a kill, the store kept %d", stage, ran, kept)
		}
	}
}
