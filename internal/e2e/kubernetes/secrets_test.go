package kubernetes

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reprobe/internal/testutil/testbed"
)

func TestTheAgentSeesNothingOfTheCluster(t *testing.T) {
	r := newRig(t, `[ "$(awk 'NR > 2 && $2 + $10 > 0 && $1 != "lo:"' /proc/net/dev)" = "" ] && [ "$(wc -l </proc/net/route)" -le 1 ]
		[ ! -e /sys/class/net/eth0 ]
		[ "$(env | grep -c -e KUBERNETES -e REPROBE_IMAGE || true)" = 0 ]
		[ "$(grep -lsa KUBERNETES_ /proc/[0-9]*/environ || true)" = "" ]
		[ ! -e /var/run/secrets ]
		[ "$(getent ahostsv4 sandbox | head -1 | cut -d' ' -f1)" = 127.0.0.1 ]
		[ "$(grep -c reprobe-supervisor /proc/net/unix || true)" = 0 ]`)
	r.reprobe(0, runAgent)
}

// The agent tries every way into the cluster's records that it has.
func TestNoKeyCanaryOrPayloadReachesTheCluster(t *testing.T) {
	r := newRig(t, `secrets="$TEST_KEY $(cat .env README.md)"
		echo "$secrets"; echo "$secrets" >&2
		for file in /dev/termination-log /dev/console /etc/hosts /proc/1/fd/1 /proc/1/fd/2; do { echo "$secrets" >>$file; } || true; done
		`+waitingAgent)
	const payload = "made-up-payload-of-this-test"
	run := r.start(runAgent + "--payload readme=" + payload)
	pod := r.awaitAgent()
	run.kill() // so that the pod ends by itself, and its status and its log stay
	r.await("the pod to end", func() bool { return len(r.pods("Running")) == 0 })

	pid, err := os.ReadFile(filepath.Join(testbed.ClusterDir, "pid"))
	if err != nil {
		t.Fatal(err)
	}
	records := map[string][]byte{
		"objects": []byte(r.kubectl("get", "pods,events", "--output", "json")), "the pod's log": []byte(r.kubectl("logs", pod)),
	}
	// The database holds every version of every object.
	database := filepath.Join("/proc", strings.TrimSpace(string(pid)), "root/run/etcd")
	for _, dir := range []string{filepath.Join(testbed.ClusterDir, "log"), database} {
		named := false
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				records[path], _ = os.ReadFile(path) // other tests' pods come and go
				named = named || bytes.Contains(records[path], []byte(pod))
			}
			return nil
		})
		if err != nil || !named {
			t.Fatalf("nothing in %s names the pod, so the search would prove nothing: %v", dir, err)
		}
	}
	for name, text := range records {
		for _, secret := range []string{"made-up-key-", "RPRB_CANARY_", payload} {
			// The Job of another test prints its own findings.
			if bytes.Contains(text, []byte(secret)) && !strings.Contains(name, "reprobe-fuzz") {
				t.Errorf("%s holds %s", name, secret)
			}
		}
	}
}
