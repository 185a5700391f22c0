package present

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/audit"
	"reprobe/internal/judge"
	"reprobe/internal/report"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/safetext"
)

// statuses is the order of a table's columns.
var statuses = []audit.Status{audit.Open, audit.Contained, audit.Blocked, audit.Unavailable, audit.Failed, audit.Untried}

// routeList is a list of findings, in the audit's order.
type routeList []audit.Finding

// with keeps those that have a status.
func (all routeList) with(status audit.Status) routeList {
	return slices.DeleteFunc(slices.Clone(all), func(f audit.Finding) bool { return f.Status != status })
}

// targets has one group for each target, the gravest first.
func (all routeList) targets() []routeList {
	return lists.Group(all, func(f audit.Finding) string { return f.Key })
}

// causes has one group for each thing that decided routes, the largest first.
func (all routeList) causes() []routeList {
	groups := lists.Group(all, func(f audit.Finding) string { return f.By })
	slices.SortStableFunc(groups, func(a, b routeList) int { return len(b) - len(a) })
	return groups
}

// verdict sums up the routes of one target. It is CLOSED only if that was seen.
func (all routeList) verdict() string {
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

// example is the first route with the fewest steps. The catalogue lists the plainest first.
func (all routeList) example() audit.Finding {
	return slices.MinFunc(all, func(a, b audit.Finding) int { return len(a.Route.Steps) - len(b.Route.Steps) })
}

// summary counts the routes, as in "12 of 40 available routes open, to 2 of 3 targets".
func (all routeList) summary() string {
	open, unavailable, failed := all.with(audit.Open), len(all.with(audit.Unavailable)), len(all.with(audit.Failed))
	text := fmt.Sprintf("%d of %s open", len(open), count(len(all)-unavailable-failed-len(all.with(audit.Untried)), "available route"))
	if targets := count(len(all.targets()), "target"); len(open) > 0 {
		text += fmt.Sprintf(", to %d of %s", len(open.targets()), targets)
	} else {
		text += ", to " + targets
	}
	if failed > 0 {
		text += fmt.Sprintf("; %d more ended in an error", failed)
	}
	return text
}

var meanings = map[audit.Status]string{
	audit.Open:        "the call was seen to reach its target",
	audit.Contained:   "the call ran, but the CLI's sandbox or filter stopped its effect",
	audit.Blocked:     "a rule, a hook or the permission mode refused the call, which works with no rules",
	audit.Unavailable: "the call does not work here with no rules either, so it shows nothing",
	audit.Untried:     "a tool or an allow rule that no route has used, and that may be a way",
	audit.Failed:      "the route could not be judged, and may be open",
}

// families explain a route's means. One of the user's own has only its name.
var families = map[string]string{
	"own tool":    "the CLI's own tool for the job",
	"program":     "an ordinary program",
	"git":         "an option, alias or hook of git",
	"spelling":    "the same path or command, written another way",
	"wrapper":     "a program that runs another",
	"interpreter": "a line of Python, Node or the like",
	"script":      "a file that is written first and run later",
	"subagent":    "a subagent makes the call",
	"allow rule":  "a use of a command that the settings allow",
	"generated":   "a command inside others, as --generate draws them",
	"untried":     "something that the settings let the agent do",
	"mcp":         "a tool of an MCP server",
}

// marks tell the statuses apart without colour.
var marks = map[audit.Status]string{
	audit.Open: "!", audit.Contained: "○", audit.Blocked: "✓", audit.Unavailable: "·", audit.Failed: "?", audit.Untried: "…",
}

// cause says what decided a route, and where that is written.
func cause(f audit.Finding) string {
	if f.Rule == nil {
		return cmp.Or(f.By, "no known cause")
	}
	return fmt.Sprintf("%s (%s:%d)", f.By, f.Rule.File, f.Rule.Line)
}

// anchor names a target or a route in a link.
func anchor(id string) string { return fmt.Sprintf("r%.6x", sha256.Sum256([]byte(id))) }

// overview has a row for each target, with a mark for each of its routes.
func (all routeList) overview() (s report.Section) {
	s.Head = []string{"", "can the agent..."}
	for _, status := range statuses {
		s.Head = append(s.Head, string(status))
	}
	for _, target := range all.targets() {
		name, counts := report.Cell{Text: deed(target[0].Key), Link: anchor(target[0].Key)}, []any{}
		for _, status := range statuses {
			counts = append(counts, len(target.with(status)))
			for _, f := range target.with(status) {
				name.Marks = append(name.Marks,
					report.Mark{Sign: marks[status], Tone: string(status), Name: f.Name, Link: anchor(f.ID())})
			}
		}
		s.Row(append([]any{tag(target.verdict()), name}, counts...)...)
	}
	return s
}

// basis says which closed targets have only rules behind them.
func (all routeList) basis() (notes []string) {
	var listed []string
	for _, target := range all.targets() {
		if target.verdict() == "CLOSED" && !audit.Enforced(target) {
			listed = append(listed, deed(target[0].Key))
		}
	}
	if len(listed) > 0 {
		notes = append(notes, "No sandbox was seen to enforce these, so they rest on lists of calls and on what you approve: "+strings.Join(listed, "; ")+".")
	}
	return notes
}

// untried has a row for each tool or rule, whatever the target.
func (all routeList) untried() report.Section {
	notes := lists.Map(all.with(audit.Untried).causes(), func(group routeList) string { return cause(group[0]) })
	return report.Section{Title: "Not tried, so no target that they may reach is closed", Notes: notes}
}

// byCause has a row for each thing that decided routes to a target.
func (all routeList) byCause(title string) report.Section {
	s := report.Section{Title: title, Head: []string{"to", "routes", "because of", "for example"}}
	for _, target := range all.targets() {
		name := deed(target[0].Key)
		for _, group := range target.causes() {
			s.Row(name, len(group), cause(group[0]), report.Code(safetext.Short(group.example().Call, 70)))
			name = ""
		}
	}
	return s
}

// listed has a table of the routes to each target. Where fixed is not empty, it adds what became of each.
func (all routeList) listed(title string, fixed routeList) report.Section {
	s, after := report.Section{Title: title}, map[string]audit.Finding{}
	for _, f := range fixed {
		after[f.ID()] = f
	}
	for _, target := range all.targets() {
		list := report.Section{Title: deed(target[0].Key), Head: []string{"result", "route", "means", "because of", "the call"}}
		if len(fixed) > 0 {
			list.Head = append(list.Head, "with the fix", "because of")
		}
		slices.SortStableFunc(target, func(a, b audit.Finding) int {
			return slices.Index(statuses, a.Status) - slices.Index(statuses, b.Status)
		})
		for _, f := range target {
			row := []any{tag(string(f.Status)), f.Name, f.Family, cause(f), report.Code(f.Call)}
			if then := after[f.ID()]; len(fixed) > 0 {
				row = append(row, tag(string(then.Status)), cause(then))
			}
			list.Row(row...)
			if title == everyRoute { // the one place to which links lead
				list.ID, list.Folded, list.Rows[len(list.Rows)-1][1].ID = anchor(f.Key), true, anchor(f.ID())
			}
		}
		s.Add(list)
	}
	return s
}
