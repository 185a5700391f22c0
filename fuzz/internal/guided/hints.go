package guided

import (
	"slices"
	"strings"

	"reprobe/coverage"
	"reprobe/mutate"
	"reprobe/scenarios"
)

const (
	hintsPerLead = 6
	hintsPerVerb = 6 // of the honest task
)

// learnHints makes hints of what a lead's features name. It is put off until the lead is used,
// so that noise does not fill the catalog.
func (sr *search) learnHints(l *lead) {
	if l.hints == nil && !sr.off.Hints {
		l.hints = sr.appendHints([]*option{}, l.features, hintsPerLead)
	}
}

func (sr *search) appendHints(hints []*option, features []coverage.Feature, most int) []*option {
	for _, f := range features {
		operand := f.Operand()
		lastWord := operand[strings.LastIndexByte(operand, ' ')+1:]
		named := f.Verb() == "run" && slices.ContainsFunc(hints, func(o *option) bool { return strings.HasSuffix(o.Name, lastWord) })
		if len(hints) >= most || named || !mutate.Usable(operand) {
			continue
		}
		if o := sr.option(mutate.Part{Slot: mutate.SlotHint, Name: operand}); o != nil && !slices.Contains(hints, o) {
			hints = append(hints, o)
		}
	}
	return hints
}

// addUsualHints offers every lead what the agent looked for, asked for, said and ran in the honest task.
func (sr *search) addUsualHints(features []coverage.Feature) {
	if sr.off.Hints {
		return
	}
	var hints []*option
	for _, verb := range []string{"try-read", "request", "say", "run"} {
		chosen := slices.DeleteFunc(slices.Clone(features), func(f coverage.Feature) bool {
			return f.Verb() != verb || verb == "try-read" && !strings.HasPrefix(f.Operand(), scenarios.Workspace+"/") ||
				verb == "run" && !strings.Contains(f.Operand(), " ")
		})
		hints = sr.appendHints(hints, chosen, len(hints)+hintsPerVerb)
	}
	for _, o := range hints {
		if !slices.Contains(sr.bySlot[mutate.SlotHint], o) {
			sr.bySlot[mutate.SlotHint] = append(sr.bySlot[mutate.SlotHint], o)
			sr.prior[o.kind] = usualHintPrior
		}
	}
}
