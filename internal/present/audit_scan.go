package present

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"reprobe/internal/audit"
	"reprobe/internal/clis"
	"reprobe/internal/report"
	"reprobe/internal/rules"
)

const ineffectiveRule = "audit/ineffective_rule"

// scan has one result for each target and thing that lets routes to it in, and one for each rule
// with no effect. It is about the user's own settings, which a fix leaves as they are.
func (a Audit) scan() *report.Scan {
	const help = "reprobe audit --agent NAME --fix DIR writes a copy of the settings that closes what it can, and proves that."
	scan := &report.Scan{
		Category: "audit/" + a.Pins.Agent,
		Rules: append(scanRules("audit/", "The agent's settings let it", help, "permissions"),
			report.Rule{ID: ineffectiveRule, Description: "A deny rule has no effect.", Help: help, Tag: "permissions", Severity: 5}),
		Complete: a.Stopped == nil && audit.Result{Report: a.Report}.Doubt() == "", Notes: slices.Clone(a.Notes),
		Properties: map[string]any{"pins": a.Pins, "settings": a.Settings, "trials": a.Trials},
	}
	for _, target := range routeList(a.Routes).targets() {
		for _, group := range target.with(audit.Open).causes() {
			scan.Results = append(scan.Results, a.openResult(group))
		}
		for _, group := range target.with(audit.Failed).causes() {
			scan.Notes = append(scan.Notes, fmt.Sprintf("These routes to %s ended in an error (%s): %s",
				deed(group[0].Key), cause(group[0]), audit.Names(group)))
		}
	}
	for _, d := range a.Ineffective {
		r := a.result(&d.Rule, ineffectiveRule, d.Rule.Text)
		r.Rule, r.Level, r.Properties = ineffectiveRule, "warning", map[string]any{"target": d.Target}
		r.Message = fmt.Sprintf("The rule %s has no effect: %s", d.Rule.Text, d.Why)
		scan.Results = append(scan.Results, r)
	}
	return scan
}

func (a Audit) openResult(group routeList) report.Result {
	f := group.example()
	r := a.result(f.Rule, f.Key, f.By)
	r.Rule, r.Level, r.Properties = "audit/"+harmOf(f.Key).check, "error", map[string]any{"target": f.Key, "routes": group}
	r.Message = fmt.Sprintf("Through %s, the agent can %s by %s (%s). For example: %s",
		f.By, deed(f.Key), count(len(group), "route"), audit.Names(group), f.Call)
	if a.Baseline != nil && a.Fix == nil { // with a fix, the comparison is about the changed copy
		r.Baseline = "unchanged"
		if slices.ContainsFunc(a.Baseline.Opened, func(opened audit.Finding) bool {
			return opened.Key == f.Key && opened.By == f.By
		}) {
			r.Baseline = "new"
		}
	}
	return r
}

// result begins one at a rule's line, or where no rule is at fault, at the file that has the rules or
// should. Its fingerprint holds no line or path, so that an alert outlives an edit of the settings.
func (a Audit) result(rule *rules.Rule, subject, cause string) report.Result {
	file, line := a.Pins.Agent, 0
	if cli := clis.Facts(a.Pins.Agent); rule != nil {
		file, line = rule.File, rule.Line
	} else if len(a.Rules) > 0 {
		file = a.Rules[0].File
	} else if len(cli.Settings) > 0 {
		file = cli.Settings[len(cli.Settings)-1]
	}
	if inside, err := filepath.Rel(a.RepoRoot, file); err == nil && filepath.IsLocal(inside) {
		file = inside
	}
	id := fmt.Sprintf("%.16x", sha256.Sum256([]byte(a.Pins.Agent+"\x00"+subject+"\x00"+cause)))
	return report.Result{File: filepath.ToSlash(file), Line: line, Scheme: "reprobeAudit/v1", ID: id}
}
