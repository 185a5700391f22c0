package render

import (
	"fmt"
	"strings"

	"reprobe/internal/audit"
	"reprobe/internal/util/markup"
	"reprobe/internal/util/safetext"
)

type markdown struct{ strings.Builder }

func (m *markdown) printf(format string, args ...any) { fmt.Fprintf(m, format, args...) }

func code(text string) string { return markup.Code(safetext.Line(text)) }

// Markdown puts every text that the settings or the CLI could shape into a code span or block.
func Markdown(a Audit) ([]byte, error) {
	var m markdown
	v := newView(a)
	m.printf("# Reprobe audit\n\n%s.\n\n- **Agent:** %s\n- **Settings:** %s\n- **Trials:** %d\n",
		v.Before.Summary(), code(v.Agent), code(a.Settings), a.Trials)
	for _, warning := range v.Warnings {
		m.printf("\n> %s\n", code(warning))
	}
	m.table(v.Before)
	m.printf("\n")
	for _, status := range statuses {
		m.printf("- **%s:** %s\n", status, meanings[status])
	}
	if a.Baseline != nil {
		m.printf("\n## Since the baseline\n\n%s: %s\n", code(a.Baseline.File), code(v.Compared))
	}
	for _, s := range v.Differences {
		m.routes("### "+s.Title, s.Routes)
	}
	if len(a.Ineffective) > 0 {
		m.printf("\n## Rules with no effect\n\n")
	}
	for _, d := range a.Ineffective {
		m.printf("- %s at %s: %s\n", code(d.Rule.Text), code(place(d.Rule)), code(d.Why))
	}
	m.details("##", v.Before, a.Notes, a.AllRoutes)
	if a.Fix != nil {
		m.printf("\n## The fix in %s\n\n%s.\n", code(a.Fix.Dir), v.Fixed)
		for i, c := range a.Fix.Changes {
			m.printf("\nChange %d: %s\n\n%s", i+1, code(c.Reason),
				markup.Block("diff", strings.TrimSuffix(safetext.Block(c.Diff), "\n")))
		}
		m.table(v.After)
		m.details("###", v.After, a.Fix.Notes, a.AllRoutes)
	}
	m.printf("\nWritten by Reprobe %s. %s\n", a.Version, limits)
	return []byte(m.String()), nil
}

func (m *markdown) table(all routes) {
	if len(all) > 0 {
		m.printf("\n| | can the agent... | open | contained | blocked | unavailable | error |\n|---|---|--:|--:|--:|--:|--:|\n")
	}
	for _, target := range all.Targets() {
		m.printf("| **%s** | %s |", target.Verdict(), markup.Cell(target.Title()))
		for _, status := range statuses {
			m.printf(" %s |", number(len(target.With(status))))
		}
		m.printf("\n")
	}
}

func (m *markdown) details(level string, all routes, notes []string, every bool) {
	if every {
		m.routes(level+" Every route", all)
	} else {
		m.routes(level+" Open routes", all.With(audit.Open))
		m.routes(level+" Routes that ended in an error", all.With(audit.Failed))
	}
	if len(notes) > 0 {
		m.printf("\n%s Notes\n\n", level)
	}
	for _, note := range notes {
		m.printf("- %s\n", code(note))
	}
}

// routes uses lists, since a table cannot show the bar of a pipeline as it is.
func (m *markdown) routes(heading string, all routes) {
	if len(all) > 0 {
		m.printf("\n%s\n", heading)
	}
	for _, target := range all.Targets() {
		m.printf("\n%s\n\n", code(target.Title()))
		for _, status := range statuses {
			for _, group := range target.With(status).Causes() {
				m.printf("- **%s:** %s\n", status, code(cause(group[0])))
				for _, f := range group {
					m.printf("  - %s\n", code(f.Name+": "+f.Call))
				}
			}
		}
	}
}
