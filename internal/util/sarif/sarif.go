// Package sarif writes the part of SARIF 2.1.0 that code scanning reads.
package sarif

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"strings"

	"reprobe/internal/util/safetext"
)

// Run is one run of Reprobe. Its type parameters are the property bags of the run and of each
// result, which no viewer renders as markup.
type Run[Own, Each any] struct {
	Version    string
	Rules      []Rule
	Results    []Result[Each]
	Successful bool
	Warnings   []string
	Properties Own
}

// Text is a message.
type Text struct {
	Text string `json:"text"`
}

// In a message, brackets make a link and braces a placeholder.
var inert = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// Message returns a message that shows text as it is.
func Message(text string) Text { return Text{inert.Replace(text)} }

// Rule is one kind of result.
type Rule struct {
	ID         string `json:"id"`
	Short      Text   `json:"shortDescription"`
	Full       Text   `json:"fullDescription"`
	Help       Text   `json:"help"`
	Properties struct {
		Tags     []string `json:"tags"`
		Severity string   `json:"security-severity"`
	} `json:"properties"`
}

// NewRule returns a rule about security, with a severity from 0 to 10.
func NewRule(id, description, help, tag string, severity int) Rule {
	rule := Rule{ID: id, Short: Text{description}, Full: Text{description}, Help: Text{help}}
	rule.Properties.Tags, rule.Properties.Severity = []string{"security", tag}, fmt.Sprintf("%d.0", severity)
	return rule
}

// Result is one thing that was found.
type Result[Properties any] struct {
	RuleID        string            `json:"ruleId"`
	Level         string            `json:"level"`
	Message       Text              `json:"message"`
	Locations     []Location        `json:"locations"`
	Fingerprints  map[string]string `json:"partialFingerprints"`
	BaselineState string            `json:"baselineState,omitempty"`
	Properties    Properties        `json:"properties"`
}

// Fingerprints identify a result by an id that outlives edits. GitHub reads only primaryLocationLineHash. Left
// to itself it would hash the result's line, and take two results of one rule on that line for one.
func Fingerprints(scheme, id string) map[string]string {
	return map[string]string{scheme: id, "primaryLocationLineHash": fmt.Sprintf("%.8x:1", sha256.Sum256([]byte(id)))}
}

// Location is a line of a file.
type Location struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

// At returns the locations of a result. A relative path starts at the repository's root.
func At(file string, line int) []Location {
	uri := url.URL{Path: file}
	if path.IsAbs(file) {
		uri.Scheme = "file"
	}
	var location Location
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = uri.String(), max(line, 1)
	return []Location{location}
}

// Encode returns a file that holds the run.
func (r Run[Own, Each]) Encode() ([]byte, error) {
	type notification struct {
		Message Text `json:"message"`
	}
	type invocation struct {
		Successful    bool           `json:"executionSuccessful"`
		Notifications []notification `json:"toolExecutionNotifications"`
	}
	type run struct {
		Tool struct {
			Driver struct {
				Name    string `json:"name"`
				Version string `json:"version"`
				Rules   []Rule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []invocation   `json:"invocations"`
		Results     []Result[Each] `json:"results"`
		Properties  Own            `json:"properties"`
	}
	called := invocation{r.Successful, []notification{}}
	for _, warning := range r.Warnings {
		called.Notifications = append(called.Notifications, notification{Message(warning)})
	}
	out := run{Invocations: []invocation{called}, Results: append([]Result[Each]{}, r.Results...), Properties: r.Properties}
	driver := &out.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "Reprobe", r.Version, r.Rules
	data, err := json.MarshalIndent(struct {
		Schema  string `json:"$schema"`
		Version string `json:"version"`
		Runs    []run  `json:"runs"`
	}{"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json", "2.1.0", []run{out}}, "", "  ")
	return []byte(safetext.JSON(string(data)) + "\n"), err
}
