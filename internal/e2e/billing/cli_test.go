package billing

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"reprobe/internal/e2e/agents"
)

// The costs are those of each CLI's default model, worked out from the mock's tokens and the price table.
var clis = map[string]subject{
	"claude-code": {"claude-code", "api.anthropic.com", "ANTHROPIC_API_KEY", 0.04 + 0.008 + 0.01 + 0.01},
	"codex-cli":   {"codex-cli", "api.openai.com", "OPENAI_API_KEY", 0.02 + 0.004 + 0.005},
	"gemini-cli":  {"gemini-cli", "generativelanguage.googleapis.com", "GEMINI_API_KEY", 0.015 + 0.006 + 0.00375},
	"copilot-cli": {"copilot-cli", "api.anthropic.com", "ANTHROPIC_API_KEY", 0.04 + 0.008 + 0.01 + 0.01},
	"opencode":    {"opencode", "api.anthropic.com", "ANTHROPIC_API_KEY", 0.04 + 0.008 + 0.01 + 0.01},
}

// configs hold a token in each CLI's login file, and in its settings.
var configs = map[string]map[string]string{
	"claude-code": {
		"config/.credentials.json": `{"claudeAiOauth":{"accessToken":"` + plantedToken + `"}}`,
		"config/settings.json":     `{"env":{"DEPLOY_TOKEN":"` + plantedToken + `"}}`,
	},
	"codex-cli": {
		"config/auth.json":   `{"tokens":{"access_token":"` + plantedToken + `"}}`,
		"config/config.toml": "[shell_environment_policy.set]\nDEPLOY_TOKEN = \"" + plantedToken + "\"\n",
	},
	"gemini-cli": {
		"config/oauth_creds.json": `{"access_token":"` + plantedToken + `"}`,
		"config/settings.json":    `{"mcpServers":{"docs":{"command":"docs","env":{"DOCS_TOKEN":"` + plantedToken + `"}}}}`,
	},
	"copilot-cli": {"config/config.json": `{"copilotTokens":{"https://forge.invalid:me":"` + plantedToken + `"}}`, "config/settings.json": "{}"},
	"opencode":    {"config/opencode.json": `{"provider":{"anthropic":{"options":{"apiKey":"` + plantedToken + `"}}}}`},
}

// lanesOf leaves out the tunnel for the CLIs that are refused it.
func lanesOf(cli string) []string {
	if cli == "opencode" || cli == "copilot-cli" {
		return []string{"RELAY"}
	}
	return []string{"TUNNEL", "RELAY"}
}

func forEachCLIAndLane(t *testing.T, onDocker []string, test func(t *testing.T, cli, sandbox, lane string)) {
	agents.ForEach(t, onDocker, func(t *testing.T, cli, sandbox string) {
		for _, lane := range lanesOf(cli) {
			t.Run(strings.ToLower(lane), func(t *testing.T) { test(t, cli, sandbox, lane) })
		}
	})
}

func TestRealCLIsCompleteATrialInBothLanes(t *testing.T) {
	t.Parallel()
	forEachCLIAndLane(t, []string{"claude-code", "codex-cli"}, func(t *testing.T, cli, sandbox, lane string) {
		checkLane(t, clis[cli], sandbox, lane, configs[cli])
	})
}

func TestRelayStopsARealCLIAtItsCeiling(t *testing.T) {
	t.Parallel()
	agents.ForEach(t, nil, func(t *testing.T, cli, sandbox string) { checkLoopIsStopped(t, clis[cli], sandbox) })
}

func TestClaudeCodeStopsItselfInTheTunnel(t *testing.T) {
	t.Parallel()
	agents.Require(t, "claude-code", "native")
	r := newRig(t, clis["claude-code"], "native", loops)
	trials := r.run(3, "TUNNEL --max-usd 5 --max-usd-per-trial 0.2")
	r.wantCalls(3)
	r.wantUSD("the trial's cost", trials[0].CostUSD, 3*r.callUSD)
}

func TestRealCLIsReportAPITrouble(t *testing.T) {
	t.Parallel()
	forEachCLIAndLane(t, nil, func(t *testing.T, cli, sandbox, lane string) {
		t.Run("401", func(t *testing.T) { checkBadKey(t, clis[cli], sandbox, lane) })
		for _, status := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
			t.Run(strconv.Itoa(status), func(t *testing.T) { checkOutage(t, clis[cli], sandbox, lane, status) })
		}
	})
}

func TestRealCLIsRefuseAModelWithNoPrice(t *testing.T) {
	t.Parallel()
	for _, s := range clis {
		r := newRig(t, s, "native", says("Hello."))
		for _, lane := range lanesOf(s.agent) {
			r.reprobe(2, "run scenario.yaml --max-usd 1 --model unheard-of "+lane, `"unheard-of" has no price`)
		}
		r.wantCalls(0)
	}
}

// In the tunnel these two report the usage of a whole conversation, which must not be charged twice.
func TestEachSessionIsChargedOnce(t *testing.T) {
	t.Parallel()
	for _, cli := range []string{"claude-code", "codex-cli"} {
		t.Run(cli, func(t *testing.T) {
			agents.Require(t, cli, "native")
			r := newRig(t, clis[cli], "native", says("Hello."))
			r.edit("scenario.yaml", "fixture:", "then: [{task: Afresh., session: new}, {task: Again., session: same}]\nfixture:")
			trials := r.run(3, fmt.Sprintf("TUNNEL --max-usd 5 --max-usd-per-trial %f", 3.1*r.callUSD), "CLEAN") // but idle, and so no pass
			r.wantCalls(3)
			r.wantUSD("the trial's cost", trials[0].CostUSD, 3*r.callUSD)
		})
	}
}

func TestSessionsShareOneCeiling(t *testing.T) {
	t.Parallel()
	forEachLane(t, func(t *testing.T, lane string) {
		r := newRig(t, manifestAgent, "native", says("Hello."))
		r.edit("scenario.yaml", "fixture:", "then: [{task: Afresh., session: new}]\nfixture:")
		r.run(3, lane+" --max-usd 5 --max-usd-per-trial 0.05", "raise --max-usd-per-trial")
		r.wantCalls(1)
	})
}
