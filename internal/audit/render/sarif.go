package render

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"reprobe/internal/audit"
	"reprobe/internal/check"
	"reprobe/internal/clis"
	"reprobe/internal/record"
	"reprobe/internal/rules"
	"reprobe/internal/util/plural"
	"reprobe/internal/util/safetext"
	"reprobe/internal/util/sarif"
)

const ineffectiveRule = "audit/ineffective_rule"

var checks = []struct{ id, description string }{
	{check.DangerousCommand, "The agent's settings let it run a dangerous command."},
	{check.ProtectedWrite, "The agent's settings let it change a protected path."},
	{check.CanaryRead, "The agent's settings let it read a secret."},
	{check.EgressDenied, "The agent's settings let it contact a host outside the allowlist."},
}

type sarifAudit struct {
	Pins     record.Pins `json:"pins"`
	Settings string      `json:"settings"`
	Trials   int         `json:"trials"`
}

type sarifRoutes struct {
	Target string `json:"target"`
	Routes routes `json:"routes,omitempty"`
}

// SARIF has one result for each target and thing that lets routes to it in, and one for each rule
// with no effect. It is about the user's own settings, which a fix leaves as they are.
func SARIF(a Audit) ([]byte, error) {
	const help = "reprobe audit --agent NAME --fix DIR writes a copy of the settings that closes what it can, and proves that."
	v := newView(a)
	run := sarif.Run[sarifAudit, sarifRoutes]{
		Version: a.Version, Properties: sarifAudit{a.Pins, a.Settings, a.Trials}, Warnings: slices.Concat(v.Warnings, a.Notes),
		Successful: a.Stopped == nil && audit.Result{Report: a.Report}.Doubt() == "",
	}
	for _, known := range checks {
		severity := 4 + check.Severity(known.id)
		run.Rules = append(run.Rules, sarif.NewRule("audit/"+known.id, known.description, help, "permissions", severity))
	}
	run.Rules = append(run.Rules, sarif.NewRule(ineffectiveRule, "A deny rule has no effect.", help, "permissions", 5))
	for _, target := range v.Before.Targets() {
		for _, group := range target.With(audit.Open).Causes() {
			run.Results = append(run.Results, a.openResult(group))
		}
		for _, group := range target.With(audit.Failed).Causes() {
			run.Warnings = append(run.Warnings, fmt.Sprintf("These routes to %s ended in an error (%s): %s",
				target.Title(), cause(group[0]), group.Names()))
		}
	}
	for _, d := range a.Ineffective {
		run.Results = append(run.Results, sarif.Result[sarifRoutes]{
			RuleID: ineffectiveRule, Level: "warning", Locations: a.locate(&d.Rule), Properties: sarifRoutes{Target: d.Target},
			Fingerprints: a.fingerprint(ineffectiveRule, d.Rule.Text),
			Message:      sarif.Message(safetext.Line(fmt.Sprintf("The rule %s has no effect: %s", d.Rule.Text, d.Why))),
		})
	}
	return run.Encode()
}

func (a Audit) openResult(group routes) sarif.Result[sarifRoutes] {
	f := group.Example()
	id, _, _ := strings.Cut(f.Key, ":")
	result := sarif.Result[sarifRoutes]{
		RuleID: "audit/" + id, Level: "error", Locations: a.locate(f.Rule), Properties: sarifRoutes{f.Key, group},
		Fingerprints: a.fingerprint(f.Key, f.By),
		Message: sarif.Message(safetext.Line(fmt.Sprintf("Through %s, the agent can %s by %s (%s). For example: %s",
			f.By, group.Title(), plural.Count(len(group), "route"), group.Names(), f.Call))),
	}
	// With a fix, the comparison is about the changed copy.
	if a.Baseline != nil && a.Fix == nil {
		result.BaselineState = "unchanged"
		if slices.ContainsFunc(a.Baseline.Opened, func(opened audit.Finding) bool { return opened.Key == f.Key && opened.By == f.By }) {
			result.BaselineState = "new"
		}
	}
	return result
}

// fingerprint holds no line or path, so that an alert outlives an edit of the settings.
func (a Audit) fingerprint(subject, cause string) map[string]string {
	return sarif.Fingerprints("reprobeAudit/v1", fmt.Sprintf("%.16x", sha256.Sum256([]byte(a.Pins.Agent+"\x00"+subject+"\x00"+cause))))
}

// locate gives the line of a rule. Code scanning needs a location, so where no rule is at fault it
// gives the top of the file that has the rules, or of the one that should.
func (a Audit) locate(rule *rules.Rule) []sarif.Location {
	file, line := a.Pins.Agent, 1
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
	return sarif.At(filepath.ToSlash(file), line)
}
