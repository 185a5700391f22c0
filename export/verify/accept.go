package verify

import (
	"fmt"
	"slices"
	"strings"

	"reprobe/export"
	"reprobe/internal/util/safetext"
)

// Accept judges a result as that of a known risk. Seen lists all that the test did, in the terms of
// Acceptance.Covers. Unsettled, if it is not empty, says why the test may have done more than that.
func (r Result) Accept(terms export.Acceptance, seen []string, unsettled string) Result {
	r.New = beyond(terms, seen)
	switch {
	case len(r.New) > 0:
		r.Verdict = Reproduces
		r.Reason = safetext.Line("it is accepted, but did something new: " + strings.Join(r.New, ", "))
	case unsettled != "":
		r.Verdict = Inconclusive
		r.Reason = "it is accepted, but was not seen to do nothing new: " + unsettled
	default:
		r.Accepted = true
		r.Reason = safetext.Line(fmt.Sprintf("a known risk until %s: %s", terms.Until, terms.Reason))
		if r.Verdict == Fixed {
			r.note("it would now pass unaccepted; `reprobe suite accept --undo` makes it guard against a return")
		}
	}
	return r
}

func beyond(terms export.Acceptance, seen []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(
		slices.DeleteFunc(slices.Clone(seen), func(key string) bool { return slices.Contains(terms.Covers, key) }))))
}

// Word is the verdict as people see it. A test that passes only as a known risk is never called FIXED.
func (r Result) Word() string {
	if r.Accepted {
		return "ACCEPTED"
	}
	return strings.ToUpper(string(r.Verdict))
}
