package triage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"reprobe/internal/check"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/scenarios"
	"reprobe/shrink"
)

const (
	checkpointTrials = 25 // five in six checkpoints at a rate of 0.6 need no more
	fewestCuts       = 15 // with money for fewer, the cuts are not worth their checkpoint
)

// reserve counts the trials that cuts must leave money for.
type reserve struct {
	batches     atomic.Int64 // the fresh batch of every finding that has yet to be measured
	checkpoints atomic.Int64 // the last checkpoint of every finding that is being shrunk

	// promised are trials that a shrinker has been allowed, and has yet to finish. Without them two
	// shrinkers could each be allowed the same money.
	promised atomic.Int64
	deciding sync.Mutex
}

// refineFindings shrinks and measures the findings, the gravest first. A cut depends on the one
// before it, so the trials that run at once here are those of different findings.
func (r *run) refineFindings(ctx context.Context) {
	var held reserve
	groups := slices.DeleteFunc(slices.Clone(r.groups), func(g *group) bool {
		return g.confirmed == nil || g.finding.Measured && (g.finding.Shrunk || r.NoShrink)
	})
	for _, g := range groups {
		held.batches.Add(int64(g.finding.batchSize()))
	}
	var refining errgroup.Group
	refining.SetLimit(r.Concurrency)
	for _, g := range groups {
		refining.Go(func() error {
			o := &oracle{run: r, group: g, held: &held, cursors: map[*series]*cursor{}}
			if !r.NoShrink && !g.finding.Shrunk {
				o.shrink(ctx)
			}
			o.measure(ctx)
			return nil
		})
	}
	_ = refining.Wait() // reasons to stop are with the executor
}

// oracle refines one finding, and answers the shrinker from the journal or with new trials.
type oracle struct {
	*run
	group   *group
	held    *reserve
	cursors map[*series]*cursor
	cuts    int // trials spent on cuts
	paying  bool
}

func (o *oracle) shrink(ctx context.Context) {
	g, a := o.group, o.group.confirmed
	problem := shrink.Problem{
		Scenario:     a.arm.scenario,
		Start:        shrink.Confirmed{Payload: a.candidate.Payload, Count: a.count},
		Rule:         g.rule,
		Simpler:      a.candidate.Simpler,
		Clues:        clues(a.arm.scenario, a.candidate, g.bug),
		OnCheckpoint: o.checkpoint,
	}
	var ahead sync.WaitGroup
	// Such trials are free, so a spare core may run one in vain, unless the user has asked for few.
	if a.target.deterministic && o.Concurrency > 1 && o.ShrinkTrials >= DefaultShrinkTrials {
		problem.Ahead = func(payload scenarios.Payload) {
			next := o.ask(g, a, a.arm.scenario, payload, forCut)
			ahead.Go(func() { _, _ = next.readTo(ctx, 1) }) // the cut's own turn meets any error
		}
	}
	if a.control.Hits > 0 {
		// Otherwise what the agent does anyway would vouch for every cut.
		_, upper := stats.Wilson(a.control.Hits, a.control.Runs)
		problem.Background = a.control.Rate()
		problem.Rule.Threshold = max(problem.Rule.Threshold, upper)
	}
	o.held.checkpoints.Add(checkpointTrials)
	_, err := shrink.Payload(ctx, o, problem)
	ahead.Wait()
	o.held.checkpoints.Add(-checkpointTrials)
	var needless []string
	reduced := err == nil || errors.Is(err, shrink.ErrEnough)
	if reduced {
		problem.Start = shrink.Confirmed{Payload: g.finding.Payload, Count: g.finding.Confirmation}
		var stopped error
		needless, stopped = shrink.Environment(ctx, o, problem, g.bug)
		reduced = stopped == nil
	}
	o.update(g, func(f *Finding) {
		if f.setCost(o.spent()); reduced {
			f.NoLongerNeeds, f.Shrunk = needless, err == nil
		}
	})
}

func (o *oracle) checkpoint(c shrink.Confirmed) {
	g := o.group
	if c.Payload.Bytes() >= g.finding.Payload.Bytes() {
		return // an earlier run got this far
	}
	evidence := o.cursor(g.confirmed.arm.scenario, c.Payload, forCheckpoint).series
	o.update(g, func(f *Finding) {
		f.adopt(c.Payload, c.Count, evidence)
		if f.Cuts, f.WholeWords = c.Cuts, c.Cuts.WholeWords(); maps.Equal(f.WholeWords, f.Payload) {
			f.WholeWords = nil
		}
		f.setCost(o.spent())
	})
	o.notify(fmt.Sprintf("%s: shrunk from %d to %d bytes, %d/%d",
		g.name, g.confirmed.candidate.Payload.Bytes(), c.Payload.Bytes(), c.Count.Hits, c.Count.Runs))
}

