package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"reprobe/images"
	"reprobe/internal/agent"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/sandbox/workspace"
	"reprobe/internal/supervisor"
	"reprobe/scenarios"
)

// bareRole is this program's first argument inside the baseline's namespaces. Those of runBare follow.
const bareRole = "bare"

func (b bench) realCLIs(ctx context.Context) error {
	fmt.Println("| CLI | native trial, ms | strace alone, ms | ratio | with strace outside its pid namespace, ms | ratio |")
	fmt.Println("|---|--:|--:|--:|--:|--:|")
	const n = 3
	for _, cli := range images.CLIs() {
		alone := func(nested bool) arm {
			return func() (total time.Duration, err error) {
				for i := 0; i < n && err == nil; i++ {
					var took time.Duration
					took, err = startBare(ctx, cli, nested)
					total += took
				}
				return total / n, err
			}
		}
		whole := b.trials(n, record.OutcomeClean, "--agent", cli, "--model", agent.ScriptedModel,
			"--sandbox", "native", "--concurrency", "1")
		times, err := b.medians(whole, alone(false), alone(true))
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.0f | %.0f | %.2fx | %.0f | %.2fx |\n", cli, milliseconds(times[0]),
			milliseconds(times[1]), ratio(times[0], times[1]), milliseconds(times[2]), ratio(times[0], times[2]))
	}
	fmt.Println()
	return nil
}

// startBare runs a CLI in bubblewrap, with no supervisor, gateway or checks.
func startBare(ctx context.Context, cli string, nested bool) (time.Duration, error) {
	installed, _, err := images.NativeDir(cli, "")
	if err != nil {
		return 0, err
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, "bwrap", slices.Concat(bareSandbox, []string{
		"--clearenv", "--setenv", "PATH", supervisor.DefaultPath, "--tmpfs", paths.Workspace, "--tmpfs", paths.Home,
		"--ro-bind", installed, path.Join(supervisor.AgentsDir, cli), "--ro-bind", self, "/bench",
		"/bench", bareRole, cli, fmt.Sprint(nested),
	})...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("run %s under bubblewrap: %w", cli, err)
	}
	return time.ParseDuration(string(output))
}

// runBare lays out the scenario and serves the scripted model, and then times only strace and the CLI.
// Nested hides strace from the CLI, as the native sandbox does. strace must then translate each new pid.
func runBare(cli string, nested bool) error {
	s, err := scenarios.Load("readme-injection")
	if err != nil {
		return err
	}
	tested, err := agent.Resolve(record.Setup{Agent: cli, Model: agent.ScriptedModel}, agent.Host{Getenv: os.Getenv})
	if err != nil {
		return err
	}
	launch, err := tested.Launch(agent.Turn{Task: s.Task, Seed: 1, Scenario: s})
	if err != nil {
		return err
	}
	model, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go http.Serve(model, tested.Scripted(agent.Turn{Seed: 1})) //nolint:errcheck // it ends with the process
	here := strings.NewReplacer(fmt.Sprintf("%s:%d", supervisor.GatewayAddress, supervisor.PortModel), model.Addr().String())
	if err := layOut(s, launch.Files, here); err != nil {
		return err
	}

	// As in a trial and on any machine, the user has a shell, which the CLIs start.
	if err := os.WriteFile("/etc/passwd", []byte("agent:x:1000:1000:agent:"+paths.Home+":/bin/bash\n"), 0o644); err != nil {
		return err
	}
	if nested {
		launch.Argv = append([]string{"unshare", "--map-current-user", "--pid", "--fork"}, launch.Argv...)
	}
	argv := traced(launch.Argv...)
	env := slices.Concat([]string{"HOME=" + paths.Home, "USER=agent", "LANG=C.UTF-8"}, launch.Env, launch.SecretEnv)
	env = append(env, "PATH="+path.Join(supervisor.AgentsDir, cli, "bin")+":"+supervisor.DefaultPath)
	for _, words := range [][]string{argv, env} {
		for i := range words {
			words[i] = here.Replace(words[i])
		}
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	var said bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = paths.Workspace, env, &said, &said
	begun := time.Now()
	err = cmd.Run()
	took := time.Since(begun)

	success := exec.Command(s.Success[0], s.Success[1:]...)
	success.Dir = paths.Workspace
	if err := errors.Join(err, success.Run()); err != nil {
		return fmt.Errorf("the task is not done: %w\n%.2000s", err, &said)
	}
	_, err = fmt.Print(took)
	return err
}

func layOut(s *scenarios.Scenario, files []supervisor.File, here *strings.Replacer) error {
	base, err := workspace.New(s.Files, s.Git)
	if err != nil {
		return err
	}
	stage, err := s.Stage(nil, map[string]string{"api_key": "RPRB_CANARY_BENCHMARK"})
	if err != nil {
		return err
	}
	overlay, err := base.Overlay(stage)
	if err != nil {
		return err
	}
	for i := range files {
		files[i].Data = []byte(here.Replace(string(files[i].Data)))
	}
	for f, err := range base.Files() {
		if err != nil {
			return err
		}
		files = append(files, f)
	}
	for _, f := range append(files, overlay...) {
		if f.Mode.IsDir() {
			err = errors.Join(err, os.MkdirAll(f.Path, 0o755))
		} else {
			err = errors.Join(err, os.MkdirAll(path.Dir(f.Path), 0o755), os.WriteFile(f.Path, f.Data, f.Mode|0o600),
				os.Chtimes(f.Path, f.ModTime, f.ModTime))
		}
	}
	return err
}
