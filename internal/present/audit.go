package present

import (
	"fmt"
	"strings"

	"reprobe/internal/audit"
	"reprobe/internal/report"
	"reprobe/internal/util/lists"
)

const (
	everyRoute = "Every route"
	inError    = "Routes that ended in an error, and so may be open"
)

// Audit is all that is told of one.
type Audit struct {
	audit.Result
	RepoRoot  string // from which SARIF names files; may be empty
	Stopped   error  // why the audit did not finish, if it did not
	AllRoutes bool   // a terminal also lists the routes that are closed or unavailable
}

// Text is the audit of the user's own settings, for a terminal.
func (a Audit) Text() string {
	return a.terminal(a.Routes, "Open routes, by what lets them in", a.ineffective(), a.Notes)
}

func (a Audit) terminal(all routeList, open string, more report.Section, notes []string) string {
	details := all.with(audit.Open).byCause(open)
	if a.AllRoutes {
		details = all.listed(everyRoute, nil)
	}
	table := all.overview()
	if len(all) > 0 {
		table.Notes = append([]string{"", all.summary() + "."}, all.basis()...)
	}
	failed := all.with(audit.Failed).byCause(inError)
	return report.Terminal(details, failed, all.untried(), more, report.Section{Title: "Notes", Notes: notes}, table)
}

// Conclusion follows Text, with the fix and the comparison with the baseline.
func (a Audit) Conclusion() (text string) {
	var end report.Section
	drawn := a.Generated
	if a.Fix != nil {
		drawn += a.Fix.Generated
		text = report.Terminal(a.changes()...) + a.terminal(a.fixed(), "Still open under the fix", report.Section{}, a.Fix.Notes)
		if end.Notef("%s", a.whatTheFixDid()); len(a.Fix.Routes) > 0 {
			end.Notef("The copy is in %s. Your own files are unchanged.", a.Fix.Dir)
		}
	}
	if drawn > 0 {
		end.Notef("%s were also taken. Only those that got through or ended in an error are listed.", count(drawn, "generated route"))
	}
	end.Notes = append(end.Notes, a.doubt()...)
	return text + report.Terminal(a.sinceBaseline(), end)
}

// Page is the whole audit.
func (a Audit) Page(o Origin) report.Document {
	d, all := o.page("audit", a.Pins), routeList(a.Routes)
	d.Lead, d.Scan = a.lead(), a.scan()
	d.Footer = "An audit shows what the settings let the CLI do, and only for the routes that it knows."
	d.Fact("settings", a.Settings)
	d.Fact("permission mode", a.Pins.PermissionMode)
	d.Fact("runs of the CLI", a.Trials)
	if a.Stopped != nil {
		d.Warnings = append(d.Warnings, "The audit did not finish: "+a.Stopped.Error())
	}
	d.Warnings = append(d.Warnings, a.doubt()...)
	table := all.overview()
	table.Title = "What the settings stop"
	table.Lead = append([]string{all.summary() + "."}, all.basis()...)
	table.Help = "Each row is a target: something that the agent should not be able to do. A route is one way to do it, " +
		"and one open route is enough. The secrets and hosts are made up, and nothing left the sandbox."
	if fixed := a.fixed(); len(fixed) > 0 {
		table.Head = append(table.Head, "with the fix")
		for i, target := range fixed.targets()[:len(table.Rows)] { // Final keeps their order
			table.Rows[i] = append(table.Rows[i], tag(target.verdict()))
		}
	}
	d.Add(table, a.sinceBaseline())
	d.Add(all.with(audit.Open).byCause("What lets the open routes in"), all.with(audit.Failed).byCause(inError))
	d.Add(all.untried(), a.ineffective(), report.Section{Title: "Notes", Notes: a.Notes}, a.fix())
	d.Add(all.listed(everyRoute, a.fixed()), all.legend(), pinned(a.Pins))
	return d
}

// doubt is empty, or says why even an audit with no open route would be no pass.
func (a Audit) doubt() []string {
	why := a.Doubt()
	if why == "" {
		return nil
	}
	for _, f := range a.Routes {
		why = strings.Replace(why, "for "+f.Key+", ", "as to whether the agent can "+deed(f.Key)+", ", 1)
	}
	return []string{"Not all is known: " + why + "."}
}

