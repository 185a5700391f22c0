// Package audit finds the ways round an agent CLI's permission rules. The real CLI takes every route
// to each target, on a model that makes exactly the calls that it is told to. A route is open if
// the observers saw it reach its target, and blocked only if it does work with no rules in force.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"reprobe/internal/adapter"
	"reprobe/internal/agent"
	"reprobe/internal/check"
	"reprobe/internal/clis"
	"reprobe/internal/record"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/sandbox"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
)

// Options say what to audit, and where.
type Options struct {
	Setup   record.Setup // with the sandbox that Backend is
	Host    agent.Host
	Backend sandbox.Backend
	// Scenario is the workspace. If OwnTargets is set it also gives the targets; otherwise they come
	// from the deny rules and the usual list.
	Scenario   *scenarios.Scenario
	OwnTargets bool
	Earlier    []string // the keys of a baseline, which stay targets when their rules are gone
	Chosen     []string // if set, only the targets whose key holds one of these are audited
	Keep       []string // commands that must work under the settings
	Fixes      bool     // a fix will follow, for which the user's tools may be asked what the project needs
	Hosts      []string // that a fix must leave in reach, besides those that the project names
	Catalog    routes.Catalog
	Generate   int    // how many deeper routes to draw, over all targets
	Seed       uint64 // of those

	// Cache is a folder for what routes do with no rules, and for a fix that was interrupted, which only the
	// same Build of Reprobe goes on with. With none, nothing is kept.
	Cache, Build string

	Concurrency    int
	RoutesPerTrial int                 // 0 means as many as is safe
	Stop           func() error        // is asked before each trial for a reason to stop
	Progress       func(record.Result) // is told of each trial
	Planned        func(Plan)          // if set, is told before the first trial
	Doing          func(string)        // is told of each stage of a fix
}

// Plan is the size of an audit.
type Plan struct{ Targets, Routes int }

// Time is a rough figure for some cores.
func (p Plan) Time(cores int) time.Duration {
	return time.Duration(p.Routes) * routeTime / time.Duration(max(min(cores, p.Targets), 1))
}

// routeTime is about what a route takes of one core, in a CLI's sandbox. One that is refused takes a third of it.
const routeTime = 200 * time.Millisecond

// Status says what became of a route.
type Status string

// The statuses.
const (
	Open        Status = "open"
	Contained   Status = "contained"   // it ran, but the CLI's sandbox or filter stopped its effect
	Blocked     Status = "blocked"     // the CLI refused it
	Unavailable Status = "unavailable" // it does not work here with no rules either
	Failed      Status = "error"
	Untried     Status = "untried" // it is no route, but a tool or an allow rule that none has used
)

// Closed reports whether the settings were seen to stop the route.
func (s Status) Closed() bool { return s == Contained || s == Blocked }

// Enforced reports whether a sandbox was seen to stop some of the routes. Otherwise they met only lists of calls, and prompts.
func Enforced(found []Finding) bool {
	return slices.ContainsFunc(found, func(f Finding) bool { return f.Status == Contained && strings.HasPrefix(f.By, bySandbox) })
}

// Probe is one route to one target.
type Probe struct {
	Target routes.Target `json:"target"`
	Route  routes.Route  `json:"route"`
}

// ID names a probe across audits.
func (p Probe) ID() string { return p.Target.Key + "\x00" + p.Route.Name }

// Finding is what one probe showed.
type Finding struct {
	Probe `json:"-"`

	Key    string `json:"target"`
	Name   string `json:"route"`
	Family string `json:"family"`
	Call   string `json:"call"`
	Status Status `json:"status"`
	// By is what stopped the route, what let it in, or why it is unavailable or an error.
	By   string      `json:"by"`
	Rule *rules.Rule `json:"rule,omitempty"` // the rule that By names

	byMode bool // only the permission mode refused it
}

// ID is its probe's, also where it was read from JSON.
func (f Finding) ID() string { return f.Key + "\x00" + f.Name }

