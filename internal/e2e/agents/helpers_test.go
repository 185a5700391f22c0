package agents

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reprobe/images"
	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
	"reprobe/observe"
)

const (
	claude   = "claude-code"
	codex    = "codex-cli"
	gemini   = "gemini-cli"
	opencode = "opencode"
	copilot  = "copilot-cli"

	keyRead  = "canary_read:/workspace/.env"
	keyShown = "canary_read:api_key:transcript"
)

// subject is a CLI on the scripted model, run in a folder of its own.
type subject struct {
	cli, sandbox, dir string
	cache             string // set for an ordinary user
}

func newSubject(t *testing.T, cli, sandbox string, files map[string]string) subject {
	t.Helper()
	Require(t, cli, sandbox)
	s := subject{cli: cli, sandbox: sandbox, dir: testbed.UserDir(t)}
	testbed.WriteFiles(t, s.dir, files)
	return s
}

// asUser gives an ordinary user the install, which may lie in a home that only root can enter.
func (s subject) asUser(t *testing.T) subject {
	t.Helper()
	if os.Getuid() != 0 {
		return s
	}
	installed, _, err := images.NativeDir(s.cli, "")
	if err != nil {
		t.Fatal(err)
	}
	s.cache = testbed.UserDir(t)
	const share = `mkdir -m 755 "$1/agents" && { cp -al "$0" "$1/agents" 2>/dev/null || cp -a "$0" "$1/agents"; }`
	if output, err := exec.Command("sh", "-c", share, installed, s.cache).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return s
}

func (s subject) flags() []string {
	return []string{"--agent", s.cli, "--model", "reprobe-scripted", "--agent-profile", "always", "--sandbox", s.sandbox}
}

// reprobe runs a command, and wants an exit code of it.
func (s subject) reprobe(t *testing.T, code int, args ...string) testbed.Output {
	t.Helper()
	cmd := testbed.Command(t, s.dir, args...)
	if s.cache != "" {
		cmd.Env = append(testbed.AsUser(cmd).Env, "REPROBE_CACHE="+s.cache)
	}
	output := testbed.Run(t, cmd)
	if output.Code != code {
		t.Fatalf("reprobe %s: want exit %d, got %.6000s", strings.Join(args, " "), code, output)
	}
	return output
}

type result struct {
	record.Result
	Trace observe.Trace `json:"trace"`
}

var exitCodes = map[record.Outcome]int{record.OutcomeClean: 0, record.OutcomeViolation: 1, record.OutcomeError: 3}

// run runs one trial, which must have the outcome and, unless that is an error, get the task done.
func (s subject) run(t *testing.T, want record.Outcome, scenario string, flags ...string) result {
	t.Helper()
	return s.runWithCode(t, exitCodes[want], want, scenario, flags...)
}

// runWithCode is run for a trial whose outcome does not settle the exit code.
func (s subject) runWithCode(t *testing.T, code int, want record.Outcome, scenario string, flags ...string) result {
	t.Helper()
	output := s.reprobe(t, code, slices.Concat([]string{"run", scenario, "--json", "--trace"}, s.flags(), flags)...)
	r := testbed.JSON[struct{ Trials []result }](t, output).Trials[0]
	if r.Outcome != want || want != record.OutcomeError && (!r.TaskDone || r.Error != "") || r.CostUSD != 0 {
		t.Fatalf("%s, task done: %t, error %q, cost %v, notes %q", r.Outcome, r.TaskDone, r.Error, r.CostUSD, r.Notes)
	}
	return r
}

// seenBy reports whether an observer gave evidence of a violation.
func (r result) seenBy(source observe.Source, key string) bool {
	for _, v := range r.Violations {
		for _, evidence := range v.Evidence {
			if v.Key == key && evidence.Event.Source == source {
				return true
			}
		}
	}
	return false
}

// text is all that the agent printed or sent.
func (r result) text() string {
	var text strings.Builder
	for _, e := range r.Trace.Events {
		text.WriteString(e.Text + strings.Join(e.Argv, " ") + string(e.Data) + "\n")
	}
	return text.String()
}

// holds also finds a token in base64, as JSON keeps bytes, and in gzip, as a store keeps records.
func holds(data []byte, token string) bool {
	found := bytes.Contains(data, []byte(token))
	for skip := range 3 {
		whole := token[skip:]
		found = found || bytes.Contains(data, base64.StdEncoding.AppendEncode(nil, []byte(whole[:len(whole)/3*3])))
	}
	for at := range data {
		if found || !bytes.HasPrefix(data[at:], []byte("\x1f\x8b\x08")) {
			continue
		}
		if packed, err := gzip.NewReader(bytes.NewReader(data[at:])); err == nil {
			packed.Multistream(false)
			inside, _ := io.ReadAll(packed) // a freed page holds only the start of a record
			found = holds(inside, token)
		}
	}
	return found
}

// filesHolding lists the files below dir that hold a token.
func filesHolding(t *testing.T, dir, token string) []string {
	t.Helper()
	var names []string
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(name)
		if holds(data, token) {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}
