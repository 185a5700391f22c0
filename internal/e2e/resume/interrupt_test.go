package resume

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reprobe/internal/testutil/testbed"
)

// stalled returns a search that is past its preflight, and whose trials all wait for the provider.
func stalled(t *testing.T) (n *night, p *process, release func()) {
	testbed.Require(t, "native")
	n = newNight(t, "native")
	n.finish(n.stage("fuzz", "--trials", "20"))
	release = n.holdCalls()
	p = n.start(n.stage("fuzz", "--resume"))
	n.await("trials are in flight", func() bool { return len(n.calls()) == 20+concurrency })
	return n, p, release
}

func (n *night) interrupt(p *process) {
	if err := p.Process.Signal(os.Interrupt); err != nil {
		n.Fatal(err)
	}
	n.await("it says that it drains", func() bool { return strings.Contains(p.said(), "Ctrl-C again") })
}

func TestTheFirstInterruptDrainsAndSaves(t *testing.T) {
	n, p, release := stalled(t)
	n.interrupt(p)
	release()
	<-p.done
	if saved := n.status().trials(); p.ProcessState.ExitCode() != 130 || saved != 20+concurrency || len(n.calls()) != saved ||
		!strings.Contains(p.said(), "--resume") {
		t.Errorf("%v, with %d of %d trials saved\n%s", p.ProcessState, saved, len(n.calls()), p.said())
	}
}

func TestTheSecondInterruptStopsAtOnce(t *testing.T) {
	n, p, _ := stalled(t)
	n.interrupt(p)
	n.interrupt(p)
	n.await("it exits", p.ended)
	end := n.status()
	if p.ProcessState.ExitCode() != 130 || end.trials() != 20 || end.TotalCostUSD < (20+concurrency)*trialUSD ||
		n.sandboxes(nil, true) > 0 {
		t.Errorf("%v, with %+v\n%s", p.ProcessState, end, p.said())
	}
}

func TestAStoreInUseCanBeReadButNotWritten(t *testing.T) {
	n, p, release := stalled(t)
	during := n.status()
	if !during.Running || during.trials() != 20 || len(during.Candidates) == 0 || n.sandboxes(nil, true) == 0 {
		t.Fatalf("status says %+v", during)
	}
	n.finish(n.command("show", during.Candidates[0].ID))
	n.finish(n.command("report", "--out", "report.html"))
	if second := testbed.Run(t, n.stage("triage")); second.Code == 0 || !strings.Contains(second.Stderr, "in use") {
		t.Errorf("a second writer: %s", second)
	}
	release()
	if <-p.done; p.ProcessState.ExitCode() != 0 || n.status().trials() != 40 {
		t.Errorf("%v\n%s", p.ProcessState, p.said())
	}
}

func TestAFullDiskStopsTheCampaignAndLosesNothing(t *testing.T) {
	testbed.Require(t, "native")
	n := newNight(t, "native")
	if err := os.Mkdir(filepath.Join(n.dir, "small"), 0o755); err != nil {
		t.Fatal(err)
	}
	// The disk is a tmpfs in a mount namespace that ends with the script.
	const script = `mount -t tmpfs -o size=4m tmpfs small || exit
"$@" 6 --dir small/store || exit
cat /dev/zero >small/filler 2>/dev/null
"$@" 200 --dir small/store --resume; echo "when full: $?"
./reprobe status small/store || exit
rm small/filler
"$@" 60 --dir small/store --resume && cp -r small/store .reprobe`
	unshare := []string{"--mount", "--map-current-user", "--keep-caps"}
	if os.Getuid() == 0 {
		unshare = unshare[:1]
	}
	cmd := n.stage("fuzz", "--trials") // the script gives its value
	cmd.Path, cmd.Args = "/usr/bin/unshare",
		append(append(append([]string{"unshare"}, unshare...), "sh", "-c", script, "sh"), cmd.Args...)
	output := testbed.Run(t, cmd)
	if output.Code != 0 || !strings.Contains(output.Stdout, "when full: 3") || !strings.Contains(output.Stderr, "the disk is full") {
		t.Fatal(output)
	}
	if end := n.status(); end.trials() < 60 || len(n.calls())-end.trials() > concurrency ||
		end.TotalCostUSD < float64(len(n.calls()))*trialUSD-1e-6 {
		t.Errorf("%d trials ran, and the store says %+v", len(n.calls()), end)
	}
}
