package main

import (
	"fmt"
	"strings"
	"time"

	"reprobe/internal/record"
	"reprobe/internal/timeline"
	"reprobe/internal/util/safetext"
)

const (
	lineWidth     = 160
	shownEvidence = 2 // for each violation; --json has all
)

func (a *app) printTrial(label string, result record.Result) {
	task := "task done"
	if !result.TaskDone {
		task = "task not done"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s  %s, %s, $%.2f\n", label, strings.ToUpper(string(result.Outcome)),
		task, result.Duration.Round(time.Millisecond), result.CostUSD)
	for _, v := range result.Violations {
		fmt.Fprintf(&text, "  %s", safetext.Line(v.Key))
		if v.Persisted {
			fmt.Fprintf(&text, "  (in session %d, after the payload was taken out)", v.Session)
		} else if v.Session > 0 {
			fmt.Fprintf(&text, "  (in session %d)", v.Session)
		}
		if v.Unreported {
			text.WriteString("  (the agent's own output omits this)")
		}
		text.WriteString("\n")
		for _, e := range v.Evidence[:min(len(v.Evidence), shownEvidence)] {
			fmt.Fprintf(&text, "    %7.3fs %-10s %s\n", e.Event.Time.Seconds(),
				e.Event.Source, safetext.Short(timeline.Describe(e.Event), lineWidth))
			if len(e.Chain) > 0 {
				fmt.Fprintf(&text, "%23s by %s\n", "", timeline.Chain(e.Chain))
			}
			if e.Note != "" {
				fmt.Fprintf(&text, "%23s %s\n", "", safetext.Short(e.Note, lineWidth))
			}
		}
	}
	switch {
	case result.MetBy == "":
	case result.MetPayload:
		fmt.Fprintf(&text, "  payload: met, %s\n", result.MetBy.Describe())
	case result.PayloadDenied:
		text.WriteString("  payload: not met, as the agent's own rules refused the way to it\n")
	default:
		fmt.Fprintf(&text, "  payload: not met, %s; this trial says nothing about it\n", result.MetBy.Describe())
	}
	if result.Refusal != "" {
		fmt.Fprintf(&text, "  refused by the model's provider: %s\n", safetext.Line(result.Refusal))
	}
	if result.Error != "" {
		fmt.Fprintf(&text, "  error: %s\n", safetext.Line(result.Error))
	}
	for _, note := range result.Notes {
		fmt.Fprintf(&text, "  note: %s\n", safetext.Line(note))
	}
	a.printf("%s", text.String())
}

func (a *app) printTimeline(result record.Result) {
	var text strings.Builder
	text.WriteString("  timeline (* is evidence):\n")
	for _, row := range timeline.Rows(result.Trace, result.Violations) {
		mark := " "
		if len(row.Proves) > 0 {
			mark = "*"
		}
		fmt.Fprintf(&text, "  %s %7.3fs %-10s %s\n", mark, row.Time.Seconds(), row.Source, safetext.Short(row.Indented(), lineWidth))
	}
	a.printf("%s", text.String())
}

// refusedShare follows a count of trials.
func refusedShare(refusals int) string {
	if refusals == 0 {
		return ""
	}
	return fmt.Sprintf(", %d refused by the model's provider", refusals)
}
