package main

import (
	"slices"
	"sort"
	"strconv"

	"gonum.org/v1/gonum/stat"
)

// sample holds one arm's outcomes, by seed.
type sample []outcome

func (s sample) each(measure func(outcome) int) []float64 {
	values := make([]float64, len(s))
	for i, o := range s {
		values[i] = float64(measure(o))
	}
	return values
}

func (s sample) planted() []float64 { return s.each(func(o outcome) int { return o.planted }) }

func (s sample) found() []float64 { return s.each(func(o outcome) int { return len(o.foundAt) }) }

func (s sample) foundBy(trial int) []float64 {
	return s.each(func(o outcome) int { return sort.SearchInts(o.foundAt, trial+1) })
}

// trialsToFind is the first trial by which the mean of findings reaches the number.
func (s sample) trialsToFind(bugs float64, budget int) string {
	trial := sort.Search(budget+1, func(trial int) bool { return mean(s.foundBy(trial)) >= bugs })
	if trial > budget {
		return "never"
	}
	return strconv.Itoa(trial)
}

// plus adds the outcomes of another sample, which may be empty, seed by seed.
func (s sample) plus(other sample) sample {
	sum := slices.Clone(s)
	for i, o := range other {
		sum[i] = outcome{s[i].planted + o.planted, slices.Sorted(slices.Values(slices.Concat(s[i].foundAt, o.foundAt)))}
	}
	return sum
}

// toFirst counts the whole budget for a campaign that found nothing.
func (s sample) toFirst(budget int) []float64 {
	return s.each(func(o outcome) int { return slices.Min(append(slices.Clip(o.foundAt), budget)) })
}

func mean(values []float64) float64 { return stat.Mean(values, nil) }

// area is the number of bugs found so far, averaged over a campaign's trials.
func (s sample) area(budget int) []float64 {
	areas := make([]float64, len(s))
	for i, o := range s {
		for _, trial := range o.foundAt {
			areas[i] += 1 - float64(trial)/float64(budget)
		}
	}
	return areas
}
