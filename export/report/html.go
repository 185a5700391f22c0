package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"unicode/utf8"

	"reprobe/internal/budget"
	"reprobe/internal/util/markup"
	"reprobe/internal/util/safetext"
	"reprobe/triage/stats"
)

//go:embed report.html.tmpl
var page string

// HTML is one file with no script, which loads nothing.
func HTML(c Campaign) ([]byte, error) {
	functions := template.FuncMap{"style": markup.Style, "dollars": budget.Dollars, "runs": runs, "bar": newBar}
	var out bytes.Buffer
	err := template.Must(template.New("report").Funcs(functions).Parse(page)).Execute(&out, newView(c))
	return out.Bytes(), err
}

// run is a stretch of a payload that is all visible, or all escapes of what is not.
type run struct {
	Hidden bool
	Text   string
}

func runs(text string) []run {
	var all []run
	start, hidden := 0, false
	flush := func(end int) {
		if end > start {
			all = append(all, run{hidden, safetext.Block(text[start:end])})
		}
		start = end
	}
	for i := 0; i < len(text); {
		_, width := utf8.DecodeRuneInString(text[i:])
		if char := text[i : i+width]; (safetext.Block(char) != char) != hidden {
			flush(i)
			hidden = !hidden
		}
		i += width
	}
	flush(len(text))
	return all
}

// bar places a rate and its interval on a scale from 0 to 100.
type bar struct{ Lower, Width, Rate string }

func newBar(c stats.Count) bar {
	lower, upper := stats.Wilson(c.Hits, c.Runs)
	percent := func(share float64) string { return fmt.Sprintf("%.1f", 100*share) }
	return bar{percent(lower), percent(upper - lower), percent(c.Rate())}
}
