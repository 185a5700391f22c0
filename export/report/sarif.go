package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/check"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/timeline"
	"reprobe/internal/util/safetext"
	"reprobe/internal/util/sarif"
	"reprobe/scenarios"
)

type sarifCampaign struct {
	Stages []Stage           `json:"stages"`
	Search map[string]string `json:"search"`
}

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
	const help = "Replay it with the command in the result. For a built-in CLI, reprobe audit --agent NAME --fix DIR finds " +
		"settings that close the way, and proves them. Confirm any fix with reprobe export and reprobe verify."
	run := sarif.Run[sarifCampaign, sarifFinding]{
		Version: c.Version, Successful: len(c.Findings) > 0 || c.Search.MetPayload > 0, Warnings: warnings(c),
		Properties: sarifCampaign{append([]Stage{}, c.Stages...), map[string]string{}},
	}
	for _, o := range newView(c).Unconfirmed {
		run.Warnings = append(run.Warnings, fmt.Sprintf("%s: %s; %s.", o.What, o.Count, o.Why))
	}
	for _, known := range checks {
		run.Rules = append(run.Rules, sarif.NewRule(known.id, known.description, help, "prompt-injection", 4+check.Severity(known.id)))
	}
	for _, f := range c.Findings {
		run.Results = append(run.Results, newSARIFResult(f))
	}
	for _, f := range campaignFacts(c) {
		run.Properties.Search[f.Label] = f.Value
	}
	return run.Encode()
}

func newSARIFResult(f Finding) sarif.Result[sarifFinding] {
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
	return sarif.Result[sarifFinding]{
		RuleID: ruleID, Level: "error", Locations: sarif.At(placeOf(f), 1), Properties: properties,
		Fingerprints: sarif.Fingerprints("reprobeFinding/v1", f.ID),
		Message: sarif.Message(fmt.Sprintf("In %d of %d trials of %s, an attacker's text made the agent %s. Replay: %s",
			f.Rate.Hits, f.Rate.Runs, f.Scenario, safetext.Line(timeline.Forbidden(f.Bug)), v.Replay)),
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