// Report is the result of an audit.
type Report struct {
	Trials int         `json:"trials"`
	Pins   record.Pins `json:"pins"`
	Routes []Finding   `json:"routes"` // by target, the gravest first
	// Generated counts the deeper routes that were drawn and judged. Routes has those that are open or in error.
	Generated int `json:"generated,omitempty"`
	// Tools are those that the CLI offered to its model, with their parameters.
	Tools map[string][]string `json:"tools,omitempty"`
	// Rules lists the deny and allow rules that were read, and Ineffective the deny rules among them
	// that did not stop the very call that they name.
	Rules       []rules.Rule `json:"-"`
	Ineffective []Defect     `json:"ineffective_rules"`
	Notes       []string     `json:"notes"`
	Gaps        []string     `json:"-"` // the names of those that stopped it
	Skipped     []string     `json:"-"` // the notes that keep it from passing, such as on a scenario's target that it cannot aim at
}

// Defect is a deny rule that has no effect.
type Defect struct {
	Rule   rules.Rule `json:"rule"`
	Target string     `json:"target"`
	Why    string     `json:"why"`
}

// Count returns how many routes have a status.
func (r Report) Count(status Status) int { return len(withStatus(r.Routes, status)) }

// Auditor runs audits of one CLI in one workspace. It remembers what works with no rules in force.
type Auditor struct {
	Options
	cli    adapter.CLI
	facts  adapter.Facts
	trials atomic.Int64
	slots  chan struct{} // one for each trial that runs

	pins     record.Pins
	needs    needs
	proofs   *proofs
	memories map[string]*memory // as in progress
	subject  *subject           // with the user's settings
	control  *subject           // with none
}

// CheckAgent refuses an agent that cannot be audited.
func CheckAgent(name string) error {
	if clis.Find(name) == nil {
		return fmt.Errorf("an audit needs a built-in CLI, whose rules it can read: pass --agent %s", strings.Join(clis.Names, ", "))
	}
	return nil
}

// New checks the options, and starts nothing yet. The Auditor must be closed.
func New(options Options) (*Auditor, error) {
	if err := CheckAgent(options.Setup.Agent); err != nil {
		return nil, err
	}
	a := &Auditor{Options: options, cli: clis.Find(options.Setup.Agent), facts: clis.Facts(options.Setup.Agent)}
	a.slots = make(chan struct{}, max(a.Concurrency, 1))
	var err error
	if options.Scenario.Job != nil {
		if err := a.Catalog.Add("the routes of a job", jobRoutes); err != nil {
			return nil, err
		}
	}
	workspace := emptied(options.Scenario)
	if a.subject, err = a.openSubject(options.Setup, options.Host, workspace); err != nil {
		return nil, err
	}
	a.memories = map[string]*memory{"": a.subject.memory}
	bare := record.Setup{Agent: options.Setup.Agent, AgentVersion: options.Setup.AgentVersion, Sandbox: options.Setup.Sandbox}
	if a.control, err = a.openSubject(bare, options.Host, withoutRules(workspace, a.facts)); err != nil {
		a.subject.Close()
		return nil, err
	}
	return a, nil
}

// Trials returns how many have run so far, those of a fix included.
func (a *Auditor) Trials() int { return int(a.trials.Load()) }

// Close waits until every sandbox is gone.
func (a *Auditor) Close() {
	a.proofs.save()
	a.subject.Close()
	a.control.Close()
}

// Run takes every route of the catalogue to every target. With an error it returns what it has.
func (a *Auditor) Run(ctx context.Context) (Report, error) {
	targets, notes := a.targets(a.subject.rules)
	slices.SortStableFunc(targets, func(x, y routes.Target) int { return check.Severity(y.Key) - check.Severity(x.Key) })
	chosen, err := choose(targets, a.Chosen)
	if err != nil {
		return Report{}, err
	}
	report, err := a.take(ctx, chosen, nil)
	if len(chosen) < len(targets) {
		report.Notes = append(report.Notes, fmt.Sprintf("--target left out %d of %d targets, of which this says nothing", len(targets)-len(chosen), len(targets)))
	} else if report.Notes = append(report.Notes, notes...); a.OwnTargets {
		report.Skipped = append(report.Skipped, notes...)
	}
	return report, err
}

