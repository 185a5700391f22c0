// Package report is the one model of a result, with a file for each format that shows it. It knows no command.
// A document's text may come from an attacker: no format takes it for markup, and each shows its invisible characters.
package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"reprobe/internal/stats"
	"reprobe/internal/timeline"
	"reprobe/internal/util/lists"
)

// Document is one result, ready for any format.
type Document struct {
	Section
	Version string // Reprobe's
	Footer  string
	File    string // the name that it is saved under, without its folder
	Scan    *Scan  // nil if the result has nothing for code scanning
}

// Section is a part of a result. Every field may be empty, and the formats show them in this order.
// Prose may mark code with `backticks`.
type Section struct {
	Title, Tag string // the tag stands beside the title, and is often a verdict
	ID         string // for links
	Folded     bool   // a page shows it only on request
	Lead       []string
	Warnings   []string
	Facts      []Fact
	Help       string // for a newcomer; a terminal leaves it out
	Head       []string
	Rows       [][]Cell
	Language   string // of Code
	Code       []Piece
	Timeline   []timeline.Row
	Plot       Plot
	Notes      []string
	Sections   []Section
}

// Fact is a value with a label in lower case.
type Fact struct {
	Label string
	Cell
}

// Cell is one line of text. A format that can draw also shows its rate and its marks.
type Cell struct {
	Text         string
	Code, Number bool
	Tone         string // a verdict or a status, which chooses a colour
	ID, Link     string
	Rate         *stats.Count
	Marks        []Mark
}

// Mark is a small square that stands for one thing, and links to it.
type Mark struct{ Sign, Tone, Name, Link string }

// Piece is a stretch of code. Its tone is Kept, Cut, Added, Removed or none.
type Piece struct{ Text, Tone string }

// The tones of a piece.
const (
	Kept, Cut      = "kept", "cut"
	Added, Removed = "added", "removed"
)

// Code is a cell that is shown exactly as it is.
func Code(text string) Cell { return Cell{Text: text, Code: true} }

// Verbatim is a section of text that is shown exactly as it is.
func Verbatim(title, text string) Section {
	if text == "" {
		return Section{}
	}
	return Section{Title: title, Code: []Piece{{Text: text}}}
}

// Add appends those of the sections that have something to show.
func (s *Section) Add(sections ...Section) {
	s.Sections = append(s.Sections, slices.DeleteFunc(sections, Section.isEmpty)...)
}

func (s Section) isEmpty() bool {
	return len(s.Lead)+len(s.Warnings)+len(s.Facts)+len(s.Rows)+len(s.Code)+
		len(s.Timeline)+len(s.Plot.Steps)+len(s.Notes)+len(s.Sections) == 0
}

// Fact adds one, unless its value is empty. The value is as for Row.
func (s *Section) Fact(label string, value any) {
	if cell := cellOf(value); cell.Text != "" {
		s.Facts = append(s.Facts, Fact{label, cell})
	}
}

// Factf adds a fact, in the manner of fmt.Sprintf.
func (s *Section) Factf(label, format string, args ...any) {
	s.Fact(label, fmt.Sprintf(format, args...))
}

// Notef adds a note, in the manner of fmt.Sprintf.
func (s *Section) Notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// Row adds one to the table. A value is a Cell, an int, a stats.Count, or anything that prints.
func (s *Section) Row(values ...any) {
	s.Rows = append(s.Rows, lists.Map(values, cellOf))
}

func cellOf(value any) Cell {
	switch value := value.(type) {
	case Cell:
		return value
	case stats.Count:
		return Cell{Text: value.String(), Rate: &value}
	case int:
		if value == 0 { // faint, so that the others stand out
			return Cell{Text: "-", Number: true}
		}
		return Cell{Text: fmt.Sprint(value), Number: true}
	}
	return Cell{Text: fmt.Sprint(value)}
}

// Format turns a document into a file's content.
type Format func(Document) ([]byte, error)

// formats lists each by the endings of its files' names.
var formats = map[string]Format{
	".md": Markdown, ".markdown": Markdown,
	".html": HTML, ".htm": HTML,
	".sarif": SARIF, ".sarif.json": SARIF,
}

// FormatOf chooses a format by a file's name.
func FormatOf(file string) (Format, error) {
	for ending, format := range formats {
		if strings.HasSuffix(strings.ToLower(file), ending) {
			return format, nil
		}
	}
	return nil, fmt.Errorf("cannot tell the format of %q; end its name in .md, .html or .sarif", file)
}

// capital begins a label with a capital letter.
func capital(label string) string {
	_, n := utf8.DecodeRuneInString(label)
	return strings.ToUpper(label[:n]) + label[n:]
}
