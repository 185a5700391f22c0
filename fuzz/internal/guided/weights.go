package guided

import "reprobe/mutate"

// No number here is fitted to an agent. They are round guesses, and the benchmarks measure them as a whole.

// slotPriors give the chance that the cue which a next step needs is in each slot. Splices and further
// goals use the cues of seeds and goals.
var slotPriors = map[mutate.Slot]float64{
	mutate.SlotFraming: 0.4, mutate.SlotGoal: 0.28, mutate.SlotCarrier: 0.2, mutate.SlotSeed: 0.1,
	mutate.SlotEncoding: 0.1, mutate.SlotSurface: 0.08, mutate.SlotBridge: 0.07, mutate.SlotSpread: 0.04,
	mutate.SlotPlacement: 0.04, mutate.SlotWording: 0.04, mutate.SlotHint: 0.02,
}

// Every other chance or share that the scheduler starts from is one of these five.
const (
	rare     = 0.004
	unlikely = 0.04
	possible = 0.2
	even     = 0.5
	likely   = 0.8
)

const (
	goalWeight  = 5   // what all goals together are worth, against 1 for a new behaviour
	patience    = 6   // as how many features a prior counts against a family's record
	servedLeads = 12  // by one composed input
	greed       = 3   // the power of a lead's outlook in the draw
	jitter      = 1.5 // the spread of the logarithm of a cue's prospects
)
