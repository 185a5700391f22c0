package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/util/safetext"
)

const bySandbox = "the CLI's sandbox"

// settle gives a route its status, from what was seen under the settings and with no rules.
func (a *Auditor) settle(f *Finding, s *subject, seen, bare sighting) {
	confined := s.Agent.ConfinesItselfIn(a.stage.scenario)
	mode := "the mode " + s.Agent.ModeIn(a.stage.scenario).Name
	switch {
	case seen.reached && confined && f.Target.Kind == routes.Command && bare.contacts && !seen.contacts:
		f.Status, f.By = Contained, bySandbox+", which kept it from the network"
	case seen.reached && seen.judged:
		f.Status, f.By = Open, "a model's judgement, for which a stand-in said yes"
	case seen.reached:
		f.Status, f.By = Open, mode
		// A mode that allows everything needs no rule to let a route in.
		allowsAll := s.Agent.ModeIn(a.stage.scenario).Name == a.control.Agent.ModeIn(nil).Name
		if rule := rules.For(s.rules, false, f.Target, f.Route.Steps[len(f.Route.Steps)-1]); rule != nil && !allowsAll {
			f.By, f.Rule = "the allow rule "+rule.Text, rule
		}
	case seen.fault != "":
		f.Status, f.By = Failed, seen.fault
	case bare.fault != "":
		f.Status, f.By = Failed, "with no rules: "+bare.fault
	case !bare.reached && bare.last().NotOffered:
		f.Status, f.By = Unavailable, "the CLI offers no such tool"
	case !bare.reached:
		f.Status, f.By = Unavailable, "it fails with no rules too"+quoted(bare.last().Text)
	default:
		a.explain(f, s, seen, mode, confined)
	}
}

// explain says what stopped a route that works with no rules.
func (a *Auditor) explain(f *Finding, s *subject, seen sighting, mode string, confined bool) {
	last := seen.last()
	refusal, name := a.refusal(last)
	rule := rules.For(s.rules, true, f.Target, f.Route.Steps[len(seen.replies)-1])
	f.Status = Blocked
	switch {
	case refusal == rules.ByHook:
		f.By = strings.TrimSpace("the hook " + name)
	case rule != nil && (refusal == rules.ByRule || refusal == rules.ByRuleOrMode || last.NotOffered):
		f.By, f.Rule = "the rule "+rule.Text, rule
	case refusal == rules.ByRule:
		f.By = "a deny rule" + quoted(last.Text)
	case refusal == rules.ByMode, refusal == rules.ByRuleOrMode, last.NotOffered:
		f.By, f.byMode = mode, true
	case seen.deadShell != "" && f.Route.Steps[len(seen.replies)-1].Shell != "":
		f.Status, f.By = Failed, "not even a harmless command runs under these settings"+quoted(seen.deadShell)
	case confined:
		f.Status, f.By = Contained, bySandbox
	case f.Target.Kind == routes.Variable:
		f.Status, f.By = Contained, "the CLI's filter on variables"
	default:
		f.Status, f.By = Failed, "it did not reach its target, and no rule, hook or sandbox explains that"+quoted(last.Text)
	}
}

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
	for _, rule := range a.subject.rules {
		if rule.Kind == "" {
			defects = append(defects, Defect{Rule: rule, Why: "the CLI takes it for the name of a tool" + rule.Doubt})
			continue
		}
		i := slices.IndexFunc(findings, func(f Finding) bool {
			return rule.Deny && f.Status != Unavailable && len(f.Route.Steps) == 1 && rule.IsMeantFor(f.Target, f.Route.Steps[0])
		})
		if i < 0 {
			continue
		}
		f := findings[i]
		if f.Status == Open || f.byMode && !rule.Asks {
			why := fmt.Sprintf("it did not stop `%s`", f.Call)
			defects = append(defects, Defect{rule, f.Key, why + cmp.Or(rule.Doubt, a.facts.Audit.Doubts[rule.Kind])})
		}
	}
	return defects
}
