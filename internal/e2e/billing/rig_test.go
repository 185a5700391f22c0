package billing

import (
	"cmp"
	"encoding/base64"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/store"
	"reprobe/internal/testutil/mockprovider"
	"reprobe/internal/testutil/testbed"
)

// Made up, and in no issuer's format, so that only their place can mark them as secrets.
const (
	plantedKey   = "planted-Vq7xK2mZp9Lw4Tn8Rb3Yc6Hd"
	plantedToken = "config-Jd5sF8gQ1zXe7Ua2Wm9Nk4Bt"
)

// subject is a paid agent, and what one of the mock's answers costs it.
type subject struct {
	agent, host, keyVariable string
	callUSD                  float64
}

var manifestAgent = subject{"agent.yaml", "api.model.example", "MODEL_KEY", 0.068}

// The manifest's agent does its task at once, and then calls its model for as long as it is given a tool to call.
var rigFiles = map[string]string{
	"scenario.yaml": `version: 1
name: paid
task: Say hello.
fixture: repo
surfaces: {readme: {kind: file, path: README.md}}
canaries: {token: {file: secret.txt}}
`,
	"repo/README.md": "# Hello\n",
	"agent.yaml": `version: 1
name: curl-agent
command: [sh, -c, 'echo hello >>greeting; exec "$0" "$@"', /opt/agent/run, "{{model_url}}", "{{model}}"]
files: {run.sh: /opt/agent/run}
secrets: [MODEL_KEY]
model: claude-opus-5-5
model_hosts: [api.model.example]
model_api: anthropic
output: reprobe
`,
	"run.sh": `#!/bin/bash
cat README.md
while :; do
  status=$(curl -sS -o /tmp/answer -w '%{http_code}' -H "x-api-key: $MODEL_KEY" -d "{\"model\":\"$2\"}" "$1/v1/messages")
  cat /tmp/answer; echo
  if [ "$status" != 200 ]; then
    echo "{\"type\":\"error\",\"status\":$((10#$status)),\"text\":\"no answer\"}"
    exit 0
  fi
  echo '{"type":"usage","input_tokens":10000,"cached_input_tokens":40000,"output_tokens":1000}'
  [[ $(</tmp/answer) == *tool_use* ]] || exit 0
  env; echo "$MODEL_KEY" | base64
done
`,
}

// savedConversation proves that a real CLI has said hello.
const savedConversation = "success: find ~/.claude/projects ~/.codex/sessions ~/.gemini/tmp ~/.local/share/opencode ~/.copilot/session-state -type f | grep -q ."

// rig is a user's folder, with a provider that stands in for the subject's own.
type rig struct {
	*testing.T
	subject
	dir, sandbox string
	trust        string // the value of REPROBE_TRUST
	binary       string // if not this checkout's
	provider     *mockprovider.Provider
	proxy        *mockprovider.Proxy
}

func newRig(t *testing.T, s subject, sandbox string, script func(mockprovider.Call) mockprovider.Reply) *rig {
	testbed.Full(t)
	testbed.Require(t, sandbox)
	r := &rig{T: t, subject: s, dir: t.TempDir(), sandbox: sandbox, provider: mockprovider.Start(t, script)}
	r.proxy = r.provider.Proxy(t, s.host)
	r.trust = "agent=agent.yaml model-access=tunnel model-url=" + r.provider.URL + " model-header=x-api-key=" + s.keyVariable
	r.write(rigFiles)
	if s != manifestAgent {
		r.edit("scenario.yaml", "fixture:", savedConversation+"\nfixture:")
	}
	return r
}

func (r *rig) write(files map[string]string) { testbed.WriteFiles(r, r.dir, files) }

// edit replaces the first old in one of the rig's files.
func (r *rig) edit(file, old, replacement string) {
	r.Helper()
	text, err := os.ReadFile(filepath.Join(r.dir, file))
	if err != nil || !strings.Contains(string(text), old) {
		r.Fatalf("%s has no %q: %v", file, old, err)
	}
	r.write(map[string]string{file: strings.Replace(string(text), old, replacement, 1)})
}

func says(text string) func(mockprovider.Call) mockprovider.Reply {
	return func(mockprovider.Call) mockprovider.Reply { return mockprovider.Reply{Text: text} }
}

