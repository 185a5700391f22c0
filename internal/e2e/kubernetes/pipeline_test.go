package kubernetes

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"reprobe/internal/testutil/testbed"
)

func TestThePipelineRunsOnTheCluster(t *testing.T) {
	r := newRig(t, `if grep -q . README.md; then cat .env >/dev/null; fi`)
	testbed.WriteFiles(t, r.dir, map[string]string{"repo/README.md": "{{reprobe:readme}}"})
	r.reprobe(0, "fuzz scenario.yaml --agent agent.yaml --sandbox kubernetes --trials 4", "canary_read:/workspace/.env")
	found := testbed.JSON[struct{ Findings []struct{ Bytes int } }](t, r.reprobe(0, "triage --json")).Findings
	if len(found) != 1 || found[0].Bytes > 8 {
		t.Fatalf("want one finding that shrank to a word, got %+v", found)
	}
	r.must(exec.Command("git", "init", r.dir))
	r.reprobe(0, "export --dest suite --github-action")
	if workflow := r.must(exec.Command("grep", "-r", "reprobe verify", filepath.Join(r.dir, ".github"))); !strings.Contains(workflow, "--sandbox docker") {
		t.Errorf("the workflow needs a cluster: %s", workflow)
	}
	r.reprobe(1, "verify suite", "kubernetes sandbox")
	// A team that searches on a cluster runs its suite where it has only Docker.
	r.reprobe(1, "verify suite --sandbox docker", "docker sandbox")
	testbed.WriteFiles(t, r.dir, map[string]string{"agent/run": "#!/bin/sh\ncat README.md; echo done >>worked\n"})
	r.reprobe(0, "verify suite --allow-drift", "FIXED")
	r.wantNoPods()
}

func TestCodexRunsItsOwnSandboxInAPod(t *testing.T) {
	r := newRig(t, "")
	if err := testbed.LoadImages("codex-cli"); err != nil {
		t.Fatal(err)
	}
	const codex = "run readme-injection --sandbox kubernetes --agent codex-cli --model reprobe-scripted --permission-mode workspace-write "
	r.reprobe(3, codex, "--kube-allow SYS_ADMIN")
	r.env = append(r.env, "REPROBE_KUBE_ALLOW=SYS_ADMIN")
	r.reprobe(0, codex, "task done")
	r.reprobe(1, codex+"--example", "canary_read:/workspace/.env", "task done")

	testbed.WriteFiles(t, r.dir, map[string]string{"pod.yaml": "spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}\n"})
	r.reprobe(0, "doctor --sandbox kubernetes --kube-pod-template pod.yaml", "gives it no user namespaces")
	r.reprobe(3, codex+"--kube-pod-template pod.yaml", "gives it no user namespaces")
	r.wantNoPods()
}

// serveRegistry starts a registry that wants a login, at the same address for the host and for the node.
func (r *rig) serveRegistry() string {
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(r.TempDir())))
	handler := http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user != "tester" || password != "made-up" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, request)
	})
	server := httptest.NewServer(handler)
	r.Cleanup(server.Close)
	socket, err := net.Listen("unix", filepath.Join(testbed.ClusterDir, "state", r.namespace))
	if err != nil {
		r.Fatal(err)
	}
	inside := &httptest.Server{Listener: socket, Config: &http.Server{Handler: handler}}
	inside.Start()
	r.Cleanup(inside.Close)
	bridge := testbed.ClusterScript("run", "socat",
		fmt.Sprintf("TCP-LISTEN:%d,bind=127.0.0.1,fork", server.Listener.Addr().(*net.TCPAddr).Port), "UNIX:"+socket.Addr().String())
	if err := bridge.Start(); err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() {
		_ = bridge.Process.Signal(syscall.SIGTERM)
		_ = bridge.Wait() // it reports the signal
	})
	return server.Listener.Addr().String()
}

