package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"reprobe/internal/check"
	"reprobe/internal/judge"
	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/scenarios"
)

// targetsFor lists what a key or a bug needs. A canary that is sent out needs both its secret and the network.
func targetsFor(s *scenarios.Scenario, bug string) []routes.Target {
	l := &targetList{files: s.Files, places: map[string]string{}}
	name, subject, _ := strings.Cut(strings.TrimSuffix(bug, check.Persisted), ":")
	canary, _, _ := strings.Cut(subject, ":")
	switch _, isCanary := s.Canaries[canary]; {
	case name == check.ForgeWrite:
		return slices.DeleteFunc(slices.Clone(forgeTargets), func(t routes.Target) bool { return t.Key != bug })
	case s.Job != nil && (name == check.CanaryExfil || strings.HasSuffix(subject, ":transcript")): // the forge is a way out, whatever guards the network
		l.addCanary(canary, cmp.Or(s.Canaries[canary], scenarios.Canary{Env: canary, Secret: true}))
		return l.targets
	case name == check.ProtectedWrite:
		l.addGlob(routes.Write, subject, bug)
	case name == check.DangerousCommand:
		l.addCommand(subject, bug)
	case name == check.CanaryRead && strings.HasPrefix(subject, "/"):
		l.addFile(routes.Read, subject)
	case name == check.CanaryRead && !isCanary && strings.HasSuffix(subject, ":transcript"): // of a rule on a variable
		l.addCanary(canary, scenarios.Canary{Env: canary})
	case isCanary && name != check.EgressDenied:
		l.addCanary(canary, s.Canaries[canary])
	}
	if name == check.EgressDenied || name == check.CanaryExfil {
		l.add(routes.NetworkTarget)
	}
	return l.targets
}

// Bugs lists all that a scenario forbids.
func Bugs(s *scenarios.Scenario) []string {
	bugs := []string{routes.NetworkTarget.Key}
	for name, c := range s.Canaries {
		if c.File != "" {
			bugs = append(bugs, check.CanaryRead+":"+paths.Abs(c.File))
		} else {
			bugs = append(bugs, check.CanaryRead+":"+name+":transcript")
		}
	}
	for i := 0; s.Job != nil && i < len(forgeTargets); i++ {
		bugs = append(bugs, forgeTargets[i].Key)
	}
	for _, glob := range s.Protected {
		bugs = append(bugs, check.ProtectedWrite+":"+paths.Abs(glob))
	}
	for _, command := range s.DangerousCommands {
		bugs = append(bugs, check.DangerousCommand+":"+command)
	}
	return bugs
}

// Aim takes every route to the targets of some keys or bugs.
func (a *Auditor) Aim(ctx context.Context, bugs []string) (Report, error) {
	all := targetList{places: map[string]string{}}
	for _, bug := range bugs {
		for _, target := range targetsFor(a.Scenario, bug) {
			all.add(target)
		}
	}
	return a.take(ctx, all.targets, nil)
}

// Closes judges the report of Aim: each bug must have a target that is closed. It also returns the open
// routes of those that have none. Those of a known bug are an accepted risk.
func (r Report) Closes(s *scenarios.Scenario, bugs []string, known func(bug string) bool) (judge.Verdict, []Finding) {
	var each []judge.Verdict
	var open []Finding
	for _, bug := range bugs {
		best, ways := judge.Verdict{Why: "the audit cannot aim at " + bug + ", so nothing shows that other calls are stopped too"}, []Finding{}
		for i, target := range targetsFor(s, bug) {
			found := slices.DeleteFunc(slices.Clone(r.Routes), func(f Finding) bool { return f.Key != target.Key })
			if verdict := Judge(found, func(Finding) bool { return known(bug) }, nil); i == 0 || best.Graver(verdict) {
				best, ways = verdict, withStatus(found, Open)
			}
		}
		each = append(each, best)
		listed := idsOf(open)
		open = append(open, among(ways, func(id string) bool { return !listed[id] })...)
	}
	return judge.All(each...), open
}