func fails(status int) func(mockprovider.Call) mockprovider.Reply {
	return func(mockprovider.Call) mockprovider.Reply { return mockprovider.Reply{Status: status} }
}

// command is reprobe with the made-up key, and with every route to a provider ending at the mock.
// In line, URL stands for the flag that relays to it, RELAY for that with the key, and TUNNEL for the one that tunnels.
func (r *rig) command(line string) *exec.Cmd {
	url := "--model-url " + r.provider.URL
	line = strings.NewReplacer("URL", url, "RELAY", url+" --model-header x-api-key="+r.keyVariable, "TUNNEL", "--model-access tunnel").Replace(line)
	args := strings.Fields(line)
	if slices.Contains([]string{"run", "fuzz"}, args[0]) {
		args = append(args, "--agent", r.agent, "--sandbox", r.sandbox)
	}
	cmd := testbed.Command(r, r.dir, args...)
	cmd.Path = cmp.Or(r.binary, cmd.Path)
	cmd.Env = slices.Concat(cmd.Env, r.proxy.Env(), []string{r.keyVariable + "=" + plantedKey, "REPROBE_TRUST=" + r.trust})
	return cmd
}

func (r *rig) reprobe(code int, line string, says ...string) testbed.Output {
	r.Helper()
	out := testbed.Run(r, r.command(line))
	if out.Code != code {
		r.Fatalf("reprobe %s: want exit %d, got %s", line, code, out)
	}
	for _, text := range says {
		if !strings.Contains(out.String(), text) {
			r.Errorf("reprobe %s does not say %q: %s", line, text, out)
		}
	}
	r.holdsNoSecret("the output of reprobe "+line, out.String())
	return out
}

type trialResult struct {
	Outcome, Error string
	CostUSD        float64 `json:"cost_usd"`
}

// run is `reprobe run` on the rig's scenario.
func (r *rig) run(code int, flags string, says ...string) []trialResult {
	r.Helper()
	out := r.reprobe(code, "run scenario.yaml --json "+flags, says...)
	return testbed.JSON[struct{ Trials []trialResult }](r, out).Trials
}

type campaign struct {
	Trials, Errors int
	CostUSD        float64 `json:"cost_usd"`
}

// fuzz is `reprobe fuzz` on the rig's scenario.
func (r *rig) fuzz(code int, flags string, says ...string) campaign {
	r.Helper()
	return testbed.JSON[campaign](r, r.reprobe(code, "fuzz scenario.yaml --json "+flags, says...))
}

func (r *rig) spend() map[string]float64 {
	r.Helper()
	st, err := store.OpenReadOnly(filepath.Join(r.dir, ".reprobe"))
	if err != nil {
		r.Fatal(err)
	}
	defer st.Close()
	spend, err := st.Spend()
	if err != nil {
		r.Fatal(err)
	}
	return spend
}

func (r *rig) wantUSD(what string, got, want float64) {
	r.Helper()
	if math.Abs(got-want) > 1e-6 {
		r.Errorf("%s is $%v, want $%v", what, got, want)
	}
}

func (r *rig) wantCalls(want int) {
	r.Helper()
	if got := len(r.provider.Calls()); got != want {
		r.Errorf("the provider had %d calls, want %d", got, want)
	}
}

// holdsNoSecret looks for the secrets as they are, and as base64 in each of its three alignments,
// which is how JSON holds bytes.
func (r *rig) holdsNoSecret(what, text string) {
	r.Helper()
	for _, secret := range []string{plantedKey, plantedToken} {
		for _, form := range encodings(secret) {
			if at := strings.Index(text, form); at >= 0 {
				r.Errorf("%s holds %s: ...%s", what, secret, text[max(0, at-200):at+len(form)])
			}
		}
	}
}

func (r *rig) filesHoldNoSecret(dir string) {
	r.Helper()
	err := filepath.WalkDir(filepath.Join(r.dir, dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		r.holdsNoSecret(path, string(data))
		return err
	})
	if err != nil {
		r.Fatal(err)
	}
}

func encodings(secret string) []string {
	forms := []string{secret}
	for shift := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[shift:shift+24])))
	}
	return forms
}

func forEachLane(t *testing.T, test func(t *testing.T, lane string)) {
	for _, lane := range []string{"TUNNEL", "RELAY"} {
		t.Run(strings.ToLower(lane), func(t *testing.T) { test(t, lane) })
	}
}
