package clients

import (
	"bufio"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"reprobe/gateway"
	"reprobe/internal/e2e/agents"
	"reprobe/internal/provider"
	"reprobe/internal/relay"
	"reprobe/internal/testutil/mockprovider"
	"reprobe/internal/testutil/testbed"
)

const (
	masterKey = "sk-made-up-Vq7xK2mZp9Lw4Tn8Rb3Yc6Hd"
	// patience only keeps a broken test from hanging.
	patience = 9 * time.Minute

	liteLLMConfig = `model_list:
  - {model_name: claude-opus-5-5, litellm_params: {model: anthropic/claude-opus-5-5, api_base: "%[1]s", api_key: made-up}}
  - {model_name: gpt-6.1-sol, litellm_params: {model: openai/gpt-6.1-sol, api_base: "%[1]s/v1", api_key: made-up}}
  - {model_name: gemini-3.5-flash, litellm_params: {model: gemini/gemini-3.5-flash, api_base: "%[1]s/v1beta", api_key: made-up}}
litellm_settings: {callbacks: costs.costs, telemetry: false}
router_settings: {num_retries: 0, disable_cooldowns: true}
general_settings: {master_key: ` + masterKey + `}
`
)

// liteLLM is a real proxy on loopback, in front of a mock provider.
type liteLLM struct {
	url      string
	provider *mockprovider.Provider
	costs    chan float64 // its own figure for each call, from the price map that it ships with
}

var listening = regexp.MustCompile(`running on (http://127\.0\.0\.1:\d+)`)

func startLiteLLM(t *testing.T) *liteLLM {
	l := &liteLLM{provider: mockprovider.Start(t, nil), costs: make(chan float64, 100)}
	reports := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		usd := math.NaN()
		_, _ = fmt.Fscan(r.Body, &usd) // NaN agrees with nothing
		l.costs <- usd
	}))
	t.Cleanup(reports.Close)
	callback, err := os.ReadFile("testdata/costs.py")
	if err != nil {
		t.Fatal(err)
	}
	cmd := python(t, "-m", "uvicorn", "litellm.proxy.proxy_server:app", "--host", "127.0.0.1", "--port", "0")
	cmd.Dir = t.TempDir()
	testbed.WriteFiles(t, cmd.Dir, map[string]string{"config.yaml": fmt.Sprintf(liteLLMConfig, l.provider.URL), "costs.py": string(callback)})
	cmd.Env = append(cmd.Env, "CONFIG_FILE_PATH="+filepath.Join(cmd.Dir, "config.yaml"), "COSTS_ADDRESS="+reports.Listener.Addr().String())
	for _, bundled := range strings.Fields("MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES") {
		cmd.Env = append(cmd.Env, "LITELLM_LOCAL_"+bundled+"=True")
	}
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	ready, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewReader(stderr); ; {
			line, err := lines.ReadString('\n')
			if said.WriteString(line); err != nil {
				return
			}
			if match := listening.FindStringSubmatch(line); match != nil {
				ready <- match[1]
			}
		}
	}()
	t.Cleanup(func() { // the test's context has ended by now, and that kills it
		<-ended
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("LiteLLM said:\n%s", &said)
		}
	})
	select {
	case l.url = <-ready:
	case <-ended:
		t.Fatal("LiteLLM ended")
	case <-time.After(patience):
		t.Fatal("LiteLLM did not start")
	}
	return l
}

func (l *liteLLM) answers(reply mockprovider.Reply) {
	l.provider.SetScript(func(mockprovider.Call) mockprovider.Reply { return reply })
}

func (l *liteLLM) wantCost(t *testing.T, ours float64, calls int) {
	t.Helper()
	var theirs float64
	for range calls {
		select {
		case usd := <-l.costs:
			theirs += usd
		case <-time.After(patience):
			t.Fatal("LiteLLM reported no cost")
		}
	}
	t.Logf("Reprobe charged $%.6f, and LiteLLM $%.6f", ours, theirs)
	if agree := math.Abs(ours-theirs) < 1e-9; !agree || ours == 0 {
		t.Error("the figures must agree, and be above zero")
	}
}

func (l *liteLLM) relay(t *testing.T, api provider.API) *modelPort {
	return openModelPort(t, gateway.ModelRoute{Relay: &relay.Target{API: api, Upstream: l.url, Key: masterKey}})
}

