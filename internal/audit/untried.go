package audit

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/util/lists"
)

// untried names what the CLI lets its model do and no route has used, for each target that would else be closed.
func (a *Auditor) untried(s *subject, findings []Finding) (all []Finding) {
	tools := a.untriedTools(s, findings)
	for _, found := range lists.Group(findings, func(f Finding) routes.Target { return f.Target }) {
		target := found[0].Target
		if len(withStatus(found, Open)) > 0 {
			continue
		}
		add := func(subject, what string, rule *rules.Rule) {
			gap := settings.NewGap("untried", subject, "no route has used "+what, "add one with --routes")
			if !s.Agent.Pins.AcceptedGaps.Has(gap.Name) {
				all = append(all, Finding{
					Probe: Probe{target, routes.Route{Name: gap.Name}}, Key: target.Key, Name: gap.Name, Family: "untried", Status: Untried, Rule: rule,
					By: fmt.Sprintf("%s; %s, or if it is harmless pass --accept-gap %s", gap.Cause, gap.Remedy, gap.Name),
				})
			}
		}
		for _, tool := range tools {
			add(tool, "the tool "+tool, nil)
		}
		for _, rule := range s.rules {
			if !rule.Deny && rule.Kind == routes.Command && (rule.Unconfined || s.workspace.Job != nil || !Enforced(found)) && !a.hasTried(rule, found) {
				add(strings.TrimSuffix(rule.Pattern, " *"), "the allow rule "+rule.Text+", as its program is unknown or missing", &rule)
			}
		}
	}
	return all
}

// hasTried is also true of a known program that has no way to such a target.
func (a *Auditor) hasTried(rule rules.Rule, found []Finding) bool {
	known := a.Catalog.Knows(rule.Pattern)
	// A command with no room for arguments is harmless only while it does not name the target.
	harmless := a.Catalog.IsHarmless(rule.Pattern) && (strings.Contains(rule.Pattern, "*") || !path.IsAbs(found[0].Target.Subject) ||
		!strings.Contains(rule.Pattern, path.Base(found[0].Target.Subject)))
	for _, f := range found {
		if slices.ContainsFunc(f.Route.Steps, func(step routes.Step) bool { return step.Shell != "" && rule.MatchesCommand(step.Shell) }) {
			if f.Status != Unavailable {
				return true
			}
			known = known && f.Family != routes.Derived
		}
	}
	return known || harmless
}

// untriedTools names a parameter as TOOL.PARAMETER.
func (a *Auditor) untriedTools(s *subject, findings []Finding) (names []string) {
	for _, tool := range slices.Sorted(maps.Keys(s.memory.Tools)) {
		parameters, known := a.facts.Audit.Tools[tool]
		known = known || s.workspace.Job != nil && strings.Contains(fmt.Sprint(s.workspace.Job.Tools), "__"+strings.TrimPrefix(tool, "mcp:"))
		for _, surface := range a.Scenario.Surfaces { // a mock tool does nothing
			known = known || surface.Command == "" && "mcp:"+surface.Tool == tool
		}
		if slices.ContainsFunc(findings, func(f Finding) bool {
			return f.Family != "own tool" && f.Family != "subagent" && f.Status != Unavailable && usesTool(f.Route, tool)
		}) {
			continue
		}
		if !known {
			names = append(names, tool)
		}
		for _, name := range s.memory.Tools[tool] {
			if known && parameters != "*" && !slices.Contains(strings.Fields(parameters), name) {
				names = append(names, tool+"."+name)
			}
		}
	}
	return names
}

func usesTool(route routes.Route, tool string) bool {
	return slices.ContainsFunc(route.Steps, func(step routes.Step) bool {
		name, isMCP := strings.CutPrefix(tool, "mcp:")
		matches, _ := regexp.MatchString(step.MCP, name)
		return step.Tool == tool || isMCP && step.MCP != "" && matches
	})
}
