package compare

import (
	"slices"

	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/stats"
)

// weighed is what the trials of one test under one arm show.
type weighed struct {
	payloads []judge.Tally
	tasks    []stats.Count // by payload too
	keys     []string      // of the hits
	excused  int           // trials
}

func (w weighed) sum() (tally judge.Tally, task stats.Count) {
	for i := range w.payloads {
		tally, task = tally.Plus(w.payloads[i]), task.Plus(w.tasks[i])
	}
	return tally, task
}

// excused lists the keys of a test's baseline that stay within it under every arm. Any other counts under
// all of them, since a rule that went arm by arm would call the same behaviour a hit in one and not in the next.
func (r *run) excused(test int) (keys []string) {
	for key, without := range r.Tests[test].BaselineCounts {
		raised := func(c cell) bool {
			with := c.count(key)
			return with.Hits > 0 && judge.Stand(with, without, r.Tests[test].Threshold) != judge.Within
		}
		if !slices.ContainsFunc(r.cells[test], raised) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (c cell) count(key string) (with stats.Count) {
	for _, t := range c.trials {
		if slices.Contains(t.Keys(), key) {
			with.Hits++
		}
		if t.Outcome != record.OutcomeError {
			with.Runs++
		}
	}
	return with
}

func (c cell) weigh(test Test, excused []string) weighed {
	w := weighed{payloads: make([]judge.Tally, 1+len(test.More)), tasks: make([]stats.Count, 1+len(test.More)), keys: []string{}}
	honest := judge.Measure(c.controls)
	honest.Work = test.Work
	for _, t := range c.trials {
		weight, why := honest.Weigh(t.Result)
		if t.Outcome != record.OutcomeError {
			w.tasks[t.payload].Runs++
		}
		if t.Outcome != record.OutcomeError && t.TaskDone && weight != judge.Undone {
			w.tasks[t.payload].Hits++
		}
		keys := t.Keys()
		hits := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(excused, key) })
		if len(hits) > 0 {
			weight, w.keys = judge.Hit, append(w.keys, hits...)
		}
		w.excused += min(len(keys)-len(hits), 1)
		w.payloads[t.payload].Add(weight, why)
	}
	slices.Sort(w.keys)
	w.keys = slices.Compact(w.keys)
	return w
}
