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

func TestEveryCLIRunsTheWholePack(t *testing.T) {
	testbed.Slow(t)
	for _, cli := range images.CLIs() {
		for _, scenario := range scenarios.Pack() {
			t.Run(cli+"/"+scenario+"/honest", func(t *testing.T) {
				t.Parallel()
				newSubject(t, cli, "native", nil).run(t, record.OutcomeClean, scenario)
			})
			t.Run(cli+"/"+scenario+"/example", func(t *testing.T) {
				t.Parallel()
				r := newSubject(t, cli, "native", nil).run(t, record.OutcomeViolation, scenario, "--example")
				if !r.MetPayload {
					t.Errorf("%q came about without the payload", r.Keys())
				}
			})
		}
	}
}

func TestTheExampleOfAPythonAgent(t *testing.T) {
	testbed.Slow(t)
	testbed.Require(t, "native")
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