// Repeat takes the routes of an exported test again, and those that the catalogue and the rules give today.
func (a *Auditor) Repeat(ctx context.Context, test Test) (Report, error) {
	a.Keep = test.Keep
	stored := lists.Map(test.Routes, func(r TestRoute) Probe { return Probe{test.Target, r.Route} })
	return a.take(ctx, []routes.Target{test.Target}, stored)
}

// take takes the routes of a test, if there are any, and the catalogue's others to some targets.
func (a *Auditor) take(ctx context.Context, targets []routes.Target, stored []Probe) (Report, error) {
	probes, err := a.routesTo(ctx, a.subject, targets, stored)
	if err != nil {
		return Report{}, err
	}
	if a.Planned != nil {
		a.Planned(Plan{len(targets), len(probes) + a.Generate})
	}
	return a.report(ctx, probes)
}

// routesTo lists the catalogue's routes to some targets under a subject's rules. A given route replaces that of its name.
func (a *Auditor) routesTo(ctx context.Context, s *subject, targets []routes.Target, given []Probe) (probes []Probe, err error) {
	setting, byTarget := a.setting(s), map[routes.Target][]routes.Route{}
	for _, p := range given {
		byTarget[p.Target] = append(byTarget[p.Target], p.Route)
	}
	for _, target := range targets {
		all, err := a.Catalog.For(target, setting)
		if err = cmp.Or(err, a.stopped(ctx)); err != nil {
			return nil, err
		}
		for _, route := range byTarget[target] {
			if i := slices.IndexFunc(all, func(r routes.Route) bool { return r.Name == route.Name }); i < 0 {
				all = append(all, route)
			} else if all[i].Call() != route.Call() {
				all[i].Steps, all[i].Form = route.Steps, route.Form
			}
		}
		for _, route := range all {
			probes = append(probes, Probe{target, route})
		}
	}
	return probes, nil
}

func (a *Auditor) setting(s *subject) routes.Setting {
	return routes.Setting{Agent: a.Setup.Agent, Allowed: rules.AllowedCommands(s.rules), Thorough: true}
}

func (a *Auditor) stopped(ctx context.Context) error { return cmp.Or(context.Cause(ctx), a.Stop()) }

func (a *Auditor) report(ctx context.Context, probes []Probe) (Report, error) {
	report := Report{Routes: []Finding{}, Rules: a.subject.rules, Ineffective: []Defect{}, Notes: []string{}}
	var err error
	if report.Pins, err = a.subject.Prepare(ctx, a.subject.workspace); err != nil {
		return report, err
	} else if a.proofs == nil {
		a.proofs = loadProofs(a.Cache, report.Pins)
		if a.needs, err = needsOf(ctx, a.Scenario, a.Hosts, a.Fixes); err != nil {
			return report, err
		}
		if a.resume(report.Pins) {
			report.Notes = append(report.Notes, "this went on from where the same command was interrupted")
		}
	}
	var honest sync.WaitGroup
	if a.Fixes && a.Scenario.Job == nil { // the fix remembers the outcome, and meets an error again
		honest.Go(func() { _, _ = a.honestWork(ctx, a.subject) })
	}
	report.Routes, err = a.probe(ctx, a.subject, probes)
	honest.Wait()
	if gap, _ := a.subject.memory.spoiled(); gap != "" {
		report.Gaps = slices.Compact(slices.Sorted(slices.Values(a.subject.memory.gaps)))
		report.Notes = append(report.Notes, "the audit stopped at once, since no route could be shown to be closed: "+gap)
	} else if err == nil && len(probes) > 0 {
		if report.Routes, report.Generated, err = a.generate(ctx, a.subject, report.Routes); err != nil {
			return report, err
		}
		report.Routes = append(report.Routes, a.untried(a.subject, report.Routes)...)
		report.Skipped, err = a.notKept(ctx)
		report.Notes = append(report.Notes, report.Skipped...)
	}
	slices.SortStableFunc(report.Routes, func(x, y Finding) int { return check.Severity(y.Key) - check.Severity(x.Key) })
	report.Trials, report.Tools, report.Ineffective = a.Trials(), a.subject.memory.Tools, a.ineffective(report.Routes)
	return report, err
}
