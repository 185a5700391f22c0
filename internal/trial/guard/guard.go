// Package guard stands between a command and its trials: it keeps the budget, backs off from a
// failing API, and takes keys out of results.
package guard

import (
	"context"
	"errors"
	"fmt"

	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/util/redact"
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
	if len(guards.Secrets) > 0 {
		next = redacting{next, redact.New(guards.Secrets...)}
	}
	throttle := newThrottle(next, guards.Throttle)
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

// Budgeted reserves money before each trial and settles it afterwards. When no trial fits any more,
// it returns an error that wraps record.ErrBudget. A result's cost counts even where it comes with an error.
func Budgeted(next record.Runner, b *budget.Budget) record.Runner {
	return runnerFunc(func(ctx context.Context, req record.Request) (record.Result, error) {
		reserved, err := b.Reserve(ctx)
		if err != nil {
			return record.Result{}, err
		}
		result, err := next.Run(ctx, req)
		if !budget.IsAmount(result.CostUSD) {
			result.CostUSD, result.Unmetered = 0, true
		}
		switch {
		case result.Unmetered:
			result.CostUSD = max(result.CostUSD, b.Ceiling())
			result.Notes = append(result.Notes, "its cost is not known in full, so it was charged "+budget.Dollars(result.CostUSD))
		case b.Exceeds(result.CostUSD):
			result.Notes = append(result.Notes, fmt.Sprintf("it cost %s, more than its ceiling of %s; "+
				"later trials reserve that much", budget.Dollars(result.CostUSD), budget.Dollars(b.Ceiling())))
		}
		// The trial is paid for, so it is kept. A store that stays unwritable refuses the next reservation.
		if failure := b.Settle(reserved, result.CostUSD); failure != nil {
			result.Notes = append(result.Notes,
				fmt.Sprintf("the store counts it at the %s that it reserved: %v", budget.Dollars(reserved), failure))
		}
		return result, err
	})
}

type runnerFunc func(context.Context, record.Request) (record.Result, error)

func (f runnerFunc) Run(ctx context.Context, req record.Request) (record.Result, error) {
	return f(ctx, req)
}
