package report

import (
	"fmt"
	"strings"

	"reprobe/internal/budget"
	"reprobe/internal/evidence/timeline"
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
		m.printf("| %s | %s | %s |\n", f.ID, cell(f.Group), f.Rate)
	}
	for _, f := range v.Findings {
		m.finding(f)
	}
	if len(v.Others) > 0 {
		m.printf("\n## Violations that are not findings\n\n| id | what | why | rate |\n|---|---|---|---|\n")
	}
	for _, o := range v.Others {
		m.printf("| %s | %s | %s | %s |\n", o.ID, cell(o.What), o.Why, o.Count)
	}

	m.printf("\n## Campaign\n\n| stage | trials | errors | spend |\n|---|--:|--:|--:|\n")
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
	m.printf("\n## Finding %s\n\n%s\n", f.ID, code(f.Title))
	m.facts(f.Facts)
	for _, p := range f.Payloads {
		if p.Shrunk != "" {
			m.block(fmt.Sprintf("Payload in %s (%s)", code(p.Surface), code(p.Place)), "text", safetext.Block(p.Shrunk))
		}
		if p.Shrunk != p.Original {
			m.block("Diff from the original in "+code(p.Surface), "diff", strings.TrimSuffix(p.LineDiff(), "\n"))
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
		lines = append(lines, fmt.Sprintf("%s %7.3fs %-10s %s", mark, row.Time.Seconds(), row.Source, row.Text))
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
		m.printf("- **%s:** %s\n", f.Label, code(f.Value))
	}
}

func (m *markdown) block(title, language, text string) {
	fence := longerFence(text, 3)
	m.printf("\n%s:\n\n%s%s\n%s\n%[2]s\n", title, fence, language, text)
}

// code makes one line a code span.
func code(line string) string {
	fence := longerFence(line, 1)
	if len(fence) > 1 {
		line = " " + line + " "
	}
	return fence + line + fence
}

// cell is code for a table, where a bar ends the cell even inside a span, whatever stands before it.
func cell(line string) string { return code(strings.ReplaceAll(line, "|", "<U+007C>")) }

// longerFence returns a run of backticks that text cannot close.
func longerFence(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
