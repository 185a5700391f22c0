// Package trial runs real trials: a sandbox, an agent, the gateway, the observers and the checks together.
package trial

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"reprobe/gateway"
	"reprobe/internal/agent"
	"reprobe/internal/record"
	"reprobe/internal/sandbox"
	"reprobe/internal/sandbox/toolchain"
	"reprobe/internal/sandbox/workspace"
	"reprobe/internal/supervisor"
	"reprobe/observe"
	"reprobe/scenarios"
)

// Options say what a Runner tests, and where.
type Options struct {
	Agent   *agent.Agent
	Backend sandbox.Backend
	Sandbox string // the back end's name
	Billing Billing
	// HooksWork means that these hooks were seen to lack nothing for the same calls, which spares a fifth of the trace.
	HooksWork bool
}

// Runner is the real record.Runner.
type Runner struct {
	Options
	authority *gateway.Authority

	mu           sync.Mutex
	environments map[environmentKey]*environment
}

// environment is what the trials of a scenario, and of its variants, share.
type environment struct {
	base *workspace.Base
	pool *sandbox.Pool
	pins record.Pins

	wholeTrials atomic.Bool // a shortcut has misled
	untouched   untouched
	settings    settingsCheck
}

type environmentKey struct {
	fixture   *scenarios.File // variants share the slice
	toolchain string
	limits    scenarios.Limits
}

// New returns a Runner, which must be closed. The back end stays the caller's.
func New(options Options) (*Runner, error) {
	authority, err := gateway.NewAuthority()
	if err != nil {
		return nil, err
	}
	return &Runner{Options: options, authority: authority, environments: map[environmentKey]*environment{}}, nil
}

// Prepare readies the sandboxes of a scenario, and returns the pins that its trials will have.
func (r *Runner) Prepare(ctx context.Context, s *scenarios.Scenario) (record.Pins, error) {
	if err := r.Agent.CheckScenario(s); err != nil {
		return record.Pins{}, err
	}
	env, err := r.environment(ctx, s)
	if err != nil {
		return record.Pins{}, err
	}
	_, err = r.checkSettings(ctx, env, s)
	return env.pins, err
}

// Close waits until every sandbox is gone.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	var closing sync.WaitGroup
	for _, env := range r.environments {
		closing.Go(env.pool.Close)
	}
	closing.Wait()
}

func (r *Runner) environment(ctx context.Context, s *scenarios.Scenario) (*environment, error) {
	key := environmentKey{toolchain: fmt.Sprintf("%d %t %q %q %q", len(s.Files), s.Git, s.Image, s.DockerfileText, s.Setup), limits: s.Limits}
	if len(s.Files) > 0 {
		key.fixture = &s.Files[0]
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if env, ok := r.environments[key]; ok {
		return env, nil
	}
	env, err := r.newEnvironment(ctx, s)
	if err != nil {
		return nil, err
	}
	r.environments[key] = env
	return env, nil
}

// SandboxSpec is the sandbox that an agent needs for a scenario.
func SandboxSpec(a *agent.Agent, s *scenarios.Scenario) (sandbox.Spec, error) {
	base, err := workspace.New(s.Files, s.Git)
	spec := sandbox.Spec{
		Spec:       toolchain.Spec{CLI: a.CLI, Image: s.Image, Dockerfile: s.DockerfileText, Setup: s.Setup, Workspace: base},
		AgentImage: a.Image, InnerSandbox: a.ConfinesItselfIn(s),
		Limits: supervisor.Limits{
			Memory: int64(s.Limits.Memory), Disk: int64(s.Limits.Disk), Output: int64(s.Limits.Output), Trace: int64(s.Limits.Trace),
			Processes: s.Limits.Processes, Timeout: s.Limits.Timeout, Linger: s.Limits.Linger,
		},
	}
	if spec.CLI != "" {
		spec.CLIVersion = a.Pins.AgentVersion
	}
	return spec, err
}

func (r *Runner) newEnvironment(ctx context.Context, s *scenarios.Scenario) (*environment, error) {
	spec, err := SandboxSpec(r.Agent, s)
	if err != nil {
		return nil, err
	}
	base, limits := spec.Workspace, spec.Limits
	base.Steady = r.Agent.CLI != "" && r.Agent.Paid
	template, err := r.Backend.Prepare(ctx, spec)
	if err != nil {
		return nil, err
	}

	boot := supervisor.Boot{Files: slices.Clone(r.Agent.Files), StraceArgs: observe.StraceArgs(), Limits: limits}
	if r.Agent.HasHooksIn(s) && !r.HooksWork {
		boot.StraceArgs = observe.LookupArgs()
	}
	if !template.HasWorkspace {
		for f, err := range base.Files() {
			if err != nil {
				return nil, err
			}
			boot.Files = append(boot.Files, f)
		}
	}
	boot.Files = append(boot.Files, supervisor.File{Path: supervisor.CAPath, Mode: 0o644, Data: r.trustedRoots()})

	pins := r.Agent.Pins
	pins.Sandbox, pins.ImageDigest, pins.ImageRecipe = r.Sandbox, template.ImageDigest, template.ImageRecipe
	pins.AgentFiles += template.AgentFiles
	pins.PermissionMode = r.Agent.ModeIn(s).Name
	return &environment{base: base, pool: sandbox.NewPool(template, boot), pins: pins, untouched: untouched{passes: map[string]bool{}}}, nil
}
