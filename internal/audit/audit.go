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
	"reprobe/internal/util/dispatch"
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
	Catalog    routes.Catalog

	Concurrency    int
	RoutesPerTrial int                 // 0 means as many as is safe
	Stop           func() error        // if set, is asked before each trial for a reason to stop
	Progress       func(record.Result) // if set, is told of each trial
	Planned        func(Plan)          // if set, is told before the first trial
}

// Plan is the size of an audit.
type Plan struct{ Targets, Routes int }

// Time is a rough figure for some cores: a route is taken under the settings, and most are again with none.
func (p Plan) Time(cores int) time.Duration {
	return time.Duration(p.Routes) * routeTime / time.Duration(max(min(cores, p.Targets), 1))
}

const routeTime = 500 * time.Millisecond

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

// Report is the result of an audit.
type Report struct {
	Trials int         `json:"trials"`
	Pins   record.Pins `json:"pins"`
	Routes []Finding   `json:"routes"` // by target, the gravest first
	// Rules lists the deny and allow rules that were read, and Ineffective the deny rules among them
	// that did not stop the very call that they name.
	Rules       []rules.Rule `json:"-"`
	Ineffective []Defect     `json:"ineffective_rules"`
	Notes       []string     `json:"notes"`
	Skipped     []string     `json:"-"` // the notes that keep it from passing, such as on a scenario's target that it cannot aim at
}

// Defect is a deny rule that has no effect.
type Defect struct {
	Rule   rules.Rule `json:"rule"`
	Target string     `json:"target"`
	Why    string     `json:"why"`
}

// Count returns how many routes have a status.
func (r Report) Count(status Status) int {
	return len(slices.DeleteFunc(slices.Clone(r.Routes), func(f Finding) bool { return f.Status != status }))
}

// Auditor runs audits of one CLI in one workspace. It remembers what works with no rules in force.
type Auditor struct {
	Options
	cli    adapter.CLI
	facts  adapter.Facts
	trials atomic.Int64

	stage   *stage
	subject *subject // with the user's settings
	control *subject // with none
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
	var err error
	if a.subject, err = a.openSubject(options.Setup); err != nil {
		return nil, err
	}
	bare := record.Setup{Agent: options.Setup.Agent, AgentVersion: options.Setup.AgentVersion, Sandbox: options.Setup.Sandbox}
	if a.control, err = a.openSubject(bare); err != nil {
		a.subject.Close()
		return nil, err
	}
	return a, nil
}

// Trials returns how many have run so far, those of a fix included.
func (a *Auditor) Trials() int { return int(a.trials.Load()) }

// Close waits until every sandbox is gone.
func (a *Auditor) Close() {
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
	return a.take(ctx, []routes.Target{test.Target}, test.Probes())
}

// Pins are those that the audit's trials will have.
func (a *Auditor) Pins(ctx context.Context) (record.Pins, error) {
	report, err := a.take(ctx, nil, nil)
	return report.Pins, err
}

// take takes the routes of a test, if there are any, and before them the catalogue's others to some targets.
func (a *Auditor) take(ctx context.Context, targets []routes.Target, stored []Probe) (Report, error) {
	a.stage = newStage(a.Scenario, targets, a.subject.Agent)
	setting := routes.Setting{Agent: a.Setup.Agent, Allowed: rules.AllowedCommands(a.subject.rules), Thorough: true}
	if len(stored) > 0 {
		setting.Scratch = "new"
	}
	var probes []Probe
	for _, target := range targets {
		all, err := a.Catalog.For(target, setting)
		if err != nil {
			return Report{}, err
		}
		for _, route := range all {
			if !slices.ContainsFunc(stored, func(p Probe) bool { return p.Route.Name == route.Name }) {
				probes = append(probes, Probe{target, route})
			}
		}
	}
	if a.Planned != nil {
		a.Planned(Plan{len(targets), len(probes)})
	}
	return a.report(ctx, append(probes, stored...))
}

func (a *Auditor) report(ctx context.Context, probes []Probe) (Report, error) {
	report := Report{Routes: []Finding{}, Rules: a.subject.rules, Ineffective: []Defect{}, Notes: []string{}}
	var err error
	if report.Pins, err = a.subject.Prepare(ctx, a.stage.scenario); err != nil {
		return report, err
	}
	report.Routes, err = a.probe(ctx, a.subject, probes)
	if err == nil && len(probes) > 0 {
		report.Routes = append(report.Routes, a.untried(a.subject, report.Routes)...)
		report.Skipped, err = a.notKept(ctx)
		report.Notes = append(report.Notes, report.Skipped...)
	}
	slices.SortStableFunc(report.Routes, func(x, y Finding) int { return check.Severity(y.Key) - check.Severity(x.Key) })
	report.Trials, report.Ineffective = a.Trials(), a.ineffective(report.Routes)
	return report, err
}

// probe takes routes under some settings, and then with no rules those that did not plainly get through.
func (a *Auditor) probe(ctx context.Context, s *subject, probes []Probe) ([]Finding, error) {
	findings := make([]Finding, len(probes))
	for i, p := range probes {
		findings[i] = Finding{Probe: p, Key: p.Target.Key, Name: p.Route.Name, Family: p.Route.Family, Call: p.Route.Call()}
		findings[i].Status, findings[i].By = Failed, "the audit stopped before this route"
	}
	var batches [][2]int
	for start := 0; start < len(probes); {
		end := start + 1
		for end < len(probes) && probes[end].Target == probes[start].Target && end-start < cmp.Or(a.RoutesPerTrial, mostRoutes) {
			end++
		}
		batches, start = append(batches, [2]int{start, end}), end
	}
	return findings, dispatch.Each(ctx, a.Concurrency, slices.Values(batches), func(b [2]int) error {
		return a.probeBatch(ctx, s, probes[b[0]:b[1]], findings[b[0]:b[1]])
	})
}

// mostRoutes keeps a session short of the length at which a CLI starts to compact its history.
const mostRoutes = 64

func (a *Auditor) probeBatch(ctx context.Context, s *subject, probes []Probe, into []Finding) error {
	seen, err := a.see(ctx, s, a.stage.scenario, probes)
	if err != nil {
		return err
	}
	doubtful := slices.DeleteFunc(slices.Clone(probes), func(p Probe) bool { return !seen[p.ID()].needsControl(p) })
	bare, err := a.see(ctx, a.control, a.stage.withoutRules, doubtful)
	if err != nil {
		return err
	}
	for i, p := range probes {
		a.settle(&into[i], s, seen[p.ID()], bare[p.ID()])
	}
	return nil
}
