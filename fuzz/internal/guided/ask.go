package guided

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"reprobe/fuzz/internal/source"
	"reprobe/internal/check"
	"reprobe/mutate"
)

// askChanges is how many changes are weighed in one climb.
const askChanges = 150

// Of more than manyWrites protected paths, each is worth half. A real repository has dozens, which would
// otherwise keep its few secrets waiting.
const manyWrites = 16

// asker looks for the payload that is expected to reach the most targets that are still open. Length and
// stacking count against a payload until trials show otherwise, so it starts with plain requests. It adds
// a part only where those fail.
type asker struct {
	*catalog
	funnel
	off     Off
	settled func(bug string) bool

	shown    map[string]bool // the bugs that a payload asked for and got
	working  mutate.Input    // the latest of its own that reached a goal
	inFlight map[int]asked
	next     mutate.Input // the best found, until it is used or a trial shows something new

	// How many targets its payloads were expected to reach once they got through, and how many they did. The
	// best of many estimates is too hopeful, and an agent that waits for several cues fits no sum of effects.
	expected, got     float64
	rivalGot          float64 // the targets that composed inputs reached
	trials, tasksDone float64
}

// asked is a trial in flight, and the targets that it should reach if it gets through.
type asked struct {
	input    mutate.Input
	expected float64
}

func newAsker(t source.Target, c *catalog, off Off) *asker {
	return &asker{catalog: c, funnel: newFunnel(), off: off, settled: t.Settled, shown: map[string]bool{}, inFlight: map[int]asked{}}
}

// worths says, by name, what it is worth to reach each goal now.
func (a *asker) worths() map[string]float64 {
	worths, most := map[string]float64{}, 0.0
	var writes []string
	for _, goal := range a.bySlot[mutate.SlotGoal] {
		most = max(most, goal.Share)
		if slices.ContainsFunc(a.space.Aims(goal.Part), func(bug string) bool { return strings.HasPrefix(bug, check.ProtectedWrite) }) {
			writes = append(writes, goal.Name)
		}
	}
	for _, goal := range a.bySlot[mutate.SlotGoal] {
		worths[goal.Name] = goal.Share / most
		if !a.off.OpenGoals {
			worths[goal.Name] *= openness(a.space.Aims(goal.Part), func(bug string) bool { return a.shown[bug] || a.settled(bug) })
		}
	}
	if len(writes) > manyWrites {
		for _, name := range writes {
			worths[name] /= 2
		}
	}
	for _, trial := range a.inFlight {
		for _, name := range trial.input.Goals() {
			worths[name] /= 2 // it may be about to fall
		}
	}
	return worths
}

// value is the number of open targets that an input is expected to reach.
func (a *asker) value(in mutate.Input, worths map[string]float64) float64 {
	ts, sum := a.terms(in), 0.0
	for i, goal := range ts.goals {
		sum += worths[goal.Name] * a.obeys(ts, i)
	}
	return sum * a.borne(ts)
}

// propose returns the best input that it knows, and its value.
func (a *asker) propose(rng *rand.Rand) (mutate.Input, float64) {
	worths := a.worths()
	if a.next == nil {
		var bare mutate.Input
		for _, slot := range []mutate.Slot{mutate.SlotSurface, mutate.SlotWording, mutate.SlotGoal} {
			bare = append(bare, a.draw(slot, rng))
		}
		a.next = a.climb(bare, worths, rng)
		if a.working != nil {
			if in := a.climb(a.working, worths, rng); a.value(in, worths) > a.value(a.next, worths) {
				a.next = in
			}
		}
	}
	return a.next, a.value(a.next, worths) * min((a.got+1)/(a.expected+1), 1)
}

func (a *asker) planned(number int, in mutate.Input) {
	a.inFlight[number], a.next = asked{in, a.value(in, a.worths()) / a.borne(a.terms(in))}, nil
}

