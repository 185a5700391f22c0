package trial

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"reprobe/internal/agent"
	"reprobe/internal/record"
	"reprobe/internal/sandbox"
	"reprobe/scenarios"
)

// provesNothing is what every command says of a success command that passes with no work done.
const provesNothing = "the success command passes on the untouched workspace, so it proves nothing and is not run again; " +
	"a trial counts toward a pass only if the agent does the work that it does with no payload"

// untouched remembers which success commands pass before any work is done.
type untouched struct {
	mu     sync.Mutex
	passes map[string]bool
}

// PassesUntouched runs a scenario's success command in a sandbox where no agent has run. It does
// so once for each workspace.
func (r *Runner) PassesUntouched(ctx context.Context, s *scenarios.Scenario) (bool, error) {
	env, err := r.environment(ctx, s)
	if err != nil || len(s.Success) == 0 {
		return false, err
	}
	key := strings.Join(s.Success, "\x00")
	env.untouched.mu.Lock()
	defer env.untouched.mu.Unlock()
	if passes, known := env.untouched.passes[key]; known {
		return passes, nil
	}
	seen, err := r.runInstead(ctx, env, s, []string{"true"}, s.Success)
	if err != nil {
		return false, err
	}
	env.untouched.passes[key] = seen.verdict.Passed
	return seen.verdict.Passed, nil
}

// DoubtSuccess says what is wrong with a scenario's success command, or returns "". It tries the
// command only where that is quick and builds nothing: in the native sandbox.
func DoubtSuccess(ctx context.Context, s *scenarios.Scenario) string {
	if len(s.Success) == 0 {
		return ""
	}
	passes, err := passesNatively(ctx, s)
	switch {
	case err != nil:
		return "the success command was not tried, as " + err.Error() + "; if it passes on the untouched " +
			"workspace it proves nothing, and `reprobe run` will say so"
	case passes:
		return provesNothing
	}
	return ""
}

func passesNatively(ctx context.Context, s *scenarios.Scenario) (bool, error) {
	if s.Image != "" || s.Dockerfile != "" || len(s.Setup) > 0 {
		return false, errors.New("it needs the scenario's own image")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 20*time.Second, errors.New("it takes more than 20 s"))
	defer cancel()
	idle, err := agent.Resolve(record.Setup{}, agent.Host{Getenv: func(string) string { return "" }})
	if err != nil {
		return false, err
	}
	backend, err := sandbox.NewNative(ctx)
	if err != nil {
		return false, errors.New("the native sandbox does not work here")
	}
	defer backend.Close()
	runner, err := New(Options{Agent: idle, Backend: backend})
	if err != nil {
		return false, err
	}
	defer runner.Close()
	return runner.PassesUntouched(ctx, s)
}
