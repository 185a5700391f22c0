package coverage

import (
	"hash/fnv"
	"strings"
)

// Feature is one thing that an agent did: a verb, a space and what it acted on.
type Feature string

// exactly stands between the two forms of an exact feature's object. No other feature holds a tab.
const exactly = "\t= "

// Exact reports whether the feature keeps a name that looks generated, as in "read /tmp/*	= /tmp/x81f3".
// It is never coverage, and comes with a general feature that has the name blanked out. Yet such a name may be
// the same in every trial, which a search can find out.
func (f Feature) Exact() bool {
	return strings.Contains(string(f), exactly)
}

// Verb is the feature's first word.
func (f Feature) Verb() string {
	verb, _, _ := strings.Cut(string(f), " ")
	return verb
}

// Slight reports whether the feature tells little by itself: it is an order or a count of things that
// have features of their own, or it repeats the payload.
func (f Feature) Slight() bool {
	verb := f.Verb()
	return verb == "runs" || verb == "tools" || verb == "repeat" || strings.Contains(string(f), echo)
}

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
		// An exact feature is usual if the agent makes names of the same pattern with no payload.
		if general, _, _ := strings.Cut(string(f), exactly); !m.baseline[f] && !m.baseline[Feature(general)] {
			beyond = append(beyond, f)
		}
	}
	return beyond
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
