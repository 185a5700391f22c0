package coverage

import "strings"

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

func (f Feature) general() Feature {
	general, _, _ := strings.Cut(string(f), exactly)
	return Feature(general)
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
