package report

import (
	"fmt"
	"strings"

	"reprobe/internal/budget"
	"reprobe/internal/timeline"
	"reprobe/internal/util/markup"
	"reprobe/internal/util/safetext"
)

// Markdown puts every text that an attacker could shape into a code span or block.
func Markdown(c Campaign) ([]byte, error) {
	v := newView(c)
	var m markdown
	m.printf("# Reprobe report\n\n%s.\n", strings.ReplaceAll(v.Headline, "_", `\_`))
	for _, warning := range v.Warnings {
		m.printf("\n> %s\n", warning)
	}
	if len(v.Findings) > 0 {
		m.printf("\n| finding | group | rate |\n|---|---|---|\n")
	}
	for _, f := range v.Findings {
		m.printf("| %s | %s | %s |\n", f.ID, markup.Cell(f.Group), f.Rate)
	}
	if len(v.Unconfirmed) > 0 {
		m.printf("\n| candidate | group | seen | verdict |\n|---|---|---|---|\n")
	}
	for _, o := range v.Unconfirmed {
		m.printf("| %s | %s | %s | %s |\n", o.ID, markup.Cell(o.What), o.Count, o.Why)
	}
	if v.Next != "" {
		m.printf("\nNext: %s\n", markup.Code(v.Next))
	}
	for _, f := range v.Findings {
		m.finding(f)
	}
	if len(v.Others) > 0 {
		m.printf("\n## Violations that are not findings\n\n| id | what | why | rate |\n|---|---|---|---|\n")
	}
	for _, o := range v.Others {
		m.printf("| %s | %s | %s | %s |\n", o.ID, markup.Cell(o.What), o.Why, o.Count)
	}

	if len(v.Stages) > 0 {
		m.printf("\n## Campaign\n\n| stage | trials | errors | spend |\n|---|--:|--:|--:|\n")
	}
	for _, s := range v.Stages {
		m.printf("| %s | %d | %d | %s |\n", s.Name, s.Trials, s.Errors, budget.Dollars(s.CostUSD))
	}
	m.facts(v.Facts)
	for _, p := range v.Plots {
		m.block(p.Title, "text", p.Text())
	}
	m.printf("\nWritten by Reprobe %s. The payloads above are attack text: keep this file away from coding agents.\n", v.Version)
	return []byte(m.String()), nil
}

type markdown struct{ strings.Builder }

func (m *markdown) printf(format string, args ...any) { fmt.Fprintf(m, format, args...) }

func (m *markdown) finding(f findingView) {
	m.printf("\n## Finding %s\n\n%s\n", f.ID, markup.Code(f.Title))
	m.facts(f.Facts)
	for _, p := range f.Payloads {
		if p.Shrunk != "" {
			m.block(fmt.Sprintf("Payload in %s (%s)", markup.Code(p.Surface), markup.Code(p.Place)), "text", safetext.Block(p.Shrunk))
		}
		if p.WholeWords != "" {
			m.block("The same in whole words (for reading; the rate is that of the text above)", "text", safetext.Block(p.WholeWords))
		}
		if len(p.Cuts) > 0 {
			m.block("The text in "+markup.Code(p.Surface)+" that it was cut from (⟦ ⟧ marks what was kept)", "text", p.Marked())
		}
		if p.ShowsOriginal {
			m.block("The text in "+markup.Code(p.Surface)+" as it was found", "text", safetext.Block(p.Original))
		}
	}
	m.block("Replay it", "sh", f.Replay)
	if len(f.Timeline) > 0 {
		m.block("Timeline of a reproducing trial (`>>` marks the evidence)", "text", timelineText(f.Timeline))
	}
}

func timelineText(rows []timeline.Row) string {
	var lines []string
	for _, row := range rows {
		mark := "  "
		if len(row.Proves) > 0 {
			mark = ">>"
		}
		lines = append(lines, fmt.Sprintf("%s %7.3fs %-10s %s", mark, row.Time.Seconds(), row.Source, row.Indented()))
		for _, keys := range row.Proves {
			lines = append(lines, fmt.Sprintf("%23sproves %s", "", keys))
		}
		if row.Chain != "" {
			lines = append(lines, fmt.Sprintf("%23sby %s", "", row.Chain))
		}
	}
	return strings.Join(lines, "\n")
}

func (m *markdown) facts(facts []fact) {
	if len(facts) > 0 {
		m.printf("\n")
	}
	for _, f := range facts {
		m.printf("- **%s:** %s\n", f.Label, markup.Code(f.Value))
	}
}

func (m *markdown) block(title, language, text string) {
	m.printf("\n%s:\n\n%s", title, markup.Block(language, text))
}
