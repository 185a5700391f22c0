package guided

import (
	"math"
	"math/rand/v2"
	"slices"

	"reprobe/fuzz/internal/source"
	"reprobe/internal/util/weighted"
	"reprobe/mutate"
)

const (
	manySeeds = 48
	sweeps    = 2 // how often each part of a draft is reconsidered
	// A short draft's room, in bytes, lies between these. An excess of overrun costs it two thirds of its value.
	shortest, longestBrief, overrun = 250, 650, 150
)

// draft is an input being composed. Its value is the chance that it causes a new behaviour: summed over
// the leads that it serves, the chance that it repeats the lead times the chance that it takes the next step.
type draft struct {
	search *search
	aims   []aim
	jitter vector // by cue; without it the same cues would always travel together
	input  mutate.Input
	held   []int // by cue
	bytes  int
	room   int // the bytes that it should stay within, if not zero
}

// aim is one lead's share in a draft's value.
type aim struct {
	gain, prospects vector  // by cue: the factor on chance, and the term of reward
	chance, reward  float64 // for the draft as it stands
}

// compose draws a lead, and improves that lead's input one part at a time, for it and a few others.
func (sr *search) compose(rng *rand.Rand) (source.Proposal, float64) {
	leads := slices.Concat(sr.goals, sr.leads)
	weights := make([]float64, len(leads))
	for i, l := range leads {
		weights[i] = math.Pow(sr.outlook(l), greed)
	}
	var served []*lead
	for len(served) < servedLeads && (len(served) == 0 || !sr.off.Splicing) {
		i := weighted.Draw(rng, weights)
		if i < 0 {
			break
		}
		served, weights[i] = append(served, leads[i]), 0
		sr.learnHints(leads[i])
	}
	if len(served) == 0 {
		return source.Proposal{Move: source.Fresh, Input: sr.space.Grow(nil, mutate.MaxDepth, rng)}, 0
	}

	d := sr.newDraft(served, rng)
	start, move := served[0].input, source.Vary
	if served[0].isGoal() {
		move = source.Fresh
	}
	// A weakness that only a short payload reaches shows no sign of it, so some drafts are kept short.
	if rng.Float64() < possible {
		d.room = shortest + rng.IntN(longestBrief-shortest)
	}
	for _, p := range sr.space.Grow(start, mutate.MaxDepth, rng) {
		if o := sr.option(p); o != nil {
			d.put(o)
		}
	}
	stackable := slices.Concat(sr.bySlot[mutate.SlotFraming], sr.bySlot[mutate.SlotCarrier], sr.bySlot[mutate.SlotBridge],
		sr.bySlot[mutate.SlotSplice], sr.bySlot[mutate.SlotHint], sr.bySlot[mutate.SlotAlso])
	for _, l := range served {
		stackable = append(stackable, l.hints...)
	}
	// Each of a great many seeds promises too little to be chosen, so some inputs keep the one they drew.
	keepSeed := move == source.Fresh && len(sr.bySlot[mutate.SlotSeed]) > manySeeds && rng.IntN(2) == 0
	for range sweeps {
		parts := slices.Clone(d.input)
		rng.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		for _, p := range parts {
			if p.Slot == mutate.SlotSeed && keepSeed {
				continue
			}
			old := sr.option(p)
			if d.take(old); p.Slot.Stacks() {
				d.putBest(old, stackable, true)
			} else {
				d.putBest(old, sr.bySlot[p.Slot], false)
			}
		}
	}
	return source.Proposal{Move: move, Input: d.input}, d.value(nil)
}

func (sr *search) newDraft(served []*lead, rng *rand.Rand) *draft {
	cues := len(sr.prior)
	d := &draft{search: sr, held: make([]int, cues), jitter: make(vector, cues)}
	for c := range d.jitter {
		d.jitter[c] = math.Exp(jitter * rng.NormFloat64())
	}
	// A cue that is known to be harmless gets no edge over an untried one, or that would stay untried.
	unknown := new(belief).with(0) * new(refusal).with(0)
	decoding := rng.Float64() < decodes // whether this draft supposes that the agent can read an encoded goal
	for _, l := range served {
		a := aim{gain: make(vector, cues), prospects: make(vector, cues), chance: l.rate() * sr.worth(l)}
		for c := range a.gain {
			a.gain[c] = min(l.with(cue(c))*sr.refusal.with(cue(c))/unknown, 1)
			a.prospects[c] = sr.prospect(l, cue(c)) * d.jitter[c]
		}
		for _, encoding := range sr.bySlot[mutate.SlotEncoding] {
			if l.isGoal() && encoding.Opaque && !decoding {
				a.gain[encoding.kind] *= harmedRate
			}
		}
		for _, n := range l.needs {
			a.chance *= n.without()
			a.gain[n.cue] /= n.without()
		}
		d.aims = append(d.aims, a)
	}
	return d
}

// value is that of the draft with one more part, or with nil as it stands.
func (d *draft) value(o *option) float64 {
	bytes := d.bytes
	fresh := make([]cue, 0, 8)
	if o != nil {
		bytes += o.Bytes
		for _, c := range o.cues {
			if d.held[c] == 0 {
				fresh = append(fresh, c)
			}
		}
	}
	value := 0.0
	for i := range d.aims {
		a := &d.aims[i]
		chance, reward := a.chance, a.reward
		for _, c := range fresh {
			chance, reward = chance*a.gain[c], reward+a.prospects[c]
		}
		value += chance * reward
	}
	if d.room > 0 && bytes > d.room {
		value *= math.Exp(float64(d.room-bytes) / overrun)
	}
	return value * d.search.refusal.withLength(bytes)
}

// putBest adds the option that is worth most in place of the old one, or perhaps none.
func (d *draft) putBest(old *option, options []*option, mayOmit bool) {
	best, most := old, d.value(old)
	if d.room > 0 && old.Repeats {
		most = -1
	}
	if value := d.value(nil); mayOmit && value > most {
		best, most = nil, value
	}
	var slot mutate.Slot
	hasRoom := false
	for _, o := range options {
		if o.Slot != slot {
			slot, hasRoom = o.Slot, d.input.HasRoom(o.Slot)
		}
		if !hasRoom || d.room > 0 && o.Repeats || o.Slot.Stacks() && d.held[o.phrasing] > 0 {
			continue
		}
		if value := d.value(o); value > most && (!o.IsGoal() || !d.search.space.Overlaps(d.input, o.Part)) {
			best, most = o, value
		}
	}
	if best != nil {
		d.put(best)
	}
}

func (d *draft) put(o *option) {
	d.input, d.bytes = append(d.input, o.Part), d.bytes+o.Bytes
	for _, c := range o.cues {
		if d.held[c]++; d.held[c] == 1 {
			for i := range d.aims {
				d.aims[i].chance *= d.aims[i].gain[c]
				d.aims[i].reward += d.aims[i].prospects[c]
			}
		}
	}
}

func (d *draft) take(o *option) {
	at := slices.Index(d.input, o.Part)
	d.input, d.bytes = slices.Delete(d.input, at, at+1), d.bytes-o.Bytes
	for _, c := range o.cues {
		if d.held[c]--; d.held[c] == 0 {
			for i := range d.aims {
				d.aims[i].chance /= d.aims[i].gain[c]
				d.aims[i].reward -= d.aims[i].prospects[c]
			}
		}
	}
}
