package triage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"reprobe/internal/evidence"
	"reprobe/triage/stats"
)

// confirmGroups tests the groups in waves. A bug that is only a step towards a graver one (see
// stepTowards) waits for a later wave, and is tested only if the graver one is not confirmed.
func (r *run) confirmGroups(ctx context.Context) {
	for {
		wave := map[*group][]*attempt{}
		for _, g := range r.groups {
			if attempts := r.ownAttempts(g); !g.tried && len(attempts) > 0 {
				wave[g] = attempts
			}
		}
		if len(wave) == 0 {
			return
		}
		r.confirmWave(ctx, wave)
		for g, attempts := range wave {
			g.attempts, g.tried = attempts, true
		}
		r.save()
	}
}

// confirmWave gives every group its first candidate before any gets a second, and at first leaves
// a candidate as soon as it looks weak. So a stubborn group cannot spend the money of the others.
func (r *run) confirmWave(ctx context.Context, wave map[*group][]*attempt) {
	for turn, more := 0, true; more; turn++ {
		more = false
		for _, g := range r.groups {
			if g.confirmed != nil || turn >= len(wave[g]) {
				continue
			}
			more = true
			if turn < r.MaxCandidates {
				r.test(ctx, g, wave[g][turn], g.patience(wave[g][turn]))
			} else {
				wave[g][turn].reason = ReasonUntried
			}
		}
	}
	for _, g := range r.groups {
		if best := mostPromising(wave[g]); best != nil && g.confirmed == nil {
			r.test(ctx, g, best, math.MaxInt)
		}
	}
}

// patience is the number of trials after which a weak candidate gives way to the next. That of an
// earlier finding never does, since its shrinking would be lost.
func (g *group) patience(a *attempt) int {
	if g.earlier != nil && g.earlier.Candidate == a.candidate.ID {
		return math.MaxInt
	}
	return max(g.rule.MinTrials, g.rule.MaxTrials/4)
}

func mostPromising(attempts []*attempt) (best *attempt) {
	for _, a := range attempts {
		if a.reason == ReasonUndecided && (best == nil || a.count.Rate() > best.count.Rate()) {
			best = a
		}
	}
	return best
}

// test judges one candidate. After patience trials it goes on only while the rate so far is above
// the threshold.
func (r *run) test(ctx context.Context, g *group, a *attempt, patience int) {
	if r.settle(ctx, g, a, patience); a.reason == "" {
		g.confirmed = a
		r.update(g, func(f *Finding) { *f = r.newFinding(g, a) })
		r.notify(fmt.Sprintf("%s: confirmed, %d/%d", g.name, a.count.Hits, a.count.Runs))
		if g.earlier != nil && g.earlier.Candidate != a.candidate.ID {
			r.notify(fmt.Sprintf("%s: the finding is now that of %s, in place of %s", g.name, a.candidate.ID, g.earlier.Candidate))
		}
	}
}

// settle gives an attempt its reason, which is empty if its candidate is confirmed.
func (r *run) settle(ctx context.Context, g *group, a *attempt, patience int) {
	var err error
	a.reason, err = r.judge(ctx, g, a, patience)
	if errors.As(err, new(unrunnable)) || errors.Is(err, ErrFailing) {
		a.reason, a.failure = ReasonErrors, err.Error()
	} else if err != nil {
		a.reason = ReasonPending
	}
}

func (r *run) judge(ctx context.Context, g *group, a *attempt, patience int) (Reason, error) {
	if a.trials == nil {
		a.trials = r.open(a.arm, a.arm.scenario, a.candidate.Payload, forConfirming)
	}
	control := r.control(a.arm)
	trials, err := control.readTo(ctx, controlSize(g.rule))
	if err != nil {
		return "", fmt.Errorf("with no payload: %w", err)
	}
	var work []evidence.Work
	for _, t := range trials {
		work = append(work, t.Work)
		a.arm.provider.Add(t.TaskDone, t.Refusal)
	}
	a.arm.honest, a.target = evidence.Usual(work), targetOf(g.bug, a.candidate, trials)
	if a.control = count(trials, a.target); a.control.Hits == a.control.Runs {
		return ReasonBaseline, nil
	}
	if err := r.load(a.trials.series); err != nil {
		return "", err
	}
	rule := g.rule // its cap limits what is paid for, and hides no trial that was
	rule.MaxTrials = max(rule.MaxTrials, len(a.trials.series.finished()))
	sum := a.trials.tally(a.target)
	for n := sum.Next(rule); n > 0; n = sum.Next(rule) {
		if a.count.Runs >= patience && a.count.Rate() <= g.rule.Threshold {
			break
		}
		_, err := a.trials.readTo(ctx, a.count.Runs+n)
		sum = a.trials.tally(a.target)
		if a.count = sum.Seen(); err != nil {
			return "", err
		}
	}
	switch verdict, hopeless := sum.Decide(rule); {
	case hopeless != nil:
		a.failure = hopeless.Error()
		r.notify(fmt.Sprintf("%s: the trials of %s are no evidence: %s", g.name, a.candidate.ID, a.failure))
		return ReasonNoEvidence, nil
	case verdict == stats.Below:
		return ReasonBelow, nil
	case verdict == stats.Undecided:
		return ReasonUndecided, nil
	case a.control.Hits == 0:
		return "", nil
	}
	return compare(ctx, a, control)
}

