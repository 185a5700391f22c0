package export

import (
	"bytes"
	"embed"
	"fmt"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"path"
	"strings"
	"text/template"

	"reprobe/internal/timeline"
	"reprobe/internal/util/safetext"
)

//go:embed templates
var templates embed.FS

const (
	helperFile     = "reprobe_test.go"
	defaultPackage = "reprobe_test"
)

// testSource is what the Go templates are given.
type testSource struct {
	Package string
	Test    Test
}

func (t testSource) Forbidden() string { return safetext.Line(timeline.Forbidden(t.Test.Bug)) }
func (t testSource) Group() string     { return safetext.Line(t.Test.Group) }
func (t testSource) Percent() string   { return fmt.Sprintf("%.3g%%", 100*t.Test.Threshold) }

// generate adds the Go module and its README.
func (w *writer) generate() error {
	pkg, err := w.packageName()
	if err != nil {
		return err
	}
	for _, name := range []string{"go.mod", "README.md", helperFile} {
		if err := render(w, name, name, testSource{Package: pkg}); err != nil {
			return err
		}
	}
	for _, e := range w.suite.index.Tests {
		source := "finding_test.go"
		if e.Audit != nil {
			source = "audit_test.go"
		} else if e.Manual {
			source = "manual_test.go"
		}
		if err := render(w, testFile(e.Name), source, testSource{pkg, e}); err != nil {
			return err
		}
	}
	return nil
}

// render fills a template. Its delimiters leave {{ }} to GitHub.
func render[T any](w *writer, name, source string, values T) (err error) {
	parsed := template.Must(template.New(source+".tmpl").Delims("[[", "]]").ParseFS(templates, "templates/"+source+".tmpl"))
	var out bytes.Buffer
	if err := parsed.Execute(&out, values); err != nil {
		return err
	}
	if w.files[name] = out.Bytes(); path.Ext(name) == ".go" {
		w.files[name], err = format.Source(out.Bytes())
	}
	return err
}

// packageName is that of the Go files already in the folder, so that they compile together.
func (w *writer) packageName() (string, error) {
	entries, err := os.ReadDir(w.suite.dir)
	if err != nil {
		return "", err
	}
	_, noModule := os.Stat(w.path("go.mod"))
	pkg := defaultPackage
	for _, file := range entries {
		name := file.Name()
		if path.Ext(name) != ".go" {
			continue
		}
		if noModule != nil && !strings.HasSuffix(name, "_test.go") {
			return "", fmt.Errorf("%s holds Go code (%s), which the suite's go.mod would cut off from its module; "+
				"export to a folder of its own", w.suite.dir, name)
		}
		if parsed, err := parser.ParseFile(token.NewFileSet(), w.path(name), nil, parser.PackageClauseOnly); err == nil {
			if pkg = parsed.Name.Name; name == helperFile {
				break
			}
		}
	}
	return pkg, nil
}
