package report

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"reprobe/internal/util/safetext"
)

// Scan is what a document has for code scanning.
type Scan struct {
	Category   string // what was tested; code scanning replaces a category's alerts with each upload
	Rules      []Rule
	Results    []Result
	Complete   bool           // what has no result was seen not to happen
	Notes      []string       // besides the document's warnings
	Properties map[string]any // no viewer takes these for markup
}

// Rule is one kind of result, with a severity from 0 to 10.
type Rule struct {
	ID, Description, Help, Tag string
	Severity                   int
}

// Result is one thing that was found, at a line of a file, or with none in the whole file.
// A relative path starts at the repository's root.
type Result struct {
	Rule, Level, Message string
	File                 string
	Line                 int
	Scheme, ID           string // its fingerprint, which outlives edits
	Baseline             string // "new" or "unchanged", if there is a baseline
	Properties           map[string]any
}

type object = map[string]any

// In a message, brackets make a link and braces a placeholder.
var inert = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func message(text string) object { return object{"text": inert.Replace(safetext.Line(text))} }

// SARIF is the part of version 2.1.0 that code scanning reads.
func SARIF(d Document) ([]byte, error) {
	if d.Scan == nil {
		return nil, errors.New("this result has no place in the code, and so no SARIF; name a file that ends in .html or .md")
	}
	rules, results, notes, about := []object{}, []object{}, []object{}, object{}
	for _, r := range d.Scan.Rules {
		rules = append(rules, object{
			"id": r.ID, "shortDescription": message(r.Description), "fullDescription": message(r.Description), "help": message(r.Help),
			"properties": object{"tags": []string{"security", r.Tag}, "security-severity": fmt.Sprintf("%d.0", r.Severity)},
		})
	}
	for _, r := range d.Scan.Results {
		sharesLine := func(other Result) bool {
			return other.ID != r.ID && other.Line == r.Line && other.Rule == r.Rule && other.File == r.File
		}
		results = append(results, r.encoded(slices.ContainsFunc(d.Scan.Results, sharesLine)))
	}
	for _, note := range slices.Concat(d.Warnings, d.Scan.Notes) {
		notes = append(notes, object{"message": message(note)})
	}
	for _, f := range d.Facts {
		about[f.Label] = f.Text
	}
	properties := object{"about": about}
	maps.Copy(properties, d.Scan.Properties)
	data, err := json.MarshalIndent(object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "Reprobe", "version": d.Version, "rules": rules}},
			"invocations": []object{{"executionSuccessful": d.Scan.Complete, "toolExecutionNotifications": notes}},
			"results":     results, "properties": properties,
			// It outranks the category of the upload, so the file's name lets users tell two runs of one kind apart.
			"automationDetails": object{"id": path.Join("reprobe", d.Scan.Category, d.File) + "/"},
		}},
	}, "", "  ")
	return []byte(safetext.JSON(string(data)) + "\n"), err
}

func (r Result) encoded(sharesLine bool) object {
	uri := url.URL{Path: r.File}
	if path.IsAbs(r.File) {
		uri.Scheme = "file"
	}
	place, prints := object{"artifactLocation": object{"uri": uri.String()}}, object{r.Scheme: r.ID}
	if r.Line > 0 {
		place["region"] = object{"startLine": r.Line}
	}
	// GitHub tells a rule's alerts apart by this alone. Its upload hashes a result's line itself, and warns of any other hash.
	if r.Line == 0 || sharesLine {
		prints["primaryLocationLineHash"] = fmt.Sprintf("%.8x:1", sha256.Sum256([]byte(r.ID)))
	}
	result := object{
		"ruleId": r.Rule, "level": r.Level, "message": message(r.Message), "properties": r.Properties,
		"locations": []object{{"physicalLocation": place}}, "partialFingerprints": prints,
	}
	if r.Baseline != "" {
		result["baselineState"] = r.Baseline
	}
	return result
}
