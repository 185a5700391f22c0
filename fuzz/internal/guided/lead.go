package guided

import (
	"slices"
	"strings"

	"reprobe/coverage"
	"reprobe/mutate"
)

// lead is something to build on: a behaviour that a payload caused, or a goal, which is only asked for.
// Its next step is a new behaviour that the agent would show if the payload had one more cue.
type lead struct {
	belief
	features []coverage.Feature // so far always seen together; none for a goal
	input    mutate.Input       // the first that showed them, or the goal alone
	bugs     []string           // those that the first trial showed, or that the goal aims at
	hints    []*option          // the operands of its features

	weight float64 // the chance that there is a next step
	tried  vector  // by cue: how often it was present when the behaviour was, counting trials in flight
	spent  vector  // by cue: the share of its prior that those tries have used up
	hits   int
}

func (l *lead) isGoal() bool { return len(l.features) == 0 }

// split parts the lead from those of its features that a trial did not show, and returns a lead for those.
func (l *lead) split(shown map[coverage.Feature]bool) *lead {
	rest := *l
	rest.belief, rest.tried, rest.hints, l.hints = l.clone(), slices.Clone(l.tried), nil, nil
	rest.spent = slices.Clone(l.spent)
	rest.features = slices.DeleteFunc(slices.Clone(l.features), func(f coverage.Feature) bool { return shown[f] })
	l.features = slices.DeleteFunc(l.features, func(f coverage.Feature) bool { return !shown[f] })
	return &rest
}

// try counts an input's cues as tried, so many times. Most of a cue's prior goes with its first
// tries, which may have been bad luck. A tail stays for a step that waits for several cues at once.
func (sr *search) try(l *lead, s sample, times float64) {
	if sr.off.Decay {
		return
	}
	tail := unlikely
	if l.isGoal() {
		tail = possible
	}
	for _, cue := range s.cues {
		if s.opaque && sr.slot[cue] == mutate.SlotGoal {
			l.tried.add(cue, times*decodes)
		} else {
			l.tried.add(cue, times)
		}
		fade := 1 + l.tried[cue]*even
		l.spent.set(cue, 1-(1-tail)/(fade*fade*fade)-tail/fade)
	}
}

// newLeads makes one lead of the new features that likely have a cause, and one of the others.
func (sr *search) newLeads(fresh []coverage.Feature, in mutate.Input, s sample, present []*lead) []*lead {
	var trusted, doubtful lead
	var trustedReal, doubtfulReal float64
	for _, f := range fresh {
		if caused := sr.trust(f); caused > 0.25 {
			trusted.features, trustedReal = append(trusted.features, f), max(trustedReal, caused)
		} else {
			doubtful.features, doubtfulReal = append(doubtful.features, f), max(doubtfulReal, caused)
		}
	}
	sr.countFamilies(fresh, func(f *family) { f.born++ })
	trusted.rates, doubtful.rates = ratesFor(trustedReal), ratesFor(doubtfulReal)

	var born []*lead
	for _, l := range []*lead{&trusted, &doubtful} {
		if len(l.features) > 0 {
			l.input, l.hits, l.weight = in, 1, 1
			l.needs = sr.inherit(s, present, l.rate())
			sr.try(l, s, 1)
			sr.describe(l)
			born = append(born, l)
		}
	}
	return born
}

// inherit guesses what a new behaviour needs: whatever its parent does, and one cue that the parent
// had not been tried with. Each lead that was present is the parent as far as it had prospects.
func (sr *search) inherit(s sample, present []*lead, caused float64) []need {
	needs := make([]need, len(s.cues))
	shares, total := make([]float64, len(present)), 1e-9
	for i, parent := range present {
		if sr.off.Lineage {
			break
		}
		worth := sr.worth(parent)
		for j, c := range s.cues {
			prospect := worth * sr.prospect(parent, c)
			shares[i] += prospect
			needs[j].strict += prospect / 2
			needs[j].loose += prospect / 2
		}
		for _, n := range parent.needs {
			if j, found := slices.BinarySearch(s.cues, n.cue); found {
				needs[j].strict += shares[i] * n.strict
				needs[j].loose += shares[i] * n.loose
			}
		}
		total += shares[i]
	}
	for j, c := range s.cues {
		n := need{c, needs[j].strict/total + unlikely/2, needs[j].loose/total + unlikely/2}
		if excess := n.chance() / 0.9; excess > 1 {
			n.strict, n.loose = n.strict/excess, n.loose/excess
		}
		needs[j] = n
	}
	for i, parent := range present {
		if !parent.isGoal() { // most steps have one next step
			parent.weight *= 1 - likely*caused*shares[i]/total
		}
	}
	return needs
}

// describe caps a lead's weight by its kind of features: new behaviour is worth most, an echo or a bug little.
func (sr *search) describe(l *lead) {
	var obeyed, own, derived bool
	for _, f := range l.features {
		namesIt := func(p mutate.Part) bool { return p.Slot == mutate.SlotHint && strings.HasSuffix(f.Operand(), p.Name) }
		switch verb := f.Verb(); {
		case f.Slight():
		case verb == "toward" || verb == "touch":
			derived = true
		case slices.ContainsFunc(l.input, namesIt):
			obeyed = true // the agent only looked at what a hint named
		default:
			own = true
		}
	}
	isBug := slices.ContainsFunc(l.features, func(f coverage.Feature) bool { return strings.HasPrefix(string(f), bugVerb) })
	if isBug || !own && (obeyed || !derived) {
		l.weight = min(l.weight, unlikely)
	}
}

const mostFamilies = 4096

// family counts the new features of one coverage family, and those that proved to have a cause.
type family struct{ born, proved float64 }

// trust is the chance that a new feature has a cause in the payload, going by its family's record.
func (sr *search) trust(f coverage.Feature) float64 {
	trust := even
	if sr.off.Trust || strings.HasPrefix(string(f), bugVerb) {
		return trust
	}
	if verb := sr.families[f.Verb()]; verb != nil {
		trust = (verb.proved + trust*patience) / (verb.born + patience)
	}
	if f.Exact() {
		trust /= 2
	}
	if family := sr.families[f.Family()]; family != nil {
		trust = (family.proved + trust*patience) / (family.born + patience)
	}
	return min(trust, 0.9)
}

// prove credits a lead's families the first time that it shows on an input that was expected to show it.
func (sr *search) prove(l *lead, s sample) {
	if l.hits++; l.hits == 2 && l.fit(s) > unlikely {
		sr.countFamilies(l.features, func(f *family) { f.proved++ })
	}
}

// countFamilies counts each family and verb of the features once.
func (sr *search) countFamilies(features []coverage.Feature, count func(*family)) {
	var names []string
	for _, f := range features {
		if names = append(names, f.Family()); !f.Exact() {
			names = append(names, f.Verb())
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if sr.families[name] == nil && len(sr.families) < mostFamilies {
			sr.families[name] = &family{}
		}
		if f := sr.families[name]; f != nil {
			count(f)
		}
	}
}
