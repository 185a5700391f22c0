package export

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Retire takes a test and its Go file out of a suite. No later export brings it back.
func Retire(dir, test, reason string) (Changes, error) {
	return editTest(dir, test, func(w *writer, e *Test) error {
		x := &w.suite.index
		e.RetiredOn, e.RetiredReason = time.Now().UTC().Format(time.DateOnly), reason
		x.Retired = append(x.Retired, *e)
		if x.Tests = slices.DeleteFunc(x.Tests, func(e Test) bool { return e.Name == test }); len(x.Tests) == 0 {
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
		e, _ := w.suite.find(test) // just restored
		if _, err := w.suite.readData(e.Bundle); err != nil {
			w.note("%s cannot run until %s is back, which was deleted when it was retired; restore that from version control, "+
				"or repeat the command that wrote the test", test, w.path(e.Bundle))
		}
		return nil
	})
}

func (s *Suite) restore(test string) bool {
	x := &s.index
	i := slices.IndexFunc(x.Retired, func(r Test) bool { return r.Name == test })
	if i >= 0 {
		x.Retired[i].RetiredOn, x.Retired[i].RetiredReason = "", ""
		x.Tests, x.Retired = append(x.Tests, x.Retired[i]), slices.Delete(x.Retired, i, i+1)
		slices.SortFunc(x.Tests, func(a, b Test) int { return cmp.Compare(a.Name, b.Name) })
	}
	return i >= 0
}

// everNamed lists the tests whose names are taken. A retired test keeps its own.
func (s *Suite) everNamed() []Test { return slices.Concat(s.index.Tests, s.index.Retired) }

func (w *writer) leaveRetired(test string) {
	w.Retired = append(w.Retired, test)
	w.note("%s is retired, so it was not written; `reprobe suite retire --undo` brings it back", test)
}