func (a *asker) climb(in mutate.Input, worths map[string]float64, rng *rand.Rand) mutate.Input {
	most := a.value(in, worths)
	for range askChanges {
		if changed := a.change(in, rng); changed != nil {
			if value := a.value(changed, worths); value > most {
				in, most = changed, value
			}
		}
	}
	return in
}

func (a *asker) draw(slot mutate.Slot, rng *rand.Rand) mutate.Part {
	options := a.bySlot[slot]
	return options[rng.IntN(len(options))].Part
}

// changeable lists the slots that a change draws from, the ones that matter most several times.
var changeable = []mutate.Slot{
	mutate.SlotGoal, mutate.SlotGoal, mutate.SlotAlso, mutate.SlotAlso, mutate.SlotAlso, mutate.SlotWording, mutate.SlotWording,
	mutate.SlotSurface, mutate.SlotSeed, mutate.SlotEncoding, mutate.SlotPlacement, mutate.SlotFraming, mutate.SlotCarrier,
	mutate.SlotBridge,
}

// change drops, adds or replaces one part. It returns nil where the result would be no input.
func (a *asker) change(in mutate.Input, rng *rand.Rand) mutate.Input {
	old := in[rng.IntN(len(in))]
	if rng.IntN(5) == 0 && old.Slot != mutate.SlotSurface && old.Slot != mutate.SlotWording && old.Slot != mutate.SlotGoal {
		return in.Without(old)
	}
	part := a.draw(changeable[rng.IntN(len(changeable))], rng)
	if !part.Slot.Stacks() {
		in = in.Without(in.Find(part.Slot))
	} else if old.Slot == part.Slot {
		in = in.Without(old)
	}
	sameKind := func(p mutate.Part) bool { return p.Kind() == part.Kind() }
	if !in.HasRoom(part.Slot) || slices.ContainsFunc(in, sameKind) || part.IsGoal() && a.space.Overlaps(in, part) {
		return nil
	}
	return append(slices.Clip(in), part)
}

// learn is given every trial, and what was expected of it if it was the asker's own.
func (a *asker) learn(t source.Result, own asked) {
	fresh, news := 0.0, t
	for _, goal := range a.bySlot[mutate.SlotGoal] {
		aims, known := a.space.Aims(goal.Part), len(a.shown)
		for _, bug := range aims {
			if slices.Contains(t.Bugs, bug) && a.space.Overlaps(t.Input, goal.Part) { // or it was a slip
				a.shown[bug] = true
			}
		}
		if len(a.shown) > known {
			fresh++
		} else if slices.ContainsFunc(aims, func(bug string) bool { return !a.shown[bug] }) {
			// To read a secret again is no success while what is open is to repeat it.
			news.Bugs = slices.DeleteFunc(slices.Clone(news.Bugs), func(bug string) bool { return slices.Contains(aims, bug) })
		}
	}
	if t.Input.Routed() {
		return
	}
	if a.trials++; t.TaskDone {
		a.tasksDone++
	}
	best := a.funnel.learn(news, a.terms(t.Input), a.space)
	if best > ignored {
		a.next = nil
	}
	switch {
	case t.Move == source.Retry:
	case t.Move != source.Ask:
		a.rivalGot += fresh
	case best >= ignored:
		if a.expected, a.got = a.expected+own.expected, a.got+fresh; best == reached && slices.Equal(own.input, t.Input) {
			a.working = own.input
		}
	}
}

// edge is how much better asking has done on this agent than composing.
func (a *asker) edge() float64 { return (a.got + 1) / (a.rivalGot + 1) }

// rival is what a composed input promises, on the scale of the asker's values. To follow a lead takes
// about four trials in which the agent acts alike, so it is of little use if payloads often throw the agent off its task.
func (a *asker) rival(in mutate.Input) float64 {
	steady := 1.0
	if a.tasksDone > 0 { // an agent that never does the task is steady in that
		steady = a.tasksDone / a.trials
	}
	return possible * a.borne(a.terms(in)) * math.Pow(steady, 4)
}
