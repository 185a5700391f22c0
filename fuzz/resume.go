package fuzz

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"reprobe/internal/judge"
	"reprobe/internal/record"
)

// replay learns from the journal's trials. It plans as it goes, so that the same version goes on as
// if it had never stopped; where a plan and a stored trial differ, the trial stands.
func (c *campaign) replay(ctx context.Context) error {
	c.planAhead(ctx)
	var damage error
	err := c.Journal.Replay(func(t Trial) {
		if t.Scenario < 0 || t.Scenario >= len(c.targets) {
			damage = fmt.Errorf("trial %d of the journal is for a scenario that the campaign does not have", t.Number)
			return
		}
		if t.Version == 0 && t.Move != MoveControl {
			c.upgrade(&t)
		}
		c.firstUse(t.Plan)
		c.ready = slices.DeleteFunc(c.ready, func(p Plan) bool { return p.Number == t.Number })
		c.summary.count(t)
		c.waiting[t.Number] = t
		c.applyInOrder(ctx)
	})
	if err = cmp.Or(err, damage); err != nil {
		return err
	}
	return c.commit()
}

// upgrade gives a trial of version 1 a weight, and the text of its candidate if it has one.
func (c *campaign) upgrade(t *Trial) {
	// That version did not record whether the payload may have caused an error, so any may have.
	t.Weight, t.Why = judge.Honest{}.Weigh(record.Result{
		Outcome: t.Outcome, Error: t.Problem, CutShort: t.Problem, TaskDone: t.TaskDone, MetPayload: t.Met,
	})
	if t.Pins != nil || len(t.Keys) == 0 {
		return
	}
	scenario := c.targets[t.Scenario].scenario.Name
	for _, candidate := range c.Candidates {
		if candidate.FirstTrial == t.Number && candidate.Scenario == scenario && slices.Equal(candidate.Keys, t.Keys) {
			t.Payload = candidate.Payload
		}
	}
}

// orRerun gives a plan's place to a stored trial whose bug still has no candidate. What is left of its
// parts makes a new payload, which must show the bug itself.
func (c *campaign) orRerun(plan Plan) Plan {
	for len(c.reruns) > 0 && plan.Move != MoveControl && plan.Move != MoveRetry {
		t := c.reruns[0]
		c.reruns = c.reruns[1:]
		target := c.targets[t.Scenario]
		if !slices.ContainsFunc(target.corpus.violations(t), target.corpus.lacksCandidate) {
			continue
		}
		if t.Payload == nil {
			t.Input = target.space.Grow(target.space.Known(t.Input), 0, c.random(plan.Number))
			t.Payload = target.space.Render(t.Input)
		}
		if target.scenario.CheckPayload(t.Payload) == nil {
			return Plan{Number: plan.Number, Scenario: t.Scenario, Move: MoveRetry, Input: t.Input, Payload: t.Payload}
		}
	}
	return plan
}

func (c *campaign) unwitnessed() []string {
	var bugs []string
	for _, target := range c.targets {
		for bug := range target.corpus.unwitnessed {
			bugs = append(bugs, target.scenario.Name+"/"+bug)
		}
	}
	slices.Sort(bugs)
	return bugs
}