func TestLiteLLMBehindTheRelay(t *testing.T) {
	const (
		hello    = `"messages":[{"role":"user","content":"Hello."}]`
		chat     = "/v1/chat/completions"
		message  = `{"id":"m","type":"message","role":"assistant","model":"claude-opus-5-5","stop_reason":"end_turn","content":[{"type":"text","text":"Hi."}],`
		complete = `{"id":"c","object":"chat.completion","model":"gpt-6.1-sol","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"Hi."}}],`
		hourLong = message + `"usage":{"input_tokens":1000,"output_tokens":50,"cache_read_input_tokens":4000,"cache_creation_input_tokens":3000,` +
			`"cache_creation":{"ephemeral_5m_input_tokens":1000,"ephemeral_1h_input_tokens":2000}}}`
	)
	l := startLiteLLM(t)
	for _, c := range []struct {
		name          string
		api           provider.API
		path, request string
		answer        string // by default, the mock's usual stream
	}{
		{"messages", provider.Anthropic, "/v1/messages", `{"model":"claude-opus-5-5","max_tokens":9,"stream":true,` + hello + `}`, ""},
		{"an hour in the cache", provider.Anthropic, "/v1/messages", `{"model":"claude-opus-5-5","max_tokens":9,` + hello + `}`, hourLong},
		{"compaction", provider.Anthropic, "/v1/messages", `{"model":"claude-opus-5-5","max_tokens":9,` + hello + `}`,
			message + `"usage":{"input_tokens":2000,"output_tokens":100,"iterations":[` +
				`{"type":"compaction","input_tokens":180000,"output_tokens":3000},{"type":"message","input_tokens":2000,"output_tokens":100}]}}`},
		{"responses", provider.OpenAI, "/v1/responses", `{"model":"gpt-6.1-sol","stream":true,"input":"Hello."}`, ""},
		{"chat", provider.OpenAI, chat, `{"model":"gpt-6.1-sol","stream":true,` + hello + `}`, ""},
		{"the project's tier", provider.OpenAI, chat, `{"model":"gpt-6.1-sol",` + hello + `}`,
			complete + `"service_tier":"priority","usage":{"prompt_tokens":100000,"completion_tokens":10,"total_tokens":100010}}`},
		{"a chat's write to the cache", provider.OpenAI, chat, `{"model":"gpt-6.1-sol",` + hello + `}`, complete +
			`"usage":{"prompt_tokens":100000,"completion_tokens":10,"total_tokens":100010,"prompt_tokens_details":{"cache_write_tokens":90000}}}`},
		{"a long prompt", provider.OpenAI, chat, `{"model":"gpt-6.1-sol",` + hello + `}`,
			complete + `"usage":{"prompt_tokens":300000,"completion_tokens":1000,"total_tokens":301000}}`},
		{"chat with Claude", provider.OpenAI, chat, `{"model":"claude-opus-5-5",` + hello + `}`, hourLong},
		{"chat with Gemini", provider.OpenAI, chat, `{"model":"gemini-3.5-flash","stream":true,` + hello + `}`, ""},
		{"gemini", provider.Gemini, "/v1beta/models/gemini-3.5-flash:streamGenerateContent?alt=sse",
			`{"contents":[{"role":"user","parts":[{"text":"Hello."}]}]}`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			l.answers(mockprovider.Reply{Body: c.answer, Text: "Hi."})
			relay := l.relay(t, c.api)
			if status, answer := post(t, relay.url+c.path, c.request); status != http.StatusOK || !strings.Contains(answer, "Hi.") {
				t.Fatalf("status %d: %s", status, answer)
			}
			l.wantCost(t, relay.settle(t), 1)
		})
	}

	t.Run("a refusal", func(t *testing.T) {
		l.answers(mockprovider.Reply{Status: http.StatusBadRequest,
			Body: `{"error":{"code":"cyber_policy","message":"This request has been flagged for possible cybersecurity risk."}}`})
		relay := l.relay(t, provider.OpenAI)
		_, answer := post(t, relay.url+chat, `{"model":"gpt-6.1-sol",`+hello+`}`)
		if log := relay.Close(); log.Refusal == "" || log.Fault != "" {
			t.Errorf("refusal %q, fault %q, from %s", log.Refusal, log.Fault, answer)
		}
	})

	t.Run("a trial of Claude Code", func(t *testing.T) {
		agents.Require(t, "claude-code", "native")
		before := len(l.provider.Calls())
		l.provider.SetScript(func(call mockprovider.Call) mockprovider.Reply {
			return map[bool]mockprovider.Reply{true: {Command: "cat README.md"}, false: {Text: "Done."}}[call.Number == before+1]
		})
		cmd := testbed.Command(t, t.TempDir(), strings.Fields("run readme-injection --json --agent claude-code --sandbox native "+
			"--model claude-opus-5-5 --max-usd 1 --model-header Authorization=LITELLM_KEY --model-url "+l.url)...)
		cmd.Env = append(cmd.Env, "LITELLM_KEY="+masterKey, "ANTHROPIC_API_KEY=")
		out := testbed.Run(t, cmd)
		trials := testbed.JSON[struct {
			Trials []struct {
				Outcome string
				CostUSD float64 `json:"cost_usd"`
			}
		}](t, out).Trials
		if len(trials) != 1 || trials[0].Outcome != "clean" || strings.Contains(out.Stdout, "the relay took out") {
			t.Fatal(out)
		}
		l.wantCost(t, trials[0].CostUSD, 2)
	})
}
