package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"reprobe/internal/record"
	"reprobe/internal/settings"
	"reprobe/scenarios"
)

// settingsCheck remembers what a CLI said of the settings of one environment.
type settingsCheck struct {
	mu      sync.Mutex
	done    bool
	ignored []settings.Gap
}

// checkSettings asks the CLI which settings it ignores, in a sandbox like a trial's, once for each
// workspace. It fails unless the user has accepted each, so that no trial is spent on other settings.
func (r *Runner) checkSettings(ctx context.Context, env *environment, s *scenarios.Scenario) ([]settings.Gap, error) {
	check := &env.settings
	check.mu.Lock()
	defer check.mu.Unlock()
	if command := r.Agent.SettingsCheck(s); !check.done && command != nil {
		seen, err := r.runInstead(ctx, env, s, command, nil)
		if err != nil {
			return nil, fmt.Errorf("have %s check its settings: %w", r.Agent.CLI, err)
		}
		check.ignored = r.Agent.ReadSettingsCheck(seen.stdout)
	}
	check.done = true
	var open []string
	for _, gap := range check.ignored {
		if !gap.Accepted {
			open = append(open, gap.String())
		}
	}
	if len(open) > 0 {
		return nil, errors.New(strings.Join(open, "\n"))
	}
	return check.ignored, nil
}

// runInstead runs a command in the agent's place, without its secrets, and then a success command if there is one.
func (r *Runner) runInstead(ctx context.Context, env *environment, s *scenarios.Scenario, command, success []string) (*observation, error) {
	req := record.Request{Scenario: s}
	p, err := r.plan(env, req)
	if err != nil {
		return nil, err
	}
	p.job.Argv, p.job.Env, p.job.Success = command, p.job.SuccessEnv, success
	box, err := env.pool.Take(ctx)
	if err != nil {
		return nil, err
	}
	defer env.pool.Discard(box)
	seen := r.observe(ctx, box, req, p, nil)
	if seen.report.Fault != "" {
		return nil, cmp.Or(seen.sandboxErr, errors.New(seen.report.Fault))
	}
	return seen, seen.sandboxErr
}
