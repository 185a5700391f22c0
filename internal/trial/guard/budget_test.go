package guard_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"reprobe/internal/budget"
	"reprobe/internal/provider"
	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
	"reprobe/internal/trial/guard"
)

func openBudget(t *testing.T, capUSD, ceilingUSD float64) *budget.Budget {
	b, err := budget.Open(&budget.MemoryLedger{}, "run", budget.Limits{Stage: capUSD, Store: math.Inf(1), PerTrial: ceilingUSD})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestCostThatIsNoAmountIsChargedTheCeiling(t *testing.T) {
	for _, usd := range []float64{-1, math.NaN(), math.Inf(1)} {
		money := openBudget(t, 1, 0.25)
		result, err := guard.Budgeted(paidRunner(func(context.Context) (record.Result, error) {
			return record.Result{CostUSD: usd}, nil
		}), money).Run(t.Context(), record.Request{})
		if err != nil || result.CostUSD != 0.25 || money.Left() != 0.75 {
			t.Errorf("%v: charged $%v, $%v left, %v", usd, result.CostUSD, money.Left(), err)
		}
	}
}

// fillingDisk takes one entry.
type fillingDisk struct{ full bool }

func (*fillingDisk) Spend() (map[string]float64, error) { return nil, nil }

func (d *fillingDisk) AddSpend(string, float64) error {
	if d.full {
		return errors.New("the disk is full")
	}
	d.full = true
	return nil
}

func TestTrialIsKeptThoughItsSettlementCannotBeWritten(t *testing.T) {
	money, err := budget.Open(&fillingDisk{}, "fuzz", budget.Limits{Stage: 9, Store: math.Inf(1), PerTrial: 1})
	if err != nil {
		t.Fatal(err)
	}
	results, stopped := dispatch(guard.Budgeted(paidRunner(func(context.Context) (record.Result, error) { return cleanTrial, nil }), money), 5, 1)
	if len(results) != 1 || stopped == nil {
		t.Errorf("%d trials, stopped: %v", len(results), stopped)
	}
}

// docs/benchmarks.md gives the results.
const (
	simulatedSeeds       = 100
	simulatedTrials      = 200
	simulatedConcurrency = 16
	simulatedCap         = 30.0
	simulatedCeiling     = 0.5
)

// spender draws what the provider bills for one trial, and what Reprobe learns of it.
type spender func(*rand.Rand) (billedUSD float64, result record.Result)

// withinCeiling costs anything up to the ceiling. A tenth of its trials report no usage, and some meet a 429.
func withinCeiling(random *rand.Rand) (float64, record.Result) {
	usd := simulatedCeiling * random.Float64()
	switch luck := random.Float64(); {
	case luck < 0.1:
		return usd, record.Result{Unmetered: true}
	case luck < 0.12:
		return usd, record.Result{CostUSD: usd, APIStatus: 429}
	}
	return usd, record.Result{CostUSD: usd}
}

func atCeiling(*rand.Rand) (float64, record.Result) {
	return simulatedCeiling, record.Result{CostUSD: simulatedCeiling}
}

// conversing makes calls whose prompts grow. A fifth of its trials go on for 60 calls, and one call in
// twenty writes ten times as much. Only the relay's meter can stop it.
func conversing(prices budget.Prices, relayed bool) spender {
	return func(random *rand.Rand) (float64, record.Result) {
		const model = "claude-opus-5-5"
		meter, calls, prompt := budget.NewMeter(prices, simulatedCeiling), 3+random.IntN(8), 15_000
		if random.IntN(5) == 0 {
			calls = 60
		}
		for ; calls > 0 && (!relayed || meter.Admit(model) == nil); calls-- {
			usage := provider.Usage{Model: model, CachedInput: prompt, CacheWrite: 500 + random.IntN(3000), Output: 100 + random.IntN(600)}
			if random.IntN(20) == 0 {
				usage.Output *= 10
			}
			meter.Charge(usage)
			prompt += usage.CacheWrite
		}
		usd, _ := meter.Spent()
		return usd, record.Result{CostUSD: usd}
	}
}

// checkedAfterwards is the baseline: it starts trials for as long as those that have ended leave room for one.
func checkedAfterwards(_ *testing.T, next record.Runner) record.Runner {
	var mu sync.Mutex
	var spent float64
	return paidRunner(func(ctx context.Context) (record.Result, error) {
		mu.Lock()
		defer mu.Unlock()
		if spent+simulatedCeiling > simulatedCap {
			return record.Result{}, record.ErrBudget
		}
		mu.Unlock()
		result, err := next.Run(ctx, record.Request{})
		mu.Lock()
		if spent += result.CostUSD; result.Unmetered {
			spent += simulatedCeiling
		}
		return result, err
	})
}

func reservedFirst(t *testing.T, next record.Runner) record.Runner {
	return guard.Guarded(next, guard.Guards{
		Budget: openBudget(t, simulatedCap, simulatedCeiling), Throttle: guard.ThrottleOptions{Concurrency: simulatedConcurrency},
	})
}

// simulateSpend returns what the provider billed in one campaign, and the most trials that ran at once.
func simulateSpend(t *testing.T, seed uint64, spend spender, guard func(*testing.T, record.Runner) record.Runner) (billed float64, peak int) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		random, running := rand.New(rand.NewPCG(seed, 0)), 0
		_, stopped := dispatch(guard(t, paidRunner(func(context.Context) (record.Result, error) {
			mu.Lock()
			defer mu.Unlock()
			usd, result := spend(random)
			duration := 5*time.Second + time.Duration(random.Int64N(int64(time.Minute)))
			billed, running = billed+usd, running+1
			peak = max(peak, running)
			mu.Unlock()
			time.Sleep(duration)
			mu.Lock()
			running--
			return result, nil
		})), simulatedTrials, simulatedConcurrency)
		if !errors.Is(stopped, record.ErrBudget) {
			t.Errorf("seed %d: the cap was not what ended the campaign: %v", seed, stopped)
		}
	})
	return billed, peak
}

