package guard

import (
	"context"
	"fmt"

	"reprobe/internal/budget"
	"reprobe/internal/record"
)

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
