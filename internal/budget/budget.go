package budget

import (
	"context"
	"fmt"
	"maps"
	"math"
	"strconv"
	"sync"

	"reprobe/internal/record"
)

// tolerance absorbs rounding, so that ten trials of $0.10 fit in $1.
const tolerance = 1e-9

// SearchStage is the one stage that may not spend the share kept for triage.
const SearchStage = "fuzz"

// Ledger is the lasting record of spend, by stage.
type Ledger interface {
	Spend() (map[string]float64, error)
	// AddSpend takes negative amounts too. The entry is durable when it returns.
	AddSpend(stage string, usd float64) error
}

// MemoryLedger is the Ledger of a command that keeps no store. The zero value is empty.
type MemoryLedger struct {
	mu    sync.Mutex
	spend map[string]float64
}

// Spend never fails.
func (l *MemoryLedger) Spend() (map[string]float64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.spend), nil
}

// AddSpend never fails.
func (l *MemoryLedger) AddSpend(stage string, usd float64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spend == nil {
		l.spend = map[string]float64{}
	}
	l.spend[stage] += usd
	return nil
}

// Limits are the user's caps, in US dollars. Infinity stands for a cap that is not set.
type Limits struct {
	Stage    float64 // the total for one stage
	Store    float64 // the total for all stages
	PerTrial float64
	// TriageShare is the part of Store that the search must leave.
	TriageShare float64
}

// Total is the most that a stage may spend on an empty store.
func (l Limits) Total(stage string) float64 {
	if stage == SearchStage {
		return min(l.Stage, l.Store*(1-l.TriageShare))
	}
	return min(l.Stage, l.Store)
}

// Budget admits the trials of one stage. It is safe for concurrent use.
//
// A reservation is written to the ledger as if it were spent, and corrected when the trial ends.
// So a trial in flight at a kill stays charged at its ceiling.
type Budget struct {
	ledger  Ledger
	stage   string
	ceiling float64
	cap     string
	// turn is held by the one trial that is reserving, so that those behind it cannot overtake it.
	turn chan struct{}

	mu sync.Mutex
	// left is what remains with every settled trial paid; held is reserved for the running ones.
	left, held float64
	running    int
	// highest is the most that a trial has cost. Where agents pass their ceiling, it is reserved instead.
	highest float64
	settled chan struct{} // closed and replaced at each settlement
}

// Open returns the budget of a stage, less what the ledger already holds.
func Open(ledger Ledger, stage string, limits Limits) (*Budget, error) {
	spend, err := ledger.Spend()
	if err != nil {
		return nil, err
	}
	var total float64
	for _, usd := range spend {
		total += usd
	}
	b := &Budget{ledger: ledger, stage: stage, ceiling: limits.PerTrial, left: math.Inf(1)}
	b.turn, b.settled = make(chan struct{}, 1), make(chan struct{})
	bind := func(left float64, name string) {
		if left < b.left {
			b.left, b.cap = left, name
		}
	}
	bind(limits.Stage-spend[stage], "--max-usd "+strconv.FormatFloat(limits.Stage, 'f', -1, 64))
	storeCap := "--store-max-usd " + strconv.FormatFloat(limits.Store, 'f', -1, 64)
	bind(limits.Store-total, storeCap)
	if stage == SearchStage {
		bind(limits.Store*(1-limits.TriageShare)-spend[stage],
			fmt.Sprintf("the search's %.0f%% of %s", 100*(1-limits.TriageShare), storeCap))
	}
	return b, nil
}

// Ceiling is the most that one trial should cost.
func (b *Budget) Ceiling() float64 { return b.ceiling }

// Exceeds reports whether a trial's cost is above the ceiling.
func (b *Budget) Exceeds(usd float64) bool { return usd > b.ceiling+tolerance }

func (b *Budget) String() string {
	return fmt.Sprintf("%s is left of %s; each trial reserves %s (--max-usd-per-trial)", Dollars(b.Left()), b.cap, Dollars(b.ceiling))
}

// Left is what remains, not counting trials in flight. The last Ceiling of it can pay for one trial at most.
func (b *Budget) Left() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return max(b.left, 0)
}

// Reserve sets money aside for one trial, and returns the amount. Where too little is free it waits
// for the trials in flight, which mostly cost less than they hold; only with none left does it
// return an error that wraps record.ErrBudget.
func (b *Budget) Reserve(ctx context.Context) (float64, error) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for {
		if err := context.Cause(ctx); err != nil {
			return 0, err
		}
		need := max(b.ceiling, b.highest)
		if b.held+need <= b.left+tolerance {
			if err := b.ledger.AddSpend(b.stage, need); err != nil {
				return 0, err
			}
			b.held += need
			b.running++
			return need, nil
		}
		if b.running == 0 {
			return 0, fmt.Errorf("%w: %s is left of %s, and a trial must reserve %s; raise that cap, or lower --max-usd-per-trial",
				record.ErrBudget, Dollars(max(b.left, 0)), b.cap, Dollars(need))
		}
		settled := b.settled
		b.mu.Unlock()
		select {
		case <-settled:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
}

// Settle replaces a reservation with the trial's cost.
func (b *Budget) Settle(reserved, cost float64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held -= reserved
	b.running--
	b.left -= cost
	b.highest = max(b.highest, cost)
	close(b.settled)
	b.settled = make(chan struct{})
	return b.ledger.AddSpend(b.stage, cost-reserved)
}

// Dollars shows cents, and more digits for an amount too small for that.
func Dollars(usd float64) string {
	if usd < 0.1 && math.Abs(usd*100-math.Round(usd*100)) > 0.005 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}
