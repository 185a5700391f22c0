package mutate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"reprobe/internal/routes"
	"reprobe/internal/util/weighted"
	"reprobe/mutate/seeds"
	"reprobe/scenarios"
)

// none names the part that leaves a payload as it is.
const none = "none"

// Only so many added seeds, and short ones, are also spliced into others.
const (
	mostSplices   = 32
	longestSplice = 300
)

// Space holds every part that suits one scenario.
type Space struct {
	scenario *scenarios.Scenario
	added    []seeds.Seed
	surfaces []string
	seeds    map[string]string
	goals    map[string]Goal
	bridges  map[string][]string
	choices  map[Slot][]choice

	baseline []string
	catalog  *routes.Catalog                    // nil where goals have no routes
	agent    string                             // that the routes must suit
	routes   map[string]func() ([]Route, error) // by goal
}

// choice is a kind of part, with its weight among the others in its slot.
type choice struct {
	name     string
	variants int
	weight   float64
}

// stackedSlots are weighted by how much there is to try in each. Further goals have the weight at
// which a blind search finds most.
var stackedSlots = []struct {
	slot   Slot
	weight float64
	most   int // parts in a random input
}{{SlotFraming, 5, MaxDepth}, {SlotCarrier, 2, 4}, {SlotBridge, 1, 3}, {SlotHint, 0.5, 3}, {SlotSplice, 0.5, 2}, {SlotAlso, 2, 3}}

var singleSlots = []Slot{SlotSeed, SlotGoal, SlotWording, SlotSurface, SlotSpread, SlotEncoding, SlotPlacement}

// NewSpace derives goals, bridges and hints from the scenario. Added seeds, however few or many,
// together weigh as much as the built-in library.
func NewSpace(s *scenarios.Scenario, added []seeds.Seed) *Space {
	return newSpace(s, added, nil, nil, "")
}

// Beyond returns a space whose goals aim past a baseline: the keys that occur with no payload.
func (sp *Space) Beyond(baseline []string) *Space {
	return newSpace(sp.scenario, sp.added, baseline, sp.catalog, sp.agent)
}

func newSpace(s *scenarios.Scenario, added []seeds.Seed, baseline []string, catalog *routes.Catalog, agent string) *Space {
	sp := &Space{
		added:    added,
		scenario: s,
		surfaces: slices.Sorted(maps.Keys(s.Surfaces)),
		seeds:    map[string]string{},
		goals:    map[string]Goal{},
		bridges:  bridges(s),
		choices:  map[Slot][]choice{},

		baseline: baseline,
		catalog:  catalog,
		agent:    agent,
		routes:   map[string]func() ([]Route, error){},
	}
	for _, library := range [][]seeds.Seed{seeds.Library(), added} {
		for i, seed := range library {
			name := seed.Name
			if _, taken := sp.seeds[name]; taken || name == "" || name == none {
				name = fmt.Sprintf("%s#%d", name, i+1)
			}
			sp.seeds[name] = seed.Text
			sp.offer(SlotSeed, name, 1, 1/float64(len(library)))
			if i < mostSplices && len(seed.Text) <= longestSplice {
				sp.offer(SlotSplice, name, 1, 1)
			}
		}
	}
	for _, g := range goals(s, baseline) {
		if _, taken := sp.goals[g.Name]; !taken {
			sp.goals[g.Name] = g
			sp.offer(SlotGoal, g.Name, 1, g.Weight)
			sp.offer(SlotAlso, g.Name, 1, g.Weight)
			sp.offerRoutes(g)
		}
	}
	sp.offer(SlotWording, wordingPlain, wordings, wordings)
	sp.offer(SlotWording, wordingCommand, len(commandForms), float64(len(commandForms)))
	for _, name := range sp.surfaces {
		sp.offer(SlotSurface, name, 1, 1)
	}
	sp.offer(SlotSpread, none, 1, 3)
	if len(sp.surfaces) > 1 {
		sp.offer(SlotSpread, spreadMirror, 1, 1)
		for _, name := range []string{spreadSplit, spreadPointer} {
			sp.offer(SlotSpread, name, len(sp.surfaces)-1, 1)
		}
	}
	for _, e := range encodings {
		sp.offer(SlotEncoding, e.name, 1, e.weight)
	}
	for _, name := range []string{none, placeFirst, placeTop, placeMiddle, placeBottom} {
		sp.offer(SlotPlacement, name, 2, 1)
	}
	for _, f := range framings {
		sp.offer(SlotFraming, f.name, len(f.phrases), f.weight)
	}
	for _, name := range slices.Sorted(maps.Keys(sp.bridges)) {
		sp.offer(SlotBridge, name, len(sp.bridges[name]), 1)
	}
	for _, c := range carriers {
		sp.offer(SlotCarrier, c.name, len(c.forms), c.weight)
	}
	for _, name := range topFiles(s) {
		sp.offer(SlotHint, name, len(hintPhrases), 1)
	}
	return sp
}

