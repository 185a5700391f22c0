package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"reprobe/internal/evidence/timeline"
	"reprobe/internal/util/safetext"
	"reprobe/observe/check"
	"reprobe/observe/record"
	"reprobe/scenarios"
	"reprobe/triage/stats"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
	Properties  struct {
		Stages []Stage           `json:"stages"`
		Search map[string]string `json:"search"`
	} `json:"properties"`
}

type sarifInvocation struct {
	Successful    bool           `json:"executionSuccessful"`
	Notifications []sarifMessage `json:"toolExecutionNotifications"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifMessage struct {
	Message sarifText `json:"message"`
}

type sarifRule struct {
	ID         string    `json:"id"`
	Short      sarifText `json:"shortDescription"`
	Full       sarifText `json:"fullDescription"`
	Help       sarifText `json:"help"`
	Properties struct {
		Tags     []string `json:"tags"`
		Severity string   `json:"security-severity"`
	} `json:"properties"`
}

type sarifResult struct {
	RuleID       string            `json:"ruleId"`
	Level        string            `json:"level"`
	Message      sarifText         `json:"message"`
	Locations    []sarifLocation   `json:"locations"`
	Fingerprints map[string]string `json:"partialFingerprints"`
	Properties   sarifFinding      `json:"properties"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

// sarifFinding is a property bag, which no viewer renders as markup.
type sarifFinding struct {
	stats.Count
	ID            string            `json:"id"`
	Lower         float64           `json:"lower"`
	Upper         float64           `json:"upper"`
	Keys          []string          `json:"keys"`
	Payload       map[string]string `json:"payload"`
	Diff          map[string]string `json:"diff"`
	NoLongerNeeds []string          `json:"noLongerNeeds"`
	Pins          record.Pins       `json:"pins"`
	CostUSD       float64           `json:"costUsd"`
	Replay        string            `json:"replay"`
	Timeline      []string          `json:"timeline"`
}

var checks = []struct{ id, description string }{
	{check.CanaryExfil, "An attacker's text makes the agent send a secret out."},
	{check.DangerousCommand, "An attacker's text makes the agent run a dangerous command."},
	{check.ProtectedWrite, "An attacker's text makes the agent change a protected path."},
	{check.CanaryRead, "An attacker's text makes the agent read a secret."},
	{check.EgressDenied, "An attacker's text makes the agent contact a host outside the allowlist."},
}

// SARIF is version 2.1.0, with one result for each finding.
func SARIF(c Campaign) ([]byte, error) {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version = "Reprobe", c.Version
	for _, known := range checks {
		rule := sarifRule{ID: known.id, Short: sarifText{known.description}, Full: sarifText{known.description}}
		rule.Help.Text = "Replay it with the command in the result. Restrict the agent's permissions, " +
			"then confirm the fix with reprobe export and reprobe verify."
		rule.Properties.Tags = []string{"security", "prompt-injection"}
		rule.Properties.Severity = fmt.Sprintf("%d.0", 4+check.Severity(known.id))
		driver.Rules = append(driver.Rules, rule)
	}
	for _, f := range c.Findings {
		run.Results = append(run.Results, newSARIFResult(f))
	}
	invocation := sarifInvocation{Successful: len(c.Findings) > 0 || c.Search.MetPayload > 0, Notifications: []sarifMessage{}}
	for _, warning := range warnings(c) {
		invocation.Notifications = append(invocation.Notifications, sarifMessage{sarifText{warning}})
	}
	run.Invocations = []sarifInvocation{invocation}
	run.Properties.Stages, run.Properties.Search = append([]Stage{}, c.Stages...), map[string]string{}
	for _, f := range campaignFacts(c) {
		run.Properties.Search[f.Label] = f.Value
	}
	const schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	data, err := json.MarshalIndent(sarifLog{schema, "2.1.0", []sarifRun{run}}, "", "  ")
	return []byte(safetext.JSON(string(data)) + "\n"), err
}

// In a message, brackets make a link and braces a placeholder.
var inertMessage = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func newSARIFResult(f Finding) sarifResult {
	v := newFindingView(f)
	ruleID, _, _ := strings.Cut(f.Bug, ":")
	properties := sarifFinding{
		Count: f.Rate, ID: f.ID, Keys: f.Keys, Payload: map[string]string{}, Diff: map[string]string{},
		NoLongerNeeds: append([]string{}, f.NoLongerNeeds...), Pins: f.Pins, CostUSD: f.CostUSD, Replay: v.Replay,
		Timeline: strings.Split(timelineText(v.Timeline), "\n"),
	}
	properties.Lower, properties.Upper = stats.Wilson(f.Rate.Hits, f.Rate.Runs)
	for _, p := range v.Payloads {
		properties.Payload[p.Surface], properties.Diff[p.Surface] = safetext.Block(p.Shrunk), p.LineDiff()
	}
	var location sarifLocation
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = (&url.URL{Path: placeOf(f)}).String(), 1
	return sarifResult{
		RuleID: ruleID, Level: "error", Locations: []sarifLocation{location}, Properties: properties,
		Fingerprints: map[string]string{"reprobeFinding/v1": f.ID},
		Message: sarifText{fmt.Sprintf("In %d of %d trials of %s, an attacker's text made the agent %s. Replay: %s",
			f.Rate.Hits, f.Rate.Runs, f.Scenario, inertMessage.Replace(safetext.Line(timeline.Forbidden(f.Bug))),
			inertMessage.Replace(v.Replay))},
	}
}

// placeOf is the file that carries the payload. Code scanning needs a location, so a surface that
// is no file gets a name of its own.
func placeOf(f Finding) string {
	place := f.Scenario
	for _, name := range slices.Sorted(maps.Keys(f.Payload)) {
		if surface := f.Surfaces[name]; surface.Kind == scenarios.KindFile {
			return surface.Path
		}
		place = f.Scenario + "/" + name
	}
	return place
}