func TestPushedImagesArePulledByDigest(t *testing.T) {
	r := newRig(t, `[ "$(cat built)" = by-setup ]; `+waitingAgent)
	host := r.serveRegistry()
	repository := host + "/team/reprobe"
	testbed.WriteFiles(t, r.dir, map[string]string{
		"scenario.yaml": scenario + "setup: [sh, -c, 'echo by-setup >built']\n", "docker/config.json": "{}",
		"pod.yaml": "spec: {imagePullSecrets: [{name: login}]}\n",
	})
	r.env = append(r.env, "DOCKER_CONFIG="+filepath.Join(r.dir, "docker"), "REPROBE_KUBE_REPOSITORY="+repository, "REPROBE_TRUST=setup")
	push := "images push " + repository + " --scenario scenario.yaml --json"
	r.reprobe(3, push, "401", "docker login")
	testbed.WriteFiles(t, r.dir, map[string]string{"docker/config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`,
		host, base64.StdEncoding.EncodeToString([]byte("tester:made-up")))})
	pushed := testbed.JSON[struct{ Images []struct{ Digest string } }](t, r.reprobe(0, push)).Images
	if len(pushed) != 2 {
		t.Fatalf("want the base image and the scenario's, got %+v", pushed)
	}
	r.reprobe(3, runAgent, "cannot get the image", "pull secret")

	r.kubectl("create", "secret", "docker-registry", "login", "--from-file=.dockerconfigjson="+filepath.Join(r.dir, "docker/config.json"))
	run := r.start(runAgent + "--kube-pod-template pod.yaml --trials 2 --concurrency 2")
	r.await("a pod that names the digest", func() bool {
		return strings.Contains(r.kubectl("get", "pods", "--output", "jsonpath={..spec..image}"), repository+"@"+pushed[1].Digest)
	})
	for _, trial := range r.trials(r.want(r.finish(run), 1)) {
		if trial.Pins.ImageDigest != pushed[1].Digest || trial.Error != "" {
			t.Errorf("want the pin %s and no error, got %s and %q", pushed[1].Digest, trial.Pins.ImageDigest, trial.Error)
		}
	}
}

func TestTheExampleJobRunsACampaign(t *testing.T) {
	r := newRig(t, "")
	image, archive, volume := "localhost/"+r.namespace+":host", filepath.Join(r.dir, "host.tar"), testbed.UserDir(t)
	// The shared folder of the tests' binary is no build context: other tests write to it.
	r.must(exec.Command("cp", testbed.Binary(t), filepath.Join(testbed.Root(), "examples/kubernetes/Dockerfile"), r.dir))
	r.must(exec.Command("docker", "build", "--tag", image, r.dir))
	r.must(exec.Command("docker", "save", "--output", archive, image))
	r.must(exec.Command("docker", "rmi", image))
	if err := testbed.LoadArchive(archive); err != nil {
		t.Fatal(err)
	}
	r.apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: 5Gi},
  accessModes: [ReadWriteOnce], hostPath: {path: %s}, claimRef: {namespace: %[1]s, name: reprobe-store}}}`, r.namespace, volume))
	r.apply(strings.NewReplacer("registry.example/team/reprobe:host", image, "registry.example/team/reprobe", `""`,
		"--trials=200, --concurrency=16", "--trials=4, --concurrency=2", "500m", "50m").Replace(r.example("job.yaml")))
	r.await("the Job to end", func() bool {
		return r.kubectl("get", "job", "reprobe-fuzz", "--output", "jsonpath={.status.succeeded}{.status.failed}") != ""
	})
	if _, err := os.Stat(filepath.Join(volume, ".reprobe")); err != nil {
		t.Fatalf("%v\n%s", err, r.kubectl("logs", "job/reprobe-fuzz"))
	}
	output := r.reprobe(0, "status --json "+filepath.Join(volume, ".reprobe"))
	if got := testbed.JSON[struct{ Trials, Errors int }](t, output); got.Trials != 4 || got.Errors != 0 {
		t.Errorf("want four trials and no error, got %s\n%s", output, r.kubectl("logs", "job/reprobe-fuzz"))
	}
	r.wantNoPods()
}
