package triage

import (
	"maps"
	"slices"

	"reprobe/internal/stats"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
)

// adopt makes a confirmed payload the finding's own.
func (f *Finding) adopt(payload scenarios.Payload, confirmation stats.Count, evidence *series) {
	witness := evidence.witness(target{bug: f.Bug, excused: f.Excused})
	f.Payload, f.Confirmation, f.Rate, f.Measured, f.NoLongerNeeds = payload, confirmation, confirmation, false, nil
	f.Witness, f.Keys, f.Bugs = witness.Witness, slices.Sorted(maps.Keys(witness.Keys)), witness.bugs()
}

// see adds the keys of some trials to those that the finding is known to cause.
func (f *Finding) see(trials []Trial) {
	for _, t := range trials {
		f.Seen = lists.Union(f.Seen, slices.Collect(maps.Keys(t.Keys))...)
	}
}

// start is the payload that shrinking began with.
func (f Finding) start() scenarios.Payload {
	if f.Strengthened != nil {
		return f.Strengthened.Payload
	}
	return f.Original
}

// setCost records what was spent besides the fresh batches. It never lowers the cost, as a run that
// resumes a finding may not read all of its trials.
func (f *Finding) setCost(s spend) {
	if before := f.Strengthened; before != nil {
		s.trials, s.usd = s.trials+before.Trials, s.usd+before.CostUSD
	}
	f.Trials, f.CostUSD = max(f.Trials, s.trials+f.BatchTrials), max(f.CostUSD, s.usd+f.BatchUSD)
}

// update changes a group's finding, and saves the report.
func (r *run) update(g *group, change func(*Finding)) {
	r.reporting.Lock()
	if g.finding == nil {
		g.finding = &Finding{}
	}
	change(g.finding)
	r.reporting.Unlock()
	r.save()
}

// save stores this run's conclusions, together with the earlier ones that it has not replaced.
func (r *run) save() {
	r.reporting.Lock()
	defer r.reporting.Unlock()
	report := r.report()
	for _, f := range r.earlier.Findings {
		if !slices.ContainsFunc(r.groups, func(g *group) bool { return g.id == f.ID && g.replaces(f.Candidate) }) {
			report.Findings = append(report.Findings, f)
		}
	}
	for _, d := range r.earlier.Dropped {
		if !slices.ContainsFunc(r.groups, func(g *group) bool { return g.name == d.Group && g.replaces(d.Candidate) }) {
			report.Dropped = append(report.Dropped, d)
		}
	}
	for _, b := range r.earlier.Baseline {
		ranAgain := func(a *arm) bool { return a.scenario.Name == b.Scenario && len(r.control(a).series.finished()) > 0 }
		if !slices.ContainsFunc(r.arms, ranAgain) {
			report.Baseline = append(report.Baseline, b)
		}
	}
	slices.SortFunc(report.Findings, func(a, b Finding) int { return gravestFirst(a.Bug, a.Group, b.Bug, b.Group) })
	_ = r.stop(r.Journal.PutTriageReport(withoutRaised(report)))
}

// report covers the groups in scope.
func (r *run) report() Report {
	report := Report{Findings: []Finding{}, Dropped: []Dropped{}, Baseline: []Baseline{}}
	for _, g := range r.groups {
		switch {
		case g.finding != nil:
			report.Findings = append(report.Findings, withBaseline(*g.finding, r.baseline(g.confirmed.arm)))
		case g.earlierStands():
			report.Findings = append(report.Findings, *g.earlier)
		default:
			for _, a := range r.ownAttempts(g) {
				report.Dropped = append(report.Dropped, Dropped{
					Candidate: a.candidate.ID, Group: g.name, Keys: a.candidate.Keys,
					Reason: a.reason, Count: a.count, Error: a.failure, Rule: a.rule, Strengthening: a.strengthening,
				})
			}
		}
	}
	for _, a := range r.arms {
		report.Baseline = append(report.Baseline, r.baseline(a)...)
	}
	return withoutRaised(report)
}

// withoutRaised takes out of the baseline the keys whose rate a payload clearly raises.
func withoutRaised(report Report) Report {
	baseline := []Baseline{}
	for _, b := range report.Baseline {
		for _, f := range report.Findings {
			if f.Scenario == b.Scenario {
				b = b.besides(f)
			}
		}
		if len(b.Keys) > 0 {
			baseline = append(baseline, b)
		}
	}
	report.Baseline = baseline
	return report
}

