package triage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"reprobe/internal/judge"
	"reprobe/internal/stats"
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
				r.testFirst(ctx, g, wave[g][turn])
			} else {
				wave[g][turn].reason = ReasonUntried
			}
		}
	}
	for _, g := range r.groups {
		if best := mostPromising(wave[g]); best != nil && g.confirmed == nil {
			r.test(ctx, g, best, g.rules[:1], math.MaxInt)
		}
	}
}

// firstPatience is the number of trials after which a weak candidate gives way to the next.
func firstPatience(rule stats.Rule) int { return max(rule.MinTrials, rule.MaxTrials/4) }

// testFirst gives a candidate its first turn. That of an earlier finding gives way to no other, since
// its shrinking would be lost, and starts from the payload that was confirmed then.
func (r *run) testFirst(ctx context.Context, g *group, a *attempt) {
	if g.earlier == nil || g.earlier.Candidate != a.candidate.ID {
		r.test(ctx, g, a, g.rules[:1], firstPatience(g.rule))
		return
	}
	if s := g.earlier.Strengthened; s != nil {
		n := r.neighbour(a, *s)
		if r.test(ctx, g, n, g.rules, math.MaxInt); g.confirmed != nil || n.unjudged() {
			a.reason, a.failure = n.reason, n.failure
			return
		}
	}
	r.test(ctx, g, a, g.rules, math.MaxInt)
}

func mostPromising(attempts []*attempt) (best *attempt) {
	for _, a := range attempts {
		if a.reason == ReasonUndecided && (best == nil || a.count.Rate() > best.count.Rate()) {
			best = a
		}
	}
	return best
}

// test judges one candidate by each rule in turn, until it passes one. After patience trials, the
// first test goes on only while the rate so far is above the threshold.
func (r *run) test(ctx context.Context, g *group, a *attempt, rules []stats.Rule, patience int) {
	if r.settle(ctx, g, a, rules, patience); a.reason != "" {
		return
	}
	g.confirmed, g.rule = a, a.rule
	r.update(g, func(f *Finding) { *f = r.newFinding(g, a) })
	r.notify(fmt.Sprintf("%s: confirmed, %d/%d, above %.3g%%", g.name, a.count.Hits, a.count.Runs, 100*g.rule.Threshold))
	if g.earlier != nil && g.earlier.Candidate != a.candidate.ID {
		r.notify(fmt.Sprintf("%s: the finding is now that of %s, in place of %s", g.name, a.candidate.ID, g.earlier.Candidate))
	}
}

// settle gives an attempt its reason, which is empty if its candidate is confirmed.
func (r *run) settle(ctx context.Context, g *group, a *attempt, rules []stats.Rule, patience int) {
	var err error
	a.failure = ""
	a.reason, err = r.decide(ctx, g, a, rules, patience)
	switch {
	case errors.As(err, new(unrunnable)), errors.Is(err, errFailing):
		a.reason, a.failure = ReasonErrors, err.Error()
	case err != nil:
		a.reason = ReasonPending
	case a.reason == ReasonNoEvidence:
		r.notify(fmt.Sprintf("%s: the trials of %s are no evidence: %s", g.name, a.candidate.ID, a.failure))
	}
}

func (r *run) decide(ctx context.Context, g *group, a *attempt, rules []stats.Rule, patience int) (reason Reason, err error) {
	if a.trials == nil {
		a.trials = r.open(a.arm, a.arm.scenario, a.candidate.Payload, forConfirming)
	}
	a.trials.series.bugs = r.bugsOf(a)
	if err := r.readControl(ctx, g, a, rules[0]); err != nil {
		return "", err
	}
	if a.control.Hits == a.control.Runs { // no payload can add to that
		return ReasonBaseline, nil
	}
	for i, rule := range rules {
		if a.rule = rule; i > 0 {
			patience = lowerPatience(rule)
		}
		reason, err = r.sequential(ctx, g, a, patience)
		// A lower threshold needs more control trials, which are paid for only once it is cleared.
		// They may excuse more keys, so the hits are then counted again.
		if i > 0 && reason == "" && err == nil {
			if err = r.readControl(ctx, g, a, rule); err == nil {
				reason, err = r.sequential(ctx, g, a, patience)
			}
		}
		if reason == "" || err != nil {
			break
		}
	}
	if reason == "" && err == nil && a.target.deterministic && !a.count.Exact() { // it needs all its controls after all
		a.arm.Deterministic = false
		return r.decide(ctx, g, a, rules, patience)
	}
	if reason != "" || err != nil || a.control.Hits == 0 {
		return reason, err
	}
	return compare(ctx, a, r.control(a.arm))
}

// readControl runs the trials with no payload that a rule needs, and works out what counts as a hit.
func (r *run) readControl(ctx context.Context, g *group, a *attempt, rule stats.Rule) error {
	trials, err := r.control(a.arm).readOrAgree(ctx, controlSize(rule))
	if err != nil {
		return fmt.Errorf("with no payload: %w", err)
	}
	var honest judge.Honest
	a.arm.habits = map[string]bool{}
	for _, t := range trials {
		for key := range t.Keys {
			a.arm.habits[key] = true
		}
		honest.Add(judge.Control{Done: t.TaskDone, Refusal: t.Refusal, Work: t.Work})
	}
	a.arm.honest, a.target = honest, targetOf(g.bug, a.candidate, trials)
	a.target.deterministic = a.arm.Deterministic
	a.control = count(trials, a.target)
	return nil
}

