package export

import (
	"fmt"
	"slices"
	"time"
)

// retiredEntry is a test that no longer runs. It stays whole, so that a later export knows its finding.
type retiredEntry struct {
	entry
	On     string `json:"retired_on"`
	Reason string `json:"reason,omitempty"`
}

// Retire takes a test and its files out of a suite. No later export brings it back.
func Retire(dir, test, reason string) (Changes, error) {
	return edit(dir, func(w *writer) error {
		e, err := w.suite.entry(test)
		if err != nil {
			return err
		}
		x := &w.suite.index
		x.Retired = append(x.Retired, retiredEntry{*e, time.Now().UTC().Format(time.DateOnly), reason})
		if x.Tests = slices.DeleteFunc(x.Tests, func(e entry) bool { return e.Name == test }); len(x.Tests) == 0 {
			w.note("that was the suite's last test, and `reprobe verify` refuses a suite with none")
		}
		return nil
	})
}

// Unretire lets the next export write a retired test again.
func Unretire(dir, test string) (Changes, error) {
	return edit(dir, func(w *writer) error {
		if !w.suite.forgetRetired(test) {
			return fmt.Errorf("the suite %s has no retired test %q; `reprobe suite list` shows those that it has", dir, test)
		}
		return nil
	})
}

func (s *Suite) forgetRetired(test string) bool {
	before := len(s.index.Retired)
	s.index.Retired = slices.DeleteFunc(s.index.Retired, func(r retiredEntry) bool { return r.Name == test })
	return len(s.index.Retired) < before
}

func (s *Suite) retired() []entry {
	var all []entry
	for _, r := range s.index.Retired {
		all = append(all, r.entry)
	}
	return all
}

// everNamed lists the tests whose names are taken. A retired test keeps its own.
func (s *Suite) everNamed() []entry { return slices.Concat(s.index.Tests, s.retired()) }

func (w *writer) leaveRetired(test string) {
	w.Retired = append(w.Retired, test)
	w.note("%s is retired, so it was not written; `reprobe suite retire --undo` allows it again", test)
}
