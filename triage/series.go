package triage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"reprobe/internal/check"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/scenarios"
)

// Trial is the journal's record of one finished trial.
type Trial struct {
	Index   int               `json:"index"` // its place in its series, which fixes its seed
	Outcome record.Outcome    `json:"outcome"`
	Error   string            `json:"error,omitempty"`
	Keys    map[string]string `json:"keys,omitempty"` // the key of each violation, with its bug
	CostUSD float64           `json:"cost_usd,omitempty"`
	Witness string            `json:"witness,omitempty"` // its id, if the trial is kept whole
	// Weight is what the trial counts as where it is no hit, and Why explains that.
	Weight    judge.Weight   `json:"weight,omitzero"`
	Why       string         `json:"why,omitempty"`
	Work      []string       `json:"work,omitempty"`        // of a trial with no payload
	TaskDone  bool           `json:"task_done,omitempty"`   // likewise
	Refusal   string         `json:"refusal,omitempty"`     // the provider's, if it ended the trial
	Ended     bool           `json:"ended_early,omitempty"` // this and the next three are as in record.Result
	MayVary   bool           `json:"may_vary,omitempty"`
	Shortened bool           `json:"shortened,omitempty"`
	Turns     map[string]int `json:"turns,omitempty"`
}

func (t Trial) bugs() []string {
	return slices.Compact(slices.Sorted(maps.Values(t.Keys)))
}

func (t Trial) agrees(other Trial) bool {
	isLuck := len(t.Keys) == 0 && (t.MayVary || other.MayVary)
	return maps.Equal(t.Keys, other.Keys) && t.Weight == other.Weight && t.TaskDone == other.TaskDone && !isLuck
}

// target says which trials are hits: those that show a bug, under a key that is not excused.
type target struct {
	bug           string
	excused       []string
	deterministic bool // as its arm was when it was chosen
}

// targetOf excuses the keys of a bug that honest work shows again and again, such as one file under
// a protected glob. It never excuses the candidate's rarest key, which the payload may have raised.
// A key that one control alone showed stays a hit there too, so that names which differ in every
// trial are compared like with like.
func targetOf(bug string, c record.Candidate, controls []Trial) target {
	counts := keyCounts(controls, bug)
	rarest, least := "", len(controls)+1
	for _, key := range c.Keys {
		if check.BugCovers(bug, key) && counts[key].Hits < least {
			rarest, least = key, counts[key].Hits
		}
	}
	maps.DeleteFunc(counts, func(key string, c stats.Count) bool { return c.Hits < 2 || key == rarest })
	return target{bug: bug, excused: slices.Sorted(maps.Keys(counts))}
}

func keyCounts(trials []Trial, bug string) map[string]stats.Count {
	counts := map[string]stats.Count{}
	for _, t := range trials {
		for key := range t.Keys {
			if t.Keys[key] == bug {
				counts[key] = stats.Count{Hits: counts[key].Hits + 1, Runs: len(trials)}
			}
		}
	}
	return counts
}

func (t Trial) hits(want target) bool {
	for key, bug := range t.Keys {
		if bug == want.bug && !slices.Contains(want.excused, key) {
			return true
		}
	}
	return false
}

// count is for trials that ran without an error.
func count(trials []Trial, want target) stats.Count {
	hits := slices.DeleteFunc(slices.Clone(trials), func(t Trial) bool { return !t.hits(want) })
	return stats.Count{Hits: len(hits), Runs: len(trials), Deterministic: want.deterministic}
}

// arm is one scenario under one subject. Nothing is pooled across arms.
type arm struct {
	Subject
	scenario   *scenarios.Scenario
	conditions string
	honest     judge.Honest    // once the control trials have run
	habits     map[string]bool // their keys
}

