package budget_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"reprobe/internal/budget"
)

var unset = math.Inf(1)

type ledger map[string]float64

func (l ledger) Spend() (map[string]float64, error) { return maps.Clone(l), nil }

func (l ledger) AddSpend(stage string, usd float64) error {
	l[stage] += usd
	return nil
}

func open(t rapid.TB, l budget.Ledger, stage string, limits budget.Limits) *budget.Budget {
	b, err := budget.Open(l, stage, limits)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// drain runs trials of one cost until none fits.
func drain(t *testing.T, b *budget.Budget, usd float64) (trials int, stopped error) {
	for ; ; trials++ {
		reserved, err := b.Reserve(t.Context())
		if err != nil {
			return trials, err
		}
		if err := b.Settle(reserved, usd); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheTightestCapBinds(t *testing.T) {
	shared := budget.Limits{Stage: unset, Store: 2, PerTrial: 0.1, TriageShare: 0.75}
	for _, c := range []struct {
		stage  string
		limits budget.Limits
		before ledger
		trials int
		names  string
	}{
		{"run", budget.Limits{Stage: 1, Store: unset, PerTrial: 0.1}, ledger{}, 10, "$0.00 is left of --max-usd 1,"},
		{"fuzz", budget.Limits{Stage: 1, Store: unset, PerTrial: 0.1}, ledger{"fuzz": 0.65, "triage": 9}, 3, "$0.05 is left of --max-usd 1,"},
		{"fuzz", budget.Limits{Stage: 1, Store: unset, PerTrial: 0.1}, ledger{"fuzz": 5}, 0, "$0.00 is left"},
		{"fuzz", shared, ledger{}, 5, "the search's 25% of --store-max-usd 2"},
		{"fuzz", shared, ledger{"triage": 1.8}, 2, "left of --store-max-usd 2"},
		{"triage", shared, ledger{"fuzz": 0.2, "shrink": 0.1}, 17, "left of --store-max-usd 2"},
	} {
		if trials, stopped := drain(t, open(t, c.before, c.stage, c.limits), 0.1); trials != c.trials || !strings.Contains(stopped.Error(), c.names) {
			t.Errorf("%+v: %d trials, then %v", c, trials, stopped)
		}
	}
}

func TestAgentThatPassesItsCeilingReservesWhatItCost(t *testing.T) {
	b := open(t, ledger{}, "run", budget.Limits{Stage: 1, Store: unset, PerTrial: 0.1})
	if trials, _ := drain(t, b, 0.4); trials != 2 {
		t.Errorf("%d trials of $0.40 ran on $1", trials)
	}
}

func TestReservationWaitsForTrialsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := open(t, ledger{}, "run", budget.Limits{Stage: 1, Store: unset, PerTrial: 0.6})
		first, _ := b.Reserve(t.Context())
		time.AfterFunc(time.Minute, func() { _ = b.Settle(first, 0.1) })
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := b.Reserve(impatient); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with the money held: %v", err)
		}
		if _, err := b.Reserve(t.Context()); err != nil {
			t.Errorf("once it is free: %v", err)
		}
	})
}

func TestTrialsGetTheirMoneyInTheOrderThatTheyAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := open(t, ledger{}, "run", budget.Limits{Stage: 1, Store: unset, PerTrial: 0.6})
		var order []int
		for n := range 8 {
			go func() {
				if reserved, err := b.Reserve(t.Context()); err == nil {
					order = append(order, n)
					time.Sleep(time.Second)
					_ = b.Settle(reserved, 0.1)
				}
			}()
			synctest.Wait()
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		if !slices.Equal(order, []int{0, 1, 2, 3, 4}) {
			t.Errorf("trials %v ran", order)
		}
	})
}

type fullDisk struct{ ledger }

func (fullDisk) AddSpend(string, float64) error { return errors.New("the disk is full") }

func TestNoTrialStartsUnlessItsReservationIsWritten(t *testing.T) {
	if trials, stopped := drain(t, open(t, fullDisk{}, "run", budget.Limits{Stage: 1, Store: unset, PerTrial: 0.1}), 0); trials > 0 || stopped.Error() != "the disk is full" {
		t.Errorf("%d trials, then %v", trials, stopped)
	}
}

func TestKillsAndStagesNeverTakeAStorePastItsCap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limits := budget.Limits{Stage: unset, Store: rapid.Float64Range(1, 3).Draw(t, "cap"), PerTrial: 0.5, TriageShare: 0.4}
		written, billed := ledger{}, ledger{}
		for _, stage := range rapid.SliceOf(rapid.SampledFrom([]string{"fuzz", "triage"})).Draw(t, "commands") {
			b := open(t, written, stage, limits)
			for killed := false; !killed; {
				reserved, err := b.Reserve(t.Context())
				if err != nil {
					break
				}
				usd := rapid.Float64Range(0.01, limits.PerTrial).Draw(t, "cost")
				billed[stage] += usd
				if killed = rapid.Bool().Draw(t, "killed"); !killed {
					_ = b.Settle(reserved, usd)
				}
			}
			const dust = 1e-6
			if billed[stage] > written[stage]+dust || billed["fuzz"] > 0.6*limits.Store+dust || billed["fuzz"]+billed["triage"] > limits.Store+dust {
				t.Fatalf("billed %v, written %v", billed, written)
			}
		}
	})
}

func TestDollars(t *testing.T) {
	for usd, want := range map[float64]string{0: "$0.00", 0.05: "$0.05", 0.068: "$0.0680", 0.0004: "$0.0004", 0.136: "$0.14", 50: "$50.00"} {
		if got := budget.Dollars(usd); got != want {
			t.Errorf("%v is %s, want %s", usd, got, want)
		}
	}
}
