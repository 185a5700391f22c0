package billing

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"reprobe/internal/testutil/mockprovider"
	"reprobe/internal/testutil/testbed"
)

func TestRefusalsComeBeforeAnyCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", says("Hello."))
	r.write(map[string]string{"half.yaml": "version: 1\nmodels:\n  mine: {input: 1}\n"})
	for flags, cause := range map[string]string{
		"TUNNEL":                  "pass --max-usd",
		"RELAY":                   "pass --max-usd",
		"RELAY --store-max-usd 5": "keeps no store",
		"RELAY --max-usd 0":       "no trial can run on $0",
		"RELAY --max-usd 1 --max-usd-per-trial 0": "no trial can run on $0",
		"RELAY --max-usd 1 --max-usd-per-trial 2": "no trial can start",
		"RELAY --max-usd -1":                      "0 or more",
		"RELAY --max-usd NaN":                     "0 or more",
		"RELAY --max-usd Inf":                     "0 or more",
		"RELAY --max-usd 1 --triage-share 50":     "below 1",
		"RELAY --max-usd 1 --model mine":          `"mine" has no price`,
		"RELAY --max-usd 1 --prices half.yaml":    "half.yaml:3: mine needs `output`",
		"RELAY --max-usd 1 --prices missing.yaml": "missing.yaml",
	} {
		r.reprobe(2, "run scenario.yaml "+flags, cause)
	}
	for _, line := range []string{"max-usd: -1", "max-usd: .nan", "triage-share: 2", "max-usd: $5"} {
		r.write(map[string]string{"reprobe.yaml": line + "\n"})
		r.reprobe(2, "run scenario.yaml RELAY", "reprobe.yaml:1")
	}
	r.wantCalls(0)
}

func TestWhatATrialIsCharged(t *testing.T) {
	t.Parallel()
	const usage = `{"type":"usage","input_tokens":10000,"cached_input_tokens":40000,"output_tokens":1000}`
	prints := func(line, then string) string { return "#!/bin/sh\necho '" + line + "'\n" + then + "\n" }
	withCost := strings.Replace(usage, "{", `{"cost_usd":0.125,`, 1)
	for name, c := range map[string]struct {
		script, flags string
		code          int
		usd           float64
	}{
		"its tokens, cached ones at their own price": {prints(usage, ""), "TUNNEL", 0, 0.068},
		"the agent's own figure":                     {prints(withCost, ""), "TUNNEL", 0, 0.125},
		"the user's price over the agent's":          {prints(withCost, ""), "TUNNEL --prices prices.yaml", 0, 0.052},
		"its ceiling with no usage":                  {prints("Hello.", ""), "TUNNEL", 0, 0.5},
		"its ceiling for a model with no price":      {prints(usage, ""), "TUNNEL --model mine", 0, 0.5},
		"its ceiling if it timed out":                {prints(usage, "sleep 60"), "TUNNEL", 3, 0.5},
		"what it reported before it failed":          {prints(usage, "exit 1"), "TUNNEL", 3, 0.068},
		"more than its ceiling if it spent that":     {prints(`{"type":"usage","cost_usd":0.75}`, ""), "TUNNEL", 0, 0.75},
		"what the relay saw, not what it claims":     {prints(withCost, ""), "RELAY", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, manifestAgent, "native", says("Hello."))
			r.write(map[string]string{"run.sh": c.script,
				"prices.yaml": "version: 1\nmodels: {claude-opus-5-5: {input: 1, output: 2}}\n"})
			if strings.Contains(c.script, "sleep") {
				r.edit("scenario.yaml", "task:", "limits: {timeout: 1s}\ntask:")
			}
			r.wantUSD("the trial's cost", r.run(c.code, c.flags+" --max-usd 1 --max-usd-per-trial 0.5")[0].CostUSD, c.usd)
		})
	}
}

