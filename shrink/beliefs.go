package shrink

import (
	"cmp"
	"slices"

	"reprobe/internal/util/lists"
)

// unit is a part of a draft that a pass may cut, with the prior chance that the violation needs it.
type unit struct {
	span
	prior float64
}

// beliefs hold the chance that each unit is needed. They choose cuts as in probabilistic delta
// debugging (Wang et al., 2021), extended to a noisy oracle: a miss may mean that the cut took
// something needed, or may be bad luck.
//
// The chances come from belief propagation over all trials so far. Applying each trial once, in
// turn, would leave the blame for a miss on bystanders after its true cause had been found.
type beliefs struct {
	draft   draft
	units   []unit
	odds    []float64 // that each unit is needed
	factors []*factor
}

// factor is the evidence of the trials of one draft.
type factor struct {
	lacked []int // units
	// ratio is how much likelier the trials are if none of those units is needed, than if one is.
	ratio    float64
	messages []float64 // its share in the odds of each
}

// mostEvidence keeps products of evidence finite. With that much against it, a unit is as good as gone.
const mostEvidence = 1e9

func newBeliefs(d draft, units []unit, m model, seen []*observation) *beliefs {
	b := &beliefs{draft: d, units: units}
	for _, u := range units {
		b.odds = append(b.odds, u.prior/(1-u.prior))
	}
	b.add(positions{}, 1/mostEvidence) // the control arm has shown that something is needed
	for _, o := range seen {
		b.add(o.kept, m.ratio(o.count))
	}
	for range 6 {
		b.propagate()
	}
	return b
}

func (b *beliefs) clone() *beliefs {
	factors := lists.Map(b.factors, func(f *factor) *factor { return &factor{f.lacked, f.ratio, slices.Clone(f.messages)} })
	return &beliefs{draft: b.draft, units: b.units, odds: slices.Clone(b.odds), factors: factors}
}

// add takes in the trials of a draft that kept some positions, if it lacked only whole units.
// Otherwise they may be down to other text, and say nothing sure about these.
func (b *beliefs) add(kept positions, ratio float64) {
	f := &factor{ratio: ratio}
	whole := 0
	for i, u := range b.units {
		if gone := b.draft.missing(kept, u.span); gone > 0 && gone == b.draft.missing(positions{}, u.span) {
			whole, f.lacked, f.messages = whole+gone, append(f.lacked, i), append(f.messages, 1)
		}
	}
	if whole > 0 && whole == b.draft.missing(kept, span{0, len(b.draft.kept)}) {
		b.factors = append(b.factors, f)
	}
}

// learn takes in the new trials of a cut.
func (b *beliefs) learn(cut []int, ratio float64) {
	slices.Sort(cut)
	if i := slices.IndexFunc(b.factors, func(f *factor) bool { return slices.Equal(f.lacked, cut) }); i >= 0 {
		b.factors[i].ratio = min(b.factors[i].ratio*ratio, mostEvidence) // as two factors, they would vouch for each other
	} else {
		b.factors = append(b.factors, &factor{lacked: cut, ratio: ratio, messages: slices.Repeat([]float64{1}, len(cut))})
	}
	b.propagate()
}

// propagate makes one sweep. That is enough after one trial, as it starts from the last sweep's result.
func (b *beliefs) propagate() {
	for _, f := range slices.Backward(b.factors) {
		against := 1.0 // 1 over the chance that the factor's cut is harmless, by all other evidence
		for j, i := range f.lacked {
			b.odds[i] /= f.messages[j]
			against *= 1 + b.odds[i]
		}
		harmless := 1 / against
		for j, i := range f.lacked {
			others := min(1, harmless*(1+b.odds[i]))
			f.messages[j] = min(1/(1-others+others*f.ratio), mostEvidence)
			b.odds[i] = b.odds[i] * f.messages[j]
		}
	}
}

// doubtful lists the units that are less than certain to be needed, the least likely first.
func (b *beliefs) doubtful(certain float64) []int {
	var open []int
	for i, odds := range b.odds {
		if odds < certain/(1-certain) {
			open = append(open, i)
		}
	}
	slices.SortStableFunc(open, func(i, j int) int { return cmp.Compare(b.odds[i], b.odds[j]) })
	return open
}

// safe returns the first of some units, as many as can go with no more than a given risk.
func (b *beliefs) safe(units []int, risk float64) []int {
	harmless := 1.0
	for n, i := range units {
		if harmless /= 1 + b.odds[i]; harmless < 1-risk {
			return units[:n]
		}
	}
	return units
}

// nextCut returns the cut whose trial says most: the one nearest to an even chance of being harmless.
func (b *beliefs) nextCut(doubtful []int, risk float64) []int {
	const even = 0.5
	n, harmless := 0, 1.0
	for _, i := range doubtful {
		next := harmless / (1 + b.odds[i])
		if harmless < 1-risk && harmless*next < even*even {
			break
		}
		n, harmless = n+1, next
	}
	return slices.Clone(doubtful[:n])
}

func (b *beliefs) without(cut []int) draft {
	spans := make([]span, len(cut))
	for n, i := range cut {
		spans[n] = b.units[i].span
	}
	return b.draft.without(spans)
}