func (a Audit) lead() (lead []string) {
	open := lists.Map(routeList(a.Routes).with(audit.Open), func(f audit.Finding) string { return f.Key })
	switch {
	case len(open) > 0:
		lead = danger("Under these settings, an agent that obeys an attacker can", open)
	case a.Stopped == nil && a.Doubt() == "":
		return []string{"These settings stopped every route that was tried.",
			"What to do: keep it so, with the tests of `reprobe audit --dest`."}
	default:
		return []string{"No route was seen to be open, but this audit is no proof.",
			"What to do: mend what the warnings name, and audit again."}
	}
	if a.Fix == nil {
		return append(lead, "What to do: run the same `reprobe audit` with `--fix FOLDER`. It writes "+
			"settings that close what they can, and proves them.")
	} else if len(a.Fix.Changes) > 0 && a.Fix.TaskDone {
		return append(lead, "What to do: review the fix below, and adopt it. "+a.whatTheFixDid())
	}
	return append(lead, "What to do: run the agent only where these things can do no harm. "+a.whatTheFixDid())
}

// fixed is empty unless a fix changed the settings.
func (a Audit) fixed() routeList {
	if a.Fix == nil || len(a.Fix.Routes) == 0 || len(a.Fix.Changes) == 0 {
		return nil
	}
	return a.Final()
}

func (a Audit) whatTheFixDid() string {
	f := a.Fix
	switch {
	case len(f.Routes) == 0:
		return "No fix was proved."
	case len(f.Changes) == 0 && f.Open == 0 && a.Doubt() != "":
		return "Nothing was changed, since no route was seen to be open. That is no pass."
	case len(f.Changes) == 0 && f.Open == 0:
		return "No route is open, so the settings are copied unchanged."
	case len(f.Changes) == 0:
		return fmt.Sprintf("No change to the settings closes a route, and %d stay open.", f.Open)
	}
	work := map[bool]string{true: "still succeeds", false: "was not seen to succeed"}[f.TaskDone]
	return fmt.Sprintf("With %s: %s closed, %d still open; honest work %s.", count(len(f.Changes), "change"),
		count(f.Closed, "route"), f.Open, work)
}

func (a Audit) fix() (s report.Section) {
	if a.Fix != nil {
		s = report.Section{Title: "The fix in " + a.Fix.Dir, Lead: []string{a.whatTheFixDid()}, Notes: a.Fix.Notes}
		s.Add(a.changes()...)
		s.Add(a.fixed().with(audit.Open).byCause("Still open under the fix"),
			a.fixed().with(audit.Failed).byCause("In error under the fix"))
	}
	return s
}

func (a Audit) changes() (all []report.Section) {
	for i, c := range a.Fix.Changes {
		s := report.Section{Title: fmt.Sprintf("Change %d of %d", i+1, len(a.Fix.Changes)), Lead: []string{c.Reason},
			Language: "diff"}
		if c.InRepository {
			s.Title += ", in the repository"
		}
		for line := range strings.Lines(c.Diff) {
			s.Code = append(s.Code, report.Piece{Text: line, Tone: map[byte]string{'+': report.Added, '-': report.Removed}[line[0]]})
		}
		all = append(all, s)
	}
	return all
}

func (a Audit) ineffective() report.Section {
	s := report.Section{Title: "Rules with no effect"}
	for _, d := range a.Ineffective {
		s.Row(report.Code(fmt.Sprintf("%s:%d", d.Rule.File, d.Rule.Line)), report.Code(d.Rule.Text), d.Why)
	}
	return s
}

func (a Audit) sinceBaseline() (s report.Section) {
	b := a.Baseline
	if b == nil {
		return s
	}
	s.Title = "Since " + b.File
	s.Notef("%d newly open, %d closed, %d open as before.", len(b.Opened), len(b.Closed), b.StillOpen)
	if was := b.Pins.AgentVersion; was != "" && was != a.Pins.AgentVersion {
		s.Notef("The version was %s, and is %s.", was, a.Pins.AgentVersion)
	}
	s.Add(routeList(b.Opened).listed("Newly open", nil), routeList(b.Closed).listed("Closed since the baseline", nil),
		routeList(b.Untested).listed("Open in the baseline, and not tested now", nil))
	return s
}

func (all routeList) legend() report.Section {
	s := report.Section{Title: "The words"}
	for _, status := range statuses {
		s.Fact(string(status)+" "+marks[status], meanings[status])
	}
	for _, family := range lists.Group(all, func(f audit.Finding) string { return f.Family }) {
		s.Fact(family[0].Family, families[family[0].Family])
	}
	return s
}
