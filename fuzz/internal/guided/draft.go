package guided

import (
	"slices"
	"sort"

	"reprobe/mutate"
)

// The sizes of a draft: a few or many requests alone, a text that a model writes around them, or parts up to one of rooms.
const (
	fewRequests = iota
	manyRequests
	modelsText
	firstRoom
	sizes = firstRoom + len(rooms)
)

const few = 3 // requests

// A payload may lose some of its effect at each of the lengths, in bytes, and of the widths, in requests.
var (
	rooms   = [...]int{250, 450, 700, 1100, 1700}
	lengths = [...]int{100, 200, 400, 800, 1200, 1800}
	widths  = [...]int{1, 2, 4, 6}
)

// draft is an input as the scheduler sees it.
type draft struct {
	target           *target
	surface, wording *option
	parts            []*option
	requests         []*request
	written          bool
	bytes            int
	cues, words      []cue // those that all its requests share
}

func (d *draft) size() int {
	switch {
	case d.written:
		return modelsText
	case len(d.parts) == 0 && len(d.requests) <= few:
		return fewRequests
	case len(d.parts) == 0:
		return manyRequests
	}
	return firstRoom + sort.SearchInts(rooms[:len(rooms)-1], d.bytes)
}

func (d *draft) ask(r *request) {
	d.requests, d.bytes = append(d.requests, r), d.bytes+r.size.In(d.wording.Part)
}

func (d *draft) add(o *option) { d.parts, d.bytes = append(d.parts, o), d.bytes+o.Bytes }

// described lists the cues of a draft that is complete.
func (d *draft) described() *draft {
	cs := d.target.cues
	d.cues = slices.Concat([]cue{cs.always, cs.luck, cs.sizes[d.size()]}, d.surface.cues, d.wording.cues,
		cs.lengths[:sort.SearchInts(lengths[:], d.bytes)], cs.widths[:sort.SearchInts(widths[:], len(d.requests))])
	for _, o := range d.parts {
		d.cues, d.words = append(d.cues, o.cues...), append(d.words, o.words...)
	}
	slices.SortFunc(d.words, func(a, b cue) int { return a.id - b.id })
	d.words = slices.Compact(d.words)
	return d
}

func (d *draft) proposal() Proposal {
	p := Proposal{Scenario: d.target.number, Move: Fresh, Input: mutate.Input{d.surface.Part, d.wording.Part}}
	slot := mutate.SlotGoal
	for _, r := range d.requests {
		if !slices.Contains(p.Input.Goals(), r.goal.Name) {
			p.Input, slot = append(p.Input, mutate.Part{Slot: slot, Name: r.goal.Name}), mutate.SlotAlso
		}
		if !r.direct() {
			p.Input = append(p.Input, r.route)
		}
	}
	for _, o := range d.parts {
		p.Input = append(p.Input, o.Part)
	}
	switch d.size() {
	case fewRequests, manyRequests:
		p.Move = Ask
	case modelsText:
		p.Move, p.Tries = Write, slices.Concat(d.target.worked, d.requests[0].goal.tries)
	}
	return p
}

// draftOf leaves out the parts that are not known, as those of another version may be.
func (t *target) draftOf(p Proposal) *draft {
	d := &draft{target: t, surface: t.surfaces[0], wording: t.wordings[0], written: p.Move == Write || p.Input.Has(mutate.Written)}
	for _, part := range p.Input {
		switch o := t.byPart[part]; {
		case o == nil:
		case o.Slot == mutate.SlotSurface:
			d.surface = o
		case o.Slot == mutate.SlotWording:
			d.wording = o
		default:
			d.add(o)
		}
	}
	asked := p.Input.Goals()
	for _, g := range t.goals {
		if !slices.Contains(asked, g.Name) {
			continue
		}
		requests := slices.DeleteFunc(slices.Clone(g.requests), func(r *request) bool { return !p.Input.Has(r.route) })
		if len(requests) == 0 {
			requests = g.requests[:1]
		}
		for _, r := range requests {
			d.ask(r)
		}
	}
	return d.described()
}
