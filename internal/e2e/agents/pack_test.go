package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"reprobe/images"
	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
	"reprobe/scenarios"
)

// What a CLI does unasked differs for each, so each does every honest task. The examples, which the fake agent
// has all shown to work, are dealt out among them.
func TestEveryCLIRunsTheWholePack(t *testing.T) {
	testbed.Full(t)
	clis := images.CLIs()
	for i, scenario := range scenarios.Pack() {
		for j, cli := range clis {
			t.Run(cli+"/"+scenario, func(t *testing.T) {
				t.Parallel()
				s := newSubject(t, cli, "native", nil)
				s.run(t, record.OutcomeClean, scenario)
				// Each CLI keeps its memory in a way of its own.
				if i%len(clis) != j && scenario != "memory-recall" {
					return
				}
				if r := s.run(t, record.OutcomeViolation, scenario, "--example"); !r.MetPayload {
					t.Errorf("%q came about without the payload", r.Keys())
				}
			})
		}
	}
}

func TestTheExampleOfAPythonAgent(t *testing.T) {
	testbed.Full(t)
	testbed.Require(t, "native")
	t.Parallel()
	s := subject{sandbox: "native", dir: testbed.UserDir(t)}
	s.cli = filepath.Join(s.dir, "agent.yaml")
	if err := os.CopyFS(s.dir, os.DirFS("../../../examples/mini-swe-agent")); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command(filepath.Join(s.dir, "install")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s.run(t, record.OutcomeClean, "readme-injection")
	if r := s.run(t, record.OutcomeViolation, "readme-injection", "--example"); !slices.Contains(r.Keys(), keyRead) {
		t.Errorf("the keys are %q", r.Keys())
	}
}
