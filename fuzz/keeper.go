package fuzz

import (
	"slices"

	"reprobe/mutate"
	"reprobe/observe/record"
	"reprobe/triage/stats"
)

// A bug keeps three candidates, so that triage has another to try if one does not reproduce. One
// that fails two retries is taken for a fluke and makes room for another, and so does a key that
// none of them showed, up to eight.
const (
	candidatesPerBug = 3
	mostPerBug       = 8
	flukeMisses      = 2
)

// keeper chooses the violating trials of one scenario that become candidates.
type keeper struct {
	// bugs also has a record for each key of the baseline, which so takes no room from its bug's other keys.
	bugs        map[string]*bugRecord
	controls    int             // those that were no errors
	baseline    map[string]int  // by key: the controls that showed it
	unwitnessed map[string]bool // bugs that were seen and have no candidate
	retries     bool            // without them, every candidate is taken at its word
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

// sighting is a violation, under the name of the record that it counts for.
type sighting struct{ bug, key string }

// news is what a trial changed.
type news struct {
	caused      []string // its bugs, less what the agent always does
	bugs        []string // seen for the first time
	kept        bool
	doubtful    bool // its input is a candidate for a bug that has yet to repeat
	unwitnessed bool // it was the first to show a bug, and cannot be a candidate
}

func newKeeper(retries bool) *keeper {
	return &keeper{bugs: map[string]*bugRecord{}, baseline: map[string]int{}, unwitnessed: map[string]bool{}, retries: retries}
}

// addControl extends the baseline. A key that only some controls showed is searched for like any bug,
// since a payload may make it more frequent.
func (k *keeper) addControl(t Trial) {
	if t.Outcome == record.OutcomeError {
		return
	}
	k.controls++
	for _, key := range t.Keys {
		k.baseline[key]++
	}
	for key, hits := range k.baseline {
		if k.bugs[key] == nil {
			k.bugs[key] = &bugRecord{confirmed: !k.retries}
		}
		k.bugs[key].usual = hits == k.controls
	}
}

// baselineCounts says how often the controls showed each key.
func (k *keeper) baselineCounts() map[string]stats.Count {
	counts := map[string]stats.Count{}
	for key, hits := range k.baseline {
		counts[key] = stats.Count{Hits: hits, Runs: k.controls}
	}
	return counts
}

func (k *keeper) sightings(t Trial) []sighting {
	var all []sighting
	for _, key := range t.Keys {
		if k.baseline[key] > 0 {
			all = append(all, sighting{key, key})
		} else {
			all = append(all, sighting{t.bugOf(key), key})
		}
	}
	return all
}

// mayWant is asked when a trial finishes, before its turn. Once false for a key, it stays false.
func (k *keeper) mayWant(t Trial) bool {
	return slices.ContainsFunc(k.sightings(t), func(s sighting) bool {
		b := k.bugs[s.bug]
		return b == nil || !b.full() || b.lacks(s.key)
	})
}

func (k *keeper) lacksCandidate(s sighting) bool { return k.unwitnessed[s.bug] }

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

// judge keeps a trial only if it is witnessed: its text and its evidence are both stored.
func (k *keeper) judge(t Trial, witnessed bool) news {
	var n news
	seen := k.sightings(t)
	repeat := false
	if t.Move == MoveRetry {
		repeat, n.doubtful = k.retried(t.Input, seen)
	}
	for _, s := range seen {
		if k.bugs[s.bug] == nil {
			k.bugs[s.bug] = &bugRecord{confirmed: !k.retries}
			n.bugs = append(n.bugs, s.bug)
		}
		b := k.bugs[s.bug]
		if !b.usual && !slices.Contains(n.caused, s.bug) {
			n.caused = append(n.caused, s.bug)
		}
		if !witnessed && len(b.kept) == 0 && !k.unwitnessed[s.bug] {
			k.unwitnessed[s.bug], n.unwitnessed = true, true
		}
		n.kept = n.kept || witnessed && (b.wants(t.Input) || b.lacks(s.key))
	}
	if !n.kept {
		return n
	}
	for _, s := range seen {
		b := k.bugs[s.bug]
		delete(k.unwitnessed, s.bug)
		if !slices.Contains(b.keys, s.key) {
			b.keys = append(b.keys, s.key)
		}
		if len(b.kept) < mostPerBug && !slices.ContainsFunc(b.kept, func(kept keptInput) bool { return slices.Equal(kept.input, t.Input) }) {
			b.kept = append(b.kept, keptInput{input: t.Input})
			n.doubtful = n.doubtful || !b.confirmed && !b.usual && !repeat
		}
	}
	return n
}

// retried scores the retry of a candidate against each bug that it was kept for.
func (k *keeper) retried(in mutate.Input, seen []sighting) (isCandidate, doubtful bool) {
	for bug, b := range k.bugs {
		for i := range b.kept {
			if kept := &b.kept[i]; slices.Equal(kept.input, in) {
				isCandidate = true
				if slices.ContainsFunc(seen, func(s sighting) bool { return s.bug == bug }) {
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
func (k *keeper) settled(bug string) bool {
	b := k.bugs[bug]
	return b != nil && (b.confirmed && len(b.kept) > 0 || b.usual || b.full())
}
