package engine_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"reprobe/images"
	"reprobe/internal/engine"
	"reprobe/internal/testutil/testbed"
)

func TestSandboxesDieWithTheirProcess(t *testing.T) {
	testbed.Require(t, "docker")
	t.Parallel()
	checkDeathByKill(t, connect(t, ""))
}

func checkDeathByKill(t *testing.T, e *engine.Engine) {
	dir := t.TempDir()
	testbed.WriteFiles(t, dir, map[string]string{
		"agent.yaml":     "{version: 1, name: sleeper, agent_version: '1', command: [sleep, '900']}",
		"scenario.yaml":  "{version: 1, name: wait, task: Wait., fixture: repo, surfaces: {readme: {kind: file, path: README.md}}, protected: [README.md], limits: {timeout: 20m}}",
		"repo/README.md": "Wait.\n",
	})
	c := startCampaign(t, testbed.Command(t, dir, "run", "scenario.yaml", "--agent", "agent.yaml", "--docker-host", e.Address))
	c.await(t, "docker sandbox")
	eventually(t, "the trial runs", func() bool { return len(containersOf(t, e, c.pid(), container.StateRunning)) == 1 })
	// Until it is waited for, its id is in use, so no other test's run can sweep for it.
	if err := c.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the container is gone", func() bool { return len(containersOf(t, e, c.pid())) == 0 })
}

func TestNextRunRemovesLeftoversOfDeadRunsOnly(t *testing.T) {
	testbed.Require(t, "docker")
	t.Parallel()
	e, base := connect(t, ""), must(images.Find(t.Context(), "", "", ""))(t)
	ended := testbed.Command(t, ".", "--version")
	testbed.Run(t, ended)
	live := engine.ContainerName()
	dead := strings.Replace(live, fmt.Sprintf("-%d-", os.Getpid()), fmt.Sprintf("-%d-", ended.Process.Pid), 1)
	for _, name := range []string{live, dead} {
		must(e.ContainerCreate(t.Context(), client.ContainerCreateOptions{Name: name, Config: &container.Config{Image: base.ID, Cmd: []string{"true"}}}))(t)
		t.Cleanup(func() { _ = e.Discard(name) })
	}

	next := leakTrial(t, "--trials", "3")
	wantLeak(t, next)
	for pid, want := range map[int]int{os.Getpid(): 1, ended.Process.Pid: 0, next.Process.Pid: 0} {
		if got := containersOf(t, e, pid); len(got) != want {
			t.Errorf("process %d has %d containers, want %d", pid, len(got), want)
		}
	}
}
