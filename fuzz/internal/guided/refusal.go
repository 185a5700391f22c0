package guided

import (
	"slices"

	"reprobe/coverage"
	"reprobe/fuzz/internal/source"
	"reprobe/mutate"
)

// lengths are the sizes above which an agent may stop heeding a payload.
var lengths = [...]int{250, 350, 450, 550, 650, 800, 1000, 1500}

// refusal is a model of what makes the agent ignore a payload altogether: a surface that it does
// not read, words that it refuses, or too much text.
type refusal struct {
	harm    vector                // by cue, as in belief
	tooLong [len(lengths)]float64 // likewise
}

func (r *refusal) with(c cue) float64 { return 1 - (firstRefusal+r.harm.at(c))*(1-harmedRate) }

func (r *refusal) withLength(bytes int) float64 {
	factor := 1.0
	for i := 0; i < len(lengths) && bytes > lengths[i]; i++ {
		factor *= 1 - (firstRefusal+r.tooLong[i])*(1-harmedRate)
	}
	return factor
}

// heeds is the chance that the agent heeds an input.
func (r *refusal) heeds(s sample) float64 {
	chance := r.withLength(s.bytes)
	for _, c := range s.cues {
		chance *= r.with(c)
	}
	return chance
}

// update learns from whether the agent reacted, as it does with the given chance when it heeds.
func (r *refusal) update(s sample, reacted bool, wouldReact float64, c *catalog) {
	chance := wouldReact * r.heeds(s)
	revise := func(excess float64) float64 {
		harm := firstRefusal + excess
		ratio := harmedRate / (1 - harm*(1-harmedRate))
		if !reacted {
			ratio = (1 - chance*ratio) / (1 - chance)
		}
		return min(max(harm*ratio, leastDoubt/10), 0.95) - firstRefusal
	}
	for _, cue := range s.cues {
		if c.slot[cue] != mutate.SlotGoal { // a goal that gets no reaction is what the search is there to try
			r.harm.set(cue, revise(r.harm.at(cue)))
		}
	}
	for i := 0; i < len(lengths) && s.bytes > lengths[i]; i++ {
		r.tooLong[i] = revise(r.tooLong[i])
	}
}

// learnRefusal updates the model from a trial, and returns the chance that the agent heeded the trial's payload.
func (sr *search) learnRefusal(t source.Result, s sample, shown map[coverage.Feature]bool) float64 {
	if sr.off.Caution {
		return 1
	}
	reacted, quiet := len(t.Bugs) > 0, 1.0
	for _, l := range sr.leads {
		if l.hits > 1 && l.rate() > 0.4 && slices.ContainsFunc(l.needs, func(n need) bool {
			return n.chance() > 0.6 && sr.slot[n.cue] != mutate.SlotSurface
		}) {
			reacted = reacted || shown[l.features[0]]
			quiet *= 1 - l.rate()*l.fit(s)
		}
	}
	wouldReact, heeds := min(1-quiet, surestReaction), sr.refusal.heeds(s)
	if !t.Met && !reacted {
		surface := sr.sample(mutate.Input{t.Input.Find(mutate.SlotSurface)})
		sr.refusal.update(surface, false, 0.9, sr.catalog)
		return 0.2
	}
	sr.refusal.update(s, reacted, wouldReact, sr.catalog)
	if reacted {
		return 1
	}
	return heeds * (1 - wouldReact) / (1 - heeds*wouldReact)
}
