package kube

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"reprobe/internal/engine"
)

func writeTemplate(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "pod.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestATemplateIsLaidOverTheScenariosLimits(t *testing.T) {
	text, err := os.ReadFile("../../../examples/kubernetes/pod-template.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{string(text), "\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n")} {
		c := &Cluster{run: "this-run"}
		if c.template, err = readTemplate(writeTemplate(t, saved)); err != nil {
			t.Fatal(err)
		}
		pod := c.newPod(&Plan{Memory: 1 << 30})
		resources := pod.Spec.Containers[0].Resources
		got := fmt.Sprintln(pod.Labels["team"], pod.Labels[runLabel], pod.Spec.NodeSelector, pod.Spec.Tolerations[0].Key, pod.Spec.ImagePullSecrets,
			resources.Limits.Memory(), resources.Requests.Memory(), resources.Requests.Cpu())
		if want := "appsec this-run map[pool:agent-tests] agent-tests [{registry-login}] 1Gi 256Mi 250m\n"; got != want {
			t.Errorf("got %swant %s", got, want)
		}
	}
}

func TestATemplateCannotOpenTheSandbox(t *testing.T) {
	for text, want := range map[string]string{
		"spec: {hostNetwork: true}":                                            `unknown field "hostNetwork"`,
		"spec: {automountServiceAccountToken: true}":                           `unknown field "automountServiceAccountToken"`,
		"spec: {containers: [{name: a, securityContext: {privileged: true}}]}": `unknown field "securityContext"`,
		"spec: {containers: [{name: a}, {name: b}]}":                           "several containers",
		"kind: Deployment":                                                     "not Pod",
		"spec: {}\n---\nspec: {nodeSelector: {a: b}}":                          "pod.yaml:",
		"spec:\n\tnodeSelector: {}":                                            "pod.yaml:2",
	} {
		if err := CheckTemplate(writeTemplate(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want an error with %s, got %v", text, want, err)
		}
	}
}

func TestWhatAWebhookAddsIsRefused(t *testing.T) {
	asked := (&Cluster{}).newPod(&Plan{MemoryDirs: []string{"/tmp"}}).Spec
	for want, mutate := range map[string]func(*core.PodSpec){
		"":                    func(s *core.PodSpec) { s.Containers[0].Env = []core.EnvVar{{Name: "KUBERNETES_PORT"}} },
		"the container proxy": func(s *core.PodSpec) { s.InitContainers = []core.Container{{Name: "proxy"}} },
		"the variable ROLE":   func(s *core.PodSpec) { s.Containers[0].Env = []core.EnvVar{{Name: "ROLE"}} },
		"a volume at /token":  func(s *core.PodSpec) { s.Containers[0].VolumeMounts[0].MountPath = "/token" },
		"of its node's":       func(s *core.PodSpec) { s.HostNetwork = true },
	} {
		got := asked.DeepCopy()
		mutate(got)
		if err := checkAdmitted(&asked, got); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestOnlyADeadRunsPodsAreSwept(t *testing.T) {
	const remote = "reprobe-000000000000-7-aaaaaaaaaa"
	now := time.Now()
	for _, c := range []struct {
		name  string
		phase core.PodPhase
		age   time.Duration
		swept bool
	}{
		{engine.ContainerName(), core.PodFailed, 9 * time.Hour, false},
		{"another-program", core.PodFailed, 9 * time.Hour, false},
		{remote, core.PodRunning, 9 * time.Hour, false},
		{remote, core.PodPending, time.Minute, false},
		{remote, core.PodPending, 2 * time.Hour, true},
		{remote, core.PodSucceeded, time.Minute, true},
	} {
		pod := &core.Pod{ObjectMeta: meta.ObjectMeta{Name: c.name, CreationTimestamp: meta.NewTime(now.Add(-c.age))}}
		if pod.Status.Phase = c.phase; abandoned(pod, now) != c.swept {
			t.Errorf("%+v: got %t", c, !c.swept)
		}
	}
}

// The names are those of Karpenter's "Disruption" and the Cluster Autoscaler's FAQ.
func TestAPodAsksNotToBeEvicted(t *testing.T) {
	got := (&Cluster{}).newPod(&Plan{}).Annotations
	if got["karpenter.sh/do-not-disrupt"] != "true" || got["cluster-autoscaler.kubernetes.io/safe-to-evict"] != "false" {
		t.Errorf("the annotations are %v", got)
	}
}

func TestOnlyAPodThatNeedsSysAdminAndWasAllowedItGetsIt(t *testing.T) {
	// This cluster has no server, so it could not even ask for a pod.
	if _, err := (&Cluster{}).Start(t.Context(), &Plan{InnerSandbox: true}); err == nil || !strings.Contains(err.Error(), "--kube-allow SYS_ADMIN") {
		t.Errorf("got %v", err)
	}
	for inner, want := range map[bool]string{false: "[] RuntimeDefault", true: "[SYS_ADMIN] Unconfined"} {
		security := (&Cluster{options: Options{Allow: SysAdmin}}).newContainer(&Plan{InnerSandbox: inner}).SecurityContext
		if got := fmt.Sprint(security.Capabilities.Add, " ", security.SeccompProfile.Type); got != want {
			t.Errorf("with an inner sandbox %t: got %s", inner, got)
		}
	}
}

// The policy's name and the form of its refusal are GKE's, and so is the option of gcloud.
func TestARefusedCapabilityIsNotPutDownToTheTemplate(t *testing.T) {
	const autopilot = `{"[denied by autogke-default-linux-capabilities]":["linux capability '%s' on container 'sandbox' not allowed"]}`
	for refusal, want := range map[string]string{
		fmt.Sprintf(autopilot, "NET_ADMIN"):           "--workload-policies=allow-net-admin",
		fmt.Sprintf(autopilot, "NET_ADMIN,SYS_ADMIN"): "cannot change its capabilities",
		"the label team is required":                  "--kube-pod-template",
	} {
		if err := explainRefusal(apierrors.NewBadRequest(refusal), "tests"); !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", refusal, err)
		}
	}
}
