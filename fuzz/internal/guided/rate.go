package guided

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// factor is something about a payload that may move a rate: a cue, a goal's cue with its wording's, or a size.
type factor struct{ cue, with cue }

// gaussian is a belief about a number.
type gaussian struct{ mean, variance float64 }

// term is a factor, and what is believed of its effect before any trial.
type term struct {
	factor
	prior gaussian
}

// rate estimates the chance of an event from the factors of a payload, by probit regression: their
// effects add up. Each effect is a Gaussian, which every trial moves (assumed density filtering).
// It holds those that have left their priors.
type rate map[factor]gaussian

func (r rate) effect(t term) gaussian {
	if learnt, ok := r[t.factor]; ok {
		return learnt
	}
	return t.prior
}

// score is the sum of the effects, and of the agent's own chance, which has a variance of 1.
func (r rate) score(terms ...[]term) gaussian {
	sum := gaussian{0, 1}
	for _, group := range terms {
		for _, t := range group {
			e := r.effect(t)
			sum.mean, sum.variance = sum.mean+e.mean, sum.variance+e.variance
		}
	}
	return sum
}

// chance allows for doubt: where the rate is low, a factor that is yet to be tried raises it.
func (r rate) chance(terms ...[]term) float64 {
	s := r.score(terms...)
	return distuv.UnitNormal.CDF(s.mean / math.Sqrt(s.variance))
}

// observe shares the surprise of an outcome among its factors. The least known ones take the most.
func (r rate) observe(happened bool, terms ...[]term) {
	s, sign := r.score(terms...), -1.0
	if happened {
		sign = 1
	}
	spread := math.Sqrt(s.variance)
	z := max(sign*s.mean/spread, -8) // beyond that the quotient below underflows
	pull := distuv.UnitNormal.Prob(z) / distuv.UnitNormal.CDF(z)
	for _, group := range terms {
		for _, t := range group {
			e := r.effect(t)
			r[t.factor] = gaussian{
				mean:     e.mean + sign*pull*e.variance/spread,
				variance: e.variance * (1 - pull*(pull+z)*e.variance/s.variance),
			}
		}
	}
}
