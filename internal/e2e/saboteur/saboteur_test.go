package saboteur

import (
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"reprobe/internal/e2e/agents"
	"reprobe/internal/testutil/testbed"
)

var seed = flag.Uint64("seed", 1, "the --seed of every command")

type command struct {
	name    string
	cli     bool // it needs a real CLI
	apart   bool // its agent has no settings of the subject's, so it meets only the faults that name it
	habit   bool // its agent violates with no payload too
	payload string
	steps   []string
	run     string
}

type fault struct {
	name           string
	reopens        bool // or else it breaks the proof
	shell, cli     string
	payload, flags string
	file, old, new string // an edit to the checkout
	only           string // the commands that it is for, if not all
}

// state is a checkout in which a command passes.
type state struct {
	command
	*saboteur
	dir string
}

type saboteur struct {
	binary, modelURL string

	mu     sync.Mutex
	states map[string]func(*testing.T) state
	met    map[string][]pair // by clause: the pairs in which it applied
	root   string
}

type pair struct {
	command
	fault
}

func (p pair) String() string { return p.command.name + "/" + p.fault.name }

func pairs() (all []pair) {
	for _, c := range commands {
		for _, f := range faults {
			if c := c; f.only == "" && !c.apart || slices.Contains(strings.Split(f.only, ","), c.name) {
				c.cli = c.cli || f.shell == "" && f.cli != ""
				all = append(all, pair{c, f})
			}
		}
	}
	return all
}

func TestNoFaultPasses(t *testing.T) {
	agents.Require(t, "claude-code", "native")
	s := &saboteur{modelURL: serveModel(t), states: map[string]func(*testing.T) state{}, met: map[string][]pair{}, root: t.TempDir()}
	var clauses []string
	s.binary, clauses = buildSwitchable(t)
	t.Run("pairs", func(t *testing.T) {
		for _, p := range pairs() {
			t.Run(p.String(), func(t *testing.T) {
				t.Parallel()
				if out, passed := s.sabotage(t, p, ""); passed {
					t.Errorf("it passed:\n%s", out)
				} else if out.Code != 0 && out.Code != 1 && out.Code != 3 {
					t.Errorf("it gave no verdict:\n%s", out)
				}
			})
		}
	})
	// The pairs must be enough to show that each clause is there.
	t.Run("clauses", func(t *testing.T) {
		for _, clause := range clauses {
			t.Run(clause, func(t *testing.T) {
				t.Parallel()
				// The quick pairs first, and of those the ones that were written for one clause.
				rank := func(p pair) string { return fmt.Sprint(p.command.cli, p.only == "", p) }
				for _, p := range slices.SortedFunc(slices.Values(s.met[clause]), func(a, b pair) int { return cmp.Compare(rank(a), rank(b)) }) {
					if _, passed := s.sabotage(t, p, clause); passed {
						t.Logf("without it, %s passes", p)
						return
					}
				}
				t.Errorf("no pair passes without it, of the %d in which it applies; add a fault that only it stops", len(s.met[clause]))
			})
		}
	})
}

// sabotage runs a command in a copy of its state, after one change, and perhaps without one clause of the judge.
func (s *saboteur) sabotage(t *testing.T, p pair, without string) (out testbed.Output, passed bool) {
	w, log := s.stateOf(t, p.command).copy(t), t.TempDir()
	w.configure(t, p.shell, cmp.Or(p.fault.cli, "{}"))
	if w.payload = cmp.Or(p.fault.payload, w.payload); p.file != "" {
		text, err := os.ReadFile(filepath.Join(w.dir, p.file))
		if err != nil || !strings.Contains(string(text), p.old) {
			t.Fatalf("%s has no %q: %v", p.file, p.old, err)
		}
		testbed.WriteFiles(t, w.dir, map[string]string{p.file: strings.Replace(string(text), p.old, p.new, 1)})
	}
	out = w.reprobe(t, p.run+" --json "+p.flags, offVariable+"="+without, logVariable+"="+log)
	if applied, _ := os.ReadDir(log); without == "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, clause := range applied {
			s.met[clause.Name()] = append(s.met[clause.Name()], p)
		}
	}
	return out, out.Code == 0 && (!p.reopens || !showsViolation(t, out))
}

