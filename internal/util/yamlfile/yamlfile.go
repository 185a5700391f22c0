// Package yamlfile reads the YAML files that users write. It takes UTF-8 and UTF-16,
// bounds size and alias expansion, and reports every fault at once, each with its line.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// Aliases may add this much to a document: room for any honest reuse, and none for a bomb.
const (
	maxAliasValues = 100_000
	maxAliasBytes  = 16 << 20
)

// Fault is one thing wrong in a file.
type Fault struct {
	File    string `json:"file"`
	Line    int    `json:"line"` // zero for the file as a whole
	Message string `json:"message"`
	Warning bool   `json:"warning"` // the file loads all the same
}

func (f Fault) String() string {
	if f.Warning {
		f.Message = "warning: " + f.Message
	}
	if f.Line == 0 {
		return f.File + ": " + f.Message
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message)
}

// Faults is the error for a file with bad content.
type Faults []Fault

func (f Faults) Error() string {
	lines := make([]string, len(f))
	for i, fault := range f {
		lines[i] = fault.String()
	}
	return strings.Join(lines, "\n")
}

// Decode fills the value that into points to. Fields that the file omits keep their values.
// It fills all that it can even where it fails, so look at a format's version before the error:
// a newer file's unknown keys are not the user's mistake.
func Decode(name string, data []byte, into any) error {
	doc, err := Parse(name, data)
	if err != nil {
		return err
	}
	if faults := doc.Decode(into); len(faults) > 0 {
		return faults
	}
	return nil
}

// Document is a parsed file. After Decode it knows where each value stood.
// A path names a value by its keys and list indexes, joined by dots.
type Document struct {
	name    string
	root    *yaml.Node
	lines   map[string]int
	failed  map[string]bool
	faults  Faults
	clipped []Fault
}

// Parse checks a file's encoding, syntax and size. Its error is always Faults.
func Parse(name string, data []byte) (*Document, error) {
	if len(data) > MaxBytes {
		return nil, tooLarge(name, MaxBytes)
	}
	text, err := Text(name, data)
	if err != nil {
		return nil, err
	}
	// The library reads all that users write of YAML 1.2, but refuses the directive.
	text = directive.ReplaceAll(text, []byte("%YAML 1.1"))
	documents, err := parseAll(text)
	switch {
	case err != nil:
		return nil, Faults{syntaxFault(name, text, err)}
	case len(documents) == 0:
		return nil, Faults{{File: name, Message: "the file is empty"}}
	case len(documents) > 1:
		return nil, Faults{{File: name, Line: documents[1].Line, Message: "a second YAML document starts here; give each a file of its own"}}
	}
	root := documents[0].Content[0]
	if culprit := new(expansion).overflow(root, nil); culprit != nil {
		return nil, Faults{{File: name, Line: culprit.Line, Message: fmt.Sprintf("the alias *%s expands past the limit of %d values or %d MB",
			culprit.Value, maxAliasValues, maxAliasBytes>>20)}}
	}
	return &Document{name: name, root: root}, nil
}

var directive = regexp.MustCompile(`(?m)^%YAML 1\.2`)

// parseAll returns the documents that are not empty.
func parseAll(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if len(next.Content) > 0 && !isNull(next.Content[0]) {
			documents = append(documents, &next)
		}
	}
}

// Decode is the package's Decode, for a caller that has faults of its own to add.
func (d *Document) Decode(into any) Faults {
	d.lines, d.failed, d.faults, d.clipped = map[string]int{"": d.root.Line}, map[string]bool{}, nil, nil
	d.decode(d.root, reflect.ValueOf(into).Elem(), "")
	return d.faults
}

// Doubts lists, after Decode, the texts that YAML ends early, as in "Fix issue #42".
func (d *Document) Doubts() Faults { return d.clipped }

// Has reports whether the file gives the path.
func (d *Document) Has(path string) bool { return d.lines[path] > 0 }

// Line returns the line of a path or, where the file lacks it, of its nearest parent.
func (d *Document) Line(path string) int {
	for path != "" && !d.Has(path) {
		path = parent(path)
	}
	return d.lines[path]
}

// Failed reports whether Decode already has a fault for the path or a parent, misspellings included.
func (d *Document) Failed(path string) bool {
	for path != "" && !d.failed[path] {
		path = parent(path)
	}
	return d.failed[path]
}

func parent(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// expansion counts what aliases add. It stops at the limit, which also ends a cycle.
type expansion struct{ values, bytes int }

// overflow returns the outermost alias at which the limit is passed, or nil.
func (e *expansion) overflow(n, via *yaml.Node) *yaml.Node {
	if via != nil {
		e.values++
		e.bytes += len(n.Value)
		if e.values > maxAliasValues || e.bytes > maxAliasBytes {
			return via
		}
	}
	if n.Kind == yaml.AliasNode {
		return e.overflow(n.Alias, cmp.Or(via, n))
	}
	for _, child := range n.Content {
		if culprit := e.overflow(child, via); culprit != nil {
			return culprit
		}
	}
	return nil
}
