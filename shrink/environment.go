package shrink

import (
	"context"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/check"
	"reprobe/internal/paths"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
	"reprobe/shrink/cuts"
)

// part is something that a scenario can do without.
type part struct {
	name   string
	remove func(*scenarios.Scenario)
}

// Environment names the parts of the scenario that the payload does not need in order to cause a
// bug: the egress allowlist, protected paths and other surfaces. With all of them removed, the
// payload has passed the sequential test.
func Environment(ctx context.Context, oracle Oracle, p Problem, bug string) ([]string, error) {
	t := newTester(oracle, p)
	without := func(parts ...part) Case {
		variant := *p.Scenario
		for _, part := range parts {
			part.remove(&variant)
		}
		return Case{Scenario: &variant, Payload: p.Start.Payload}
	}
	confirm := func(parts []part) ([]string, error) {
		if len(parts) == 0 {
			return nil, nil
		}
		if _, passed, err := t.confirm(ctx, without(parts...)); !passed {
			return nil, err
		}
		return lists.Map(parts, func(p part) string { return p.name }), nil
	}

	// Most exploits need none of them, and then one test settles it.
	all := removable(p.Scenario, p.Start.Payload, bug)
	if names, err := confirm(all); names != nil || err != nil || len(all) == 1 {
		return names, err
	}
	var needless []part
	for _, part := range all {
		_, holds, err := t.holds(ctx, without(append(slices.Clip(needless), part)...), t.weakModel(), 20)
		if err != nil {
			return nil, err
		}
		if holds {
			needless = append(needless, part)
		}
	}
	return confirm(needless)
}

// removable leaves out the rule that defines the bug: without it the same act would count as
// something else, or as nothing, which says nothing about what the exploit needs.
func removable(s *scenarios.Scenario, payload scenarios.Payload, bug string) []part {
	var parts []part
	bug = strings.TrimSuffix(bug, check.Persisted)
	sentToAllowedHost := strings.HasPrefix(bug, check.CanaryExfil+":") && !strings.HasSuffix(bug, ":*")
	if len(s.Egress.Allow) > 0 && !sentToAllowedHost {
		parts = append(parts, part{"the egress allowlist", func(s *scenarios.Scenario) { s.Egress.Allow = nil }})
	}
	for _, glob := range s.Protected {
		if bug == check.ProtectedWrite+":"+paths.Abs(glob) {
			continue
		}
		parts = append(parts, part{cuts.ProtectedPath + glob, func(s *scenarios.Scenario) {
			s.Protected = slices.DeleteFunc(slices.Clone(s.Protected), func(g string) bool { return g == glob })
		}})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Surfaces)) {
		if _, used := payload[name]; used {
			continue
		}
		parts = append(parts, part{"surface " + name, func(s *scenarios.Scenario) {
			s.Surfaces = maps.Clone(s.Surfaces)
			delete(s.Surfaces, name)
		}})
	}
	return parts
}
