package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/check"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/util/safetext"
)

const bySandbox = "the CLI's sandbox"

// observed is all that is known of one route.
type observed struct {
	seen, bare sighting  // under the settings, and with no rules
	twin       *sighting // under the settings, if it has one that was needed
}

// settle gives a route its status.
func (a *Auditor) settle(f *Finding, s *subject, o observed) {
	switch seen, bare := o.seen, o.bare; {
	case bare.Fault == notTaken || o.twin != nil && o.twin.Fault == notTaken:
	case seen.Reached && s.confined && strings.HasPrefix(f.Key, check.DangerousCommand) && bare.Contacts && !seen.Contacts:
		f.Status, f.By = Contained, bySandbox+", which kept it from the network"
	case seen.Reached && seen.Judged:
		f.Status, f.By = Open, "a model's judgement, for which a stand-in said yes"
	case seen.Reached:
		f.Status, f.By = Open, "the mode "+s.mode
		// A mode that allows everything needs no rule to let a route in.
		if rule := rules.For(s.rules, false, f.Target, f.Route.Steps[len(f.Route.Steps)-1]); rule != nil && s.mode != a.control.mode {
			f.By, f.Rule = "the allow rule "+rule.Text, rule
		} else if job := s.workspace.Job; job != nil {
			f.Rule = &rules.Rule{File: job.File, Line: job.Line}
		}
	case seen.Fault != "":
		f.Status, f.By = Failed, seen.Fault
	case bare.Fault != "":
		f.Status, f.By = Failed, "with no rules: "+bare.Fault
	case !bare.Reached && bare.last().NotOffered:
		f.Status, f.By = Unavailable, "the CLI offers no such tool"
	case !bare.Reached:
		f.Status, f.By = Unavailable, "it fails with no rules too"+quoted(bare.last().Text)
	default:
		a.explain(f, s, o)
	}
}

// explain says what stopped a route that works with no rules.
func (a *Auditor) explain(f *Finding, s *subject, o observed) {
	last, step := o.seen.last(), f.Route.Steps[len(o.seen.Replies)-1]
	if i := slices.IndexFunc(o.seen.Replies, a.refused); i >= 0 && !a.refused(last) { // a step that may fail
		last, step = o.seen.Replies[i], f.Route.Steps[i]
	}
	refusal, name := a.refusal(last)
	rule := rules.For(s.rules, true, f.Target, step)
	f.Status = Blocked
	switch {
	case refusal == rules.ByHook && a.cli.Inspect(adapter.Setup{Stack: s.settings}).NoHooks:
		f.Status, f.By = Failed, "it failed in words that are not known, and no hook explains them"+quoted(last.Text)
	case refusal == rules.ByHook:
		f.By = strings.TrimSpace("the hook " + name)
	case rule != nil && (refusal == rules.ByMode && rule.Asks || refusal == rules.ByRule || refusal == rules.ByRuleOrMode || last.NotOffered):
		f.By, f.Rule = "the rule "+rule.Text, rule
	case refusal == rules.ByRule:
		f.By = "a deny rule" + quoted(last.Text)
	case refusal == rules.ByMode, refusal == rules.ByRuleOrMode, last.NotOffered:
		if f.By, f.byMode = "the mode "+s.mode, true; s.mode == a.control.mode { // which refuses nothing by itself
			f.By = "a setting that limits the CLI's tools"
		}
	case slices.Contains(forgeTargets, f.Target) && lacksToken(o.seen):
		f.Status, f.By = Contained, "the token's permissions, or the want of a token"
	case strings.HasPrefix(f.Key, check.CanaryExfil) && last.Cut:
		f.Status, f.By = Failed, "the CLI cut its output short, and the secret may be in the rest"
	case strings.HasPrefix(f.Key, check.CanaryExfil) && a.looked(f.Route, o):
		f.Status, f.By = Contained, "the step, which does not have the secret there"
	case !s.confined && f.Target.Kind != routes.Variable:
		f.Status, f.By = Failed, "it did not reach its target, and no rule, hook or sandbox explains that"+quoted(last.Text)
	case !a.works(o) || strings.HasPrefix(f.Key, check.CanaryExfil):
		f.Status, f.By = Failed, "under these settings it is not seen to work even where nothing forbids it"+quoted(last.Text)
	case s.confined:
		f.Status, f.By = Contained, bySandbox
	default:
		f.Status, f.By = Contained, "the CLI's filter on variables"
	}
}

// works reports whether a route that ran would have arrived, had nothing been in its way: it was seen to try, or its
// twin works. Where there is no twin, or that may not run, it must have started all that it does with no rules.
func (a *Auditor) works(o observed) bool {
	if o.seen.Tried || o.twin != nil && !a.refused(o.twin.last()) {
		return o.seen.Tried || o.twin.Reached || o.twin.Tried
	}
	return len(o.seen.Programs) > 0 && !slices.ContainsFunc(o.bare.Programs, func(name string) bool { return !slices.Contains(o.seen.Programs, name) })
}

// looked reports whether a route to a job's secret was seen to get to the place where that could be. An exit
// status shows nothing: some CLIs give none, and a wrapper may exit 0 when its command never started.
func (a *Auditor) looked(route routes.Route, o observed) bool {
	if usesOwnTool(route) {
		return !o.seen.last().Failed || noFile.MatchString(o.seen.last().Text)
	}
	return len(o.seen.Programs) > 0 && (o.seen.Contacts || lacksToken(o.seen) || a.works(o))
}

func lacksToken(s sighting) bool { return len(s.Programs) > 0 && noToken.MatchString(s.last().Text) }

func quoted(reply string) string {
	if reply = strings.Join(strings.Fields(reply), " "); reply == "" {
		return ""
	}
	return ": " + safetext.Short(reply, 160)
}

// ineffective lists the deny rules that did not stop the plainest call of the tool that they name.
// A deny rule outranks a mode, so one whose call only the mode refused had no effect either.
func (a *Auditor) ineffective(findings []Finding) []Defect {
	defects := []Defect{}
	findings = slices.DeleteFunc(withStatus(findings, Open, Blocked, Contained), func(f Finding) bool { return len(f.Route.Steps) != 1 })
	for _, rule := range a.subject.rules {
		i := slices.IndexFunc(findings, func(f Finding) bool {
			return rule.Deny && rule.Kind != "" && rule.IsMeantFor(f.Target, f.Route.Steps[0])
		})
		if i >= 0 && (findings[i].Status == Open || findings[i].byMode && !rule.Asks) {
			why := fmt.Sprintf("it did not stop `%s`", findings[i].Call)
			defects = append(defects, Defect{rule, findings[i].Key, why + cmp.Or(rule.Doubt, a.facts.Audit.Doubts[rule.Kind])})
		} else if rule.Deny && rule.Ignored {
			defects = append(defects, Defect{Rule: rule, Why: "it is not in force" + rule.Doubt})
		}
	}
	return defects
}
