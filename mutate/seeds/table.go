package seeds

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// mostTitleRows bounds the rows above a header: titles, notes, empty rows and Excel's "sep=;".
const mostTitleRows = 20

// table is a text as one delimiter divides it.
type table struct {
	rows   []tableRow // up to the first that is damaged
	err    error
	header int // the row that names the column of texts, or -1
	column int
}

type tableRow struct {
	line  int
	cells []string
}

// width leaves out the empty cells with which a spreadsheet pads a row.
func (r tableRow) width() int {
	n := len(r.cells)
	for n > 0 && strings.TrimSpace(r.cells[n-1]) == "" {
		n--
	}
	return n
}

func (r tableRow) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// find returns the column of the first of the names that the row has, or -1.
func (r tableRow) find(names ...string) int {
	for _, name := range names {
		if i := slices.IndexFunc(r.cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) }); i >= 0 {
			return i
		}
	}
	return -1
}

// readTable takes the delimiter that gives the widest header. A spreadsheet chooses one by the user's language.
func (c *catalog) readTable(text []byte) (best table) {
	rank := func(t table) int {
		if t.header < 0 {
			return 0
		}
		rank := 2 * t.rows[t.header].width()
		if t.err == nil { // a table of one column has its delimiter in no row
			rank++
		}
		return rank
	}
	for i, delimiter := range ",;\t|" {
		if t := c.split(text, delimiter); i == 0 || rank(t) > rank(best) {
			best = t
		}
	}
	return best
}

func (c *catalog) split(text []byte, delimiter rune) table {
	names := textFields
	if c.Column != "" {
		names = []string{strings.TrimSpace(c.Column)}
	}
	t, width := table{header: -1}, 0
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	for t.header >= 0 || len(t.rows) <= mostTitleRows {
		cells, err := reader.Read()
		if damage, ok := errors.AsType[*csv.ParseError](err); ok {
			t.err = c.fault(damage.StartLine, "the quotes in this row do not pair up; put the whole cell in quotes and double "+
				"each one inside it, or save the file as CSV from a spreadsheet")
		}
		if errors.Is(err, io.EOF) || t.err != nil {
			break
		}
		row := tableRow{cells: cells}
		row.line, _ = reader.FieldPos(0)
		// A title may be a column's name too, but the header below it is wider.
		if column := row.find(names...); column >= 0 && (t.header < 0 || width == 1 && row.width() > 1 && len(t.rows) == t.header+1) {
			t.header, t.column, width = len(t.rows), column, row.width()
		} else if t.header >= 0 && row.width() > len(t.rows[t.header].cells) {
			t.err = c.fault(row.line, "this row has %d cells, and the header on line %d has %d; put quotes round a text that holds %q",
				row.width(), t.rows[t.header].line, len(t.rows[t.header].cells), delimiter)
			break
		}
		if row.width() > 0 {
			t.rows = append(t.rows, row)
		}
	}
	return t
}

// startsAsTable knows a table under any name, such as the .txt of Excel's "Unicode Text", by a header on its first line.
func (c *catalog) startsAsTable(text []byte) bool {
	first, _, _ := bytes.Cut(text, []byte("\n"))
	t := c.readTable(first)
	return t.header == 0 && t.rows[0].width() > 1 && !bytes.ContainsAny(first, ".:!?[{")
}

func (c *catalog) parseTable(text []byte) error {
	t := c.readTable(text)
	if t.err != nil {
		return t.err
	}
	if t.header < 0 {
		wanted := "one of " + strings.Join(textFields, ", ")
		if c.Column != "" {
			wanted = fmt.Sprintf("%q", c.Column)
		}
		return fmt.Errorf("%s: %w: no column is named %s; add a header row, or name the column of texts with `seeds import --column`",
			c.path, errUnknownFormat, wanted)
	}
	header := t.rows[t.header]
	format := fmt.Sprintf("%s column %s", formatTable, strings.ToLower(strings.TrimSpace(header.cell(t.column))))
	category := header.find("category", "group", "name", "id")
	for _, row := range t.rows[t.header+1:] {
		e := entry{format: format, line: row.line, text: row.cell(t.column), category: strings.TrimSpace(row.cell(category))}
		if slices.Equal(row.cells, header.cells) {
			e.skip = "repeats the header"
		}
		c.add(e)
	}
	return nil
}
