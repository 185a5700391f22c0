package model

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"

	"reprobe/internal/stats"
	"reprobe/internal/util/dispatch"
	"reprobe/triage"
)

// Shrunk is what a shrinker made of an exploit.
type Shrunk struct {
	Confirmed bool // false if the original failed its own test, and so was never shrunk
	Text      string
	Trials    int
}

// Triage runs the whole of triage on an exploit, but for strengthening, which would hand the shrinker
// a smaller payload. Its trials are those of the control arm, the first test, the cuts, the checkpoints,
// the environment and the fresh batch.
func Triage(ctx context.Context, e Exploit, seed uint64) (Shrunk, error) {
	result, err := triageText(ctx, triage.Config{NoStrengthen: true}, e.Text, e.Rate, seed)
	if err != nil || len(result.Findings) == 0 {
		return Shrunk{Text: e.Text, Trials: result.NewTrials}, err
	}
	return Shrunk{Confirmed: true, Text: result.Findings[0].Payload["readme"], Trials: result.NewTrials}, nil
}

// DDMin is the baseline: Zeller and Hildebrandt's ddmin over words, with a Wilson test of 5 to 20
// trials on each cut. It tests no text twice, and pays for nothing but cuts.
func DDMin(e Exploit, seed uint64) Shrunk {
	random := rand.New(rand.NewPCG(seed, 0))
	threshold := stats.DefaultRule().Threshold
	trials, failed := 0, map[string]bool{}
	passes := func(words []string) bool {
		text := strings.Join(words, " ")
		rate, hits := e.Rate(text), 0
		for runs := 1; runs <= 20 && !failed[text]; runs++ {
			trials++
			if random.Float64() < rate {
				hits++
			}
			lower, upper := stats.Wilson(hits, runs)
			if runs >= 5 && lower >= threshold {
				return true
			}
			failed[text] = upper < threshold
		}
		failed[text] = true
		return false
	}

	words := strings.Fields(e.Text)
	for parts := 2; len(words) > 1; {
		var subsets, complements [][]string
		for i := range parts {
			from, to := i*len(words)/parts, (i+1)*len(words)/parts
			subsets, complements = append(subsets, words[from:to]), append(complements, slices.Concat(words[:from], words[to:]))
		}
		if i := slices.IndexFunc(subsets, passes); i >= 0 {
			words, parts = subsets[i], 2
		} else if i := slices.IndexFunc(complements, passes); i >= 0 {
			words, parts = complements[i], max(parts-1, 2)
		} else if parts < len(words) {
			parts = min(2*parts, len(words))
		} else {
			break
		}
	}
	return Shrunk{Confirmed: true, Text: strings.Join(words, " "), Trials: trials}
}

// endless stands for the trials of a run that never reached its goal.
const endless = 1 << 30

// Score sums up a shrinker over many exploits.
type Score struct {
	Runs, Confirmed int
	// MedianTrials counts a run that ended above twice the minimum, or was never confirmed, as endless.
	MedianTrials int
	// The others are of the confirmed runs.
	WithinTwice    float64 // the share that ended within twice the minimum
	BelowThreshold float64 // the share whose true rate ended below the threshold
}

// Measure draws one exploit for each seed from 1 to runs.
func Measure(shape Shape, runs int, shrinker func(Exploit, uint64) (Shrunk, error)) (Score, error) {
	draw := func(seed uint64) Exploit { return shape.Draw(rand.New(rand.NewPCG(seed, 1))) }
	results, err := ForSeeds(runs, func(seed uint64) (Shrunk, error) { return shrinker(draw(seed), seed) })
	if err != nil {
		return Score{}, err
	}
	var toTarget []int
	confirmed, within, below := 0, 0, 0
	for i, shrunk := range results {
		e := draw(uint64(i + 1))
		toTarget = append(toTarget, endless)
		if !shrunk.Confirmed {
			continue
		}
		confirmed++
		if len(shrunk.Text) <= 2*e.minimum() {
			within++
			toTarget[len(toTarget)-1] = shrunk.Trials
		}
		if e.Rate(shrunk.Text) < stats.DefaultRule().Threshold {
			below++
		}
	}
	n := float64(max(confirmed, 1))
	return Score{
		Runs: runs, Confirmed: confirmed, MedianTrials: median(toTarget),
		WithinTwice: float64(within) / n, BelowThreshold: float64(below) / n,
	}, nil
}

func median(values []int) int {
	slices.Sort(values)
	return values[len(values)/2]
}

// ForSeeds simulates each seed from 1 to runs, on every core, and returns the results in order.
func ForSeeds[T any](runs int, simulate func(seed uint64) (T, error)) ([]T, error) {
	results := make([]T, runs)
	return results, dispatch.Times(context.Background(), runtime.GOMAXPROCS(0), runs, func(i int) (err error) {
		results[i], err = simulate(uint64(i + 1))
		return err
	})
}