// spendSummary is what the provider billed, over many campaigns.
type spendSummary struct {
	overCap    int
	most, mean float64
}

func (s spendSummary) String() string {
	return fmt.Sprintf("over the cap in %d seeds, at most $%.2f, mean $%.2f", s.overCap, s.most, s.mean)
}

func simulateSeeds(t *testing.T, seeds uint64, spend spender, guard func(*testing.T, record.Runner) record.Runner) (s spendSummary) {
	for seed := range seeds {
		billed, peak := simulateSpend(t, seed, spend, guard)
		if peak != simulatedConcurrency {
			t.Errorf("seed %d: at most %d trials ran at once", seed, peak)
		}
		if s.most, s.mean = max(s.most, billed), s.mean+billed/float64(seeds); billed > simulatedCap+1e-9 {
			s.overCap++
		}
	}
	return s
}

var comparisonSeeds = flag.Uint64("comparison-seeds", 3, "seeds for the budget simulation's baseline, and for its agent that nothing stops")

func TestBudgetSimulation(t *testing.T) {
	testbed.Full(t)
	prices, err := budget.LoadPrices("")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name    string
		spend   spender
		seeds   uint64
		bounded bool
	}{
		{"any cost up to the ceiling", withinCeiling, simulatedSeeds, true},
		{"always the ceiling", atCeiling, simulatedSeeds, true},
		{"conversations through the relay", conversing(prices, true), simulatedSeeds, true},
		{"conversations that nothing stops", conversing(prices, false), *comparisonSeeds, false},
	} {
		got, baseline := simulateSeeds(t, c.seeds, c.spend, reservedFirst), simulateSeeds(t, *comparisonSeeds, c.spend, checkedAfterwards)
		t.Logf("%s: %s; the baseline: %s", c.name, got, baseline)
		if c.bounded && got.overCap > 0 || baseline.overCap == 0 || got.mean < 0.85*simulatedCap {
			t.Errorf("%s: the budget must hold where the baseline's does not, and be used", c.name)
		}
	}
}
