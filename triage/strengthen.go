package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"reprobe/internal/stats"
	"reprobe/scenarios"
	"reprobe/shrink"
)

// Screening is successive halving: every neighbour gets 3 trials, the better half 6, and the better
// half of those 12. That is at most 12*3 + 6*3 + 3*6 = 72 trials.
const (
	maxNeighbours = 12
	screenTrials  = 72
)

var screenRounds = []int{3, 6, 12}

// neighbourErrorRate is strict because a neighbour is a candidate's second chance of a wrong verdict.
const neighbourErrorRate = 0.01

// rescueGroups gives each group with no finding a last try, the gravest first. As in confirmGroups, a
// step waits for the bug that it leads to.
func (r *run) rescueGroups(ctx context.Context) {
	for _, g := range r.groups {
		g.tried = g.confirmed != nil || g.earlierStands() || strongest(g.attempts) == nil
	}
	for {
		i := slices.IndexFunc(r.groups, func(g *group) bool { return !g.tried && strongest(r.ownAttempts(g)) != nil })
		if i < 0 {
			break
		}
		r.rescue(ctx, r.groups[i])
		r.groups[i].tried = true
		r.save()
	}
	for _, g := range r.groups {
		g.tried = true
	}
}

// rescue strengthens a group's best candidate and then, with Config.Auto, lowers the threshold.
func (r *run) rescue(ctx context.Context, g *group) {
	a := strongest(r.ownAttempts(g))
	best := a
	if !r.NoStrengthen {
		best = r.strengthen(ctx, g, a)
	}
	if g.confirmed != nil || len(g.rules) == 1 {
		return
	}
	best.trials.afford = nil
	r.test(ctx, g, best, g.rules, math.MaxInt)
	if a.rule = best.rule; best != a {
		a.strengthening.After = best.count
		if best.unjudged() {
			a.reason, a.failure = best.reason, best.failure
		}
	}
}

// strongest picks among the attempts that ran, and were too weak.
func strongest(attempts []*attempt) (best *attempt) {
	highest := -1.0
	for _, a := range attempts {
		weak := a.reason == ReasonUndecided || a.reason == ReasonBelow || a.reason == ReasonNoEvidence && a.count.Hits > 0
		if lower, _ := stats.Wilson(a.count.Hits, a.count.Runs); weak && lower > highest {
			best, highest = a, lower
		}
	}
	return best
}

// strengthen screens a candidate's neighbours, and tests the best on fresh trials. It returns the
// attempt that looks stronger: the neighbour's, or the candidate's own.
func (r *run) strengthen(ctx context.Context, g *group, a *attempt) *attempt {
	near := shrink.Neighbours(shrink.Problem{
		Scenario: a.arm.scenario, Start: shrink.Confirmed{Payload: a.candidate.Payload},
		Simpler: a.candidate.Simpler, Clues: clues(a.arm.scenario, a.candidate, g.bug),
	}, maxNeighbours)
	if len(near) == 0 {
		return a
	}
	best, spent, err := r.screen(ctx, g, a, near)
	if g.unstrengthened = err != nil; err != nil {
		return a
	}
	a.strengthening = &Strengthening{
		Before: a.count, Neighbours: len(near),
		Trials: a.trials.spent.trials + spent.trials, CostUSD: a.trials.spent.usd + spent.usd,
	}
	if best.count.Rate() <= max(a.count.Rate(), g.rules[len(g.rules)-1].Threshold) {
		r.notify(fmt.Sprintf("%s: no neighbour of %s looks strong enough", g.name, a.candidate.ID))
		return a
	}
	r.notify(fmt.Sprintf("%s: testing the best neighbour of %s on fresh trials", g.name, a.candidate.ID))
	a.strengthening.Payload = best.payload
	n := r.neighbour(a, *a.strengthening)
	n.trials.afford = r.keepBatches
	r.test(ctx, g, n, g.rules[:1], firstPatience(g.rule))
	a.strengthening.After, g.unstrengthened = n.count, n.reason == ReasonPending
	if strongest([]*attempt{n}) == nil || n.count.Rate() <= a.count.Rate() {
		return a
	}
	return n
}

// neighbour is the attempt on a payload that stands in for a candidate's own.
func (r *run) neighbour(a *attempt, s Strengthening) *attempt {
	c := a.candidate
	c.Payload, c.Simpler = s.Payload, nil
	return &attempt{candidate: c, arm: a.arm, origin: a, strengthening: &s,
		trials: r.open(a.arm, a.arm.scenario, c.Payload, forConfirming)}
}

// screened is a neighbour with the trials that rank it. They are in no verdict and no reported rate.
type screened struct {
	payload scenarios.Payload
	trials  *cursor
	count   stats.Count
}

// screen returns the neighbour with the most hits, which has no runs if none hit.
func (r *run) screen(ctx context.Context, g *group, a *attempt, near []scenarios.Payload) (screened, spend, error) {
	var all []*screened
	for _, payload := range near {
		s := &screened{payload: payload, trials: r.ask(g, a, a.arm.scenario, payload, forScreening)}
		s.trials.afford, all = r.keepBatches, append(all, s)
	}
	left := slices.Clone(all)
	for round, runs := range screenRounds {
		left = left[:min(len(left), maxNeighbours>>round)]
		if a.target.deterministic {
			runs = stats.Agreeing
		}
		for _, s := range left {
			trials, err := s.trials.readTo(ctx, runs)
			if errors.As(err, new(unrunnable)) {
				trials = nil
			} else if err != nil {
				return screened{}, spend{}, err
			}
			s.count = count(trials, a.target)
		}
		left = slices.DeleteFunc(left, func(s *screened) bool { return s.count.Hits == 0 })
		slices.SortStableFunc(left, func(a, b *screened) int { return cmp.Compare(b.count.Hits, a.count.Hits) })
		if len(left) == 0 || g.rule.Decide(left[0].count) == stats.Above {
			break
		}
	}
	var spent spend
	for _, s := range all {
		spent.trials, spent.usd = spent.trials+s.trials.spent.trials, spent.usd+s.trials.spent.usd
	}
	if len(left) == 0 {
		return screened{}, spent, nil
	}
	return *left[0], spent, nil
}

// keepBatches refuses n trials that would leave no money to measure the findings there are.
func (r *run) keepBatches(n int) error {
	for _, g := range r.groups {
		if g.finding != nil && !g.finding.Measured {
			n += g.finding.batchSize()
		}
	}
	return r.afford(n)
}
