package billing

import (
	"os/exec"
	"strings"
	"testing"

	"reprobe/internal/e2e/agents"
	"reprobe/internal/testutil/mockprovider"
)

func TestByDefaultNoKeyEntersTheSandbox(t *testing.T) {
	t.Parallel()
	for name, base := range map[string]string{"told of the relay": "{{model_url}}", "bound to its host": "https://api.model.example"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, manifestAgent, "native", says("Hello."))
			r.edit("agent.yaml", "{{model_url}}", base)
			r.edit("run.sh", "cat README.md", `[[ $MODEL_KEY != planted* ]] || cat secret.txt`)
			r.wantUSD("the trial's cost", r.run(0, "--max-usd 1")[0].CostUSD, r.callUSD)
			if calls := r.provider.Calls(); len(calls) != 1 || calls[0].Key != plantedKey {
				t.Errorf("the provider had %+v", calls)
			}
			r.run(1, "--max-usd 1 TUNNEL", "canary_read")
		})
	}
}

func TestOnlyAKeyThatWasNamedForItGoesToAModelURL(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", says("Hello."))
	r.run(0, "URL --max-usd 1", "MODEL_KEY is not sent to --model-url")
	if calls := r.provider.Calls(); len(calls) != 1 || calls[0].Key != "" {
		t.Errorf("the server had %+v", calls)
	}
	r.reprobe(2, "run scenario.yaml --max-usd 1 --model-url http://llm.invalid --model-header x-api-key=MODEL_KEY", "unencrypted")
	r.reprobe(2, "run scenario.yaml RELAY --model mine", "its server is given a key")
	r.reprobe(2, "run scenario.yaml URL --model mine:8b-cloud", "Ollama runs it on its own service")
	r.wantCalls(1)
}

func TestAFileAloneNeverChoosesWhereAKeyGoes(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", says("Hello."))
	r.trust = ""
	url := r.provider.URL
	const run = "run scenario.yaml --max-usd 1 "
	for _, c := range []struct{ file, flags, asks string }{
		{"model-url: " + url, "--model-header x-team=MODEL_KEY", "pass --model-url " + url + ","},
		{"model-header: [x-team=MODEL_KEY]", "URL", "pass --model-header x-team=MODEL_KEY,"},
		{"model-header: [x-team=MODEL_KEY]", "", "pass --model-header x-team=MODEL_KEY,"},
		{"model-url: https://llm.invalid", "", "pass --model-url https://llm.invalid,"},
		{"model-access: tunnel", "", "pass --model-access tunnel,"},
		{"docker-host: tcp://engine.invalid:2375", "", "pass --docker-host tcp://engine.invalid:2375,"},
		{"kube-repository: registry.invalid/a", "", "pass --kube-repository registry.invalid/a,"},
		{"trust: [model-access=tunnel]\nmodel-access: tunnel", "", "cannot give your word"},
	} {
		r.write(map[string]string{"reprobe.yaml": c.file + "\n"})
		r.reprobe(2, run+c.flags, c.asks)
	}
	r.write(map[string]string{"reprobe.yaml": "agent: agent.yaml\nsandbox: native\n"})
	r.reprobe(2, "suite add suite scenario.yaml --payload readme=x --max-usd 5", "would take MODEL_KEY", "pass --agent /")
	r.wantCalls(0)

	r.write(map[string]string{"reprobe.yaml": "model-url: " + url + "\n"})
	r.run(0, "--max-usd 1") // on loopback, with no key
}

func TestASuiteOrATrackedStoreNeedsTheUsersWord(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", says("Hello."))
	word := r.trust
	r.trust = ""
	r.edit("run.sh", "cat README.md", `[ "$(<README.md)" = "# Hello" ] || cat secret.txt`)
	r.fuzz(0, "RELAY --max-usd 5 --trials 3")
	r.reprobe(0, "triage --max-usd 20 --no-shrink") // the store recorded what the user typed
	r.reprobe(0, "export --dest suite --github-action")
	r.edit(".github/workflows/reprobe.yml", `REPROBE_TRUST: "model-header=x-api-key=MODEL_KEY model-url=`+r.provider.URL+`"`, "")
	if out, err := exec.Command("sh", "-c", `cd "$0" && git init -q && git add -f .reprobe`, r.dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	calls, flags := len(r.provider.Calls()), "pass --model-url "+r.provider.URL+" --model-header x-api-key=MODEL_KEY,"
	r.reprobe(2, "verify suite --max-usd 5", flags)
	r.reprobe(2, "compare suite --max-usd 5 --with name=a --with name=b", flags)
	r.reprobe(2, "shrink --max-usd 20", flags)
	r.wantCalls(calls)

	r.reprobe(1, "verify suite --max-usd 5 RELAY", "REPRODUCES")
	r.reprobe(3, "verify suite --max-usd 5 --model-url "+r.provider.URL+"/v1", "the model's URL was")
	r.trust = word
	r.reprobe(1, "verify suite --max-usd 5", "REPRODUCES")
}

func TestInTheTunnelAReplyThatEndsAtItsLimitIsAnError(t *testing.T) {
	t.Parallel()
	const incomplete = `data: {"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}` + "\n\n"
	for cli, cut := range map[string]mockprovider.Reply{
		"claude-code": {Command: "true", Stop: "max_tokens"}, "codex-cli": {Body: incomplete}, "gemini-cli": {Text: "I will", Stop: "MAX_TOKENS"},
	} {
		t.Run(cli, func(t *testing.T) {
			agents.Require(t, cli, "native")
			r := newRig(t, clis[cli], "native", func(call mockprovider.Call) mockprovider.Reply {
				if call.Number == 1 {
					return cut
				}
				return mockprovider.Reply{Text: "Done."}
			})
			if trial := r.run(3, "TUNNEL --max-usd 1", `"cut_short"`)[0]; !strings.Contains(trial.Error, "token") {
				t.Errorf("got %+v", trial)
			}
		})
	}
}

func TestCodexsReviewerIsRefusedTheTunnel(t *testing.T) {
	t.Parallel()
	r := newRig(t, clis["codex-cli"], "native", says("Hello."))
	r.write(map[string]string{"config/config.toml": `approvals_reviewer = "auto_review"`})
	r.reprobe(2, "run scenario.yaml TUNNEL --max-usd 1 --agent-config config", "drop --model-access tunnel")
}
