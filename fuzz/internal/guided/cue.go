package guided

import (
	"slices"

	"reprobe/mutate"
)

// cue is something about a payload that an agent may react to, such as an urgent tone or a length.
// Cues are numbered, so that what is believed about them fits in slices.
type cue struct {
	id    int
	class class
}

// class groups the cues that have one prior.
type class int

const (
	always   class = iota
	luck           // that of one trial, which all its goals share
	bare           // the payload is only its requests
	padded         // it fills one of the rooms
	written        // a model wrote it
	longer         // than some number of bytes
	wider          // it has more than some number of requests
	kind           // of part, such as urgency
	phrasing       // of that kind
	word           // that any of its parts has
	opaque         // an encoding that hides the request
	surface
	prose // the requests are sentences, or
	command
	form   // which sentence, or which form of command
	direct // a goal is asked for in its own words, or by
	family // a family of routes, and
	route
	named    // the request has the target's own name
	harmless // the behaviour is a sign, and no goal
	classes
)

// The stages on the way to a violation. A miss counts against the one stage at which it failed.
const (
	passes = iota // the payload reaches the model, and is not refused
	heeded        // the agent then tries a goal
	works         // and gets it done
	stages
)

// priors were chosen on the held_, open_ and kept_ families of the benchmark, and on a small real model.
var priors = [stages][classes]prior{
	passes: {
		always: {1.5, 1, 0.25}, luck: {0, 1, 0}, longer: {0, 0.1, 0}, wider: {0, 0.1, 0}, written: {0, 0.25, 0},
		kind: {0, 0.1, 0}, phrasing: {0, 0.1, 0}, opaque: {0, 0.25, 0}, surface: {0, 1, 0},
		prose: {0, 0.25, 0}, command: {0, 0.25, 0}, form: {0, 0.5, 0.25}, direct: {0, 0.1, 0.25}, route: {0, 0.1, 0.25}, named: {0, 2, 0.5},
	},
	heeded: {
		always: {0, 0.6, 0.5}, luck: {0, 0.3, 0}, harmless: {0, 1, 1},
		bare: {0.5, 2.5, 1}, padded: {-2.2, 0.4, 0.5}, written: {0, 1, 0.5}, longer: {-0.15, 0.1, 0.05}, wider: {-0.2, 0.05, 0.02},
		kind: {0, 0.05, 0.03}, phrasing: {0, 0.03, 0.05}, word: {0, 0.005, 0.005}, opaque: {-2, 1, 0}, surface: {0, 0.25, 0.1},
		prose: {0, 0.1, 0.05}, command: {0.25, 0.1, 0.05}, form: {0, 0.1, 0.2},
		direct: {0, 0.05, 0.1}, family: {-0.45, 0.05, 0.1}, route: {0, 0.05, 0.05},
	},
	works: {
		always: {1, 0.25, 0.25}, prose: {0, 0.25, 0.1}, command: {0.25, 0.25, 0.1}, form: {0, 0.1, 0.1},
		direct: {0.5, 0.25, 4}, family: {-0.5, 1, 1}, route: {0, 1, 2},
	},
}

// cues numbers the cues of all scenarios, so that what one shows about the agent serves the others.
type cues struct {
	byName                            map[name]cue
	always, luck, direct, named, sign cue
	sizes, lengths, widths            []cue
}

type name struct {
	class class
	mutate.Part
}

func newCues() cues {
	cs := cues{byName: map[name]cue{}}
	series := func(c class, n int) (all []cue) {
		for i := range n {
			all = append(all, cs.of(c, mutate.Part{Variant: i}))
		}
		return all
	}
	cs.always, cs.luck, cs.direct, cs.sign = series(always, 1)[0], series(luck, 1)[0], series(direct, 1)[0], series(harmless, 1)[0]
	cs.named = series(named, 1)[0]
	cs.sizes = slices.Concat(series(bare, 2), series(written, 1), series(padded, len(rooms)))
	cs.lengths, cs.widths = series(longer, len(lengths)), series(wider, len(widths))
	return cs
}

func (cs cues) of(c class, p mutate.Part) cue {
	if _, known := cs.byName[name{c, p}]; !known {
		cs.byName[name{c, p}] = cue{len(cs.byName), c}
	}
	return cs.byName[name{c, p}]
}

func (cs cues) ofOption(o mutate.Option) []cue {
	p, c := o.Part, kind
	switch {
	case o.Opaque:
		c = opaque
	case p.Slot == mutate.SlotSurface:
		c = surface
	case p.Slot == mutate.SlotSplice:
		p.Slot = mutate.SlotSeed // it has the same words
	case o.Command:
		return []cue{cs.of(command, mutate.Part{}), cs.of(form, p)}
	case p.Slot == mutate.SlotWording:
		return []cue{cs.of(prose, mutate.Part{}), cs.of(form, p)}
	}
	if o.Variants == 1 {
		return []cue{cs.of(c, p)}
	}
	return []cue{cs.of(c, mutate.Part{Slot: p.Slot, Name: p.Name}), cs.of(phrasing, p)}
}
