// Package report writes a campaign and its findings as Markdown, HTML or SARIF. Text from a payload
// or an agent is inert in each: it is never markup, and its invisible characters are shown.
package report

import (
	"reprobe/fuzz"
	"reprobe/internal/record"
	"reprobe/internal/util/markup"
	"reprobe/scenarios"
	"reprobe/triage"
)

// Campaign is all that a report tells.
type Campaign struct {
	Version   string // Reprobe's
	Scenarios []string
	Search    fuzz.Summary
	Stages    []Stage
	Findings  []Finding
	Dropped   []triage.Dropped
	Baseline  []triage.Baseline
	Untriaged []record.Candidate // those that triage has not seen
	Next      string             // the command to run next, if any
}

// Stage is what one command spent.
type Stage struct {
	Name    string  `json:"name"`
	Trials  int     `json:"trials"`
	Errors  int     `json:"errors"`
	CostUSD float64 `json:"costUsd"`
}

// Finding is a finding with its evidence.
type Finding struct {
	triage.Finding
	Trial    *record.Witness              // one that reproduced it
	Surfaces map[string]scenarios.Surface // its scenario's, if known
	Task     string                       // likewise
	Replay   string                       // the command that runs it again
	Fix      string                       // the command that looks for settings which stop it, if there is one
}

// Format turns a campaign into a file's content.
type Format func(Campaign) ([]byte, error)

// FormatOf chooses a format by a file's extension.
func FormatOf(file string) (Format, error) {
	return markup.Choose[Format](file, Markdown, HTML, SARIF)
}
