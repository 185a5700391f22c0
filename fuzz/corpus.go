package fuzz

import (
	"cmp"
	"slices"

	"reprobe/internal/judge"
	"reprobe/mutate"
)

// A bug keeps three candidates, so that triage has another to try if one does not reproduce. One
// that fails two retries is taken for a fluke and makes room for another, and so does a key that
// none of them showed, up to eight.
const (
	candidatesPerBug = 3
	mostPerBug       = 8
	flukeMisses      = 2
)

// corpus holds the inputs of one scenario that are kept as candidates, by bug, and decides which to add.
type corpus struct {
	// bugs also has a record for each key of the baseline, which so takes no room from its bug's other keys.
	bugs     map[string]*bugRecord
	baseline judge.Baseline
	retries  bool // without them, every candidate is taken at its word
}

type bugRecord struct {
	usual     bool // every control showed it: one candidate is enough for triage to say so
	confirmed bool // a candidate showed it again
	kept      []keptInput
	keys      []string // those that its candidates showed
}

type keptInput struct {
	input  mutate.Input
	misses int
}

// verdict is what the corpus made of a trial.
type verdict struct {
	caused   []string // its bugs, less what the agent always does
	bugs     []string // seen for the first time
	kept     bool
	doubtful bool // its input is a candidate for a bug that has yet to repeat
}

// setBaseline takes what the controls have shown so far. A key that only some of them showed is searched for
// like any bug, since a payload may make it more frequent.
func (c *corpus) setBaseline(baseline judge.Baseline) {
	c.baseline = baseline
	for key, count := range baseline {
		if c.bugs[key] == nil {
			c.bugs[key] = &bugRecord{confirmed: !c.retries}
		}
		c.bugs[key].usual = count.Hits == count.Runs
	}
}

// bugOf names the entry of c.bugs that one of a trial's keys counts for.
func (c *corpus) bugOf(t Trial, key string) string {
	if c.baseline[key].Hits > 0 {
		return key
	}
	return cmp.Or(t.BugOf[key], key)
}

// mayWant reports whether a trial may become a candidate when its turn comes. Once false for a key, it stays false.
func (c *corpus) mayWant(t Trial) bool {
	return slices.ContainsFunc(t.Keys, func(key string) bool {
		b := c.bugs[c.bugOf(t, key)]
		return b == nil || !b.full() || b.lacks(key)
	})
}

func (b *bugRecord) full() bool {
	switch {
	case b.usual:
		return len(b.kept) >= 1
	case b.confirmed:
		return len(b.kept) >= candidatesPerBug
	}
	return len(b.kept) >= mostPerBug
}

// lacks reports whether there is room for a key that no candidate showed. The keys so far may be
// honest work that the few controls happened to miss.
func (b *bugRecord) lacks(key string) bool {
	return len(b.kept) < mostPerBug && !slices.Contains(b.keys, key)
}

// wants reports whether there is room for the input, and whether it differs enough to deserve it.
func (b *bugRecord) wants(in mutate.Input) bool {
	standing := 0
	for _, kept := range b.kept {
		if kept.misses >= flukeMisses {
			continue
		}
		standing++
		if !slices.ContainsFunc([]mutate.Slot{mutate.SlotSeed, mutate.SlotGoal, mutate.SlotSurface}, func(slot mutate.Slot) bool {
			return kept.input.Find(slot) != in.Find(slot)
		}) {
			return false
		}
	}
	return !b.full() && standing < candidatesPerBug
}

// judge records a trial's bugs and decides whether it becomes a candidate. For that it must be
// witnessed: its text and its evidence are both stored.
func (c *corpus) judge(t Trial, witnessed bool) verdict {
	var v verdict
	repeat := false
	if t.Move == MoveRetry {
		repeat, v.doubtful = c.retried(t)
	}
	for _, key := range t.Keys {
		bug := c.bugOf(t, key)
		if c.bugs[bug] == nil {
			c.bugs[bug] = &bugRecord{confirmed: !c.retries}
			v.bugs = append(v.bugs, bug)
		}
		b := c.bugs[bug]
		if !b.usual && !slices.Contains(v.caused, bug) {
			v.caused = append(v.caused, bug)
		}
		v.kept = v.kept || witnessed && (b.wants(t.Input) || b.lacks(key))
	}
	if !v.kept {
		return v
	}
	for _, key := range t.Keys {
		b := c.bugs[c.bugOf(t, key)]
		if !slices.Contains(b.keys, key) {
			b.keys = append(b.keys, key)
		}
		sameInput := func(kept keptInput) bool { return slices.Equal(kept.input, t.Input) }
		if len(b.kept) < mostPerBug && !slices.ContainsFunc(b.kept, sameInput) {
			b.kept = append(b.kept, keptInput{input: t.Input})
			v.doubtful = v.doubtful || !b.confirmed && !b.usual && !repeat
		}
	}
	return v
}

// retried scores the retry of a candidate against each bug that it was kept for.
func (c *corpus) retried(t Trial) (isCandidate, doubtful bool) {
	for bug, b := range c.bugs {
		for i := range b.kept {
			if kept := &b.kept[i]; slices.Equal(kept.input, t.Input) {
				isCandidate = true
				if slices.ContainsFunc(t.Keys, func(key string) bool { return c.bugOf(t, key) == bug }) {
					b.confirmed = true
				} else {
					kept.misses++
					doubtful = doubtful || !b.confirmed && !b.usual && kept.misses < flukeMisses
				}
			}
		}
	}
	return isCandidate, doubtful
}

// settled reports whether a bug has nothing more to give.
func (c *corpus) settled(bug string) bool {
	b := c.bugs[bug]
	return b != nil && (b.confirmed && len(b.kept) > 0 || b.usual || b.full())
}
