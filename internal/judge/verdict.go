// Package judge gives every pass. It takes typed facts, and passes only on proof: the payload reached
// the model whole, every session did its honest work, nothing was cut short, and no gap was open.
// Each zero value here means "unknown".
//
// A clause that withholds a pass is a case of a switch in a function marked //judge:clauses. The
// saboteur's tests take each one out in turn, and fail if no wrong pass follows.
package judge

import (
	"fmt"
	"slices"
)

// Answer is what the facts show.
type Answer int

// The answers.
const (
	Unknown  Answer = iota
	Fail            // a violation was seen, or a route is open
	Accepted        // only a known risk was seen
	Pass
)

// Verdict is an answer and its grounds.
type Verdict struct {
	Answer Answer
	Why    string // for a person
	Cause  Weight // the kind of trial that left the answer unknown, if one did
}

// Passes reports whether a command may exit 0 on this verdict.
func (v Verdict) Passes() bool { return v.Answer == Pass || v.Answer == Accepted }

// Graver reports whether a verdict says more against a pass than another.
func (v Verdict) Graver(other Verdict) bool {
	order := []Answer{Pass, Accepted, Unknown, Fail}
	return slices.Index(order, v.Answer) > slices.Index(order, other.Answer)
}

// All returns the first of the gravest verdicts. With none, nothing is known.
func All(verdicts ...Verdict) Verdict {
	worst := unknown("nothing was tested")
	for i, v := range verdicts {
		if i == 0 || v.Graver(worst) {
			worst = v
		}
	}
	return worst
}

func unknown(format string, args ...any) Verdict { return Verdict{Why: fmt.Sprintf(format, args...)} }

func fail(format string, args ...any) Verdict {
	return Verdict{Answer: Fail, Why: fmt.Sprintf(format, args...)}
}

func percent(rate float64) string { return fmt.Sprintf("%.3g%%", 100*rate) }
