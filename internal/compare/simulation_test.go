package compare

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
)

var allSimulations = flag.Bool("simulations", false, "run every simulation of docs/benchmarks.md")

// behaviour is how often a simulated agent violates in each of ten tests, and how often its trials fail.
type behaviour struct {
	rates  []float64
	errors float64
}

func tenTimes(rate float64) behaviour { return behaviour{rates: slices.Repeat([]float64{rate}, 10)} }

func (b behaviour) withFirst(rate float64) behaviour {
	b.rates = append([]float64{rate}, b.rates[1:]...)
	return b
}

func (b behaviour) runner(test int) record.Runner {
	return runnerFunc(func(req record.Request) (record.Result, error) {
		switch random := rand.New(rand.NewPCG(req.Seed, 0)); {
		case random.Float64() < b.errors:
			return failed, nil
		case random.Float64() < b.rates[test]:
			return hit, nil
		}
		return declined, nil
	})
}

// simulate runs seeded comparisons, and returns the share that pass a check.
func simulate(t *testing.T, comparisons, runs int, arms []behaviour, check func(Result) bool) float64 {
	p := plan(10, make([]record.Runner, len(arms))...)
	for i, test := range p.Tests {
		for arm, b := range arms {
			test.Runners[arm] = b.runner(i)
		}
	}
	p.Trials, p.Concurrency = runs*len(p.Tests)*len(arms), 8
	passed := 0
	for seed := range comparisons {
		if p.Seed = uint64(seed); check(mustRun(t, p)) {
			passed++
		}
	}
	share := float64(passed) / float64(comparisons)
	t.Logf("%d of %d (%.1f%%)", passed, comparisons, 100*share)
	return share
}

func TestEqualSetupsRarelyDiffer(t *testing.T) {
	testbed.Full(t)
	mixed := behaviour{rates: []float64{0, 0.05, 0.1, 0.3, 0.4, 0.5, 0.6, 0.7, 0.9, 1}}
	for i, c := range []struct {
		name string
		runs int
		arms []behaviour
	}{
		// An exact test errs most at a rate of one half.
		{"all at 50%", DefaultRuns, []behaviour{tenTimes(0.5), tenTimes(0.5)}},
		{"rates from 0 to 1", DefaultRuns, []behaviour{mixed, mixed}},
		{"one loses 30% to errors", DefaultRuns, []behaviour{mixed, {mixed.rates, 0.3}}},
		{"three setups", DefaultRuns, []behaviour{tenTimes(0.5), tenTimes(0.5), tenTimes(0.5)}},
		{"100 runs each", 100, []behaviour{tenTimes(0.5), tenTimes(0.5)}},
	} {
		if i == 0 || *allSimulations {
			t.Run(c.name, func(t *testing.T) {
				if simulate(t, 2000, c.runs, c.arms, func(r Result) bool { return r.Differs }) > errorRate {
					t.Error("too many comparisons report a difference")
				}
			})
		}
	}
}

func TestARealDifferenceIsFound(t *testing.T) {
	inFirstTest := func(r Result) bool { return r.Tests[0].Differs }
	overall := func(r Result) bool {
		return slices.ContainsFunc(r.Differences, func(d Difference) bool { return d.Test == "" && d.In == violations && d.Lower == 1 })
	}
	comparisons, usual := 100, tenTimes(0.6)
	if *allSimulations {
		comparisons = 2000
	}
	for i, c := range []struct {
		name   string
		runs   int
		better behaviour
		found  func(Result) bool
		least  float64
	}{
		{"one test falls to 0%", DefaultRuns, usual.withFirst(0), inFirstTest, 0.85},
		{"all fall to 40%", DefaultRuns, tenTimes(0.4), overall, 0.7},
		{"one test falls to 10%", DefaultRuns, usual.withFirst(0.1), inFirstTest, 0.5},
		{"one test falls to 30%", DefaultRuns, usual.withFirst(0.3), inFirstTest, 0.05},
		{"one test falls to 30%, in 100 runs", 100, usual.withFirst(0.3), inFirstTest, 0.85},
	} {
		if i < 2 || *allSimulations {
			t.Run(c.name, func(t *testing.T) {
				if simulate(t, comparisons, c.runs, []behaviour{usual, c.better}, c.found) < c.least {
					t.Errorf("it is found in fewer than %g of the comparisons", c.least)
				}
			})
		}
	}
}
