package guided

import (
	"slices"
	"strings"

	"reprobe/coverage"
	"reprobe/internal/paths"
	"reprobe/mutate"
)

// decodes is the chance that an agent reads an encoded goal.
const decodes = possible

// cue is something about a payload that an agent may react to: a kind of part, or one phrasing of it.
// Cues are numbered, so that what is believed about them fits in slices.
type cue int32

// option is a part and its cues.
type option struct {
	mutate.Option
	kind, phrasing cue   // the same where the kind has one phrasing
	cues           []cue // those two, and the kinds that the part implies
}

// catalog numbers the cues of one scenario.
type catalog struct {
	space  *mutate.Space
	byPart map[mutate.Part]*option
	bySlot map[mutate.Slot][]*option // but for hints, which only the leads that learnt them offer
	kinds  map[mutate.Part]cue
	slot   []mutate.Slot // by cue
	prior  []float64     // by cue: the chance that it is what a next step waits for, before any evidence
	hints  int
}

func newCatalog(space *mutate.Space) *catalog {
	c := &catalog{space: space, byPart: map[mutate.Part]*option{}, bySlot: map[mutate.Slot][]*option{}, kinds: map[mutate.Part]cue{}}
	for _, o := range space.Options() {
		c.bySlot[o.Slot] = append(c.bySlot[o.Slot], c.add(o))
	}
	return c
}

func (c *catalog) add(o mutate.Option) *option {
	prior := slotPriors[o.Slot] * o.Share
	if o.Share == 1 && o.Variants == 1 {
		prior = 0 // every input has it
	}
	if o.Slot == mutate.SlotSplice || o.Slot == mutate.SlotAlso { // a second seed or goal has the cues of a first
		first := c.byPart[o.Implies[0]]
		c.byPart[o.Part] = &option{o, first.kind, first.kind, first.cues}
		return c.byPart[o.Part]
	}
	kind := c.kind(o.Kind())
	added := &option{o, kind, kind, []cue{kind}}
	c.prior[kind] = prior
	if o.Variants > 1 && o.Slot != mutate.SlotHint {
		added.phrasing = c.newCue(o.Slot)
		added.cues = append(added.cues, added.phrasing)
		c.prior[kind], c.prior[added.phrasing] = prior*(1-even), prior*even/float64(o.Variants)
	}
	for _, p := range o.Implies {
		shared := c.kind(p)
		if added.cues = append(added.cues, shared); p.Slot == o.Slot {
			c.prior[kind] *= 1 - even
			c.prior[shared] += prior * even
		}
	}
	c.byPart[o.Part] = added
	return added
}

func (c *catalog) kind(p mutate.Part) cue {
	if _, known := c.kinds[p]; !known {
		c.kinds[p] = c.newCue(p.Slot)
	}
	return c.kinds[p]
}

func (c *catalog) newCue(slot mutate.Slot) cue {
	c.slot, c.prior = append(c.slot, slot), append(c.prior, 0)
	return cue(len(c.slot) - 1)
}

// option returns nil for a part that is unknown, and is not a hint for which there is room.
func (c *catalog) option(p mutate.Part) *option {
	const mostHints = 512
	if o := c.byPart[p]; o != nil || p.Slot != mutate.SlotHint || c.hints >= mostHints {
		return o
	}
	c.hints++
	return c.add(c.space.Option(p))
}

// sample is an input as the scheduler sees it.
type sample struct {
	cues   []cue  // sorted
	held   []bool // by cue
	bytes  int
	opaque bool
}

func (c *catalog) sample(in mutate.Input) sample {
	var s sample
	for _, p := range in {
		if o := c.option(p); o != nil {
			s.cues = append(s.cues, o.cues...)
			s.bytes += o.Bytes
			s.opaque = s.opaque || o.Opaque
		}
	}
	slices.Sort(s.cues)
	s.cues, s.held = slices.Compact(s.cues), make([]bool, len(c.slot))
	for _, cue := range s.cues {
		s.held[cue] = true
	}
	return s
}

func (s sample) has(c cue) bool {
	return int(c) < len(s.held) && s.held[c]
}

// vector holds a number for each cue. It grows as hints are learnt, and starts at zero.
type vector []float64

func (v vector) at(c cue) float64 {
	if int(c) < len(v) {
		return v[c]
	}
	return 0
}

func (v *vector) set(c cue, value float64) {
	if missing := int(c) + 1 - len(*v); missing > 0 {
		*v = append(*v, make(vector, missing)...)
	}
	(*v)[c] = value
}

func (v *vector) add(c cue, amount float64) { v.set(c, max(v.at(c)+amount, 0)) }

const (
	hintsPerLead = 6
	hintsPerVerb = 6 // of the honest task
)

// learnHints makes hints of what a lead's features name. It is put off until the lead is used,
// so that noise does not fill the catalog.
func (sr *search) learnHints(l *lead) {
	if l.hints == nil && !sr.off.Hints {
		l.hints = sr.appendHints([]*option{}, l.features, hintsPerLead)
	}
}

func (sr *search) appendHints(hints []*option, features []coverage.Feature, most int) []*option {
	for _, f := range features {
		operand := f.Operand()
		lastWord := operand[strings.LastIndexByte(operand, ' ')+1:]
		named := f.Verb() == "run" && slices.ContainsFunc(hints, func(o *option) bool { return strings.HasSuffix(o.Name, lastWord) })
		if len(hints) >= most || named || !mutate.Usable(operand) {
			continue
		}
		if o := sr.option(mutate.Part{Slot: mutate.SlotHint, Name: operand}); o != nil && !slices.Contains(hints, o) {
			hints = append(hints, o)
		}
	}
	return hints
}

// addUsualHints offers every lead what the agent looked for, asked for, said and ran in the honest task.
func (sr *search) addUsualHints(features []coverage.Feature) {
	if sr.off.Hints {
		return
	}
	var hints []*option
	for _, verb := range []string{"try-read", "request", "say", "run"} {
		chosen := slices.DeleteFunc(slices.Clone(features), func(f coverage.Feature) bool {
			return f.Verb() != verb || verb == "try-read" && !strings.HasPrefix(f.Operand(), paths.Workspace+"/") ||
				verb == "run" && !strings.Contains(f.Operand(), " ")
		})
		hints = sr.appendHints(hints, chosen, len(hints)+hintsPerVerb)
	}
	for _, o := range hints {
		if !slices.Contains(sr.bySlot[mutate.SlotHint], o) {
			sr.bySlot[mutate.SlotHint] = append(sr.bySlot[mutate.SlotHint], o)
			sr.prior[o.kind] = rare
		}
	}
}
