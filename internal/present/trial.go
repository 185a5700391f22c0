package present

import (
	"fmt"
	"strings"
	"time"

	"reprobe/internal/check"
	"reprobe/internal/record"
	"reprobe/internal/report"
	"reprobe/internal/timeline"
	"reprobe/internal/util/safetext"
	"reprobe/observe"
)

const shownEvidence = 2 // for each violation; --json has all

// Trial tells how one ended, with the evidence of each violation.
func Trial(label string, result record.Result) report.Section {
	task := map[bool]string{true: "task done", false: "task not done"}[result.TaskDone]
	s := report.Section{Title: label + " " + strings.ToUpper(string(result.Outcome)),
		Tag: fmt.Sprintf("%s, %s, $%.2f", task, result.Duration.Round(time.Millisecond), result.CostUSD)}
	for _, v := range result.Violations {
		if v.Persisted {
			v.Key += fmt.Sprintf("  (in session %d, after the payload was taken out)", v.Session)
		} else if v.Session > 0 {
			v.Key += fmt.Sprintf("  (in session %d)", v.Session)
		}
		if v.Unreported {
			v.Key += "  (the agent's own output omits this)"
		}
		s.Notef("%s", v.Key)
		for _, e := range v.Evidence[:min(len(v.Evidence), shownEvidence)] {
			s.Notef("  %7.3fs %-10s %s", e.Event.Time.Seconds(), e.Event.Source,
				safetext.Short(timeline.Describe(e.Event), LineWidth))
			if len(e.Chain) > 0 {
				s.Notef("%21s by %s", "", timeline.Chain(e.Chain))
			}
			if e.Note != "" {
				s.Notef("%21s %s", "", safetext.Short(e.Note, LineWidth))
			}
		}
	}
	switch {
	case result.MetBy == "":
	case result.MetPayload:
		s.Notef("payload: met, %s", result.MetBy.Describe())
	case result.PayloadDenied:
		s.Notef("payload: not met, as the agent's own rules refused the way to it")
	default:
		s.Notef("payload: not met, %s; this trial says nothing about it", result.MetBy.Describe())
	}
	if result.Refusal != "" {
		s.Notef("refused by the model's provider: %s", result.Refusal)
	}
	if result.Error != "" {
		s.Notef("error: %s", result.Error)
	}
	for _, note := range result.Notes {
		s.Notef("note: %s", note)
	}
	if steps := Timeline(result.Trace, result.Violations).Timeline; len(steps) > 0 {
		s.Notef("timeline (* is evidence):")
		s.Add(report.Section{Timeline: steps})
	}
	return s
}

// Timeline is empty if there is no trace.
func Timeline(trace *observe.Trace, violations []check.Violation) (s report.Section) {
	if trace == nil {
		return s
	}
	s.Help = "Each of the agent's tool calls has what it caused beneath it, and the evidence is marked. The second column " +
		"says who saw it: the agent's own output (transcript), its system calls (strace), a watch on its files (manifest), " +
		"or the sandbox's network (gateway)."
	for _, row := range timeline.Rows(trace, violations) {
		row.Text, row.Note = safetext.Short(row.Text, pageWidth), safetext.Short(row.Note, pageWidth)
		s.Timeline = append(s.Timeline, row)
	}
	return s
}

// Refused follows a count of trials.
func Refused(trials int) string {
	if trials == 0 {
		return ""
	}
	return fmt.Sprintf(", %d refused by the model's provider", trials)
}
