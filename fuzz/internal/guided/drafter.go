package guided

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"reprobe/mutate"
)

const (
	// greed is the mean factor by which a part's effect enters the logarithm of its weight. It is drawn anew for each
	// trial, so some keep to what has worked, and others try anything.
	greed         = 6.0
	novelty       = 0.7 // the power of its uses by which a part is drawn less often
	wayFavour     = 8.0 // the power of its chance by which one way to a goal is drawn before another
	commandFavour = 6.0 // a command is shorter than a sentence, and a model need not work it out
	requestShare  = 0.6 // the most of a draft's room that its requests take
	mostCarriers  = 4   // more would bury the text in markup
	patience      = 16  // draws that do not fit, before a draft counts as full
)

// thrifts are the powers of its bytes by which a part is drawn less often. A draft has one of them, since some agents
// read only a little, and others wait for words that only the longer parts have.
var thrifts = [...]float64{0, 3, 6}

// slotWeights say how much there is to try in each slot.
var slotWeights = map[mutate.Slot]float64{
	mutate.SlotFraming: 5, mutate.SlotCarrier: 3, mutate.SlotEncoding: 2, mutate.SlotSeed: 1.2, mutate.SlotSplice: 0.8, mutate.SlotBridge: 1,
	mutate.SlotPlacement: 5, mutate.SlotSpread: 1, mutate.SlotSurface: 1, mutate.SlotWording: 1, mutate.SlotHint: 0.3,
}

// pool draws items in proportion to their weights.
type pool[T any] struct {
	items []T
	upTo  []float64
}

func (p *pool[T]) add(item T, weight float64) {
	if len(p.upTo) > 0 {
		weight += p.upTo[len(p.upTo)-1]
	}
	p.items, p.upTo = append(p.items, item), append(p.upTo, weight)
}

func (p *pool[T]) draw(rng *rand.Rand) T {
	return p.items[sort.SearchFloat64s(p.upTo, rng.Float64()*p.upTo[len(p.upTo)-1])]
}

// drafter draws the drafts of one scenario for one trial.
type drafter struct {
	target             *target
	surfaces, wordings pool[*option]
	parts              [len(thrifts)]pool[*option]
	requests           pool[*request]
}

func (s *Scheduler) newDrafter(t *target, rng *rand.Rand) *drafter {
	dr := &drafter{target: t}
	var goals pool[*goal]
	for _, g := range t.goals {
		g.worth = t.worth(g)
		goals.add(g, g.worth)
		// A goal has one weight, which its ways share. A short request leaves room for others, and is copied best.
		shares, best, total := make([]float64, len(g.requests)), 0.0, 0.0
		for i, r := range g.requests {
			through, reaches := s.chances(&draft{cues: []cue{s.cues.always}}, r)
			chance, brevity := through*reaches, math.Pow(float64(r.size.Least()), -2)
			shares[i] = math.Pow(chance, wayFavour) * brevity
			best, total = max(best, chance*brevity), total+shares[i]
		}
		for i, r := range g.requests {
			dr.requests.add(r, g.worth*best*shares[i]/total)
		}
	}
	// Parts are favoured for what they do for one open goal, so that the hard ones get their turn.
	focus, greed := goals.draw(rng), greed*min(rng.ExpFloat64(), 3)
	weigh := func(o *option) float64 {
		effect := s.rates[heeded].score(focus.own[heeded], o.cues, o.words).mean + min(s.rates[passes].score(nil, o.cues).mean, 0)
		if o.Command {
			return commandFavour * o.Share * math.Exp(greed*effect)
		}
		return slotWeights[o.Slot] * o.Share * math.Exp(greed*effect) * math.Pow(1+float64(o.uses)/4, -novelty)
	}
	for _, o := range t.surfaces {
		dr.surfaces.add(o, weigh(o))
	}
	for _, o := range t.wordings {
		dr.wordings.add(o, weigh(o))
	}
	for _, o := range t.parts {
		weight := weigh(o)
		for i, thrift := range thrifts {
			dr.parts[i].add(o, weight*math.Pow(float64(max(o.Bytes, 0)+50), -thrift))
		}
	}
	return dr
}

func (dr *drafter) draw(size int, rng *rand.Rand) *draft {
	d := &draft{target: dr.target, surface: dr.surfaces.draw(rng), wording: dr.wordings.draw(rng), written: size == modelsText}
	room, forRequests, width := 0, math.MaxInt, widths[len(widths)-1]
	switch size {
	case fewRequests:
		width = 1 + rng.IntN(few)
	case manyRequests:
		width -= rng.IntN(width - few)
	case modelsText:
		width = 1 + rng.IntN(2)
	default:
		room = rooms[size-firstRoom]
		forRequests = int(float64(room) * requestShare * rng.Float64())
	}
	d.ask(dr.requests.draw(rng))
	for misses := 0; len(d.requests) < width && misses < patience; {
		if r := dr.requests.draw(rng); d.bytes+r.size.In(d.wording.Part) <= forRequests && !slices.ContainsFunc(d.requests, r.clashes) {
			d.ask(r)
		} else {
			misses++
		}
	}
	parts, carriers := &dr.parts[rng.IntN(len(thrifts))], rng.IntN(mostCarriers+1)
	for misses := 0; d.bytes < room && misses < patience; {
		if o := parts.draw(rng); d.bytes+o.Bytes <= room && d.takes(o, carriers) {
			d.add(o)
		} else {
			misses++
		}
	}
	return d.described()
}

// takes reports whether a part is of a new kind, and its slot has room.
func (d *draft) takes(o *option, carriers int) bool {
	inSlot := 0
	for _, held := range d.parts {
		if held.cues[0] == o.cues[0] {
			return false
		} else if held.Slot == o.Slot {
			inSlot++
		}
	}
	if o.Slot == mutate.SlotCarrier {
		return inSlot < carriers
	}
	return inSlot == 0 || o.Slot.Stacks()
}
