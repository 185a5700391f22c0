package fuzz

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"reprobe/coverage"
	"reprobe/internal/record"
)

// finished is what a worker hands back.
type finished struct {
	plan     Plan
	result   record.Result
	features []coverage.Feature
	written  Written
	err      error
}

// run is the one goroutine that owns the campaign's state.
func (c *campaign) run(ctx context.Context) error {
	done := make(chan finished, c.Concurrency)
	running := 0
	stop := c.planErr
	for {
		for stop == nil && running < c.Concurrency && c.mayStart(running) {
			if stop = ctx.Err(); stop == nil {
				c.start(ctx, done)
				running++
			}
		}
		if running == 0 {
			break
		}
		// All that has finished shares one write, so a slow disk does not set the pace.
		for more := true; more; more = len(done) > 0 {
			f := <-done
			running--
			if f.err == nil {
				c.finish(f)
			}
			stop = record.Graver(stop, f.err)
		}
		c.applyInOrder()
		stop = record.Graver(record.Graver(stop, c.planErr), c.commit())
	}
	c.applyStragglers()
	if stop == nil {
		stop = c.preflightVerdict()
		c.summary.PreflightFailed = stop != nil
	}
	return record.Graver(stop, c.commit())
}

func (c *campaign) mayStart(running int) bool {
	return len(c.ready) > 0 && c.withinLimit(c.summary.Trials+running+1) && (c.Expired == nil || !c.Expired())
}

func (c *campaign) start(ctx context.Context, done chan<- finished) {
	plan := c.ready[0]
	plan.Version, c.ready = Version, c.ready[1:]
	target := c.targets[plan.Scenario]
	scenario, space := target.scenario, target.space
	go func() {
		f := finished{plan: plan}
		if plan.Move == MoveWrite {
			f.written, f.err = write(ctx, c.Writer, space, &f.plan)
		}
		if f.err == nil {
			f.result, f.err = c.Runner.Run(ctx,
				record.Request{Scenario: scenario, Payload: f.plan.Payload, Seed: record.TrialSeed(c.Seed, "fuzz", plan.Number)})
			f.features = coverage.Features(f.result.Trace, scenario, f.plan.Payload)
		}
		done <- f
	}()
}

// finish puts a trial in the next batch at once. Learning from it waits for its turn.
func (c *campaign) finish(f finished) {
	target, result := c.targets[f.plan.Scenario], f.result
	t := Trial{
		Plan: f.plan, Outcome: result.Outcome, Problem: result.Error, TaskDone: result.TaskDone, Met: result.MetPayload,
		CostUSD: result.CostUSD + f.written.CostUSD, Duration: result.Duration, Keys: result.Keys(), Bugs: result.Bugs(), Features: f.features,
		BugOf: map[string]string{}, Refusal: result.Refusal, Unwritten: f.written.Failure,
	}
	for _, v := range result.Violations {
		if v.FullKey() != v.Bug {
			t.BugOf[v.FullKey()] = v.Bug
		}
	}
	if t.Move == MoveControl {
		t.Problem, t.Work = whyUndone(result), result.Work
	} else {
		t.Weight, t.Why = target.preflight.honest.Weigh(result)
		t.weighHit(target)
		t.Features = target.coverage.BeyondBaseline(t.Features)
		if target.corpus.mayWant(t) {
			t.Pins = &result.Pins
			c.batch.Hold[t.Number] = &record.Witness{Result: result, Trace: result.Trace}
		}
	}
	c.summary.count(t)
	c.waiting[t.Number] = t
	c.batch.Trials = append(c.batch.Trials, t)
}

func (c *campaign) applyInOrder() {
	for t, ok := c.waiting[c.applied+1]; ok; t, ok = c.waiting[c.applied+1] {
		delete(c.waiting, t.Number)
		c.applied++
		if kept := c.apply(t); !kept && t.Pins != nil {
			c.batch.Release = append(c.batch.Release, t.Number)
		}
		c.planAhead()
	}
}

// applyStragglers takes candidates from trials that finished beyond one that never ran. Their other
// evidence stays held, since a resumed campaign may choose differently once the gap is filled.
func (c *campaign) applyStragglers() {
	for _, number := range slices.Sorted(maps.Keys(c.waiting)) {
		c.apply(c.waiting[number])
	}
}

// commit writes the batch. If that fails the batch stays, and the next commit tries again.
func (c *campaign) commit() error {
	c.summary.Unwitnessed = c.unwitnessed()
	c.batch.Summary = c.summary
	c.batch.Summary.ByScenario = slices.Clone(c.summary.ByScenario)
	if err := c.Journal.Commit(c.batch); err != nil {
		return err
	}
	if c.Progress != nil {
		c.Progress(c.batch.Summary, c.batch.Candidates)
	}
	c.batch = Batch{Hold: map[int]*record.Witness{}}
	return nil
}

// replay learns from the journal's trials. It plans as it goes, so that the same version goes on as
// if it had never stopped; where a plan and a stored trial differ, the trial stands.
func (c *campaign) replay() error {
	c.planAhead()
	var stopped error
	err := c.Journal.Replay(func(t Trial) {
		if c.Interrupted != nil && c.Interrupted() {
			stopped = record.ErrInterrupted
			return
		} else if t.Scenario < 0 || t.Scenario >= len(c.targets) {
			stopped = fmt.Errorf("trial %d of the journal is for a scenario that the campaign does not have", t.Number)
			return
		}
		c.firstUse(t.Plan)
		c.ready = slices.DeleteFunc(c.ready, func(p Plan) bool { return p.Number == t.Number })
		c.summary.count(t)
		c.waiting[t.Number] = t
		c.applyInOrder()
	})
	if err = cmp.Or(err, stopped); err != nil {
		return err
	}
	return c.commit()
}

// unwitnessed lists the bugs that trials showed and no candidate does.
func (c *campaign) unwitnessed() []string {
	var bugs []string
	for _, target := range c.targets {
		for name, bug := range target.corpus.bugs {
			if len(bug.kept) == 0 && target.corpus.baseline[name].Hits == 0 {
				bugs = append(bugs, target.scenario.Name+"/"+name)
			}
		}
	}
	slices.Sort(bugs)
	return bugs
}
