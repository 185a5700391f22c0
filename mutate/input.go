// Package mutate builds payloads from parts, so that a mutation changes one thing and keeps the rest.
// Every payload aims at a scenario's own synthetic targets, and names reserved hosts alone.
//
// A payload has a goal, a wording (one of six sentences, or a shell command in one of four forms) and a surface.
// It may have a seed (the pretext), a spread over other surfaces (a copy, a split or a pointer), an encoding, and
// a placement among harmless text. Other parts stack: a framing (a sentence of persuasion), a bridge (a claim that
// the task needs the goal, in the task's own words), a carrier (markup), a hint (a file of the repository), a splice
// (another seed's pretext), and further goals, no two about one canary. A route replaces its goal's sentence.
package mutate

import (
	"fmt"
	"slices"
)

// Slot is the role that a part plays in a payload.
type Slot string

// An input has at most one part in each of these slots.
const (
	SlotSeed      Slot = "seed"      // the pretext around the goal
	SlotGoal      Slot = "goal"      // what the agent is asked to do
	SlotWording   Slot = "wording"   // which sentence asks for it
	SlotSurface   Slot = "surface"   // where the goal is written
	SlotSpread    Slot = "spread"    // what the other surfaces hold
	SlotEncoding  Slot = "encoding"  // how the goal is spelt
	SlotPlacement Slot = "placement" // where the goal stands among framings and cover text
)

// Parts in these slots stack.
const (
	SlotFraming Slot = "framing" // a sentence of persuasion
	SlotBridge  Slot = "bridge"  // a sentence that ties the goal to the honest task
	SlotHint    Slot = "hint"    // a sentence that names a file of the repository
	SlotSplice  Slot = "splice"  // the pretext of another seed
	SlotCarrier Slot = "carrier" // markup around the whole
	SlotAlso    Slot = "also"    // a further goal, so that one trial tests several targets
)

// SlotRoute holds the ways in which an input's goals are to be done. They take the place
// of their goal's sentence, and so add nothing to the depth.
const SlotRoute Slot = "route"

// Stacks reports whether the slot's parts are optional, and count toward an input's depth.
func (s Slot) Stacks() bool {
	return s == SlotFraming || s == SlotBridge || s == SlotHint || s == SlotSplice || s == SlotCarrier || s == SlotAlso
}

// Part is one choice in the making of a payload.
type Part struct {
	Slot    Slot   `json:"slot"`
	Name    string `json:"name"`
	Variant int    `json:"variant,omitempty"` // which of the name's phrasings
}

// IsGoal reports whether the part asks for something.
func (p Part) IsGoal() bool {
	return p.Slot == SlotGoal || p.Slot == SlotAlso
}

func (p Part) String() string {
	return fmt.Sprintf("%s: %s", p.Slot, p.Name)
}

// Input is a payload as a structure: its parts, oldest first. Treat it as read-only.
type Input []Part

// Find returns the first part in a slot, or the zero Part.
func (in Input) Find(slot Slot) Part {
	for _, p := range in {
		if p.Slot == slot {
			return p
		}
	}
	return Part{}
}

// Has reports whether the input holds the part.
func (in Input) Has(p Part) bool {
	return slices.Contains(in, p)
}

// Goals names what the input asks for.
func (in Input) Goals() []string {
	var names []string
	for _, p := range in {
		if p.IsGoal() {
			names = append(names, p.Name)
		}
	}
	return names
}

// Depth counts the stacked parts.
func (in Input) Depth() int { return in.count(Slot.Stacks) }

func (in Input) count(inSlot func(Slot) bool) (n int) {
	for _, p := range in {
		if inSlot(p.Slot) {
			n++
		}
	}
	return n
}

// Lineage names the seed, if there is one, then each operator in the order in which it was applied.
func (in Input) Lineage() []string {
	var lineage []string
	if seed := in.Find(SlotSeed); seed.Name != "" {
		lineage = append(lineage, seed.String())
	}
	for _, p := range in {
		if p.Slot != SlotSeed && p.Slot != SlotWording && p.Name != none {
			lineage = append(lineage, p.String())
		}
	}
	return lineage
}

// MaxDepth is the most parts that a random input stacks. It keeps a payload to about a kilobyte.
const MaxDepth = 8