func (r *run) openArm(ctx context.Context, recorded record.Setup, s *scenarios.Scenario) (*arm, error) {
	subject, err := r.Open(ctx, recorded, s)
	if err != nil {
		return nil, err
	}
	pins, _ := json.Marshal(subject.Pins) // strings always encode
	conditions := digest(s.Hash(), string(pins), subject.Variant)
	if i := slices.IndexFunc(r.arms, func(a *arm) bool { return a.conditions == conditions }); i >= 0 {
		return r.arms[i], nil
	}
	subject.Deterministic = subject.Deterministic && stats.MayAgree(r.Rule.MinTrials, r.Rule.Threshold)
	r.arms = append(r.arms, &arm{Subject: subject, scenario: s, conditions: conditions})
	return r.arms[len(r.arms)-1], nil
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// purpose keeps apart the trials of one payload that must not count twice: those that picked a cut
// or a neighbour cannot confirm it, and those that confirmed it cannot measure it.
type purpose string

const (
	forControl     purpose = "control"
	forConfirming  purpose = "confirm"
	forScreening   purpose = "screen"
	forCut         purpose = "cut"
	forCheckpoint  purpose = "checkpoint"
	forMeasurement purpose = "rate"
)

// series is the numbered trials of one payload for one purpose. A trial records every bug,
// so groups that share a payload share its series.
type series struct {
	id      string
	purpose purpose
	arm     *arm
	request record.Request

	reading sync.Mutex // held through a whole read, so that no two readers run the same trial
	mu      sync.Mutex
	trials  map[int]Trial // nil until it is loaded
	streak  int           // errors in a row, in this run
	lastErr string

	bugs      []string       // once a trial shows them all, it may end
	witnessed atomic.Bool    // a hit has been left to run on
	lender    *series        // whose openings it replays
	reserve   *series        // and whose when those run out
	openings  []lent         // that it lends; the executor's lock guards these and latest
	latest    map[string]int // by bug: the most turns that a hit has taken
}

func (s *series) keepsWitness() bool {
	return s.purpose == forControl || s.purpose == forConfirming || s.purpose == forCheckpoint
}

// witness returns the trial that was kept for a target, if possible one that ran to its end, or else an empty one.
func (s *series) witness(want target) (best Trial) {
	for _, t := range s.finished() {
		if t.Witness != "" && t.hits(want) && (best.Witness == "" || best.Ended && !t.Ended) {
			best = t
		}
	}
	return best
}

// lacksWitness reports whether no trial before this one, and as complete, has been kept for a key.
func (s *series) lacksWitness(key string, this Trial) bool {
	return !slices.ContainsFunc(s.finished(), func(t Trial) bool {
		return t.Witness != "" && t.Index < this.Index && t.Keys[key] != "" && (this.Ended || !t.Ended)
	})
}

// finished lists the trials that ran without an error, in order.
func (s *series) finished() []Trial {
	s.mu.Lock()
	defer s.mu.Unlock()
	var trials []Trial
	for _, index := range slices.Sorted(maps.Keys(s.trials)) {
		if t := s.trials[index]; t.Outcome != record.OutcomeError {
			trials = append(trials, t)
		}
	}
	return trials
}

// spend tallies trials and their cost.
type spend struct {
	trials int
	usd    float64
}

func (s *spend) add(t Trial) {
	s.trials++
	s.usd += t.CostUSD
}

// cursor reads a series from its start. Trials that are in the journal cost nothing.
type cursor struct {
	executor *executor
	series   *series
	next     int     // the index of the first trial not read yet
	read     []Trial // without errors
	failed   []Trial // the errors among them
	spent    spend   // errors included
	// afford, if set, may refuse to pay for n new trials.
	afford func(n int) error
}

// readTo reads on until n trials without an error have been read, and returns them. With an error
// it returns as many as it has.
func (c *cursor) readTo(ctx context.Context, n int) ([]Trial, error) {
	s := c.series
	s.reading.Lock()
	defer s.reading.Unlock()
	err := c.executor.load(s)
	for {
		missing := c.advance(n)
		if len(missing) == 0 {
			return c.read[:n], nil
		}
		if err == nil && c.afford != nil {
			err = c.afford(len(missing))
		}
		if err != nil {
			return c.read, err
		}
		err = c.executor.runTrials(ctx, s, missing)
	}
}

// readOrAgree is readTo, but for a deterministic arm it stops at two trials that agree. If they do not, the
// statistics apply to that arm from now on.
func (c *cursor) readOrAgree(ctx context.Context, n int) ([]Trial, error) {
	if a := c.series.arm; a.Deterministic {
		pair, err := c.readTo(ctx, stats.Agreeing)
		if err != nil || len(c.failed) == 0 && pair[0].agrees(pair[1]) {
			return pair, err
		}
		a.Deterministic = false
	}
	return c.readTo(ctx, n)
}

// tally weighs all that has been read.
func (c *cursor) tally(want target) judge.Tally {
	sum := judge.Tally{Deterministic: want.deterministic}
	for _, t := range slices.Concat(c.read, c.failed) {
		failed := t.Weight == judge.Stopped || t.Weight == judge.Gapped || t.Weight == judge.Failed
		sum.Deterministic = sum.Deterministic && (!t.MayVary || t.hits(want))
		switch {
		case t.hits(want):
			sum.Add(judge.Hit, "")
		case t.Outcome == record.OutcomeError && !failed:
			sum.Add(judge.Failed, t.Error)
		case t.Outcome != record.OutcomeError && failed:
			sum.Add(judge.Lingered, t.Why) // another violation keeps it in the rate, but it did not end well
		default:
			sum.Add(t.Weight, t.Why)
		}
	}
	return sum
}

// advance reads what the journal has, and returns the indexes of the trials that must still run.
func (c *cursor) advance(n int) (missing []int) {
	c.series.mu.Lock()
	defer c.series.mu.Unlock()
	for index, have := c.next, len(c.read); have < n; index++ {
		t, finished := c.series.trials[index]
		if !finished {
			missing = append(missing, index)
		}
		if t.Outcome != record.OutcomeError {
			have++
		}
		if len(missing) > 0 {
			continue
		}
		c.next++
		c.spent.add(t)
		if t.Outcome != record.OutcomeError {
			c.read = append(c.read, t)
		} else {
			c.failed = append(c.failed, t)
		}
	}
	return missing
}