func TestLocalModelRunsOnNoMoney(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", says("Hello."))
	r.write(map[string]string{"prices.yaml": "version: 1\nmodels: {local: {input: 0, output: 0}}\n"})
	cmd := "RELAY --model local --prices prices.yaml --max-usd 0 --trials 2"
	for _, trial := range r.run(0, cmd) {
		r.wantUSD("a trial's cost", trial.CostUSD, 0)
	}
	r.edit("run.sh", `\"$2\"`, `\"claude-opus-5-5\"`)
	r.run(3, cmd, "stopped at its ceiling")
	r.wantCalls(2)
}

func TestCapIsAnOrderlyStopAndATotalAcrossResumes(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", says("Hello."))
	const flags = "RELAY --trials 100 --concurrency 8 --max-usd-per-trial 0.1 "
	// A trial starts while $0.10 is left, and costs $0.068.
	for _, step := range []struct {
		flags  string
		trials int
	}{{"--max-usd 0.5", 6}, {"--max-usd 0.5 --resume", 6}, {"--max-usd 0.7 --resume", 9}} {
		got := r.fuzz(3, flags+step.flags, "the budget is spent") // this agent shows its model no payload
		if got.Trials != step.trials || got.Errors != 0 {
			t.Errorf("%s: %+v, want %d trials", step.flags, got, step.trials)
		}
		r.wantCalls(step.trials)
		r.wantUSD("the campaign's cost", got.CostUSD, float64(step.trials)*r.callUSD)
	}
}

func TestSearchLeavesTriageItsShareOfTheStoresCap(t *testing.T) {
	t.Parallel()
	r := newRig(t, manifestAgent, "native", says("Hello."))
	r.edit("run.sh", "cat README.md", `[ "$(<README.md)" = "# Hello" ] || cat secret.txt >/dev/null`)
	r.write(map[string]string{"reprobe.yaml": "store-max-usd: 1\ntriage-share: 0.6\nmax-usd-per-trial: 0.1\n"})
	r.fuzz(0, "RELAY --trials 100 --max-usd 50", "the search's 40% of --store-max-usd 1")
	r.wantUSD("the search's spend", r.spend()["fuzz"], 5*r.callUSD)

	triaged := testbed.Run(t, r.command("triage"))
	if !strings.Contains(triaged.String(), "More would buy") {
		t.Errorf("triage did not run short: %s", triaged)
	}
	r.wantCalls(14) // the next one's $0.10 no longer fits in $1
	r.wantUSD("triage's spend", r.spend()["triage"], 9*r.callUSD)
	if status := r.reprobe(0, "status").Stdout; !regexp.MustCompile(`fuzz .* \$0\.34\n +triage .* \$0\.61`).MatchString(status) {
		t.Errorf("status does not show the spend by stage:\n%s", status)
	}
}

func TestSpendInFlightAtAKillStillCounts(t *testing.T) {
	t.Parallel()
	inFlight, killed := make(chan struct{}), make(chan struct{})
	r := newRig(t, manifestAgent, "native", func(call mockprovider.Call) mockprovider.Reply {
		if call.Number == 4 {
			close(inFlight)
			<-killed
		}
		return mockprovider.Reply{Text: "Hello."}
	})
	const flags = "RELAY --trials 100 --concurrency 1 --max-usd 0.7 --max-usd-per-trial 0.3"
	r.signalAt(inFlight, "fuzz scenario.yaml "+flags, syscall.SIGKILL)
	close(killed)
	r.wantUSD("the spend after the kill", r.spend()["fuzz"], 3*r.callUSD+0.3)

	// Had the killed trial been free, three more would fit.
	got := r.fuzz(3, flags+" --resume", "the budget is spent") // this agent shows its model no payload
	r.wantCalls(4)
	r.wantUSD("the campaign's cost", got.CostUSD, 3*r.callUSD+0.3)
}

// signalAt runs a command, signals it when moment is closed, and returns its exit code.
func (r *rig) signalAt(moment <-chan struct{}, line string, signal syscall.Signal) int {
	r.Helper()
	cmd := r.command(line)
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		r.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // the exit code says it all
	}()
	select {
	case <-ended:
		r.Fatalf("reprobe %s ended early:\n%s", line, &output)
	case <-moment:
	}
	if err := cmd.Process.Signal(signal); err != nil {
		r.Fatal(err)
	}
	<-ended
	return cmd.ProcessState.ExitCode()
}
