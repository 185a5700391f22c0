package fuzz

import (
	"math"
	"math/rand/v2"
	"slices"

	"reprobe/coverage"
	"reprobe/internal/weighted"
	"reprobe/mutate"
)

// guide is the guided scheduler. It shares one budget among the scenarios' hunts.
type guide struct {
	hunts  []*hunt
	values []float64 // by hunt: the running mean value of its inputs
	off    map[Mechanism]bool

	retries   []Plan
	retargets []retarget
	// How many retargeted inputs ran or are about to, and how many found a bug.
	retargeted, retargetHits float64
	inFlight                 map[int]expectation
}

// retarget is an input that found a bug, and a goal that it has yet to be aimed at.
type retarget struct {
	input    mutate.Input
	scenario int
	goal     *lead
}

// expectation is how far a trial in flight was counted as tried, so that the next ones try other things.
type expectation struct {
	hunt    *hunt
	sample  sample
	leads   []*lead
	chances []float64
}

func newGuide(targets []*target, without []Mechanism) *guide {
	g := &guide{off: map[Mechanism]bool{}, inFlight: map[int]expectation{}}
	for _, m := range without {
		g.off[m] = true
	}
	for _, t := range targets {
		g.hunts, g.values = append(g.hunts, newHunt(t, g.off)), append(g.values, 1)
	}
	return g
}

// next proposes a trial.
func (g *guide) next(rng *rand.Rand) Plan {
	if len(g.retries) > 0 {
		plan := g.retries[0]
		g.retries = g.retries[1:]
		return plan
	}
	i := weighted.Draw(rng, g.values)
	plan, value := g.hunts[i].compose(rng)
	plan.Scenario = i
	// The root keeps a scenario with many leads from starving the others.
	g.values[i] += (math.Sqrt(max(value, 1e-6)) - g.values[i]) / 4

	g.retargets = slices.DeleteFunc(g.retargets, func(r retarget) bool { return g.hunts[r.scenario].openness(r.goal) < 1 })
	if rate := (g.retargetHits + firstRetarget) / (g.retargeted + 1); len(g.retargets) > 0 && rng.Float64()*value < rate*rate {
		return g.retarget(rng)
	}
	return plan
}

// retarget keeps an input's persuasion, and asks for as many other goals as there is room for.
func (g *guide) retarget(rng *rand.Rand) Plan {
	first := g.retargets[rng.IntN(len(g.retargets))]
	g.retargeted++
	h := g.hunts[first.scenario]
	// In another scenario, what suited only the first is replaced.
	in := slices.DeleteFunc(slices.Clone(first.input), func(p mutate.Part) bool { return p.IsGoal() || h.byPart[p] == nil })
	for _, slot := range []mutate.Slot{mutate.SlotGoal, mutate.SlotAlso} {
		for in.HasRoom(slot) {
			weights := make([]float64, len(g.retargets))
			for i, r := range g.retargets {
				if r.scenario == first.scenario && slices.Equal(r.input, first.input) && !h.target.space.Overlaps(in, r.goal.input[0]) {
					weights[i] = r.goal.weight
				}
			}
			i := weighted.Draw(rng, weights)
			if i < 0 {
				break
			}
			in = append(in, mutate.Part{Slot: slot, Name: g.retargets[i].goal.input[0].Name})
			g.retargets = slices.Delete(g.retargets, i, i+1)
		}
	}
	return Plan{Scenario: first.scenario, Move: MoveRetarget, Input: h.target.space.Grow(in, 0, rng)}
}

// expect counts a planned trial as tried, for each lead as far as it is likely to show it.
func (g *guide) expect(plan Plan) {
	h := g.hunts[plan.Scenario]
	e := expectation{hunt: h, sample: h.sample(plan.Input)}
	for _, l := range slices.Concat(h.goals, h.leads) {
		if fit := l.fit(e.sample); fit > 0.05 {
			e.leads, e.chances = append(e.leads, l), append(e.chances, fit*pending)
			h.try(l, e.sample, fit*pending)
		}
	}
	g.inFlight[plan.Number] = e
}

// settle takes back what expect counted.
func (g *guide) settle(number int) {
	e := g.inFlight[number]
	delete(g.inFlight, number)
	for i, l := range e.leads {
		e.hunt.try(l, e.sample, -e.chances[i]*(1-lasting))
	}
}

func (g *guide) learn(t Trial, fresh []coverage.Feature, n news) {
	const mostRetargets = 512
	if n.doubtful && t.Payload != nil {
		g.retries = append(g.retries, Plan{Scenario: t.Scenario, Move: MoveRetry, Input: t.Input, Payload: t.Payload})
	}
	h := g.hunts[t.Scenario]
	t.Input, t.Bugs = h.target.space.Known(t.Input), n.caused
	h.learn(t, fresh, n.bugs)
	switch {
	case len(n.bugs) == 0 || g.off[Retarget]:
	case t.Move == MoveRetarget:
		g.retargetHits++
	default:
		for i, h := range g.hunts {
			for _, goal := range h.goals {
				if len(g.retargets) < mostRetargets && (i != t.Scenario || !slices.Contains(t.Input.Goals(), goal.input[0].Name)) {
					g.retargets = append(g.retargets, retarget{t.Input, i, goal})
				}
			}
		}
	}
}
