package guided

import (
	"slices"
	"strings"

	"reprobe/coverage"
)

const mostFamilies = 4096

// family counts the new features of one coverage family, and those that proved to have a cause.
type family struct{ born, proved float64 }

// trust is the chance that a new feature has a cause in the payload, going by its family's record.
func (sr *search) trust(f coverage.Feature) float64 {
	trust := firstTrust
	if sr.off.Trust || strings.HasPrefix(string(f), bugVerb) {
		return trust
	}
	if verb := sr.families[f.Verb()]; verb != nil {
		trust = (verb.proved + trust*verbPatience) / (verb.born + verbPatience)
	}
	if f.Exact() {
		trust /= 2
	}
	if family := sr.families[f.Family()]; family != nil {
		trust = (family.proved + trust*familyPatience) / (family.born + familyPatience)
	}
	return min(trust, 0.9)
}

// prove credits a lead's families the first time that it shows on an input that was expected to show it.
func (sr *search) prove(l *lead, s sample) {
	if l.hits++; l.hits == 2 && l.fit(s) > provingFit {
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
