package verify

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"reprobe/export"
	"reprobe/internal/util/safetext"
)

// String gives the verdict and its grounds on a few lines, with nothing in them that acts on a terminal.
func (r Result) String() string {
	head := fmt.Sprintf("%s %s", r.Word(), r.Name)
	if r.Runs > 0 && r.Threshold > 0 { // the test of an audit counts routes, which have no rate
		head += fmt.Sprintf("  %s", r.Count)
	}
	lines := []string{head, "  " + r.Reason}
	if terms := r.Acceptance; terms != nil && !r.Accepted && !terms.HoldsAt(time.Now()) {
		lines = append(lines, fmt.Sprintf("  it was accepted until %s, which is over: %s", terms.Until, safetext.Line(terms.Reason)))
	}
	for _, payload := range r.Payloads {
		if len(r.Payloads) > 1 {
			label := safetext.Line(export.PayloadLabel(payload.Name))
			lines = append(lines, fmt.Sprintf("  payload %s: %s, %s", label, payload.Verdict, payload.Count))
		}
	}
	for _, view := range r.MetBy {
		if view != "" {
			lines = append(lines, "  the payload was met, "+view.Describe())
		}
	}
	for _, key := range r.Keys {
		lines = append(lines, "  seen: "+safetext.Line(key))
	}
	for _, note := range r.Notes {
		lines = append(lines, "  note: "+note)
	}
	return safetext.Block(strings.Join(lines, "\n"))
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr,omitempty"`
}

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite struct {
		junitCounts
		Cases []junitCase `xml:"testcase"`
	} `xml:"testsuite"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    Verdict `xml:"type,attr"`
	Message string  `xml:"message,attr"`
	Text    string  `xml:",chardata"`
}

// JUnit writes results as JUnit XML. An inconclusive test is an error there, never a skip.
// An accepted one is a skip, as JUnit has no other way to show an expected failure.
func JUnit(results []Result) ([]byte, error) {
	file := junitFile{junitCounts: junitCounts{Name: "reprobe", Tests: len(results)}}
	for _, r := range results {
		c := junitCase{Name: r.Name, Class: "reprobe", Seconds: fmt.Sprintf("%.3f", r.Duration.Seconds())}
		problem := &junitProblem{Type: r.Verdict, Message: r.Word() + ": " + safetext.Line(r.Reason), Text: r.String()}
		switch {
		case r.Accepted:
			problem.Type, c.Skipped = "accepted", problem
			file.Skipped++
		case r.Verdict == Fixed:
			c.Output = r.String()
		case r.Verdict == Reproduces:
			c.Failure = problem
			file.Failures++
		default:
			c.Error = problem
			file.Errors++
		}
		file.Suite.Cases = append(file.Suite.Cases, c)
	}
	file.Suite.junitCounts = file.junitCounts
	data, err := xml.MarshalIndent(file, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data), err
}
