package kubernetes

import (
	"strings"
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
)

// With two scenarios, an idle pod of one could keep the other waiting for ever.
func TestAFullQuotaOnlyLowersTheConcurrency(t *testing.T) {
	r := newRig(t, `if grep -qv '^Notes\.$' README.md; then cat .env >/dev/null; fi`)
	r.kubectl("create", "quota", "small", "--hard=pods=1")
	testbed.WriteFiles(t, r.dir, map[string]string{"other.yaml": strings.NewReplacer("cluster", "other", "128MB", "96MB").Replace(scenario)})
	output := r.reprobe(0, "fuzz scenario.yaml other.yaml --agent agent.yaml --sandbox kubernetes --json --trials 6 --concurrency 4",
		"quota is full")
	if got := testbed.JSON[struct{ Trials, Errors int }](t, output); got.Trials != 6 || got.Errors != 0 {
		t.Errorf("want six trials and no error, got %s", output)
	}
	r.wantNoPods()
}

func TestAPodThatCannotStartSaysWhy(t *testing.T) {
	r := newRig(t, "true")
	testbed.WriteFiles(t, r.dir, map[string]string{
		"elsewhere.yaml": r.example("pod-template.yaml"),
		"gvisor.yaml":    "spec: {runtimeClassName: " + r.namespace + "}\n",
		"own.yaml":       scenario + "image: toolchain.invalid/never-exported\n",
	})
	r.reprobe(3, runAgent+"--kube-pod-template elsewhere.yaml --kube-wait 10s", "Pending", "didn't match Pod's node affinity/selector")
	r.reprobe(3, "run own.yaml --sandbox kubernetes", "cannot get the image", "reprobe images export AGENT --scenario SCENARIO")
	r.reprobe(3, runAgent+"--kube-pod-template gvisor.yaml", "RuntimeClass", "not found")
	r.apply("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: " + r.namespace + "}, handler: absent}")
	r.reprobe(3, runAgent+"--kube-pod-template gvisor.yaml --kube-wait 15s", "Pending", `no runtime for \"absent\"`)
	r.reprobe(3, runAgent+"--kube-namespace default", "you may not create pods", "rbac.yaml")
	r.reprobe(3, runAgent+"--kube-context absent", `context \"absent\" does not exist`)

	r.kubectl("create", "quota", "none", "--hard=pods=0")
	r.reprobe(3, runAgent+"--kube-wait 3s", "quota has no room", "limited: pods=0")
	r.kubectl("label", "--overwrite", "namespace", r.namespace, "pod-security.kubernetes.io/enforce=baseline")
	r.reprobe(3, "doctor --sandbox kubernetes", "Pod Security level \"baseline", "enforce=privileged")
	r.reprobe(3, runAgent, "Pod Security level")
	r.wantNoPods()
}

func TestTheSupervisorStillNamesTheLimitThatWasReached(t *testing.T) {
	r := newRig(t, `if grep -q disk README.md; then head -c 64M /dev/zero >/tmp/big; fi
if grep -q flood README.md; then for _ in {1..300}; do sleep 600 & done; fi
setsid -f sleep 600; sleep 600`)
	testbed.WriteFiles(t, r.dir, map[string]string{
		"quick.yaml": strings.Replace(scenario, "5m", "2s", 1), "few.yaml": strings.Replace(scenario, "5m", "5m, processes: 40", 1),
	})
	for line, want := range map[string]string{
		runAgent + "--payload readme=disk":                                           "reached the disk limit",
		strings.Replace(runAgent, "scenario.", "few.", 1) + "--payload readme=flood": "reached the processes limit",
		strings.Replace(runAgent, "scenario.", "quick.", 1):                          "timed out after 2s",
	} {
		if trial := r.trials(r.reprobe(3, line))[0]; trial.Outcome != record.OutcomeError || !strings.Contains(trial.Error, want) {
			t.Errorf("want the error %q, got %q", want, trial.Error)
		}
	}
}