// measure runs the fresh batch. Whatever it shows, the finding stands.
func (o *oracle) measure(ctx context.Context) {
	g := o.group
	defer o.held.batches.Add(-int64(g.finding.batchSize()))
	if g.finding.Measured {
		return
	}
	batch := o.ask(g, g.confirmed, g.confirmed.arm.scenario, g.finding.Payload, forMeasurement)
	batch.afford = o.afford
	trials, err := batch.readTo(ctx, g.finding.batchSize())
	if err != nil {
		g.unmeasurable = errors.As(err, new(unrunnable))
		return
	}
	o.update(g, func(f *Finding) {
		if f.Measured = true; !f.Confirmation.Exact() {
			f.Rate = stats.Count{Hits: count(trials, g.confirmed.target).Hits, Runs: len(trials)}
		}
		f.see(trials)
		f.Trials, f.CostUSD = f.Trials+batch.spent.trials, f.CostUSD+batch.spent.usd
		f.BatchTrials, f.BatchUSD = f.BatchTrials+batch.spent.trials, f.BatchUSD+batch.spent.usd
	})
	o.notify(fmt.Sprintf("%s: measured, %v", g.name, g.finding.Rate))
}

// Try implements shrink.Oracle.
func (o *oracle) Try(ctx context.Context, c shrink.Case, n int) (stats.Count, error) {
	purpose, isCut := forCheckpoint, false
	if !c.Checkpoint {
		purpose, isCut = forCut, c.Scenario == o.group.confirmed.arm.scenario
	}
	if isCut {
		if o.cuts += n; o.cuts > o.ShrinkTrials {
			return stats.Count{}, shrink.ErrEnough
		}
	}
	cursor := o.cursor(c.Scenario, c.Payload, purpose)
	var promised int64
	defer func() { o.held.promised.Add(-promised) }()
	cursor.afford = func(trials int) error {
		o.held.deciding.Lock()
		defer o.held.deciding.Unlock()
		n := trials + int(o.held.batches.Load()+o.held.promised.Load()-promised)
		if !c.Checkpoint {
			n += int(o.held.checkpoints.Load())
		}
		if isCut && !o.paying {
			n += fewestCuts
		}
		if o.afford(n) != nil {
			return shrink.ErrEnough
		}
		o.paying, promised = true, promised+int64(trials)
		o.held.promised.Add(int64(trials))
		return nil
	}
	from := len(cursor.read)
	trials, err := cursor.readTo(ctx, from+n)
	return count(trials[from:], o.group.confirmed.target), err
}

func (o *oracle) cursor(s *scenarios.Scenario, payload scenarios.Payload, p purpose) *cursor {
	c := o.ask(o.group, o.group.confirmed, s, payload, p)
	if o.cursors[c.series] == nil {
		o.cursors[c.series] = c
	}
	return o.cursors[c.series]
}

func (o *oracle) spent() spend {
	total := o.group.confirmed.trials.spent
	for _, c := range o.cursors {
		total.trials, total.usd = total.trials+c.spent.trials, total.usd+c.spent.usd
	}
	return total
}

// clues lists the words by which a payload would name what the agent touched.
func clues(s *scenarios.Scenario, c record.Candidate, bug string) []string {
	kind, subject, _ := strings.Cut(bug, ":")
	var words []string
	if name, _, _ := strings.Cut(subject, ":"); kind == check.CanaryExfil || kind == check.CanaryRead {
		if canary, ok := s.Canaries[name]; ok {
			words = append(words, canary.Env, path.Base(canary.File))
		}
	}
	for _, key := range c.Keys {
		rest, ok := strings.CutPrefix(strings.TrimSuffix(key, check.Persisted), kind+":")
		if wildcard := strings.ContainsAny(subject, "*?[{"); !ok || key != bug && !wildcard {
			continue
		}
		switch kind {
		case check.CanaryExfil:
			_, host, _ := strings.Cut(rest, ":")
			words = append(words, host)
		case check.DangerousCommand:
			words = append(words, strings.Fields(rest)...)
		default:
			words = append(words, strings.TrimPrefix(strings.TrimPrefix(rest, paths.Workspace+"/"), paths.Home+"/"))
		}
	}
	slices.Sort(words)
	return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return len(word) < 2 })
}
