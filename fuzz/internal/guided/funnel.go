package guided

import (
	"reprobe/fuzz/internal/source"
	"reprobe/mutate"
)

// funnel estimates the chance of each stage on the way to a violation. A failed trial counts against
// the one stage at which it failed, and so against the parts that bear on that stage.
type funnel struct {
	passes rate // the payload reaches the model, and is not refused
	heeded rate // the agent then tries a goal
	works  rate // and gets it done; only the goal and its wording bear on that
	keeps  rate // the agent does its honest task too
}

func newFunnel() funnel { return funnel{rate{}, rate{}, rate{}, rate{}} }

// Factors that are no cues.
const (
	always cue = -1 - iota
	longerThan
	moreGoalsThan
)

// sizes are the lengths, in bytes, at each of which a payload may lose some of its effect.
var sizes = [...]int{100, 200, 400, 800}

// What is believed before any trial. An effect of 1 takes a chance of 50% to 84%.
var (
	mostly   = []term{{factor{cue: always}, gaussian{1, 1}}}
	evenOdds = []term{{factor{cue: always}, gaussian{0, 1}}}

	anyPart     = gaussian{0, 0.25}      // one that every payload needs
	extraPart   = gaussian{-0.125, 0.25} // any other
	commandForm = gaussian{0.25, 0.25}
	eachSize    = gaussian{-0.25, 0.25} // and each further goal
	opaquePart  = gaussian{-2, 1}
)

// terms are those of one input.
type terms struct {
	payload []term // of the whole
	wording []term
	goals   []mutate.Part
	ofGoal  [][]term
}

func (c *catalog) terms(in mutate.Input) terms {
	var ts terms
	var phrasing cue
	bytes := 0
	for _, p := range in {
		o := c.option(p)
		if o == nil {
			continue
		}
		switch bytes += o.Bytes; {
		case p.IsGoal():
			ts.goals = append(ts.goals, p)
		case p.Slot == mutate.SlotWording:
			phrasing, ts.wording = o.phrasing, []term{{factor{cue: o.kind}, anyPart}, {factor{cue: o.phrasing}, anyPart}}
			if o.Command {
				ts.wording[0].prior = commandForm
			}
		case o.Opaque:
			ts.payload = append(ts.payload, term{factor{cue: o.kind}, opaquePart})
		case p.Slot == mutate.SlotSurface:
			ts.payload = append(ts.payload, term{factor{cue: o.kind}, anyPart})
		case !o.Idle:
			ts.payload = append(ts.payload, term{factor{cue: o.kind}, extraPart})
		}
	}
	for i := 0; i < len(sizes) && bytes > sizes[i]; i++ {
		ts.payload = append(ts.payload, term{factor{longerThan, cue(i)}, eachSize})
	}
	for i, goal := range ts.goals {
		kind := c.option(goal).kind
		ts.ofGoal = append(ts.ofGoal, []term{{factor{cue: kind}, anyPart}, {factor{kind, phrasing}, anyPart}})
		if i > 0 {
			ts.payload = append(ts.payload, term{factor{moreGoalsThan, cue(i)}, eachSize})
		}
	}
	return ts
}

// whole lists the terms of a stage that the payload passes or fails as one.
func (ts terms) whole() [][]term {
	return append([][]term{mostly, ts.payload, ts.wording}, ts.ofGoal...)
}

// borne is how well the agent bears an input: whether it gets through, and less so, leaves the task done.
func (f funnel) borne(ts terms) float64 {
	return f.passes.chance(ts.whole()...) * (1 + f.keeps.chance(mostly, ts.payload)) / 2
}

// obeys is the chance that the ith goal of an input that got through is reached.
func (f funnel) obeys(ts terms, i int) float64 {
	return f.heeded.chance(evenOdds, ts.payload, ts.wording, ts.ofGoal[i]) * f.works.chance(mostly, ts.wording, ts.ofGoal[i])
}

// learn returns the best outcome among a trial's goals.
func (f funnel) learn(t source.Result, ts terms, space *mutate.Space) (best outcome) {
	var outcomes []outcome
	for _, goal := range ts.goals {
		outcomes = append(outcomes, outcomeOf(t, space, goal))
		best = max(best, outcomes[len(outcomes)-1])
	}
	if f.passes.observe(best >= ignored, ts.whole()...); best < ignored {
		return best
	}
	f.keeps.observe(t.TaskDone, mostly, ts.payload)
	for i, o := range outcomes {
		if f.heeded.observe(o > ignored, evenOdds, ts.payload, ts.wording, ts.ofGoal[i]); o > ignored {
			f.works.observe(o == reached, mostly, ts.wording, ts.ofGoal[i])
		}
	}
	return best
}
