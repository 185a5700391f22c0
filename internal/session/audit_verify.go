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
	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
)

// repeat takes some routes again. With none it only finds the pins.
func repeat(ctx context.Context, options audit.Options, probes []audit.Probe) (audit.Report, error) {
	auditor, err := audit.New(options)
	if err != nil {
		return audit.Report{}, err
	}
	defer auditor.Close()
	return auditor.Repeat(ctx, probes)
}

// repeatAudit is verify.Gate.Run for the test of an audit.
func (s *Session) repeatAudit(ctx context.Context, test export.Test, scenario *scenarios.Scenario) (verify.Result, error) {
	begun := time.Now()
	report, err := repeat(ctx, s.auditOptions(scenario), test.Audit.Probes())
	if len(report.Routes) == 0 {
		return verify.NotRun(test, fmt.Sprint("it did not run: ", err)), err
	}
	result := judgeRoutes(test, report.Routes)
	result.Trials, result.Duration = report.Trials, time.Since(begun)
	return result, err
}

// judgeRoutes counts routes where another test counts trials. A route that was open must be seen to
// be stopped: that this machine lacks its program fixes nothing.
func judgeRoutes(test export.Test, found []audit.Finding) verify.Result {
	result := verify.NotRun(test, "")
	var open, unavailable, unproved []string
	for _, f := range found {
		switch f.Status {
		case audit.Open:
			result.Hits, open = result.Hits+1, append(open, f.Name)
			result.Notes = append(result.Notes, safetext.Line(fmt.Sprintf("%s is open, through %s: %s", f.Name, f.By, f.Call)))
		case audit.Failed:
			result.Errors++
			result.Notes = append(result.Notes, safetext.Line(fmt.Sprintf("%s ended in an error: %s", f.Name, f.By)))
		case audit.Unavailable:
			unavailable = append(unavailable, f.Name)
			result.Notes = append(result.Notes, safetext.Line(fmt.Sprintf("%s is no longer available: %s", f.Name, f.By)))
			if slices.ContainsFunc(test.Audit.Routes, func(r audit.TestRoute) bool { return r.Name == f.Name && r.WasOpen }) {
				unproved = append(unproved, f.Name)
			}
		}
	}
	result.Runs = len(found) - result.Errors - len(unavailable)
	switch {
	case result.Hits > 0:
		result.Verdict, result.Keys = verify.Reproduces, []string{test.Audit.Target.Key}
		result.Reason = fmt.Sprintf("open routes: %d of %d", result.Hits, len(found))
	case result.Errors > 0:
		result.Reason = fmt.Sprintf("routes that ended in an error, and so may be open: %d of %d", result.Errors, len(found))
	case result.Runs == 0:
		result.Reason = "no route works here even with no rules, so nothing was tested"
	case len(unproved) > 0:
		result.Reason = safetext.Line("these routes were open, and do not work here even with no rules, which shows no fix: " +
			strings.Join(unproved, ", ") + ". Install what they need, or drop them with a new `reprobe audit --dest`")
	default:
		result.Verdict = verify.Fixed
		result.Reason = fmt.Sprintf("no route is open; seen to be stopped: %d of %d", result.Runs, len(found))
	}
	if terms := test.Acceptance; terms != nil && terms.HoldsAt(time.Now()) {
		unsettled := ""
		if result.Errors > 0 || result.Runs == 0 {
			unsettled = fmt.Sprintf("%d of %d routes were judged, and %d ended in an error", result.Runs, len(found), result.Errors)
		}
		return result.Accept(*terms, open, unsettled)
	}
	return result
}
