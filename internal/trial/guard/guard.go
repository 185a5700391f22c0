// Package guard stands between a command and its trials: it keeps the budget, backs off from a
// failing API, and takes keys out of results.
package guard

import (
	"context"
	"errors"

	"reprobe/internal/budget"
	"reprobe/observe/record"
)

// Guards are the rules that stand between a command and its trials.
type Guards struct {
	Secrets  []string
	Budget   *budget.Budget // nil for a free agent
	Throttle ThrottleOptions
}

// Guarded applies the rules to a runner. The budget comes before the throttle, so that a trial which
// has waited for money still heeds a pause or a stop that began meanwhile.
func Guarded(next record.Runner, guards Guards) record.Runner {
	throttle := newThrottle(redacted(next, guards.Secrets), guards.Throttle)
	if guards.Budget == nil {
		return throttle
	}
	return guarded{Budgeted(throttle, guards.Budget), throttle}
}

type guarded struct {
	budgeted record.Runner
	throttle *throttle
}

func (g guarded) Run(ctx context.Context, req record.Request) (record.Result, error) {
	result, err := g.budgeted.Run(ctx, req)
	// Failed trials may use up the money, and that must not pass for an orderly stop.
	if cause := g.throttle.stopCause(); cause != nil && errors.Is(err, record.ErrBudget) {
		err = cause
	}
	return result, err
}
