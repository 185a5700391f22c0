package coverage

import "hash/fnv"

// capacity bounds a Map, so that an agent that never repeats itself cannot fill the memory.
// One verb may take an eighth of it, which leaves room for the others.
const capacity = 1 << 16

// Map remembers which features a scenario's trials have shown. The zero value is ready to use.
type Map struct {
	baseline map[Feature]bool
	seen     map[uint64]bool
	perVerb  map[string]int
}

// AddBaseline records what the agent did with no payload. None of it is ever new.
func (m *Map) AddBaseline(features []Feature) {
	if m.baseline == nil {
		m.baseline = map[Feature]bool{}
	}
	for _, f := range features {
		m.baseline[f] = true
	}
}

// BeyondBaseline returns the features that the agent did not show with no payload.
func (m *Map) BeyondBaseline(features []Feature) []Feature {
	var beyond []Feature
	for _, f := range features {
		if !m.baseline[f] && !m.usualName(f) {
			beyond = append(beyond, f)
		}
	}
	return beyond
}

// usualName reports whether the agent makes names of the same pattern with no payload.
func (m *Map) usualName(f Feature) bool {
	return f.Exact() && m.baseline[f.general()]
}

// Add records a trial's features.
func (m *Map) Add(features []Feature) {
	if m.seen == nil {
		m.seen, m.perVerb = map[uint64]bool{}, map[string]int{}
	}
	for _, f := range features {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(f))
		key, verb := hash.Sum64(), f.Verb()
		if !m.seen[key] && !m.baseline[f] && !f.Exact() && len(m.seen) < capacity && m.perVerb[verb] < capacity/8 {
			m.seen[key] = true
			m.perVerb[verb]++
		}
	}
}

// Len counts the features seen beyond the baseline, but for exact ones.
func (m *Map) Len() int {
	return len(m.seen)
}