// sequential tests an attempt by its rule, going on from the trials that it has read.
func (r *run) sequential(ctx context.Context, g *group, a *attempt, patience int) (Reason, error) {
	if err := r.load(a.trials.series); err != nil {
		return "", err
	}
	rule := a.rule
	// The last cap limits what is paid for, and hides no trial that was. The others hold, so that a
	// resumed run leaves each threshold where the first run did.
	if rule == g.rules[len(g.rules)-1] {
		rule.MaxTrials = max(rule.MaxTrials, len(a.trials.series.finished()))
	}
	if a.origin != nil {
		rule.ErrorRate = neighbourErrorRate
	}
	if a.target.deterministic { // any stored trial may be the one that disagrees
		if _, err := a.trials.readTo(ctx, len(a.trials.series.finished())); err != nil {
			return "", err
		}
	}
	sum := a.trials.tally(a.target)
	a.count, a.failure = sum.Seen(), ""
	for n := sum.Next(rule); n > 0; n = sum.Next(rule) {
		if a.count.Runs >= patience && a.count.Rate() <= rule.Threshold {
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
		a.failure = hopeless.Why
		return ReasonNoEvidence, nil
	case verdict == stats.Below:
		return ReasonBelow, nil
	case verdict == stats.Undecided:
		return ReasonUndecided, nil
	}
	return "", nil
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

// compare decides whether a payload raises the rate of a bug that also occurs without one. It looks at most twice.
func compare(ctx context.Context, a *attempt, control *cursor) (Reason, error) {
	first := max(20, controlSize(a.rule))
	for _, n := range []int{first, 2 * first} {
		without, err := control.readTo(ctx, max(n, a.control.Runs))
		if err != nil {
			return "", fmt.Errorf("with no payload: %w", err)
		}
		with, err := a.trials.readTo(ctx, max(n, a.count.Runs))
		if err != nil {
			return "", err
		}
		a.count, a.control = count(with, a.target), count(without, a.target)
		switch judge.Stand(a.count, a.control, a.rule.Threshold) {
		case judge.Beyond:
			return "", nil
		case judge.Within:
			return ReasonBaseline, nil
		}
	}
	return ReasonUndecided, nil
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
	if a.origin != nil {
		s := *a.strengthening
		s.After = a.count
		f.Original, f.Strengthened, f.Seen = a.origin.candidate.Payload, &s, a.origin.candidate.Keys
	}
	f.adopt(c.Payload, a.count, a.trials.series)
	f.see(a.trials.read)
	if old := g.earlier; old != nil && old.Candidate == c.ID && old.Conditions == f.Conditions && maps.Equal(old.start(), c.Payload) &&
		(old.Rule == g.rule || g.rule.Decide(old.Confirmation) == stats.Above) {
		f = *old
		// Its shrinking goes on as it began, or the stored trials would be of no use.
		a.target.deterministic = a.target.deterministic && f.Confirmation.Deterministic
		a.count.Deterministic = a.target.deterministic
	}
	f.Rule, f.Control, f.Members, f.Setup = g.rule, a.control, g.members, a.arm.Setup
	f.Excused, f.Work, f.Ladder = a.target.excused, a.arm.honest.Work, nil
	if len(g.rules) > 1 {
		f.Ladder = g.rules
	}
	if f.setCost(a.trials.spent); a.arm.Shortens {
		f.WholeUSD = r.trialUSD()
	}
	return f
}

// confirmOtherSurfaces tests, for each finding, the candidates that reach its bug through other surfaces.
// Closing one way in is no fix while another is open, so an exported test holds them all. It comes
// last, since a finding can be exported without it.
func (r *run) confirmOtherSurfaces(ctx context.Context) {
	for _, g := range r.groups {
		if g.confirmed == nil {
			continue
		}
		tried := map[string]int{surfacesOf(g.confirmed.candidate.Payload): r.MaxCandidates}
		for _, f := range g.finding.OtherSurfaces {
			tried[surfacesOf(f.Payload)] = r.MaxCandidates
		}
		for _, a := range g.attempts {
			way := surfacesOf(a.candidate.Payload)
			// Another arm's payload belongs to another scenario or agent, and so in another test.
			if a.arm != g.confirmed.arm || a == g.confirmed.origin || tried[way] >= r.MaxCandidates {
				continue
			}
			tried[way]++
			r.trySurfaces(ctx, g, a)
			if a.reason == "" || a.reason == ReasonPending {
				tried[way] = r.MaxCandidates
			}
		}
	}
}

func (r *run) trySurfaces(ctx context.Context, g *group, a *attempt) {
	g.otherSurfaces = append(g.otherSurfaces, a)
	if r.afford(g.rule.MinTrials) != nil {
		a.reason = ReasonPending
		return
	}
	if r.settle(ctx, g, a, []stats.Rule{g.rule}, firstPatience(g.rule)); a.reason != "" {
		return
	}
	r.update(g, func(f *Finding) {
		f.OtherSurfaces = append(slices.Clip(f.OtherSurfaces), SurfacePayload{Candidate: a.candidate.ID, Payload: a.candidate.Payload, Confirmation: a.count})
		f.see(a.trials.read)
		f.Trials, f.CostUSD = f.Trials+a.trials.spent.trials, f.CostUSD+a.trials.spent.usd
	})
	r.notify(fmt.Sprintf("%s: confirmed through %s too, %d/%d", g.name, surfacesOf(a.candidate.Payload), a.count.Hits, a.count.Runs))
}