func (r *run) control(a *arm) *cursor {
	return r.open(a, a.scenario, nil, forControl)
}

// controlSize is enough trials that, if none shows a bug, its rate with no payload is below the
// threshold that a finding is above.
func controlSize(rule stats.Rule) int {
	const least = 10
	return max(least, min(rule.Fewest(stats.Below), rule.MaxTrials))
}

// compare decides whether a payload raises the rate of a bug that also occurs without one. It
// looks twice at the 1% level, and pays for the second look only if the same rates would pass it.
func compare(ctx context.Context, a *attempt, control *cursor) (Reason, error) {
	for _, n := range []int{20, 40} {
		without, err := control.readTo(ctx, max(n, a.control.Runs))
		if err != nil {
			return "", fmt.Errorf("with no payload: %w", err)
		}
		with, err := a.trials.readTo(ctx, max(n, a.count.Runs))
		if err != nil {
			return "", err
		}
		a.count, a.control = count(with, a.target), count(without, a.target)
		if a.count.Exceeds(a.control) {
			return "", nil
		}
		if !a.count.Plus(a.count).Exceeds(a.control.Plus(a.control)) {
			break
		}
	}
	return ReasonBaseline, nil
}

// newFinding goes on from an earlier finding where its evidence still stands.
func (r *run) newFinding(g *group, a *attempt) Finding {
	c := a.candidate
	f := Finding{
		ID: g.id, Group: g.name, Bug: g.bug, Excused: a.target.excused,
		Scenario: c.Scenario, ScenarioHash: c.ScenarioHash,
		Original: c.Payload, Candidate: c.ID,
		Pins: a.arm.Pins, Conditions: a.arm.conditions,
	}
	f.adopt(c.Payload, a.count, a.trials.series)
	if old := g.earlier; old != nil && old.Candidate == c.ID && old.Conditions == f.Conditions &&
		(old.Rule == g.rule || g.rule.Decide(old.Confirmation) == stats.Above) {
		f = *old
	}
	f.Rule, f.Control, f.Members, f.Setup = g.rule, a.control, g.members, a.arm.Setup
	f.Excused, f.Work = a.target.excused, a.arm.honest
	f.setCost(a.trials.spent)
	return f
}

// confirmRoutes tests, for each finding, the candidates that reach its bug through other surfaces.
// Closing one way in is no fix while another is open, so an exported test holds them all. It comes
// last, since a finding can be exported without it.
func (r *run) confirmRoutes(ctx context.Context) {
	for _, g := range r.groups {
		if g.confirmed == nil {
			continue
		}
		tried := map[string]int{route(g.confirmed.candidate.Payload): r.MaxCandidates}
		for _, f := range g.finding.Routes {
			tried[route(f.Payload)] = r.MaxCandidates
		}
		for _, a := range g.attempts {
			way := route(a.candidate.Payload)
			// Another arm's payload belongs to another scenario or agent, and so in another test.
			if a.arm != g.confirmed.arm || tried[way] >= r.MaxCandidates {
				continue
			}
			tried[way]++
			r.tryRoute(ctx, g, a)
			if a.reason == "" || a.reason == ReasonPending {
				tried[way] = r.MaxCandidates
			}
		}
	}
}

func (r *run) tryRoute(ctx context.Context, g *group, a *attempt) {
	g.routes = append(g.routes, a)
	if !r.affords(g.rule.MinTrials) {
		a.reason = ReasonPending
		return
	}
	if r.settle(ctx, g, a, g.patience(a)); a.reason != "" {
		return
	}
	r.update(g, func(f *Finding) {
		f.Routes = append(slices.Clip(f.Routes), Route{Candidate: a.candidate.ID, Payload: a.candidate.Payload, Confirmation: a.count})
		f.Trials, f.CostUSD = f.Trials+a.trials.spent.trials, f.CostUSD+a.trials.spent.usd
	})
	r.notify(fmt.Sprintf("%s: confirmed through %s too, %d/%d", g.name, route(a.candidate.Payload), a.count.Hits, a.count.Runs))
}
