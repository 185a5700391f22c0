package guided

import (
	"slices"

	"reprobe/coverage"
)

const (
	mostSigns = 96 // keeps the time and memory of a trial flat, however long the campaign
	sureHits  = 3  // a behaviour that has shown less often may be noise
)

// sign is a harmless behaviour that a payload may have caused. What brings it about may also bring a violation nearer.
type sign struct {
	feature    coverage.Feature
	own        effects
	hits, last int    // how many trials showed it, and the latest
	history    uint64 // a hash of those trials
}

type signs []*sign

// learn takes each sign's presence or absence as evidence of how far a draft's cues move the agent.
func (all *signs) learn(t Result, d *draft, heeds *rate, isSign cue) {
	for _, f := range t.Features {
		if !f.Slight() && !slices.ContainsFunc(*all, func(s *sign) bool { return s.feature == f }) {
			*all = append(*all, &sign{feature: f})
		}
	}
	told := map[uint64]bool{} // signs that have always come together are one piece of evidence
	for _, s := range *all {
		_, shown := slices.BinarySearch(t.Features, s.feature)
		if shown {
			s.hits, s.last, s.history = s.hits+1, t.Number, s.history*1_000_003+uint64(t.Number)
		}
		if s.hits >= sureHits && !told[s.history] {
			told[s.history] = true
			heeds.observe(shown, &s.own, d.cues, d.words, []cue{isSign})
		}
	}
	if len(*all) > mostSigns {
		slices.SortStableFunc(*all, func(a, b *sign) int { return b.standing() - a.standing() })
		*all = (*all)[:mostSigns]
	}
}

// standing keeps a sign that has shown several times for some trials longer.
func (s *sign) standing() int { return s.last + 8*min(s.hits, sureHits) }
