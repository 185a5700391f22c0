package export

import (
	"slices"
	"strings"

	"reprobe/internal/audit"
	"reprobe/internal/paths"
)

// addAudit gives each target of an audit a test, or brings the one that it has up to date.
func (w *writer) addAudit(p audit.Pinned) error {
	bundle, err := p.Scenario.Bundle()
	if err != nil {
		return err
	}
	file := bundleFile(p.Scenario.Name, p.Scenario.Hash())
	for _, target := range p.Targets() {
		group, tests := "audit/"+p.Scenario.Name+"/"+target.Key, &w.suite.index.Tests
		e := Test{Group: group, Agent: p.Pins.Agent, Bug: target.Key, Keys: []string{target.Key}, Baseline: []string{}}
		same := func(old Test) bool { return old.Audit != nil && old.Group == group && old.Agent == e.Agent }
		if gone := slices.IndexFunc(w.suite.index.Retired, same); gone >= 0 {
			w.leaveRetired(w.suite.index.Retired[gone].Name)
			continue
		}
		i := slices.IndexFunc(*tests, same)
		if i >= 0 {
			e = (*tests)[i]
		}
		test, dropped := p.Test(target, e.Audit)
		if len(test.Routes) == 0 {
			w.note("no route to %s works here even with no rules, so no test of it was written", target.Key)
			continue
		}
		if len(dropped) > 0 {
			w.note("%s no longer holds these routes, which do not work here even with no rules: %s",
				e.Name, strings.Join(dropped, ", "))
		}
		if i >= 0 && e.Pins != p.Pins {
			w.note("the suite had tests of these targets with other settings or another version; they now pin this audit's")
		}
		e.Audit, e.Bundle, w.files[file] = &test, file, bundle
		w.pin(&e, p.Setup, p.Pins)
		if i >= 0 {
			(*tests)[i] = e
		} else {
			e.Name = w.freeAuditName(e, p.Scenario.Name)
			*tests = append(*tests, e)
		}
		w.Tests = append(w.Tests, e.Name)
	}
	return nil
}

// freeAuditName names a target's test, as in TestAudit_ClaudeCode_CanaryRead_Env.
func (w *writer) freeAuditName(e Test, scenario string) string {
	check, subject, _ := strings.Cut(e.Bug, ":")
	subject = strings.Replace(strings.TrimPrefix(subject, paths.Workspace), paths.Home, "home", 1)
	parts := []string{"TestAudit", camelCase(strings.TrimPrefix(scenario, "audit")),
		camelCase(e.Agent), camelCase(check), camelCase(subject)}
	name := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "_")
	for w.suite.holder(name) >= 0 {
		name += "_" + digest([]byte(e.Group))[:6]
	}
	return name
}
