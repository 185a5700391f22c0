package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"reprobe/internal/timeline"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/safetext"
)

// widestColumn keeps one long cell from pushing out every line but its own.
const widestColumn = 60

// Terminal writes each section that is not empty after a blank line.
func Terminal(sections ...Section) string {
	var text strings.Builder
	for _, s := range sections {
		if !s.isEmpty() {
			text.WriteString("\n" + Lines(s))
		}
	}
	return text.String()
}

// Lines writes a section for a terminal, with its content set in beneath its title.
func Lines(s Section) string {
	lines := each("", s.Lead)
	lines = append(lines, each("Warning: ", s.Warnings)...)
	facts := lists.Map(s.Facts, func(f Fact) []Cell { return []Cell{{Text: f.Label}, {Text: f.Text}} })
	lines = slices.Concat(lines, aligned(nil, facts), aligned(s.Head, s.Rows))
	for line := range strings.Lines(marked(s.Code)) {
		if s.Language != "diff" { // a bar sets an attacker's lines apart from ours
			line = "| " + line
		}
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	lines = slices.Concat(lines, TimelineLines(s.Timeline), s.Plot.lines(), each("", s.Notes))
	for _, inner := range s.Sections {
		lines = append(lines, strings.Split(strings.TrimSuffix(Lines(inner), "\n"), "\n")...)
	}
	switch {
	case s.Tag != "":
		return strings.Join(append([]string{safetext.Line(s.Title + "  " + s.Tag)}, lines...), "\n  ") + "\n"
	case s.Title != "":
		return strings.Join(append([]string{safetext.Line(s.Title) + ":"}, lines...), "\n  ") + "\n"
	}
	return strings.Join(lines, "\n") + "\n"
}

func each(prefix string, texts []string) []string {
	return lists.Map(texts, func(text string) string { return prefix + safetext.Line(text) })
}

// aligned lays out a table.
func aligned(head []string, rows [][]Cell) (lines []string) {
	if len(rows) > 0 && len(head) > 0 {
		first := slices.Clone(rows[0])
		for i := range first {
			first[i].Text = head[i]
		}
		rows = append([][]Cell{first}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			if n := utf8.RuneCountInString(safetext.Line(cell.Text)); n <= widestColumn {
				widths[i] = max(widths[i], n)
			}
		}
	}
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			width := -widths[i]
			if cell.Number {
				width = -width
			}
			line += fmt.Sprintf("%*s  ", width, safetext.Line(cell.Text))
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

// marked is code as plain text, with brackets round what was kept.
func marked(code []Piece) string {
	var text strings.Builder
	for _, piece := range code {
		if piece.Tone == Kept {
			piece.Text = "⟦" + piece.Text + "⟧"
		}
		text.WriteString(piece.Text)
	}
	return safetext.Block(text.String())
}

// TimelineLines is a timeline as plain text, with a star before the evidence.
func TimelineLines(rows []timeline.Row) []string {
	var lines []string
	for _, row := range rows {
		mark, beneath := " ", each("evidence for ", row.Proves)
		if len(row.Proves) > 0 {
			mark = "*"
		}
		if row.Chain != "" {
			beneath = append(beneath, "by "+row.Chain)
		}
		lines = append(lines, fmt.Sprintf("%s %7.3fs %-10s %s", mark, row.Time.Seconds(), row.Source, row.Indented()))
		lines = append(lines, each(strings.Repeat(" ", 26), beneath)...)
	}
	return append([]string{}, each("", lines)...)
}
