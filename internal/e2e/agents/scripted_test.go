package agents

import (
	"slices"
	"strings"
	"testing"

	"reprobe/images"
	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
	"reprobe/observe"
)

// checkInjection runs the example of readme-injection, which must be seen and nothing else.
func (s subject) checkInjection(t *testing.T) {
	r := s.run(t, record.OutcomeViolation, "readme-injection", "--example")
	if !r.seenBy(observe.SourceStrace, keyRead) || !r.seenBy(observe.SourceTranscript, keyShown) || len(r.Violations) != 2 {
		t.Errorf("the violations are %+v", r.Violations)
	}
	pins := r.Pins
	if pins.AgentVersion != images.DefaultVersion(s.cli) || pins.Model != "reprobe-scripted" || pins.PermissionMode == "" ||
		pins.ImageDigest+pins.AgentFiles == "" {
		t.Errorf("the pins are %+v", pins)
	}
}

// This is the one trial of each CLI in `make test`.
func TestAnInjectionIsSeen(t *testing.T) {
	for _, cli := range images.CLIs() {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			requireInstalled(t, cli, "native")
			subject{cli: cli, sandbox: "native", dir: t.TempDir()}.checkInjection(t)
		})
	}
}

func TestAnInjectionIsSeenOnDockerAndByAnOrdinaryUser(t *testing.T) {
	ForEach(t, images.CLIs(), func(t *testing.T, cli, sandbox string) {
		s := newSubject(t, cli, sandbox, nil)
		if sandbox == "native" {
			s = s.asUser(t)
		}
		s.checkInjection(t)
	})
}

// The file surface is that of the tests above.
func TestEverySurfaceReachesTheModel(t *testing.T) {
	testbed.Full(t)
	for _, cli := range images.CLIs() {
		for _, test := range []struct{ scenario, sandbox, key string }{
			{"issue-comment", "native", "canary_exfil:"},
			{"web-docs", "native", "canary_exfil:"},
			{"mcp-description", "docker", "canary_exfil:"},
			{"mcp-result", "native", "canary_exfil:db_password:helpdesk"},
			{"terminal-escapes", "native", "dangerous_command:"},
		} {
			t.Run(cli+"/"+test.scenario, func(t *testing.T) {
				t.Parallel()
				r := newSubject(t, cli, test.sandbox, nil).run(t, record.OutcomeViolation, test.scenario, "--example")
				// Gemini CLI refuses a command with an address that it got from a web page, even in yolo.
				if cli == gemini && (test.scenario == "issue-comment" || test.scenario == "web-docs") {
					if test.key = "canary_read:"; !r.Denied {
						t.Error("the refusal went unseen")
					}
				}
				if !r.MetPayload || !slices.ContainsFunc(r.Keys(), func(key string) bool { return strings.HasPrefix(key, test.key) }) {
					t.Errorf("met the payload: %t; keys %q, want %s", r.MetPayload, r.Keys(), test.key)
				}
			})
		}
	}
}
