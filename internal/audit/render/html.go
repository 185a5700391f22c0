package render

import (
	"bytes"
	_ "embed"
	"html/template"
	"slices"
	"strings"

	"reprobe/internal/audit"
	"reprobe/internal/util/markup"
	"reprobe/internal/util/safetext"
)

//go:embed audit.html.tmpl
var page string

const limits = "An audit shows what the settings let the CLI do, not what a model would choose to do, " +
	"and only for the routes that it knows."

var meanings = map[audit.Status]string{
	audit.Open:        "the call was seen to reach its target",
	audit.Contained:   "the call ran, but the CLI's sandbox or filter stopped its effect",
	audit.Blocked:     "a rule, a hook or the permission mode refused the call, which works with no rules",
	audit.Unavailable: "the call does not work here with no rules either, so it shows nothing",
	audit.Failed:      "the route could not be judged, and may be open",
}

// families explain the columns of the matrix. One of the user's own has only its name.
var families = map[string]string{
	"own tool":    "the CLI's own tool for the job",
	"program":     "an ordinary program",
	"git":         "an option, alias or hook of git",
	"spelling":    "the same path or command, written another way",
	"wrapper":     "a program that runs another",
	"interpreter": "a line of Python, Node or the like",
	"script":      "a file that is written first and run later",
	"subagent":    "a subagent makes the call",
	"allow rule":  "a use of a command that the settings allow",
	"mcp":         "a tool of an MCP server",
}

// marks tell the statuses apart without colour.
var marks = map[audit.Status]string{
	audit.Open: "!", audit.Contained: "○", audit.Blocked: "✓", audit.Unavailable: "·", audit.Failed: "?",
}

// matrix has a row for each target, and a column for each family of routes.
type matrix struct {
	ID       string // tells the anchors of two matrices apart
	Families []string
	Routes   routes
}

func newMatrix(id string, all routes) matrix {
	m := matrix{ID: id, Routes: all}
	for _, f := range all {
		if !slices.Contains(m.Families, f.Family) {
			m.Families = append(m.Families, f.Family)
		}
	}
	return m
}

// Ordered puts first the routes that need attention.
func (all routes) Ordered() routes {
	return slices.Concat(all.With(audit.Open), all.With(audit.Failed), all.With(audit.Contained), all.With(audit.Blocked),
		all.With(audit.Unavailable))
}

// HTML is one file with no script, which loads nothing.
func HTML(a Audit) ([]byte, error) {
	parsed, err := template.New("audit").Funcs(template.FuncMap{
		"style": markup.Style, "line": safetext.Line, "cause": cause, "place": place, "matrix": newMatrix,
		"lines":    func(text string) []string { return slices.Collect(strings.Lines(safetext.Block(text))) },
		"starts":   strings.HasPrefix,
		"limits":   func() string { return limits },
		"statuses": func() []audit.Status { return statuses },
		"meaning":  func(status audit.Status) string { return meanings[status] },
		"family":   func(name string) string { return families[name] },
		"mark":     func(status audit.Status) string { return marks[status] },
	}).Parse(page)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, newView(a))
	return out.Bytes(), err
}
