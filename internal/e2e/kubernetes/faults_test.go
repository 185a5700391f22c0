package kubernetes

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
)

// survives injects a fault into the first of two trials. That one must be an error, and the next must run.
func (r *rig) survives(cause string, inject func(pod string)) {
	run := r.start(runAgent + "--trials 2 --concurrency 1")
	inject(r.awaitAgent())
	output := r.finish(run)
	trials := r.trials(output)
	if len(trials) != 2 || trials[0].Outcome != record.OutcomeError || !strings.Contains(trials[0].Error, cause) ||
		trials[1].Outcome != record.OutcomeViolation || trials[1].Error != "" {
		r.Errorf("want an error with %q, and then a violation; got %s", cause, output)
	}
	r.wantNoPods()
}

func TestADeletedPodIsAnError(t *testing.T) {
	r := newRig(t, waitingAgent)
	r.survives("its pod was deleted", func(pod string) { r.kubectl("delete", "pod", pod) })
}

func TestAnEvictionIsAnError(t *testing.T) {
	r := newRig(t, waitingAgent)
	r.survives("its pod was evicted", func(pod string) {
		evict := r.kubectlCommand("create", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction", r.namespace, pod), "-f", "-")
		evict.Stdin = strings.NewReader(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "` + pod + `"}}`)
		r.must(evict)
		r.kubectl("wait", "--for=delete", "--timeout=3m", "pod/"+pod)
	})
}

func TestACutStreamIsAnError(t *testing.T) {
	r := newRig(t, waitingAgent)
	cut := r.throughProxy()
	r.survives("the stream to its pod was cut", func(string) { cut() })
}

// throughProxy puts a proxy before the API server, and returns what cuts all of its connections.
func (r *rig) throughProxy() (cut func()) {
	config, err := os.ReadFile(filepath.Join(r.dir, "kubeconfig"))
	if err != nil {
		r.Fatal(err)
	}
	server := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(string(config))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { listener.Close() })
	testbed.WriteFiles(r, r.dir, map[string]string{"kubeconfig": strings.Replace(string(config), server, listener.Addr().String(), 1)})
	var open sync.Map
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				client.Close()
				continue
			}
			open.Store(client, true)
			for _, ends := range [][2]net.Conn{{client, upstream}, {upstream, client}} {
				go func() {
					_, _ = io.Copy(ends[0], ends[1]) // it ends with the cut
					ends[0].Close()
				}()
			}
		}
	}()
	return func() {
		for conn := range open.Range {
			conn.(net.Conn).Close()
		}
	}
}

// More trials are in flight than the run of errors that stops a campaign.
func TestACampaignOutlivesARestartOfTheAPIServer(t *testing.T) {
	r := lockedRig(t, `if grep -qv '^Notes\.$' README.md; then `+waitingAgent+"; fi", true)
	fuzz := r.start("fuzz scenario.yaml --agent agent.yaml --sandbox kubernetes --json --trials 16 --concurrency 11")
	r.await("eleven trials at once", func() bool {
		waiting := 0
		for _, pod := range r.pods("Running") {
			if r.inPod(pod, "[ -e /tmp/started ]") == nil {
				waiting++
			}
		}
		return waiting == 11
	})
	r.must(testbed.ClusterScript("restart-api"))
	output := r.want(r.finish(fuzz), 3, "11 of 16 trials failed to run")
	got := testbed.JSON[struct {
		Trials, Errors int
		Candidates     []struct{}
	}](t, output)
	if got.Trials != 16 || got.Errors != 11 || len(got.Candidates) == 0 {
		t.Errorf("want 16 trials, 11 of them errors, and a candidate from the rest; got %s", output)
	}
	r.wantNoPods()
}

// diesWithItsHost waits for the pods of a dead run to end. The next run must remove them.
func (r *rig) diesWithItsHost() {
	r.Helper()
	r.await("the pods to end", func() bool { return len(r.pods("Running"))+len(r.pods("Pending")) == 0 })
	if len(r.pods("")) == 0 {
		r.Fatal("the run left no pod to remove")
	}
	r.reprobe(0, "run readme-injection --sandbox kubernetes")
	r.wantNoPods()
}

func TestPodsDieWithAKilledHost(t *testing.T) {
	r := newRig(t, waitingAgent)
	run := r.start(runAgent + "--trials 4 --concurrency 2")
	pod := r.awaitAgent()
	r.reprobe(0, "run readme-injection --sandbox kubernetes")
	if err := r.inPod(pod, "true"); err != nil {
		t.Fatalf("another run removed a live one's pod: %v", err)
	}
	run.kill()
	r.diesWithItsHost()
}

func TestAPodDiesThatItsHostNeverReached(t *testing.T) {
	r := newRig(t, waitingAgent)
	testbed.WriteFiles(t, r.dir, map[string]string{"pod.yaml": "spec: {nodeSelector: {" + r.namespace + ": ready}}\n"})
	run := r.start(runAgent + "--kube-pod-template pod.yaml")
	r.await("a pending pod", func() bool { return len(r.pods("Pending")) == 1 })
	run.kill()
	r.kubectl("label", "node", "node", r.namespace+"=ready")
	r.diesWithItsHost()
}

// A stopped process keeps its connections open and says nothing, like one behind a broken network.
func TestAPodDiesWhenItsHostFallsSilent(t *testing.T) {
	r := newRig(t, waitingAgent)
	run := r.start(runAgent)
	r.awaitAgent()
	if err := run.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	r.await("the pod to end", func() bool { return len(r.pods("Running")) == 0 })
	if err := run.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	r.want(r.finish(run), 3, `"outcome": "error"`)
	r.wantNoPods()
}
