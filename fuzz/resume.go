package fuzz

import (
	"cmp"
	"fmt"
	"slices"

	"reprobe/internal/record"
)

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
			if len(bug.kept) == 0 && target.corpus.baseline[name] == 0 {
				bugs = append(bugs, target.scenario.Name+"/"+name)
			}
		}
	}
	slices.Sort(bugs)
	return bugs
}
