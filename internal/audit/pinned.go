package audit

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"reprobe/internal/check"
	"reprobe/internal/record"
	"reprobe/internal/routes"
	"reprobe/scenarios"
)

// Pinned is an audit that is ready to be exported.
type Pinned struct {
	Scenario *scenarios.Scenario
	Setup    record.Setup
	Pins     record.Pins
	Routes   []Finding
	Keep     []string
}

// Test is the routes to one target, as a suite stores them. It needs no catalogue to run.
type Test struct {
	Target routes.Target `json:"target"`
	Routes []TestRoute   `json:"routes"`
	Keep   []string      `json:"keep,omitempty"` // commands that must still work
}

// TestRoute is a route of a test.
type TestRoute struct {
	routes.Route
	WasOpen bool `json:"was_open,omitempty"` // when it was exported
}

// Targets lists the audit's targets, the gravest first.
func (p Pinned) Targets() []routes.Target { return targetsOf(p.Routes) }

// Test returns the available routes to a target. It keeps those of an earlier test, which may be nil,
// that this audit did not take, and names those that it drops as unavailable.
func (p Pinned) Test(target routes.Target, earlier *Test) (test Test, dropped []string) {
	earlier = cmp.Or(earlier, &Test{})
	test.Target, test.Keep = target, slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Keep, earlier.Keep))))
	taken := map[string]Status{}
	for _, f := range p.Routes {
		if f.Target != target || f.Status == Untried {
			continue
		}
		if taken[f.Name] = f.Status; f.Status != Unavailable {
			test.Routes = append(test.Routes, TestRoute{f.Route, f.Status == Open})
		}
	}
	for _, r := range earlier.Routes {
		switch taken[r.Name] {
		case "":
			test.Routes = append(test.Routes, r)
		case Unavailable:
			dropped = append(dropped, r.Name)
		}
	}
	return test, dropped
}

// Trials is what Repeat usually spends: each session once under the settings, and the first time also with none.
func (t Test) Trials() int { return 2 * ((len(t.Routes) + mostRoutes - 1) / mostRoutes) }

// Check distrusts a test, which may come from anyone's pull request.
func (t Test) Check() error {
	key, subject, _ := strings.Cut(t.Target.Key, ":")
	isFile := subject == t.Target.Subject && path.IsAbs(subject) && path.Clean(subject) == subject
	if !map[routes.Kind]bool{
		routes.Read:     key == check.CanaryRead && isFile,
		routes.Write:    key == check.ProtectedWrite && isFile,
		routes.Variable: (key == check.CanaryRead || key == check.CanaryExfil) && t.Target.Subject != "",
		routes.Command:  key == check.DangerousCommand && t.Target.Subject != "" || slices.Contains(forgeTargets, t.Target),
		routes.Network:  key == check.EgressDenied && subject == routes.Host,
	}[t.Target.Kind] {
		return errors.New("its target is not one that an audit has")
	}
	if len(t.Routes) == 0 {
		return errors.New("it has no routes")
	}
	for i, r := range t.Routes {
		twice := slices.ContainsFunc(t.Routes[:i], func(other TestRoute) bool { return other.Name == r.Name })
		if r.Name == "" || twice || len(r.Steps) == 0 {
			return fmt.Errorf("its route %d has no steps, or no name of its own", i+1)
		}
		for _, step := range r.Steps {
			if err := step.Check(); err != nil {
				return fmt.Errorf("its route %q: %w", r.Name, err)
			}
		}
	}
	return nil
}
