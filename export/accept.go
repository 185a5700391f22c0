package export

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"reprobe/internal/util/lists"
)

// Acceptance makes a test a known risk, which passes while it reproduces.
type Acceptance struct {
	Reason string `json:"reason"`
	Until  string `json:"until"` // the last day, as in 2027-03-31
	// Covers lists the keys that are accepted, or for an audit the open routes. Any other fails the test.
	Covers []string `json:"covers"`
	// MaxRate is the rate that the covered keys must be shown to stay below. Zero accepts any.
	MaxRate float64 `json:"max_rate,omitempty"`
}

// HoldsAt reports whether the last day has not ended yet. Days are those of UTC, so that a laptop and CI agree.
func (a Acceptance) HoldsAt(now time.Time) bool {
	last, err := time.Parse(time.DateOnly, a.Until)
	return err == nil && now.Before(last.AddDate(0, 0, 1))
}

// Terms says for how long and at what rate it holds, as in "until 2027-03-31, below 20%".
func (a Acceptance) Terms() string {
	if a.MaxRate > 0 {
		return fmt.Sprintf("until %s, below %.3g%%", a.Until, 100*a.MaxRate)
	}
	return "until " + a.Until
}

func (a Acceptance) check() error {
	if _, err := time.Parse(time.DateOnly, a.Until); err != nil {
		return fmt.Errorf("the last day %q is not a date; write it as YEAR-MONTH-DAY, such as 2030-03-31", a.Until)
	}
	if !(a.MaxRate >= 0 && a.MaxRate < 1) {
		return fmt.Errorf("the highest accepted rate %v is not between 0 and 1", a.MaxRate)
	}
	if strings.TrimSpace(a.Reason) == "" {
		return errors.New("an accepted risk needs a reason, for whoever reviews it later")
	}
	return nil
}

// Accept makes a test a known risk, or with nil an ordinary test again. Besides what the terms list, it
// covers all that the test is known to do. A renewal keeps what was covered, and at what rate, and adds only what it lists.
func Accept(dir, test string, terms *Acceptance) (Changes, error) {
	if terms != nil {
		if err := terms.check(); err != nil {
			return Changes{}, err
		}
		if now := time.Now().UTC(); !terms.HoldsAt(now) {
			return Changes{}, fmt.Errorf("the last day %s is over, as it is %s in UTC; give a later one", terms.Until, now.Format(time.DateOnly))
		}
	}
	return editTest(dir, test, func(w *writer, e *Test) error {
		switch {
		case terms == nil && e.Acceptance == nil:
			return fmt.Errorf("%s is not accepted, so there is nothing to undo; `reprobe suite list` shows those that are", test)
		case terms == nil:
			e.Acceptance = nil
			return nil
		}
		if e.Audit != nil && terms.MaxRate > 0 {
			return fmt.Errorf("%s is the test of an audit, which has no rate; leave out --max-rate", test)
		}
		before := Acceptance{Covers: e.known()}
		if e.Acceptance != nil {
			before = *e.Acceptance
			w.note("this replaces the acceptance until %s: %s", before.Until, before.Reason)
		}
		e.Acceptance = &Acceptance{terms.Reason, terms.Until, lists.Union(terms.Covers, before.Covers...), cmp.Or(terms.MaxRate, before.MaxRate)}
		return nil
	})
}

// known lists what a test was seen to do when it was written.
func (e Test) known() []string {
	if e.Audit == nil {
		return e.Keys
	}
	var open []string
	for _, route := range e.Audit.Routes {
		if route.WasOpen {
			open = append(open, route.Name)
		}
	}
	return open
}