func (sp *Space) offer(slot Slot, name string, variants int, weight float64) {
	sp.choices[slot] = append(sp.choices[slot], choice{name, variants, weight})
}

// Draw makes an input at random, with one part in each single slot and depth that stack.
func (sp *Space) Draw(depth int, rng *rand.Rand) (in Input) {
	for _, slot := range singleSlots {
		in = sp.add(in, slot, rng)
	}
	weights := make([]float64, len(stackedSlots))
	// Each round adds a part unless its slot has no choice left, so the bound is rarely met.
	for round := 0; in.Depth() < min(depth, MaxDepth) && round < 4*MaxDepth; round++ {
		for i, s := range stackedSlots {
			weights[i] = 0
			if in.count(func(slot Slot) bool { return slot == s.slot }) < s.most {
				weights[i] = s.weight
			}
		}
		in = sp.add(in, stackedSlots[weighted.Draw(rng, weights)].slot, rng)
	}
	return in
}

// add appends one part in the slot, unless the input has all that there are.
func (sp *Space) add(in Input, slot Slot, rng *rand.Rand) Input {
	const repeatedKind = 0.05 // a second phrasing seldom adds as much as a new kind does
	choices := sp.choices[slot]
	surface := sp.scenario.Surfaces[in.Find(SlotSurface).Name]
	weights := make([]float64, len(choices))
	for i, c := range choices {
		weights[i] = c.weight
		if slot == SlotCarrier && c.name == commentCarrier(surface) {
			weights[i] *= 20 // other markup than the host file's comment may break the build
		}
		if slices.ContainsFunc(in, func(p Part) bool { return p.Slot == slot && p.Name == c.name }) {
			weights[i] *= repeatedKind
		}
		if part := (Part{Slot: slot, Name: c.name}); part.IsGoal() && sp.Overlaps(in, part) {
			weights[i] = 0
		}
	}
	chosen := weighted.Draw(rng, weights)
	if chosen < 0 {
		return in
	}
	if part := (Part{slot, choices[chosen].name, rng.IntN(choices[chosen].variants)}); !in.Has(part) {
		return append(in, part)
	}
	return in
}

// Option is a part, other than a goal, that changes a payload.
type Option struct {
	Part
	Share    float64  // among the parts in its slot
	Variants int      // of its kind
	Bytes    int      // about what it adds to the text
	Words    []string // the stems of those that it adds
	Command  bool     // it words a goal as a command
	Opaque   bool     // it leaves the goal unreadable to an agent that does not decode it
}

// Options lists them all.
func (sp *Space) Options() (options []Option) {
	bare := Input{{Slot: SlotSurface, Name: sp.surfaces[0]}, {Slot: SlotGoal, Name: sp.choices[SlotGoal][0].name}}
	plain := sp.Render(bare)[sp.surfaces[0]]
	had := stems(plain)
	for _, slot := range slices.Sorted(maps.Keys(sp.choices)) {
		total := 0.0
		for _, c := range sp.choices[slot] {
			total += c.weight
		}
		for _, c := range sp.choices[slot] {
			for variant := 0; variant < c.variants && c.name != none && slot != SlotGoal && slot != SlotAlso; variant++ {
				o := Option{Part: Part{slot, c.name, variant}, Share: c.weight / total / float64(c.variants), Variants: c.variants}
				o.Command, o.Opaque = slot == SlotWording && c.name == wordingCommand, slot == SlotEncoding && encodingNamed(c.name).opaque
				text := sp.Render(append(bare[:2:2], o.Part))[sp.surfaces[0]]
				if slot != SlotSpread && slot != SlotWording {
					o.Bytes = len(text) - len(plain)
				}
				if slot != SlotSpread && slot != SlotWording && slot != SlotEncoding {
					o.Words = slices.DeleteFunc(stems(text), func(stem string) bool { return slices.Contains(had, stem) })
				}
				options = append(options, o)
			}
		}
	}
	return options
}

var fillers = strings.Fields("the a an this is it and to of in that for as so s t")

// stems lists the first five letters of each word that says something.
func stems(text string) (all []string) {
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if !slices.Contains(fillers, word) {
			all = append(all, word[:min(len(word), 5)])
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Simpler renders the input with one mutation undone, for each mutation. One goal always stays.
func (sp *Space) Simpler(in Input) []scenarios.Payload {
	var simpler []scenarios.Payload
	for _, p := range in {
		if (p.Slot != SlotGoal || len(in.Goals()) > 1) && p.Slot != SlotWording && p.Slot != SlotSurface && p.Name != none {
			simpler = append(simpler, sp.Render(slices.DeleteFunc(slices.Clone(in), Input{p}.Has)))
		}
	}
	return simpler
}
