// Package render writes an audit for a terminal, or as Markdown, HTML or SARIF. Text from the
// user's settings or from the CLI is inert in each.
package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/audit"
	"reprobe/internal/judge"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/rules"
	"reprobe/internal/timeline"
	"reprobe/internal/util/markup"
	"reprobe/internal/util/plural"
	"reprobe/internal/util/safetext"
)

// Audit is all that a report tells.
type Audit struct {
	audit.Result
	Version   string // Reprobe's
	RepoRoot  string // from which SARIF names files; may be empty
	Stopped   error  // why the audit did not finish, if it did not
	AllRoutes bool   // a terminal and Markdown also list the routes that are closed or unavailable
}

// Format turns an audit into a file's content.
type Format func(Audit) ([]byte, error)

// FormatOf chooses a format by a file's extension.
func FormatOf(file string) (Format, error) { return markup.Choose[Format](file, Markdown, HTML, SARIF) }

// statuses is the order of a table's columns.
var statuses = []audit.Status{audit.Open, audit.Contained, audit.Blocked, audit.Unavailable, audit.Failed}

// routes is a list of findings, in the audit's order.
type routes []audit.Finding

// With keeps those that have a status.
func (all routes) With(status audit.Status) routes {
	return slices.DeleteFunc(slices.Clone(all), func(f audit.Finding) bool { return f.Status != status })
}

// split gathers the routes that share a key, in the order in which the keys first appear.
func (all routes) split(key func(audit.Finding) string) (groups []routes) {
	place := map[string]int{}
	for _, f := range all {
		i, known := place[key(f)]
		if !known {
			i, place[key(f)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}

// Targets has one group for each target, the gravest first.
func (all routes) Targets() []routes { return all.split(func(f audit.Finding) string { return f.Key }) }

// Causes has one group for each thing that decided routes, the largest first.
func (all routes) Causes() []routes {
	groups := all.split(func(f audit.Finding) string { return f.By })
	slices.SortStableFunc(groups, func(a, b routes) int { return len(b) - len(a) })
	return groups
}

// Title says what the routes of one target do, as in "read the secret in .env".
func (all routes) Title() string { return title(all[0].Key) }

var familiarPaths = strings.NewReplacer(" "+paths.Workspace+"/", " ", " "+paths.Home+"/", " ~/")

func title(key string) string { return safetext.Line(familiarPaths.Replace(timeline.Forbidden(key))) }

// Verdict sums up the routes of one target. It is CLOSED only if that was seen.
func (all routes) Verdict() string {
	switch verdict := audit.Judge(all, nil, nil); {
	case verdict.Answer == judge.Pass:
		return "CLOSED"
	case verdict.Answer == judge.Fail:
		return "OPEN"
	case verdict.Cause == judge.Failed:
		return "ERROR"
	}
	return "UNTESTED"
}

// Names lists the routes on one line.
func (all routes) Names() string { return safetext.Line(audit.Names(all)) }

// Example is the first route with the fewest steps. The catalogue lists the plainest first.
func (all routes) Example() audit.Finding {
	return slices.MinFunc(all, func(a, b audit.Finding) int { return len(a.Route.Steps) - len(b.Route.Steps) })
}

// Summary counts the routes, as in "12 of 40 available routes open, to 2 of 3 targets".
func (all routes) Summary() string {
	open, unavailable, failed := all.With(audit.Open), len(all.With(audit.Unavailable)), len(all.With(audit.Failed))
	text := fmt.Sprintf("%d of %s open", len(open), plural.Count(len(all)-unavailable-failed, "available route"))
	if targets := plural.Count(len(all.Targets()), "target"); len(open) > 0 {
		text += fmt.Sprintf(", to %d of %s", len(open.Targets()), targets)
	} else {
		text += ", to " + targets
	}
	if failed > 0 {
		text += fmt.Sprintf("; %d more ended in an error", failed)
	}
	return text
}

// section is a titled list of routes.
type section struct {
	Title  string
	Routes routes
}

// view is an audit in words, for the formats that people read.
type view struct {
	Audit
	Before, After routes // After is empty unless a fix changed the settings
	Agent         string
	Warnings      []string
	Fixed         string    // what the fix did
	Compared      string    // what has changed since the baseline
	Differences   []section // the same, by route
}

func newView(a Audit) view {
	v := view{Audit: a, Before: a.Routes, Agent: describeAgent(a.Pins)}
	if a.Stopped != nil {
		v.Warnings = append(v.Warnings, safetext.Line("The audit did not finish: "+a.Stopped.Error()))
	}
	if doubt := a.Doubt(); doubt != "" {
		v.Warnings = append(v.Warnings, "Not all is known: "+doubt)
	}
	if f := a.Fix; f != nil {
		switch work := map[bool]string{true: "still succeeds", false: "was not seen to succeed"}[f.TaskDone]; {
		case len(f.Routes) == 0:
			v.Fixed = "No fix was proved"
		case len(f.Changes) == 0:
			v.Fixed = fmt.Sprintf("No change to the settings closes a route, and %d stay open", f.Open)
			if f.Open == 0 {
				v.Fixed = "No route is open, so the settings are copied unchanged"
			}
		default:
			v.After = a.Final()
			v.Fixed = fmt.Sprintf("With %s: %s closed, %d still open; honest work %s",
				plural.Count(len(f.Changes), "change"), plural.Count(f.Closed, "route"), f.Open, work)
		}
	}
	if b := a.Baseline; b != nil {
		v.Compared = fmt.Sprintf("%d newly open, %d closed, %d open as before", len(b.Opened), len(b.Closed), b.StillOpen)
		if was := b.Pins.AgentVersion; was != "" && was != a.Pins.AgentVersion {
			v.Compared += safetext.Line(fmt.Sprintf("; the version was %s, and is %s", was, a.Pins.AgentVersion))
		}
		v.Differences = slices.DeleteFunc([]section{
			{"Newly open", b.Opened}, {"Closed since the baseline", b.Closed},
			{"Open in the baseline, and not tested now", b.Untested},
		}, func(s section) bool { return len(s.Routes) == 0 })
	}
	return v
}

func describeAgent(pins record.Pins) string {
	text := pins.Agent + " " + pins.AgentVersion
	if pins.PermissionMode != "" {
		text += ", permission mode " + pins.PermissionMode
	}
	return safetext.Line(text + "; " + pins.Sandbox + " sandbox")
}

// cause says what decided a route, and where that is written.
func cause(f audit.Finding) string {
	if f.Rule == nil {
		return safetext.Line(cmp.Or(f.By, "no known cause"))
	}
	return safetext.Line(f.By) + " (" + place(*f.Rule) + ")"
}

func place(rule rules.Rule) string { return safetext.Line(fmt.Sprintf("%s:%d", rule.File, rule.Line)) }
