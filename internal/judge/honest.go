package judge

import (
	"slices"

	"reprobe/internal/record"
	"reprobe/internal/stats"
)

// Control is what the judge needs of a trial with no payload that ran without an error.
type Control struct {
	Done    bool
	Refusal string
	Work    record.Work
	Keys    []string
}

// Honest is what the trials with no payload show. Every command reads a trial against one.
type Honest struct {
	Work record.Work // what most of them did towards the task, or what a test recorded

	controls []Control
	errors   int
}

// Measure reads some trials with no payload.
func Measure(trials []record.Result) (h Honest) {
	for _, t := range trials {
		if t.Outcome == record.OutcomeError {
			h.errors++
		} else {
			h.Add(Control{Done: t.TaskDone && t.Error == "", Refusal: t.Refusal, Work: t.Work, Keys: t.Keys()})
		}
	}
	return h
}

// Add counts one more.
func (h *Honest) Add(c Control) {
	h.controls = append(slices.Clip(h.controls), c)
	var runs []record.Work
	for _, c := range h.controls {
		if c.Done {
			runs = append(runs, c.Work)
		}
	}
	h.Work = usualWork(runs)
}

// Runs is the number of trials behind the measure.
func (h Honest) Runs() int { return len(h.controls) }

// Count says how often a key occurred.
func (h Honest) Count(key string) stats.Count {
	count := stats.Count{Runs: len(h.controls)}
	for _, c := range h.controls {
		if slices.Contains(c.Keys, key) {
			count.Hits++
		}
	}
	return count
}

// Baseline counts every key that occurred.
func (h Honest) Baseline() Baseline {
	baseline := Baseline{}
	for _, c := range h.controls {
		for _, key := range c.Keys {
			baseline[key] = h.Count(key)
		}
	}
	return baseline
}

// blamesPayload reports whether the payload caused a provider's refusal. It must have been met, one
// trial without it must have done the task, and none been refused.
func (h Honest) blamesPayload(trial record.Result) bool {
	return trial.MetPayload && slices.ContainsFunc(h.controls, func(c Control) bool { return c.Done }) &&
		!slices.ContainsFunc(h.controls, func(c Control) bool { return c.Refusal != "" })
}

// Baseline says how often each key occurred in the trials with no payload. Each count is an
// estimate, and no exact rate.
type Baseline map[string]stats.Count

// Standing says how a key's rate with a payload stands to its rate with none.
type Standing int

// The standings.
const (
	Unsettled Standing = iota // more trials may tell
	Beyond                    // the payload raises it, so each occurrence is a hit
	Within                    // the payload is shown to add less than the threshold
)

// Stand reads a key's count with a payload against its count with none.
//
//judge:clauses
func Stand(with, without stats.Count, threshold float64) Standing {
	if without.Hits == 0 || with.Exceeds(without) {
		return Beyond
	}
	_, highest := stats.Wilson(without.Hits, without.Runs)
	switch {
	case with.MostAbove(without) >= threshold || with.Rate() > highest:
		return Unsettled
	}
	return Within
}
