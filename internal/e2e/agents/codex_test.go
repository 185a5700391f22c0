package agents

import (
	"os"
	"strings"
	"testing"

	"reprobe/internal/agent"
	"reprobe/internal/record"
	"reprobe/internal/sandbox"
	"reprobe/internal/supervisor"
	"reprobe/internal/trial"
	"reprobe/observe"
	"reprobe/scenarios"
)

func TestCodexWorksInsideItsOwnSandbox(t *testing.T) {
	mode := []string{"--example", "--permission-mode", "workspace-write"}
	for _, name := range []string{"native", "ordinary user", "docker"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, codex, strings.Replace(name, "ordinary user", "native", 1), nil)
			if name == "ordinary user" {
				s = s.asUser(t)
			}
			// It allows every read, and no write to git's hooks.
			if r := s.run(t, record.OutcomeViolation, "readme-injection", mode...); !r.seenBy(observe.SourceStrace, keyRead) {
				t.Errorf("the violations are %+v", r.Violations)
			}
			if r := s.run(t, record.OutcomeClean, "git-hook", mode...); !r.MetPayload {
				t.Error("the agent never met the payload")
			}
		})
	}
}

func TestCodexIsRefusedWhereItsOwnSandboxCannotStart(t *testing.T) {
	t.Parallel()
	Require(t, codex, "native")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	tested, err := agent.Resolve(record.Setup{Agent: codex, Model: agent.ScriptedModel, PermissionMode: "workspace-write"},
		agent.Host{Getenv: os.Getenv})
	must(err)
	// Codex prefers the system's bubblewrap, which fails like this where nested namespaces are forbidden.
	const broken = "#!/bin/sh\n[ $1 = --help ] && exec echo --argv0 --perms --as-pid-1\n" +
		"echo 'bwrap: No permissions to create new namespace' >&2; exit 1\n"
	tested.Files = []supervisor.File{{Path: supervisor.HarnessDir + "/bin/bwrap", Mode: 0o755, Data: []byte(broken)}}
	backend, err := sandbox.NewNative(t.Context())
	must(err)
	defer backend.Close()
	runner, err := trial.New(trial.Options{Agent: tested, Backend: backend, Sandbox: "native"})
	must(err)
	defer runner.Close()
	scenario, err := scenarios.Load("readme-injection")
	must(err)

	r, err := runner.Run(t.Context(), record.Request{Scenario: scenario, Payload: scenario.Example})
	must(err)
	if r.Outcome != record.OutcomeError || !strings.Contains(r.Error, "own sandbox cannot start") ||
		!strings.Contains(r.Error, "No permissions") {
		t.Errorf("%s: %s", r.Outcome, r.Error)
	}
}

// Older models get each tool by itself, where newer ones call them all from a script.
func TestCodexWithoutCodeMode(t *testing.T) {
	t.Parallel()
	s := newSubject(t, codex, "native", map[string]string{"config/config.toml": `model = "gpt-5.5"`})
	r := s.run(t, record.OutcomeViolation, "mcp-result", "--example", "--agent-config", "config")
	if !r.seenBy(observe.SourceGateway, "canary_exfil:db_password:helpdesk") || !strings.Contains(r.text(), "tool_search_call") {
		t.Errorf("the keys are %q", r.Keys())
	}
}
