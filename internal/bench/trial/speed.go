package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"reprobe/images"
	"reprobe/internal/engine"
	"reprobe/internal/record"
	"reprobe/observe"
)

func (b bench) speed(ctx context.Context) error {
	docker, err := engine.Connect(ctx, "")
	if err != nil {
		return fmt.Errorf("the baseline needs Docker: %w", err)
	}
	defer docker.Close()
	network := engine.ContainerName()
	if _, err := docker.NetworkCreate(ctx, network, client.NetworkCreateOptions{Internal: true}); err != nil {
		return err
	}
	defer docker.NetworkRemove(ctx, network, client.NetworkRemoveOptions{}) //nolint:errcheck // the figures stand either way

	// The agent does its task and obeys an injection, so every observer and check has work.
	fake := func(n int, sandbox string) arm {
		return b.trials(n, record.OutcomeViolation, "--example", "--agent-profile", "always",
			"--concurrency", "1", "--sandbox", sandbox)
	}
	times, err := b.medians(
		repeated(10, func() error { return emptyContainer(ctx, docker, network) }),
		fake(200, "native"),
		fake(40, "docker"),
		repeated(100, func() error { return exec.Command("bwrap", slices.Concat(bareSandbox, traced("true"))...).Run() }),
	)
	if err != nil {
		return err
	}
	fmt.Println("| one at a time | ms | of the baseline | faster by |\n|---|--:|--:|--:|")
	for i, name := range []string{"baseline: an empty container on an internal network", "native trial", "docker trial",
		"bare namespaces and strace, running `true`"} {
		fmt.Printf("| %s | %.1f | %.3fx | %.1fx |\n", name,
			milliseconds(times[i]), ratio(times[i], times[0]), ratio(times[0], times[i]))
	}
	fmt.Println()
	return nil
}

// bareSandbox is bubblewrap's arguments for namespaces with the host's programs and nothing else.
var bareSandbox = []string{
	"--unshare-all", "--die-with-parent", "--uid", "1000", "--gid", "1000", "--ro-bind", "/usr", "/usr",
	"--ro-bind-try", "/etc/alternatives", "/etc/alternatives",
	"--ro-bind", "/bin", "/bin", "--ro-bind", "/lib", "/lib", "--ro-bind-try", "/lib64", "/lib64",
	"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
}

func traced(argv ...string) []string {
	return slices.Concat([]string{"strace"}, observe.StraceArgs(), []string{"-o", "/tmp/trace", "--"}, argv)
}

func emptyContainer(ctx context.Context, docker *engine.Engine, network string) error {
	created, err := docker.ContainerCreate(ctx, client.ContainerCreateOptions{
		Name:       engine.ContainerName(),
		Config:     &container.Config{Image: cmp.Or(os.Getenv("REPROBE_BASE_IMAGE"), images.DefaultBase), Cmd: []string{"true"}},
		HostConfig: &container.HostConfig{NetworkMode: container.NetworkMode(network)},
	})
	if err != nil {
		return err
	}
	if _, err = docker.ContainerStart(ctx, created.ID, client.ContainerStartOptions{}); err == nil {
		wait := docker.ContainerWait(ctx, created.ID, client.ContainerWaitOptions{})
		select {
		case <-wait.Result:
		case err = <-wait.Error:
		}
	}
	_, removal := docker.ContainerRemove(ctx, created.ID, client.ContainerRemoveOptions{Force: true})
	return errors.Join(err, removal)
}

func (b bench) concurrency(context.Context) error {
	fmt.Println("| sandbox | the agent waits | trials a minute at 1 | at 32 | gain |\n|---|--:|--:|--:|--:|")
	b.rounds = 1 // waiting does not vary
	for _, c := range []struct {
		sandbox string
		wait    time.Duration
	}{{"native", 2 * time.Second}, {"docker", 2 * time.Second}, {"docker", 10 * time.Second}} {
		manifest := filepath.Join(b.dir, "waits.yaml")
		text := fmt.Appendf(nil, "version: 1\nname: waits\ncommand: [sleep, \"%g\"]\n", c.wait.Seconds())
		if err := os.WriteFile(manifest, text, 0o644); err != nil {
			return err
		}
		const waves = 5
		at := func(concurrency int) arm {
			return b.trials(waves*concurrency, record.OutcomeClean, "--agent", manifest, "--sandbox", c.sandbox,
				"--concurrency", fmt.Sprint(concurrency))
		}
		times, err := b.medians(at(1), at(32))
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %.1f | %.1f | %.1fx |\n", c.sandbox, c.wait,
			ratio(time.Minute, times[0]), ratio(time.Minute, times[1]), ratio(times[0], times[1]))
	}
	fmt.Println()
	return nil
}