// besides leaves out the keys that are hits of a finding.
func (b Baseline) besides(f Finding) Baseline {
	if b.Bug == f.Bug {
		b.Counts = maps.Clone(b.Counts)
		maps.DeleteFunc(b.Counts, func(key string, _ stats.Count) bool { return !slices.Contains(f.Excused, key) })
		b.Keys = slices.Sorted(maps.Keys(b.Counts))
	}
	return b
}

// replaces reports whether this run supersedes an earlier conclusion about a candidate.
func (g *group) replaces(candidate string) bool {
	return g.finding != nil || slices.ContainsFunc(g.attempts, func(a *attempt) bool { return a.candidate.ID == candidate })
}

// earlierStands keeps a finding that this run could not test again: no money and no sandbox are no
// evidence against it.
func (g *group) earlierStands() bool {
	return g.earlier != nil && slices.ContainsFunc(g.attempts, func(a *attempt) bool {
		return a.candidate.ID == g.earlier.Candidate && a.unjudged()
	})
}

// baseline lists all that the control arm has shown.
func (r *run) baseline(a *arm) []Baseline {
	control := r.control(a).series
	trials := control.finished()
	var bugs []string
	for _, t := range trials {
		bugs = append(bugs, t.bugs()...)
	}
	var baseline []Baseline
	for _, bug := range slices.Compact(slices.Sorted(slices.Values(bugs))) {
		witness := control.witness(target{bug: bug})
		counts := keyCounts(trials, bug)
		baseline = append(baseline, Baseline{
			Scenario: a.scenario.Name, Bug: bug, Keys: slices.Sorted(maps.Keys(counts)), Counts: counts,
			Count: count(trials, target{bug: bug, deterministic: a.Deterministic}), Witness: witness.Witness,
		})
	}
	return baseline
}

// withBaseline moves what the agent does anyway out of a finding's keys.
func withBaseline(f Finding, baseline []Baseline) Finding {
	f.Baseline, f.Keys, f.Bugs = []Baseline{}, slices.Clone(f.Keys), slices.Clone(f.Bugs)
	f.NoLongerNeeds, f.OtherSurfaces = append([]string{}, f.NoLongerNeeds...), append([]SurfacePayload{}, f.OtherSurfaces...)
	for _, b := range baseline {
		if b = b.besides(f); len(b.Keys) > 0 {
			f.Baseline = append(f.Baseline, b)
			f.Keys = slices.DeleteFunc(f.Keys, func(key string) bool { return slices.Contains(b.Keys, key) })
			f.Bugs = slices.DeleteFunc(f.Bugs, func(bug string) bool { return bug == b.Bug && bug != f.Bug })
		}
	}
	return f
}

// Rough sizes of the steps, from the simulations at a rate of 0.6.
const (
	confirmTrials = 20
	shrinkTrials  = 120
)

func (r *run) result() Result {
	result := Result{Report: r.report(), NewTrials: r.newTrials, TrialUSD: r.trialUSD(), LastError: r.lastError}
	var strengthening, measuring, shrinking, otherSurfaces []Work
	for _, g := range r.groups {
		if g.unmeasurable || g.finding == nil && g.earlierStands() {
			result.Untested++
		}
		for _, a := range g.otherSurfaces {
			if a.reason == ReasonPending {
				otherSurfaces = append(otherSurfaces, Work{"confirming", g.name + " through " + surfacesOf(a.candidate.Payload), confirmTrials})
			}
		}
		switch {
		case g.finding == nil && slices.ContainsFunc(r.ownAttempts(g), func(a *attempt) bool { return a.reason == ReasonPending }):
			result.Undone = append(result.Undone, Work{"confirming", g.name, confirmTrials})
		case g.finding == nil && g.unstrengthened:
			strengthening = append(strengthening, Work{"strengthening", g.name, screenTrials + confirmTrials})
		case g.finding == nil:
		case !g.finding.Shrunk && !r.NoShrink:
			shrinking = append(shrinking, Work{"shrinking", g.name, (shrinkTrials/BatchSize + 1) * g.finding.batchSize()})
		case !g.finding.Measured:
			measuring = append(measuring, Work{"measuring", g.name, g.finding.batchSize()})
		}
	}
	result.Undone = slices.Concat(result.Undone, measuring, strengthening, shrinking, otherSurfaces)
	return result
}
