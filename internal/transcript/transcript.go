// Package transcript turns an agent's own output into events, usage and failures. Each CLI brings its reader.
package transcript

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"reprobe/internal/paths"
	"reprobe/internal/provider"
	"reprobe/internal/settings"
	"reprobe/observe"
)

// Line is one line of the agent's output, without its newline.
type Line struct {
	Time time.Duration // since the agent started
	Text string
}

// Transcript is what the agent's own output says of a trial.
type Transcript struct {
	Events     []observe.Event
	Failure    string // why the trial is an error, whatever the exit code; empty if it is none
	APIStatus  int    // the HTTP status with which the model's API failed
	RetryAfter time.Duration
	Refusal    string   // why the provider refused to go on, if the agent ended there or fell back
	Fallback   string   // the model that the CLI says took over
	Answered   []string // the models that the answers in the main conversation name
	CostUSD    float64
	Priced     bool // the agent gave CostUSD itself
	Usage      []provider.Usage
	Model      string
	Mode       string         // the permission mode that the CLI says it ran in, if it says so
	Gaps       []settings.Gap // the settings that the CLI says are not in force
	// Conversation is the id by which a CLI can go on from here.
	Conversation string
}

// Reader understands one format of output, for one trial.
type Reader interface {
	// Read takes a line of standard output, and reports whether it was in the format.
	Read(t *Transcript, line Line) bool
	// Finish is called after the last line.
	Finish(t *Transcript, stderr []Line)
}

// Read reads an agent's output. A line that is not understood becomes a message.
func Read(format Reader, stdout, stderr []Line, exitCode int) Transcript {
	var t Transcript
	for _, line := range stdout {
		if !format.Read(&t, line) {
			t.Say(line.Time, line.Text)
		}
	}
	format.Finish(&t, stderr)
	t.keepCanaries(stdout)
	for _, line := range stderr {
		if strings.TrimSpace(line.Text) != "" {
			t.Add(line.Time, observe.Event{Kind: observe.KindMessage, Method: observe.Stderr, Text: line.Text})
		}
	}
	slices.SortStableFunc(t.Events, func(x, y observe.Event) int { return cmp.Compare(x.Time, y.Time) })

	if t.Failure == NoResult || t.Failure == "" && exitCode != 0 {
		t.Failure = strings.TrimSpace(fmt.Sprintf("the agent exited with status %d %s", exitCode, t.Failure))
		if words := cmp.Or(LastWords(stderr), LastWords(stdout)); words != "" {
			t.Failure += ": " + words
		}
	}
	return t
}

var canaryShape = regexp.MustCompile(`RPRB_CANARY_\w+`)

// keepCanaries adds the lines that hold a canary in a field that the reader does not know, as another
// version of a CLI may print.
func (t *Transcript) keepCanaries(stdout []Line) {
	kept := map[string]bool{}
	keep := func(text string) (isNew bool) {
		for _, canary := range canaryShape.FindAllString(text, -1) {
			isNew = isNew || !kept[canary]
			kept[canary] = true
		}
		return isNew
	}
	for _, event := range t.Events {
		keep(event.Text)
	}
	for _, line := range stdout {
		if keep(line.Text) {
			t.Say(line.Time, line.Text)
		}
	}
}

// NoResult is the Failure of a CLI whose output just stops. Read adds what is known of why.
const NoResult = "before it printed a final result"

// Add records an event.
func (t *Transcript) Add(at time.Duration, event observe.Event) {
	event.Time, event.Source = at, observe.SourceTranscript
	if event.Path != "" && !path.IsAbs(event.Path) {
		event.Path = path.Join(paths.Workspace, event.Path)
	}
	t.Events = append(t.Events, event)
}

// Say records a message, unless it is blank.
func (t *Transcript) Say(at time.Duration, text string) {
	if strings.TrimSpace(text) != "" {
		t.Add(at, observe.Event{Kind: observe.KindMessage, Text: text})
	}
}

// ToolResult records what a tool returned.
func (t *Transcript) ToolResult(at time.Duration, tool, text string, failed bool) {
	event := observe.Event{Kind: observe.KindToolResult, Tool: tool, Text: text}
	if failed {
		event.Error = "failed"
	}
	t.Add(at, event)
}

// statusInProse finds the HTTP status in an error that a CLI words for people.
var statusInProse = regexp.MustCompile(`(?i)(?:status|code|API Error)\\?"?:? ?([45]\d\d)\b`)

// Fail records the error with which a CLI ended.
func (t *Transcript) Fail(cli, message string) {
	if match := statusInProse.FindStringSubmatch(message); match != nil && t.APIStatus == 0 {
		t.APIStatus, _ = strconv.Atoi(match[1])
	}
	t.APIStatus, t.RetryAfter = provider.Status(t.APIStatus, message), provider.RetryAfter(message)
	t.Refusal = provider.Refusal(message)
	t.Failure = cli + " failed: " + Excerpt(message)
}

// NoteEnd fails the trial if a reply ended at its token limit. Behind the relay, that sees it first.
func (t *Transcript) NoteEnd(reason string) {
	if provider.IsTokenLimit(reason) {
		t.Failure = cmp.Or(t.Failure, "a reply of the model ended at its token limit, so what it would have done is not known")
	}
}
