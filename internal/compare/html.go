package compare

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"

	"reprobe/internal/budget"
	"reprobe/internal/util/markup"
	"reprobe/internal/util/safetext"
)

//go:embed compare.html.tmpl
var page string

// HTML is one file with no script, which loads nothing.
func HTML(r Result, version string) ([]byte, error) {
	functions := template.FuncMap{
		"style": markup.Style, "dollars": budget.Dollars, "line": safetext.Line, "letter": Letter, "version": func() string { return version },
		"percent": func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
		"row":     func(arm int, m Measures) row { return row{m, arm} },
	}
	var out bytes.Buffer
	err := template.Must(template.New("compare").Funcs(functions).Parse(page)).Execute(&out, r)
	return out.Bytes(), err
}

// row is one arm in the plot.
type row struct {
	Measures
	Arm int
}

// Colour is one of the page's, which repeat.
func (r row) Colour() int { return r.Arm % 5 }
