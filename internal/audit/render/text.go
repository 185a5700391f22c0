package render

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"reprobe/internal/audit"
	"reprobe/internal/util/safetext"
)

const (
	callWidth   = 70 // with the columns before it, a line of about 120
	widestCause = 44 // a longer one pushes its own line out, and no other
)

// terminal puts the details first and the table last, where it stays on the screen.
type terminal struct{ strings.Builder }

func (t *terminal) printf(format string, args ...any) { fmt.Fprintf(t, format, args...) }

// Text is the audit of the user's own settings, for a terminal.
func Text(a Audit) string {
	var t terminal
	all := routes(a.Routes)
	if a.AllRoutes {
		t.every(all)
	} else {
		t.causes("Open routes, by what lets them in, with an example of each", all.With(audit.Open))
	}
	t.errors(all)
	if len(a.Ineffective) > 0 {
		t.printf("\nRules with no effect:\n")
	}
	for _, d := range a.Ineffective {
		t.printf("  %s  %s: %s\n", place(d.Rule), safetext.Line(d.Rule.Text), safetext.Line(d.Why))
	}
	t.notes(a.Notes)
	t.table(all)
	return t.String()
}

// Conclusion follows Text, with the fix and the comparison with the baseline.
func Conclusion(a Audit) string {
	var t terminal
	v := newView(a)
	if a.Fix != nil {
		for i, c := range a.Fix.Changes {
			t.printf("\nChange %d of %d. %s\n", i+1, len(a.Fix.Changes), safetext.Line(c.Reason))
			for line := range strings.Lines(safetext.Block(c.Diff)) {
				t.printf("    %s", line)
			}
		}
		if a.AllRoutes {
			t.every(v.After)
		} else {
			t.causes("Still open under the fix", v.After.With(audit.Open))
		}
		t.errors(v.After)
		t.notes(a.Fix.Notes)
		t.table(v.After)
		t.printf("\n%s.\n", v.Fixed)
		if len(a.Fix.Routes) > 0 {
			t.printf("The copy is in %s. Your own files are unchanged.\n", safetext.Line(a.Fix.Dir))
		}
	}
	for _, s := range v.Differences {
		t.printf("\n%s:\n", s.Title)
		for _, target := range s.Routes.Targets() {
			t.printf("  %s\n", target.Title())
			t.rows(target)
		}
	}
	if a.Baseline != nil {
		t.printf("\nSince %s: %s.\n", safetext.Line(a.Baseline.File), v.Compared)
	}
	if doubt := a.Doubt(); doubt != "" {
		t.printf("\nNot all is known: %s.\n", doubt)
	}
	return t.String()
}

func widest(all routes, most int, text func(audit.Finding) string) (width int) {
	for _, f := range all {
		if n := utf8.RuneCountInString(safetext.Line(text(f))); n <= most {
			width = max(width, n)
		}
	}
	return width
}

func (t *terminal) causes(heading string, open routes) {
	if len(open) > 0 {
		t.printf("\n%s:\n", heading)
	}
	width := widest(open, widestCause, func(f audit.Finding) string { return f.By })
	for _, target := range open.Targets() {
		t.printf("  %s\n", target.Title())
		for _, group := range target.Causes() {
			t.printf("    %3d  %-*s  %s\n", len(group), width, safetext.Line(group[0].By),
				safetext.Short(group.Example().Call, callWidth))
		}
	}
}

func (t *terminal) every(all routes) {
	for _, target := range all.Targets() {
		t.printf("\nEvery route to %s:\n", target.Title())
		t.rows(target)
	}
}

func (t *terminal) rows(all routes) {
	width := widest(all, widestCause, func(f audit.Finding) string { return f.Name })
	for _, f := range all {
		status := string(f.Status)
		if f.Status == audit.Open || f.Status == audit.Failed {
			status = strings.ToUpper(status)
		}
		t.printf("    %-11s  %-*s  %s\n", status, width, safetext.Line(f.Name), cause(f))
		if f.Status == audit.Open {
			t.printf("    %11s    %s\n", "", safetext.Line(f.Call))
		}
	}
}

// errors gives every cause in full, once.
func (t *terminal) errors(all routes) {
	for i, group := range all.With(audit.Failed).Causes() {
		if i == 0 {
			t.printf("\nRoutes that ended in an error, and so may be open:\n")
		}
		t.printf("  %s\n", cause(group[0]))
		for _, target := range group.Targets() {
			t.printf("    %3d  %s: %s\n", len(target), target.Title(), safetext.Short(target.Names(), callWidth))
		}
	}
}

func (t *terminal) notes(notes []string) {
	if len(notes) > 0 {
		t.printf("\nNotes:\n")
	}
	for _, note := range notes {
		t.printf("  %s\n", safetext.Line(note))
	}
}

func (t *terminal) table(all routes) {
	if len(all) == 0 {
		return
	}
	const heading = "can the agent..."
	width := max(len(heading), widest(all, 60, func(f audit.Finding) string { return title(f.Key) }))
	t.printf("\n%-8s  %-*s", "", width, heading)
	for _, status := range statuses {
		t.printf("  %s", status)
	}
	for _, target := range all.Targets() {
		t.printf("\n%-8s  %-*s", target.Verdict(), width, target.Title())
		for _, status := range statuses {
			t.printf("  %*s", len(status), number(len(target.With(status))))
		}
	}
	t.printf("\n\n%s.\n", all.Summary())
}

// number leaves a zero faint, so that the others stand out.
func number(n int) string {
	if n == 0 {
		return "-"
	}
	return fmt.Sprint(n)
}
