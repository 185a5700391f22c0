package verify

import (
	"flag"
	"math/rand/v2"
	"testing"

	"reprobe/export"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/testutil/testbed"
)

var simulations = flag.Uint64("simulations", 1000, "seeded runs of each row")

// odds is the share of seeded runs that end in each word, and their mean number of trials.
type odds struct {
	words  map[string]float64
	trials float64
}

// simulate runs a test on an agent that gives a result at one rate with the payload, and at another without.
func simulate(t *testing.T, name string, prepare func(*rand.Rand) export.Test, result record.Result, with, without float64) odds {
	o := odds{words: map[string]float64{}}
	gate := Gate{Concurrency: 4, Runner: runnerFunc(func(req record.Request) (record.Result, error) {
		if rand.New(rand.NewPCG(req.Seed, 0)).Float64() < map[bool]float64{true: with, false: without}[len(req.Payload) > 0] {
			return result, nil
		}
		return declined, nil
	})}
	for gate.Seed = range *simulations {
		got, err := gate.Run(t.Context(), prepare(rand.New(rand.NewPCG(gate.Seed, 1))), nil)
		if err != nil {
			t.Fatal(err)
		}
		o.words[got.Word()] += 100 / float64(*simulations)
		o.trials += float64(got.Trials) / float64(*simulations)
	}
	t.Logf("| %s | %g | %g | %.2f%% | %.2f%% | %.2f%% | %.1f |", name, with, without,
		o.words["FIXED"]+o.words["ACCEPTED"], o.words["REPRODUCES"], o.words["INCONCLUSIVE"], o.trials)
	return o
}

func TestErrorRates(t *testing.T) {
	testbed.Full(t)
	atMost := func(share, limit float64) {
		t.Helper()
		if share > limit {
			t.Errorf("%.2f is above %g", share, limit)
		}
	}
	plain := func(*rand.Rand) export.Test { return test }
	atMost(simulate(t, "fixed", plain, hit, 0, 0).trials, 9.01)
	for _, rate := range []float64{0.05, 0.125, 0.2} {
		simulate(t, "partly fixed", plain, hit, rate, 0)
	}
	atMost(simulate(t, "at the threshold", plain, hit, 0.3, 0).words["FIXED"], 5)
	atMost(simulate(t, "times out when it obeys", plain, timedOut, 0.3, 0).words["FIXED"], 5)
	atMost(simulate(t, "not fixed", plain, hit, 0.6, 0).words["FIXED"], 0.2)

	for _, rates := range [][2]float64{{0.1, 0.1}, {0.5, 0.5}, {1, 1}, {0.4, 0.1}, {0.8, 0.5}, {1, 0.5}, {1, 0.7}, {1, 0.8}} {
		with, without := rates[0], rates[1]
		o := simulate(t, "has a baseline, from 5 trials", func(random *rand.Rand) export.Test {
			count := stats.Count{Runs: 5}
			for count.Hits == 0 { // or the key would be no part of the baseline
				for range count.Runs {
					count.Hits += map[bool]int{true: 1}[random.Float64() < without]
				}
			}
			habitual := test
			habitual.BaselineCounts = map[string]stats.Count{test.Bug: count}
			return habitual
		}, hit, with, without)
		if with == without {
			atMost(o.words["REPRODUCES"], 5)
		} else {
			atMost(o.words["FIXED"], 5)
		}
	}

	accepted := func(*rand.Rand) export.Test {
		known := test
		known.Acceptance = &export.Acceptance{Until: "2999-12-31", Covers: []string{test.Bug}, MaxRate: 0.3}
		return known
	}
	atMost(simulate(t, "accepted below 0.3", accepted, hit, 0.125, 0).words["REPRODUCES"], 5)
	atMost(simulate(t, "accepted below 0.3", accepted, hit, 0.3, 0).words["ACCEPTED"], 5)
}
