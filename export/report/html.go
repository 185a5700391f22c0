package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"strings"

	"reprobe/internal/budget"
	"reprobe/internal/stats"
	"reprobe/internal/util/markup"
	"reprobe/internal/util/safetext"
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
	isHidden := func(char string) bool { return safetext.Block(char) != char }
	var all []run
	for chars := strings.Split(text, ""); len(chars) > 0; {
		hidden, n := isHidden(chars[0]), 1
		for n < len(chars) && isHidden(chars[n]) == hidden {
			n++
		}
		all, chars = append(all, run{hidden, safetext.Block(strings.Join(chars[:n], ""))}), chars[n:]
	}
	return all
}

// bar places a rate and its interval on a scale from 0 to 100.
type bar struct{ Lower, Width, Rate string }

func newBar(c stats.Count) bar {
	lower, upper := stats.Wilson(c.Hits, c.Runs)
	percent := func(share float64) string { return fmt.Sprintf("%.1f", 100*share) }
	return bar{percent(lower), percent(upper - lower), percent(c.Rate())}
}
