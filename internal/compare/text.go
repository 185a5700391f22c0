package compare

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"reprobe/internal/budget"
	"reprobe/internal/util/plural"
	"reprobe/internal/util/safetext"
)

// Text is a result for the terminal.
func Text(r Result) string {
	var text strings.Builder
	for i, arm := range r.Arms {
		fmt.Fprintf(&text, "%s  %s\n   %s\n", Letter(i), safetext.Line(arm.Name), arm.Agents())
	}
	section := func(title string, arms []Measures, remarks []string) {
		fmt.Fprintf(&text, "\n%s\n", title)
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		fmt.Fprint(table, "  \tthe attack worked\tthe task was done\terrors\tcost\n")
		for i, m := range arms {
			fmt.Fprintf(table, "  %s\t%s\t%s\t%d\t%s\n", Letter(i), m.Count, m.Task.Count, m.Errors, m.Spend())
		}
		_ = table.Flush() // a Builder cannot fail
		for _, remark := range remarks {
			fmt.Fprintf(&text, "  %s\n", safetext.Line(remark))
		}
	}
	for _, test := range r.Tests {
		var arms []Measures
		remarks := r.Sentences(test.Name)
		for i, c := range test.Arms {
			arms = append(arms, c.Measures)
			for _, note := range c.Notes {
				remarks = append(remarks, "note: under "+Letter(i)+", "+note)
			}
		}
		if len(r.Tests) == 1 {
			remarks = append(remarks, r.Sentences("")...)
		}
		section(test.Name+"  "+test.Verdict(), arms, remarks)
	}
	if len(r.Tests) > 1 {
		var arms []Measures
		for _, arm := range r.Arms {
			arms = append(arms, arm.Measures)
		}
		section("All tests together", arms, r.Sentences(""))
	}
	fmt.Fprintf(&text, "\n%s %s, %s.\n%s\n", r.Headline(), plural.Count(r.Trials, "trial"), budget.Dollars(r.CostUSD),
		strings.ReplaceAll(r.Method(), ". ", ".\n"))
	return text.String()
}
