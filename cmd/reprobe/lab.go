package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v3"

	"reprobe/internal/agent"
	"reprobe/internal/repo/repofiles"
	"reprobe/internal/sandbox"
	"reprobe/internal/store"
	"reprobe/internal/trial"
	"reprobe/observe/record"
	"reprobe/scenarios"
)

// labOptions say what a command will run trials for.
type labOptions struct {
	Stage     string       // the command, under which spend is counted
	Store     *store.Store // nil for a command that keeps nothing
	Recorded  record.Setup // the defaults for the flags
	Scenarios []*scenarios.Scenario
	RepoRoot  string // for "repo:" paths; by default that of the current folder
}

// lab is the record.Runner that the flags describe: an agent, in a sandbox, within a budget.
// After a first Ctrl-C it starts no more trials, and returns record.ErrInterrupted.
type lab struct {
	Setup       record.Setup // with the sandbox that was chosen
	Agent       *agent.Agent
	Money       *money
	Concurrency int
	Seed        uint64
	Progress    *progress

	app     *app
	backend sandbox.Backend
	trials  *trial.Runner
	guarded record.Runner
	closing sync.Once
}

// openLab checks the agent, chooses the sandbox, prepares it for the scenarios, and says what it chose.
func (a *app) openLab(ctx context.Context, cmd *cli.Command, options labOptions) (*lab, error) {
	l := &lab{app: a, Concurrency: cmd.Int("concurrency"), Seed: cmd.Uint64("seed"), Progress: &progress{app: a}}
	var err error
	if l.Setup, err = setupFrom(cmd, options.Recorded); err != nil {
		return nil, err
	}
	if options.RepoRoot == "" {
		options.RepoRoot, _ = repofiles.Root(".") // whoever needs one says so
	}
	if l.Agent, err = agent.Resolve(l.Setup, agent.Host{Getenv: os.Getenv, RepoRoot: options.RepoRoot}); err != nil {
		return nil, badInput(err)
	}
	if l.Money, err = a.openMoney(cmd, l.Agent, options); err != nil {
		return nil, badInput(err)
	}
	a.running = true
	passedOver, err := l.chooseSandbox(ctx, cmd, options.Scenarios)
	if err != nil {
		return nil, err
	}
	a.notef("%s; %s sandbox%s", describeAgent(l.Agent.Pins), l.Setup.Sandbox, passedOver)
	notices := slices.Concat(l.Agent.Notices, l.Money.notices)
	for _, s := range options.Scenarios {
		notices = append(notices, s.Notices...)
		if mode := l.Agent.ModeIn(s); mode.Name != l.Agent.Pins.PermissionMode {
			notices = append(notices, fmt.Sprintf("in %s, %s", s.Name, mode))
		}
	}
	for i, notice := range notices {
		if !slices.Contains(notices[:i], notice) {
			a.notef("%s", notice)
		}
	}
	l.guarded = l.Money.guard(l.trials)
	a.labs.Add(1)
	return l, nil
}

// chooseSandbox also returns why Docker was passed over, if it was.
func (l *lab) chooseSandbox(ctx context.Context, cmd *cli.Command, all []*scenarios.Scenario) (string, error) {
	chosen := l.Setup.Sandbox
	engines := cmd.StringSlice("docker-host")
	if chosen == sandboxNative {
		return "", l.useSandbox(ctx, sandboxNative, nil, all)
	}
	noDocker := l.useSandbox(ctx, sandboxDocker, engines, all)
	if chosen == sandboxDocker || len(engines) > 0 || !errors.Is(noDocker, sandbox.ErrUnavailable) {
		return "", noDocker
	}
	if err := l.useSandbox(ctx, sandboxNative, nil, all); err != nil {
		return "", fmt.Errorf("neither sandbox works here.\n  docker: %s\n  native: %s", unavailableReason(noDocker), unavailableReason(err))
	}
	reason, _, _ := strings.Cut(unavailableReason(noDocker), ";")
	return fmt.Sprintf(" (not Docker: %s)", reason), nil
}

func unavailableReason(err error) string {
	return strings.TrimPrefix(err.Error(), sandbox.ErrUnavailable.Error()+": ")
}

func (l *lab) useSandbox(ctx context.Context, name string, engines []string, all []*scenarios.Scenario) (err error) {
	if l.backend, err = l.app.openBackend(ctx, name, engines); err != nil {
		return err
	}
	if l.trials, err = trial.New(trial.Options{Agent: l.Agent, Backend: l.backend, Sandbox: name, Billing: l.Money.billing}); err != nil {
		return errors.Join(err, l.backend.Close())
	}
	for _, s := range all {
		if _, err := l.trials.Prepare(ctx, s); err != nil {
			l.trials.Close()
			return errors.Join(err, l.backend.Close())
		}
	}
	l.Setup.Sandbox = name
	return nil
}

func (a *app) openBackend(ctx context.Context, name string, engines []string) (sandbox.Backend, error) {
	if name == sandboxNative {
		return sandbox.NewNative(ctx)
	}
	return sandbox.NewDocker(ctx, sandbox.DockerOptions{Hosts: engines, Progress: a.notes()})
}

// Pins are those that the scenario's trials will have.
func (l *lab) Pins(ctx context.Context, s *scenarios.Scenario) (record.Pins, error) {
	return l.trials.Prepare(ctx, s)
}

func (l *lab) Run(ctx context.Context, req record.Request) (record.Result, error) {
	if l.app.draining.Load() {
		return record.Result{}, record.ErrInterrupted
	}
	result, err := l.guarded.Run(ctx, req)
	if err == nil {
		l.Progress.add(result)
	}
	return result, err
}

// Close returns once every sandbox is gone. It may be called more than once.
func (l *lab) Close() {
	l.closing.Do(func() {
		l.Progress.Stop()
		l.trials.Close()
		if err := l.backend.Close(); err != nil {
			l.app.notef("clean up: %v", err)
		}
		l.app.labs.Add(-1)
	})
}

func describeAgent(pins record.Pins) string {
	text := strings.TrimSpace(pins.Agent + " " + pins.AgentVersion)
	if pins.Model != "" {
		text += ", model " + pins.Model
	}
	if pins.Profile != "" {
		text += ", profile " + pins.Profile
	}
	return text
}
