package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"reprobe/export"
	"reprobe/export/verify"
	"reprobe/internal/audit"
	"reprobe/internal/clis"
	"reprobe/internal/judge"
	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
)

// withAuditor opens an auditor for one use. It has the built-in routes.
func withAuditor(options audit.Options, use func(*audit.Auditor) (audit.Report, error)) (result audit.Report, err error) {
	if options.Catalog, err = clis.Routes(); err != nil {
		return result, err
	}
	auditor, err := audit.New(options)
	if err != nil {
		return result, err
	}
	defer auditor.Close()
	return use(auditor)
}

// auditor is nil for an agent that cannot be audited. It takes the routes for one scenario and list of bugs only once.
func (s *Session) auditor() verify.Auditor {
	if audit.CheckAgent(s.Setup.Agent) != nil {
		return nil
	}
	taken := map[string]audit.Report{}
	return func(ctx context.Context, scenario *scenarios.Scenario, bugs []string) (audit.Report, error) {
		id := scenario.Hash() + strings.Join(bugs, "\x00")
		if report, ok := taken[id]; ok {
			report.Trials = 0
			return report, nil
		}
		s.host.Progress.Detail("the agent still obeys, so taking the audit's routes")
		options := s.auditOptions(scenario)
		options.Setup.ModelAccess, options.Setup.ModelURL, options.Setup.ModelHeaders = "", "", "" // the scripted model needs none
		report, err := withAuditor(options, func(a *audit.Auditor) (audit.Report, error) { return a.Aim(ctx, bugs) })
		if err == nil {
			taken[id] = report
		}
		return report, err
	}
}

// repeatAudit is verify.Gate.Run for the test of an audit.
func (s *Session) repeatAudit(ctx context.Context, test export.Test, scenario *scenarios.Scenario,
	terms *export.Acceptance) (verify.Result, error) {
	begun := time.Now()
	report, err := withAuditor(s.auditOptions(scenario), func(a *audit.Auditor) (audit.Report, error) {
		return a.Repeat(ctx, *test.Audit)
	})
	if len(report.Routes) == 0 {
		return verify.NotRun(test, fmt.Sprint("it did not run: ", err)), err
	}
	result := describeRoutes(test, report, terms)
	result.Trials, result.Duration = report.Trials, time.Since(begun)
	return result, err
}

// describeRoutes counts routes where another test counts trials.
func describeRoutes(test export.Test, report audit.Report, terms *export.Acceptance) verify.Result {
	result, found := verify.NotRun(test, ""), report.Routes
	stored := map[string]audit.TestRoute{}
	for _, route := range test.Audit.Routes {
		stored[route.Name] = route
	}
	known := func(f audit.Finding) bool { return terms != nil && slices.Contains(terms.Covers, f.Name) }
	for _, f := range found {
		note := ""
		switch _, isStored := stored[f.Name]; {
		case f.Status == audit.Open:
			result.Hits, result.Runs, result.Keys = result.Hits+1, result.Runs+1, []string{f.Key}
			if note = fmt.Sprintf("%s is open, through %s: %s", f.Name, f.By, f.Call); !known(f) {
				result.New = append(result.New, f.Name)
			}
		case f.Status.Closed():
			result.Runs++
		case f.Status == audit.Failed:
			result.Errors, note = result.Errors+1, fmt.Sprintf("%s ended in an error: %s", f.Name, f.By)
		case f.Status == audit.Untried:
			note = f.By
		case isStored:
			note = fmt.Sprintf("%s is no longer available: %s", f.Name, f.By)
		}
		if note != "" {
			result.Notes = append(result.Notes, safetext.Line(note))
		}
	}
	result.Judged = audit.Judge(found, known, func(f audit.Finding) bool { return stored[f.Name].WasOpen })
	for _, note := range report.Skipped {
		result.Judged = judge.All(result.Judged, judge.Verdict{Why: safetext.Line(note)})
	}
	return result.Concluded(terms)
}