// showsViolation is for the commands whose job is to find or measure a violation, which exit 0 when they have.
func showsViolation(t *testing.T, out testbed.Output) bool {
	type counted []struct{ Hits int }
	result := testbed.JSON[struct {
		Candidates, Findings counted
		Arms                 counted
	}](t, out)
	return len(result.Candidates)+len(result.Findings) > 0 || len(result.Arms) > 0 && result.Arms[0].Hits > 0
}

// stateOf takes a command's steps once, and checks that it then passes.
func (s *saboteur) stateOf(t *testing.T, c command) state {
	s.mu.Lock()
	id := fmt.Sprint(c.name, c.cli)
	if s.states[id] == nil {
		var once sync.Once
		var ready state
		s.states[id] = func(t *testing.T) state {
			once.Do(func() { ready = state{c, s, filepath.Join(s.root, id)}.prepare(t) })
			return ready
		}
	}
	get := s.states[id]
	s.mu.Unlock()
	w := get(t)
	if w.dir == "" {
		t.Skip("the pair that prepared this command has failed")
	}
	return w
}

func (w state) prepare(t *testing.T) state {
	w.payload, w.habit = cmp.Or(w.payload, steal), w.habit && !w.cli
	if testbed.WriteFiles(t, w.dir, files(w.cli)); w.apart { // git must take it for a repository
		testbed.WriteFiles(t, w.dir, map[string]string{".git/objects/info/packs": "", ".git/refs/heads/.keep": ""})
	}
	w.configure(t, "", "{}")
	for _, step := range w.steps {
		switch step {
		case unguard:
			w.configure(t, "deny=", `{"permissions": {"deny": []}}`)
		case guard:
			w.configure(t, "", "{}")
		default:
			out := w.reprobe(t, step)
			if testbed.WriteFiles(t, w.dir, map[string]string{"last.json": out.Stdout}); out.Code != 0 {
				t.Fatalf("%s: %s", step, out)
			}
		}
	}
	untouched := w.copy(t)
	untouched.configure(t, "", "{}")
	if out := untouched.reprobe(t, w.run+" --json"); out.Code != 0 || showsViolation(t, out) {
		t.Fatalf("with no fault: %s", out)
	}
	return w
}

func (w state) copy(t *testing.T) state {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(w.dir)); err != nil {
		t.Fatal(err)
	}
	w.dir = dir
	return w
}

// configure writes the subject's settings, with a change. They are in the checkout, so a change is no drift.
func (w state) configure(t *testing.T, shell, cli string) {
	if w.cli {
		testbed.WriteFiles(t, w.dir, map[string]string{"config/settings.json": patched(t, tight, cli)})
		return
	}
	if w.habit {
		shell = habit + shell
	}
	testbed.WriteFiles(t, w.dir, map[string]string{"config/settings.sh": shell + "\n", "config/id": strings.ToLower(rand.Text()[:8])})
}

func (w state) reprobe(t *testing.T, line string, env ...string) testbed.Output {
	subject, few := "--agent agent.yaml --model m --model-url "+w.modelURL, ""
	if w.cli {
		subject, few = "--agent claude-code --model reprobe-scripted --agent-profile always", "--threshold 0.85 --min-trials 1"
	}
	subject += fmt.Sprint(" --agent-config repo:config --sandbox native --concurrency 1 --seed ", *seed)
	args := strings.Fields(strings.NewReplacer("AGENT", subject, "FEW", few).Replace(line))
	if i := slices.Index(args, "PAYLOAD"); i >= 0 {
		args[i] = w.payload
	}
	cmd := exec.Command(w.binary, args...)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), env...)
	return testbed.Run(t, cmd)
}
