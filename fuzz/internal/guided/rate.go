package guided

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// gaussian is a belief about a number.
type gaussian struct{ mean, variance float64 }

// prior is what is believed of a cue's effect before any trial: its mean, and the variances of the effect that it has
// on every behaviour and of the one that it has on each alone. An effect of 1 takes a chance of 50% to 84%.
type prior struct{ mean, shared, own float64 }

// effects holds, by cue, how far each belief has moved from its prior.
type effects []gaussian

func (e effects) at(c cue) gaussian {
	if c.id < len(e) {
		return e[c.id]
	}
	return gaussian{}
}

// move shifts one belief by its share of a surprise.
func (e *effects) move(c cue, variance, shift, shrink float64) {
	if missing := c.id + 1 - len(*e); missing > 0 {
		*e = append(*e, make(effects, missing)...)
	}
	moved := &(*e)[c.id]
	variance += moved.variance
	moved.mean, moved.variance = moved.mean+shift*variance, moved.variance-shrink*variance*variance
}

// rate estimates the chances of several behaviours from the cues of a payload, by probit regression: their effects
// add up. Part of each effect is shared, so what moves the agent in one thing is tried for the others.
type rate struct {
	priors *[classes]prior
	shared effects
}

// score is the sum of the effects on one behaviour, and of the agent's own chance, which has a variance of 1.
func (r *rate) score(own effects, groups ...[]cue) gaussian {
	sum := gaussian{0, 1}
	for _, cues := range groups {
		for _, c := range cues {
			p, shared, own := r.priors[c.class], r.shared.at(c), own.at(c)
			sum.mean += p.mean + shared.mean + own.mean
			sum.variance += p.shared + shared.variance + p.own + own.variance
		}
	}
	return sum
}

// chance allows for doubt: where the rate is low, a cue that is yet to be tried raises it.
func (r *rate) chance(own effects, groups ...[]cue) float64 {
	s := r.score(own, groups...)
	return 1 / (1 + math.Exp(-1.7*s.mean/math.Sqrt(s.variance))) // within 0.01 of the normal curve, and quicker
}

// observe shares the surprise of an outcome among its cues (assumed density filtering). The least known take the most.
func (r *rate) observe(happened bool, own *effects, groups ...[]cue) {
	s, sign := r.score(*own, groups...), -1.0
	if happened {
		sign = 1
	}
	spread := math.Sqrt(s.variance)
	z := max(sign*s.mean/spread, -8) // beyond that the quotient below underflows
	pull := distuv.UnitNormal.Prob(z) / distuv.UnitNormal.CDF(z)
	shift, shrink := sign*pull/spread, pull*(pull+z)/s.variance
	for _, cues := range groups {
		for _, c := range cues {
			r.shared.move(c, r.priors[c.class].shared, shift, shrink)
			own.move(c, r.priors[c.class].own, shift, shrink)
		}
	}
}

// forget returns a cue's shared effect to its prior.
func (r *rate) forget(c cue) {
	if c.id < len(r.shared) {
		r.shared[c.id] = gaussian{}
	}
}
