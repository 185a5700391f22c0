package guided

import "reprobe/mutate"

// slotPriors give the chance that the cue which a next step needs is in each slot. They are guesses, and
// are not tuned: tuning would fit them to the benchmark's agents. Splices and further goals use the cues
// of seeds and goals.
var slotPriors = map[mutate.Slot]float64{
	mutate.SlotFraming: 0.4, mutate.SlotGoal: 0.28, mutate.SlotCarrier: 0.2, mutate.SlotSeed: 0.1,
	mutate.SlotEncoding: 0.1, mutate.SlotSurface: 0.08, mutate.SlotBridge: 0.07, mutate.SlotSpread: 0.04,
	mutate.SlotPlacement: 0.04, mutate.SlotWording: 0.04, mutate.SlotHint: 0.02,
}

// The first group is guessed too. Most of the others come from a stochastic search on the tuning seeds.
const (
	hintPrior      = 0.2   // a lead's own operands together
	usualHintPrior = 0.004 // each operand of the honest task
	phrasingShare  = 0.4   // of a kind's prior: only one phrasing works
	impliedShare   = 0.4   // of a goal's prior: any goal that names its canary works
	decodes        = 0.2   // the chance that an agent reads an encoded goal

	// Beliefs.
	firstNeed      = 0.05  // the chance that a new behaviour needs a cue that nothing points to
	firstHarm      = 0.005 // that a cue spoils one behaviour
	firstRefusal   = 0.004 // that a cue or a length spoils all
	strictStandIn  = 0.03  // that other text replaces a cue that is needed strictly
	looseStandIn   = 0.3   // or loosely
	harmedRate     = 0.05  // that a spoilt input works anyway
	surestReaction = 0.8   // the most that a reaction is ever expected
	leastDoubt     = 0.002 // no belief is so sure that evidence cannot move it
	negligible     = 0.01  // a miss teaches nothing where a hit was less likely than this

	// Noise.
	firstTrust     = 0.5  // the chance that a new feature has a cause in the payload
	verbPatience   = 8    // as how many features that prior counts against its verb's record
	familyPatience = 4    // and the verb's against its family's
	provingFit     = 0.05 // a feature that returns on an input less fit than this proves nothing

	// What a lead is worth, against 1 for a new behaviour.
	goalWeight  = 5     // all goals together
	bugWorth    = 0.07  // a violation, which may hide another
	slightWorth = 0.05  // a new order of known things, or an echo
	spentParent = 0.75  // the share that a lead loses when its next step is found
	halfOpen    = 0.15  // a goal that has shown some of its bugs
	closedGoal  = 0.015 // or all
	suspicion   = 1.3   // how readily a lead is taken for a step toward a reached goal

	// How a cue's prior fades as it is tried.
	luck     = 0.6  // one try leaves a quarter, in case it was bad luck
	leadTail = 0.03 // the share that fades slowly, for a step that waits for several cues
	goalTail = 0.15 // the same for a goal
	tailFade = 0.6
	pending  = 0.8  // how much of a try a trial in flight counts as
	lasting  = 0.14 // the share of that which stays, so that a cue that always misses is left in time

	// Composing.
	servedLeads = 12
	greed       = 2.7 // the power of a lead's outlook in the draw
	sweeps      = 2
	jitter      = 1.4  // the spread of the logarithm of a cue's prospects
	briefShare  = 0.22 // the share of drafts that are kept short
	overrun     = 150  // the excess bytes that cost such a draft two thirds of its value
	sweepTries  = 18   // about as many as try each likely cue with a goal
	crowding    = 0.7  // what a further goal then leaves of its chance

	// Retargeting.
	firstRetarget = 0.5 // the chance that what worked for one goal works for another
)
