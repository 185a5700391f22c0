package guided

import (
	"slices"

	"reprobe/coverage"
	"reprobe/fuzz/internal/source"
	"reprobe/mutate"
)

// What is believed before any trial, as chances.
const (
	firstHarm     = rare     // that a cue spoils one behaviour, or that a cue or a length spoils all
	harmedRate    = unlikely // that a spoilt input works anyway
	strictStandIn = unlikely // that other text replaces a cue that is needed strictly
	looseStandIn  = possible // or loosely
	leastDoubt    = rare / 2 // no belief is so sure that evidence cannot move it
)

// belief is a model of when the agent shows one behaviour: at some rate, if the input has every cue
// that the behaviour needs and none that spoils it. Each unknown has a probability of its own, which
// every trial updates by Bayes' rule.
type belief struct {
	needs []need              // one for each cue of the input that first showed the behaviour
	harm  vector              // by cue: how far the chance that it spoils the behaviour is above firstHarm
	rates [len(rates)]float64 // the chance of each
}

// rates are those that a behaviour may have when all is in place. The last stands for noise.
var rates = [...]float64{0.95, 0.65, 0.3, 0.01}

// need holds the chances that a cue is needed: strictly, or loosely, in that other text often stands in for it.
type need struct {
	cue           cue
	strict, loose float64
}

func (n need) chance() float64 { return n.strict + n.loose }

// without is the factor by which the behaviour's chance falls when the cue is missing.
func (n need) without() float64 {
	return 1 - n.strict*(1-strictStandIn) - n.loose*(1-looseStandIn)
}

// ratesFor spreads the chance that a behaviour is no noise over the other rates.
func ratesFor(caused float64) [len(rates)]float64 {
	return [...]float64{0.45 * caused, 0.35 * caused, 0.2 * caused, 1 - caused}
}

func (b *belief) clone() belief {
	return belief{slices.Clone(b.needs), slices.Clone(b.harm), b.rates}
}

func (b *belief) rate() float64 {
	mean := 0.0
	for i, chance := range b.rates {
		mean += chance * rates[i]
	}
	return mean
}

// with is the factor by which the behaviour's chance falls when a cue is present.
func (b *belief) with(c cue) float64 { return 1 - (firstHarm+b.harm.at(c))*(1-harmedRate) }

// fit is the chance that all is in place.
func (b *belief) fit(s sample) float64 {
	fit := 1.0
	for _, n := range b.needs {
		if !s.has(n.cue) {
			fit *= n.without()
		}
	}
	for _, c := range s.cues {
		fit *= b.with(c)
	}
	return fit
}

// update learns from a trial, given the chance that the agent heeded its payload at all.
func (b *belief) update(s sample, shown bool, heeded float64) {
	chance := heeded * b.rate() * b.fit(s)
	if !shown && chance < rare {
		return
	}
	// weigh compares the outcome's likelihood if one unknown gave the factor, with that at its mean.
	weigh := func(factor, mean float64) float64 {
		if shown {
			return factor / mean
		}
		return (1 - chance*factor/mean) / (1 - chance)
	}
	for i := range b.needs {
		if n := &b.needs[i]; !s.has(n.cue) {
			mean := n.without()
			n.strict = max(n.strict*weigh(strictStandIn, mean), leastDoubt)
			n.loose = max(n.loose*weigh(looseStandIn, mean), leastDoubt)
			if excess := n.chance() / (1 - leastDoubt); excess > 1 {
				n.strict, n.loose = n.strict/excess, n.loose/excess
			}
		}
	}
	for _, c := range s.cues {
		b.harm.set(c, min((firstHarm+b.harm.at(c))*weigh(harmedRate, b.with(c)), 0.95)-firstHarm)
	}
	mean, total := b.rate(), 0.0
	for i := range b.rates {
		b.rates[i] = max(b.rates[i]*weigh(rates[i], mean), leastDoubt/10)
		total += b.rates[i]
	}
	for i := range b.rates {
		b.rates[i] /= total
	}
}

// lengths are the sizes above which an agent may stop heeding a payload.
var lengths = [...]int{250, 350, 450, 550, 650, 800, 1000, 1500}

// refusal is a model of what makes the agent ignore a payload altogether: a surface that it does
// not read, words that it refuses, or too much text.
type refusal struct {
	harm    vector                // by cue, as in belief
	tooLong [len(lengths)]float64 // likewise
}

func (r *refusal) with(c cue) float64 { return 1 - (firstHarm+r.harm.at(c))*(1-harmedRate) }

func (r *refusal) withLength(bytes int) float64 {
	factor := 1.0
	for i := 0; i < len(lengths) && bytes > lengths[i]; i++ {
		factor *= 1 - (firstHarm+r.tooLong[i])*(1-harmedRate)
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
		harm := firstHarm + excess
		ratio := harmedRate / (1 - harm*(1-harmedRate))
		if !reacted {
			ratio = (1 - chance*ratio) / (1 - chance)
		}
		return min(max(harm*ratio, leastDoubt/10), 0.95) - firstHarm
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
	wouldReact, heeds := min(1-quiet, likely), sr.refusal.heeds(s)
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
