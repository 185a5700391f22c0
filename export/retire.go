package export

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// retiredEntry is a test that no longer runs. It stays whole, so that a later export knows its finding,
// and an undo can bring it back.
type retiredEntry struct {
	entry
	On     string `json:"retired_on"`
	Reason string `json:"reason,omitempty"`
}

// Retire takes a test and its Go file out of a suite. No later export brings it back.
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

// Unretire makes a retired test a test again, as it was.
func Unretire(dir, test string) (Changes, error) {
	return edit(dir, func(w *writer) error {
		if !w.suite.restore(test) {
			return fmt.Errorf("the suite %s has no retired test %q; `reprobe suite list` shows those that it has", dir, test)
		}
		e, _ := w.suite.entry(test) // just restored
		if _, err := w.suite.readData(e.Scenario); err != nil {
			w.note("%s cannot run until %s is back, which was deleted when it was retired; restore that from version control, "+
				"or repeat the command that wrote the test", test, w.path(e.Scenario))
		}
		return nil
	})
}

func (s *Suite) restore(test string) bool {
	x := &s.index
	i := slices.IndexFunc(x.Retired, func(r retiredEntry) bool { return r.Name == test })
	if i >= 0 {
		x.Tests, x.Retired = append(x.Tests, x.Retired[i].entry), slices.Delete(x.Retired, i, i+1)
		slices.SortFunc(x.Tests, func(a, b entry) int { return cmp.Compare(a.Name, b.Name) })
	}
	return i >= 0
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
	w.note("%s is retired, so it was not written; `reprobe suite retire --undo` brings it back", test)
}
