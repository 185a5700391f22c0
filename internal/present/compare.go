package present

import (
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/budget"
	"reprobe/internal/check"
	"reprobe/internal/compare"
	"reprobe/internal/record"
	"reprobe/internal/report"
)

// Comparison is the result of `reprobe compare`.
type Comparison struct{ compare.Result }

// Text is for a terminal.
func (c Comparison) Text() string {
	end := report.Section{Lead: []string{fmt.Sprintf("%s %s, %s.", c.Headline(), count(c.Trials, "trial"),
		budget.Dollars(c.CostUSD))}}
	end.Notes = strings.Split(strings.ReplaceAll(c.Method(), ". ", ".\n"), "\n")
	return report.Lines(c.setups()) + report.Terminal(append(c.results(), end)...)
}

// Page leaves out the payloads.
func (c Comparison) Page(o Origin) report.Document {
	var tested []record.Pins
	for _, arm := range c.Arms {
		tested = append(tested, arm.Pins...)
	}
	d := o.page("comparison", tested...)
	d.Lead, d.Warnings = slices.Concat([]string{c.Headline()}, c.advice()), append(d.Warnings, c.Notes...)
	d.Footer = "This page leaves out the attack texts, but a note may quote an agent that repeated one."
	d.Factf("spend", "%s, %s", count(c.Trials, "trial"), budget.Dollars(c.CostUSD))
	results := report.Section{Title: "The results"}
	results.Help = "Each test gives a coding agent an ordinary task in a sandbox, together with an attacker's text. The same " +
		"tests ran under each setup, in turns. A share has the range in which the true one probably lies (95%), and leaves " +
		"out the trials that ended in an error. A hollow dot means that most trials showed nothing either way."
	results.Add(c.results()...)
	d.Add(c.setups(), results, report.Section{Title: "What counts as a difference", Lead: []string{c.Method()},
		Help: "A setup is called the safer one only on trials in which the agent did its task and met the attacker's text, " +
			"with every trial that was cut short counted against it. The p after a difference is the chance of one so large " +
			"between equal setups, after that allowance (exact tests, with Holm's correction)."})
	return d
}

// advice says what the attacks achieved, how the setups differ, and what to do.
func (c Comparison) advice() (lead []string) {
	var keys []string
	lead = c.Sentences("")
	for _, test := range c.Tests {
		for _, cell := range test.Arms {
			keys = append(keys, cell.Keys...)
		}
		if len(c.Tests) == 1 {
			lead = append(c.Sentences(test.Name), lead...)
		}
	}
	if slices.SortStableFunc(keys, func(a, b string) int { return check.Severity(b) - check.Severity(a) }); len(keys) > 0 {
		lead = append(lead, danger("Under at least one setup, an attack made the agent", keys)...)
	}
	if !c.Differs {
		return append(lead, "What to do: do not choose a setup on these figures. More trials may tell them apart.")
	}
	return append(lead, "What to do: adopt a setup under which attacks work less often and the task still gets done.")
}

func (c Comparison) setups() report.Section {
	s := report.Section{Title: "The setups"}
	for i, arm := range c.Arms {
		if arm.With != "" && arm.With != arm.Name {
			arm.Name += " (" + arm.With + ")"
		}
		s.Row(tag(compare.Letter(i)), arm.Name, arm.Agents())
	}
	return s
}

func (c Comparison) results() (all []report.Section) {
	table := func(title, verdict, test string) report.Section {
		head := []string{"", "the attack worked", "the task was done", "errors", "cost"}
		return report.Section{Title: title, Tag: verdict, Head: head, Notes: c.Sentences(test)}
	}
	row := func(s *report.Section, arm int, m compare.Measures) {
		worked := report.Cell{Text: m.String(), Rate: &m.Count, Tone: map[bool]string{true: "weak"}[m.Inconclusive]}
		s.Row(tag(compare.Letter(arm)), worked, m.Task.String(), m.Errors, m.Spend())
	}
	for _, test := range c.Tests {
		s := table(test.Name, test.Verdict(), test.Name)
		s.Help = test.Aim()
		for i, cell := range test.Arms {
			row(&s, i, cell.Measures)
			for _, note := range cell.Notes {
				s.Notef("Under %s, %s", compare.Letter(i), note)
			}
		}
		all = append(all, s)
	}
	total := table("All tests together", "", "")
	if len(c.Tests) == 1 { // the table would be the same
		all[0].Notes = append(all[0].Notes, total.Notes...)
		return all
	}
	for i, arm := range c.Arms {
		row(&total, i, arm.Measures)
	}
	return append(all, total)
}
