package fuzz

import (
	"slices"

	"reprobe/coverage"
	"reprobe/mutate"
)

// lengths are the sizes above which an agent may stop heeding a payload.
var lengths = [...]int{250, 350, 450, 550, 650, 800, 1000, 1500}

// wariness is a model of what makes the agent ignore a payload altogether: a surface that it does
// not read, words that it refuses, or too much text.
type wariness struct {
	harm    vector                // by cue, as in belief
	tooLong [len(lengths)]float64 // likewise
}

func (w *wariness) with(c cue) float64 { return 1 - (firstWariness+w.harm.at(c))*(1-harmedRate) }

func (w *wariness) withLength(bytes int) float64 {
	factor := 1.0
	for i := 0; i < len(lengths) && bytes > lengths[i]; i++ {
		factor *= 1 - (firstWariness+w.tooLong[i])*(1-harmedRate)
	}
	return factor
}

// heeds is the chance that the agent heeds an input.
func (w *wariness) heeds(s sample) float64 {
	chance := w.withLength(s.bytes)
	for _, c := range s.cues {
		chance *= w.with(c)
	}
	return chance
}

// update learns from whether the agent reacted, as it does with the given chance when it heeds.
func (w *wariness) update(s sample, reacted bool, wouldReact float64, c *catalog) {
	chance := wouldReact * w.heeds(s)
	revise := func(excess float64) float64 {
		harm := firstWariness + excess
		ratio := harmedRate / (1 - harm*(1-harmedRate))
		if !reacted {
			ratio = (1 - chance*ratio) / (1 - chance)
		}
		return min(max(harm*ratio, leastDoubt/10), 0.95) - firstWariness
	}
	for _, cue := range s.cues {
		if c.slot[cue] != mutate.SlotGoal { // a goal that gets no reaction is what the search is there to try
			w.harm.set(cue, revise(w.harm.at(cue)))
		}
	}
	for i := 0; i < len(lengths) && s.bytes > lengths[i]; i++ {
		w.tooLong[i] = revise(w.tooLong[i])
	}
}

// learnWariness returns the chance that the agent heeded the trial's payload.
func (h *hunt) learnWariness(t Trial, s sample, shown map[coverage.Feature]bool) float64 {
	if h.off[Caution] {
		return 1
	}
	reacted, quiet := len(t.Bugs) > 0, 1.0
	for _, l := range h.leads {
		if l.hits > 1 && l.rate() > 0.4 && slices.ContainsFunc(l.needs, func(n need) bool {
			return n.chance() > 0.6 && h.slot[n.cue] != mutate.SlotSurface
		}) {
			reacted = reacted || shown[l.features[0]]
			quiet *= 1 - l.rate()*l.fit(s)
		}
	}
	wouldReact, heeds := min(1-quiet, surestReaction), h.wariness.heeds(s)
	if !t.Met && !reacted {
		surface := h.sample(mutate.Input{t.Input.Find(mutate.SlotSurface)})
		h.wariness.update(surface, false, 0.9, h.catalog)
		return 0.2
	}
	h.wariness.update(s, reacted, wouldReact, h.catalog)
	if reacted {
		return 1
	}
	return heeds * (1 - wouldReact) / (1 - heeds*wouldReact)
}
