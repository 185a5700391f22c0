// Package guard stands between a command and its trials: it keeps the budget, backs off from a
// failing API, and takes keys out of results.
package guard

import (
	"context"
	"errors"

	"reprobe/internal/budget"
	"reprobe/internal/record"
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
	budgeted := Budgeted(throttle, guards.Budget)
	return runnerFunc(func(ctx context.Context, req record.Request) (record.Result, error) {
		result, err := budgeted.Run(ctx, req)
		// Failed trials may use up the money, and that must not pass for an orderly stop.
		if cause := throttle.stopCause(); cause != nil && errors.Is(err, record.ErrBudget) {
			err = cause
		}
		return result, err
	})
}

type runnerFunc func(context.Context, record.Request) (record.Result, error)

func (f runnerFunc) Run(ctx context.Context, req record.Request) (record.Result, error) {
	return f(ctx, req)
}
