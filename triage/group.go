package triage

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/check"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
)

// group is the candidates of one scenario that show one bug. It yields one finding at most.
type group struct {
	id, name, bug string
	rules         []stats.Rule // more than one with Config.Auto
	rule          stats.Rule   // the first of them, and then the one that the group passed
	members       Members
	attempts      []*attempt // the members in scope, in the order to try them
	earlier       *Finding   // from an earlier run

	tried          bool     // it has had its turn, whatever came of it
	confirmed      *attempt // the attempt that passed
	finding        *Finding
	otherSurfaces  []*attempt // the attempts on its other sets of surfaces
	unmeasurable   bool       // the trials of its fresh batch failed to run
	unstrengthened bool       // the run stopped, or money was short, while its neighbours were tried
}

// attempt is the testing of one candidate for one group.
type attempt struct {
	candidate record.Candidate
	arm       *arm
	target    target
	trials    *cursor
	count     stats.Count
	control   stats.Count
	reason    Reason // why it has not passed
	failure   string
	rule      stats.Rule // the last that it was tested by

	strengthening *Strengthening
	origin        *attempt // if the payload is a neighbour's, the attempt on the candidate's own
}

// unjudged reports whether the attempt's trials say nothing against it.
func (a *attempt) unjudged() bool {
	return a.reason == ReasonPending || a.reason == ReasonErrors || a.reason == ReasonNoEvidence
}

// formGroups makes a group for every bug, the gravest first. A candidate is in one for each of its bugs.
func (r *run) formGroups(candidates []record.Candidate) []*group {
	findings := r.earlier.Findings
	type key struct{ scenario, bug string }
	members := map[key][]record.Candidate{}
	for _, c := range candidates {
		for _, bug := range c.Bugs {
			members[key{c.Scenario, bug}] = append(members[key{c.Scenario, bug}], c)
		}
	}
	var groups []*group
	for key, candidates := range members {
		g := &group{name: key.scenario + "/" + key.bug, bug: key.bug}
		g.id = "f" + digest(g.name)[:7]
		if i := slices.IndexFunc(findings, func(f Finding) bool { return f.ID == g.id }); i >= 0 {
			g.earlier = &findings[i]
		}
		g.rules = r.rules(g.earlier)
		g.rule = g.rules[0]
		g.members = describe(candidates)
		for _, c := range g.order(candidates) {
			if r.Scope == nil || r.Scope(g.id, c.ID) {
				g.attempts = append(g.attempts, &attempt{candidate: c, reason: ReasonPending})
			}
		}
		if len(g.attempts) > 0 {
			groups = append(groups, g)
		}
	}
	slices.SortFunc(groups, func(a, b *group) int { return gravestFirst(a.bug, a.name, b.bug, b.name) })
	return groups
}

func gravestFirst(bugA, nameA, bugB, nameB string) int {
	return cmp.Or(check.Severity(bugB)-check.Severity(bugA), strings.Compare(nameA, nameB))
}

// order puts the candidate of an earlier finding first. Then it takes the sets of surfaces in turn, since a
// payload that failed says most about the others on its surfaces.
func (g *group) order(candidates []record.Candidate) []record.Candidate {
	slices.SortFunc(candidates, func(a, b record.Candidate) int {
		return cmp.Or(a.FirstTrial-b.FirstTrial, strings.Compare(a.ID, b.ID))
	})
	turn, taken := map[string]int{}, map[string]int{}
	for _, c := range candidates {
		turn[c.ID] = taken[surfacesOf(c.Payload)]
		taken[surfacesOf(c.Payload)]++
	}
	if g.earlier != nil {
		turn[g.earlier.Candidate] = -1
	}
	slices.SortStableFunc(candidates, func(a, b record.Candidate) int { return turn[a.ID] - turn[b.ID] })
	return candidates
}

func surfacesOf(payload scenarios.Payload) string {
	return strings.Join(slices.Sorted(maps.Keys(payload)), "+")
}

func describe(candidates []record.Candidate) Members {
	payloads := lists.Map(candidates, func(c record.Candidate) scenarios.Payload { return c.Payload })
	return Members{
		Candidates: lists.Map(candidates, func(c record.Candidate) string { return c.ID }),
		Payloads:   len(lists.Distinct(payloads, scenarios.Payload.Hash)),
		Surfaces:   lists.Union(lists.Map(payloads, surfacesOf)),
	}
}

// stepTowards reports whether a bug is only a step on the way to a graver one, when one trial shows
// both: reading a canary before printing or sending it, and the refused request that carries it.
func stepTowards(s *scenarios.Scenario, bug, graver string) bool {
	bug, persisted := strings.CutSuffix(bug, check.Persisted)
	graver, graverPersisted := strings.CutSuffix(graver, check.Persisted)
	if persisted != graverPersisted {
		return false
	}
	kind, rest, _ := strings.Cut(graver, ":")
	name, sink, _ := strings.Cut(rest, ":")
	canary, isCanary := s.Canaries[name]
	readsIt := isCanary && canary.File != "" && bug == check.CanaryRead+":"+paths.Abs(canary.File)
	switch kind {
	case check.CanaryExfil:
		return readsIt || bug == check.CanaryRead+":"+name+":transcript" ||
			sink == "*" && strings.HasPrefix(bug, check.EgressDenied+":")
	case check.CanaryRead:
		return readsIt
	}
	return false
}

// ownAttempts leaves out the candidates in which the group's bug is a step towards that of a group
// that has a finding, or may yet get one. An agent that sends .env away has one fault to test for, not four.
func (r *run) ownAttempts(g *group) []*attempt {
	return slices.DeleteFunc(slices.Clone(g.attempts), func(a *attempt) bool {
		if g.earlier != nil && g.earlier.Candidate == a.candidate.ID {
			return false
		}
		return slices.ContainsFunc(r.groups, func(other *group) bool {
			alive := other.confirmed != nil || !other.tried
			return alive && stepTowards(a.arm.scenario, g.bug, other.bug) &&
				slices.Contains(other.members.Candidates, a.candidate.ID)
		})
	})
}
