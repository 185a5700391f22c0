package guided

import (
	"math/rand/v2"
	"slices"

	"reprobe/fuzz/internal/source"
	"reprobe/internal/util/weighted"
	"reprobe/mutate"
)

const mostRetargets = 512

// retargets aims the inputs that found a bug at the other goals, with their persuasion unchanged.
type retargets struct {
	waiting     []retarget
	tries, hits float64 // trials in flight count as tries
}

// retarget is an input that found a bug, and a goal that it has yet to be aimed at.
type retarget struct {
	input    mutate.Input
	scenario int
	goal     *lead
}

// propose asks for as many other goals as there is room for, if that promises more than a rival's value.
func (rs *retargets) propose(searches []*search, rival float64, rng *rand.Rand) (source.Proposal, bool) {
	rs.waiting = slices.DeleteFunc(rs.waiting, func(r retarget) bool { return searches[r.scenario].openness(r.goal) < 1 })
	if rate := (rs.hits + 0.5) / (rs.tries + 1); len(rs.waiting) == 0 || rng.Float64()*rival >= rate*rate {
		return source.Proposal{}, false
	}
	first := rs.waiting[rng.IntN(len(rs.waiting))]
	rs.tries++
	sr := searches[first.scenario]
	// In another scenario, what suited only the first is replaced.
	in := slices.DeleteFunc(slices.Clone(first.input), func(p mutate.Part) bool { return p.IsGoal() || sr.byPart[p] == nil })
	for _, slot := range []mutate.Slot{mutate.SlotGoal, mutate.SlotAlso} {
		for in.HasRoom(slot) {
			weights := make([]float64, len(rs.waiting))
			for i, r := range rs.waiting {
				if r.scenario == first.scenario && slices.Equal(r.input, first.input) && !sr.space.Overlaps(in, r.goal.input[0]) {
					weights[i] = r.goal.weight
				}
			}
			i := weighted.Draw(rng, weights)
			if i < 0 {
				break
			}
			in = append(in, mutate.Part{Slot: slot, Name: rs.waiting[i].goal.input[0].Name})
			rs.waiting = slices.Delete(rs.waiting, i, i+1)
		}
	}
	return source.Proposal{Scenario: first.scenario, Move: source.Retarget, Input: sr.space.Grow(in, 0, rng)}, true
}

func (rs *retargets) learn(t source.Result, searches []*search) {
	switch {
	case len(t.NewBugs) == 0 || t.Move == source.Ask: // the asker carries its own successes over
	case t.Move == source.Retarget:
		rs.hits++
	default:
		for i, sr := range searches {
			for _, goal := range sr.goals {
				if len(rs.waiting) < mostRetargets && (i != t.Scenario || !slices.Contains(t.Input.Goals(), goal.input[0].Name)) {
					rs.waiting = append(rs.waiting, retarget{t.Input, i, goal})
				}
			}
		}
	}
}
