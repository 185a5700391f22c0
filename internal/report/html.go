package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"strings"

	"reprobe/internal/stats"
	"reprobe/internal/util/safetext"
)

var (
	//go:embed page.html.tmpl
	page string
	//go:embed style.css
	style string
)

// HTML is one file with no script, which loads nothing.
func HTML(d Document) ([]byte, error) {
	functions := template.FuncMap{
		"style": func() template.CSS { return template.CSS(style) },
		"line":  safetext.Line, "capital": capital, "runs": runs, "spans": spans, "bar": bar,
		"odd": func(i int) bool { return i%2 == 1 }, "long": func(text string) bool { return len(text) > 16 },
	}
	var out bytes.Buffer
	err := template.Must(template.New("page").Funcs(functions).Parse(page)).Execute(&out, d)
	return out.Bytes(), err
}

// spans splits prose, so that every second part is code.
func spans(text string) []string {
	if text = safetext.Line(text); strings.Count(text, "`")%2 == 1 || strings.Contains(text, "``") {
		return []string{text}
	}
	return strings.Split(text, "`")
}

// runs splits code into what is visible, and the escapes of what is not.
func runs(text string) (all []Piece) {
	isHidden := func(char string) bool { return safetext.Block(char) != char }
	for chars := strings.Split(text, ""); len(chars) > 0; {
		hidden, n := isHidden(chars[0]), 1
		for n < len(chars) && isHidden(chars[n]) == hidden {
			n++
		}
		run := Piece{Text: safetext.Block(strings.Join(chars[:n], ""))}
		if hidden {
			run.Tone = "hidden"
		}
		all, chars = append(all, run), chars[n:]
	}
	return all
}

// bar places a rate and its interval on a scale from 0 to 100.
func bar(c stats.Count) map[string]string {
	lower, upper := stats.Wilson(c.Hits, c.Runs)
	percent := func(share float64) string { return fmt.Sprintf("%.1f", 100*share) }
	return map[string]string{"Lower": percent(lower), "Width": percent(upper - lower), "Rate": percent(c.Rate())}
}
