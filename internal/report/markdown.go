package report

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"reprobe/internal/util/safetext"
)

// Markdown is GitHub's.
func Markdown(d Document) ([]byte, error) {
	var m markdown
	m.section(d.Section, "#")
	m.printf("\nWritten by Reprobe %s. %s\n", prose(d.Version), prose(d.Footer))
	return bytes.TrimPrefix(m.Bytes(), []byte("\n")), nil
}

type markdown struct{ bytes.Buffer }

func (m *markdown) printf(format string, args ...any) { fmt.Fprintf(m, format, args...) }

func (m *markdown) section(s Section, level string) {
	if s.Title != "" {
		m.printf("\n%s %s\n", level, prose(strings.TrimSuffix(s.Title+": "+s.Tag, ": ")))
		level += "#"
	}
	if s.Folded {
		m.printf("\n<details><summary>Show</summary>\n")
		defer m.printf("\n</details>\n")
	}
	for _, text := range s.Lead {
		m.printf("\n%s\n", prose(text))
	}
	for _, text := range s.Warnings {
		m.printf("\n> %s\n", prose(text))
	}
	for i, f := range s.Facts {
		m.item(i, "**"+prose(capital(f.Label))+":** "+inline(f.Cell))
	}
	if s.Help != "" {
		m.printf("\n%s\n", prose(s.Help))
	}
	m.table(s.Head, s.Rows)
	// At most one of these is not empty.
	if text := marked(s.Code) + strings.Join(append(TimelineLines(s.Timeline), s.Plot.lines()...), "\n"); text != "" {
		m.printf("\n%s%s\n%s\n%[1]s\n", fence(text, 3), cmp.Or(s.Language, "text"), strings.TrimSuffix(text, "\n"))
	}
	for i, note := range s.Notes {
		m.item(i, prose(note))
	}
	for _, inner := range s.Sections {
		m.section(inner, level)
	}
}

func (m *markdown) item(place int, text string) {
	if place == 0 {
		m.printf("\n")
	}
	m.printf("- %s\n", text)
}

// A bar ends a cell even inside a code span. After a backslash, nothing can escape it.
var bars = strings.NewReplacer(`\|`, `\<U+007C>`, "|", `\|`)

func (m *markdown) table(head []string, rows [][]Cell) {
	for i, row := range rows {
		names, rule, line := "|", "|", "|"
		for column, cell := range row {
			if column < len(head) {
				names += " " + bars.Replace(prose(capital(head[column])))
			}
			names, line = names+" |", line+" "+bars.Replace(inline(cell))+" |"
			rule += map[bool]string{false: "---|", true: "--:|"}[cell.Number]
		}
		if i == 0 {
			m.printf("\n%s\n%s\n", names, rule)
		}
		m.printf("%s\n", line)
	}
}

func inline(cell Cell) string {
	switch {
	case cell.Code:
		return span(cell.Text)
	case cell.Number:
		return cell.Text
	}
	return prose(cell.Text)
}

var (
	ownSpan = regexp.MustCompile("(^|[^`])`[^`]+`([^`]|$)")
	// markup matches all that could begin a block, emphasis, a tag, an entity, a link or a mention.
	markup = regexp.MustCompile("[`" + `\\*|@]|<\S|&\S|~.*~|(^|[^\pL\d])_|\][(\[:]|://|(?i:www\.)|#( |$)|^[\s#>+=\[-]|^\d+[.)]( |$)`)
)

// prose leaves a line as it is if Markdown would, and else makes all of it code.
func prose(text string) string {
	if text = safetext.Line(text); markup.MatchString(ownSpan.ReplaceAllString(text, "$1.$2")) {
		return span(text)
	}
	return text
}

func span(text string) string {
	if text = safetext.Line(text); text == "" {
		return ""
	}
	ticks := fence(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// fence returns a run of backticks that text cannot close.
func fence(text string, least int) string {
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
