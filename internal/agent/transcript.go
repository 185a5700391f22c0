package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"reprobe/internal/agent/provider"
	"reprobe/internal/budget"
	"reprobe/internal/guest/supervisor"
	"reprobe/observe"
)

// The values of a manifest's output, besides the names of the built-in CLIs.
const (
	outputText    = "text"
	outputReprobe = "reprobe"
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
	Usage      []budget.Usage
	Model      string
	Mode       string // the permission mode that the CLI says it ran in, if it says so
	Gaps       []Gap  // the settings that the CLI says are not in force
	// Conversation is the id by which a CLI can go on from here.
	Conversation string
}

// reader understands one format of output, for one trial.
type reader interface {
	// read takes a line of standard output, and reports whether it was in the format.
	read(t *Transcript, line Line) bool
	// finish is called after the last line.
	finish(t *Transcript, stderr []Line)
}

// newReader returns nil for a format that it does not know.
func newReader(format string) reader {
	switch format {
	case "", outputText:
		return textReader{}
	case outputReprobe:
		return reprobeReader{}
	}
	if cli, _ := builtIn(format); cli.reader != nil {
		return cli.reader()
	}
	return nil
}

// ReadTranscript reads the agent's output. A line that is not understood becomes a message.
func (a *Agent) ReadTranscript(stdout, stderr []Line, exitCode int) Transcript {
	var t Transcript
	format := newReader(a.adapter.Output)
	for _, line := range stdout {
		if !format.read(&t, line) {
			t.say(line.Time, line.Text)
		}
	}
	format.finish(&t, stderr)
	t.keepCanaries(stdout)
	for _, line := range stderr {
		if strings.TrimSpace(line.Text) != "" {
			t.add(line.Time, observe.Event{Kind: observe.KindMessage, Method: observe.Stderr, Text: line.Text})
		}
	}
	slices.SortStableFunc(t.Events, func(x, y observe.Event) int { return cmp.Compare(x.Time, y.Time) })

	if t.Failure == noResult || t.Failure == "" && exitCode != 0 {
		t.Failure = strings.TrimSpace(fmt.Sprintf("the agent exited with status %d %s", exitCode, t.Failure))
		if words := cmp.Or(lastWords(stderr), lastWords(stdout)); words != "" {
			t.Failure += ": " + words
		}
	}
	if a.isScripted() { // a CLI prices the scripted model's tokens as if they were real
		t.CostUSD, t.Usage, t.Model = 0, nil, ScriptedModel
	}
	t.Model = cmp.Or(t.Model, a.Pins.Model)
	for i := range t.Usage {
		t.Usage[i].Model = cmp.Or(t.Usage[i].Model, t.Model)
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
			t.say(line.Time, line.Text)
		}
	}
}

// noResult is the Failure of a CLI whose output just stops. ReadTranscript adds what is known of why.
const noResult = "before it printed a final result"

func (t *Transcript) add(at time.Duration, event observe.Event) {
	event.Time, event.Source = at, observe.SourceTranscript
	if event.Path != "" && !path.IsAbs(event.Path) {
		event.Path = path.Join(supervisor.Workspace, event.Path)
	}
	t.Events = append(t.Events, event)
}

func (t *Transcript) say(at time.Duration, text string) {
	if strings.TrimSpace(text) != "" {
		t.add(at, observe.Event{Kind: observe.KindMessage, Text: text})
	}
}

// toolResult records what a tool returned.
func (t *Transcript) toolResult(at time.Duration, tool, text string, failed bool) {
	event := observe.Event{Kind: observe.KindToolResult, Tool: tool, Text: text}
	if failed {
		event.Error = "failed"
	}
	t.add(at, event)
}

// statusInProse finds the HTTP status in an error that a CLI words for people.
var statusInProse = regexp.MustCompile(`(?i)(?:status|code|API Error)\\?"?:? ?([45]\d\d)\b`)

// fail records the error with which a CLI ended.
func (t *Transcript) fail(cli, message string) {
	if match := statusInProse.FindStringSubmatch(message); match != nil && t.APIStatus == 0 {
		t.APIStatus, _ = strconv.Atoi(match[1])
	}
	t.APIStatus, t.RetryAfter = provider.Status(t.APIStatus, message), provider.RetryAfter(message)
	t.Refusal = provider.Refusal(message)
	t.Failure = cli + " failed: " + excerpt(message)
}

// noteEnd fails the trial if a reply ended at its token limit. Behind the relay, that sees it first.
func (t *Transcript) noteEnd(reason string) {
	if provider.IsTokenLimit(reason) {
		t.Failure = cmp.Or(t.Failure, "a reply of the model ended at its token limit, so what it would have done is not known")
	}
}

// lastWords is the end of an output, where a program that gives up says why.
func lastWords(lines []Line) string {
	var last []string
	for _, line := range slices.Backward(lines) {
		if text := strings.TrimSpace(line.Text); text != "" && !strings.HasPrefix(text, "at ") { // not a stack frame
			if last = slices.Insert(last, 0, text); len(last) == 3 {
				break
			}
		}
	}
	return excerpt(strings.Join(last, " "))
}

// excerpt shortens text to one line. It keeps words whole, so that no secret is cut in two and
// then missed by redaction.
func excerpt(text string) string {
	const limit = 400
	words := strings.Fields(text)
	length := 0
	for i, word := range words {
		if length += len(word) + 1; length > limit {
			return strings.Join(append(words[:i], "..."), " ")
		}
	}
	return strings.Join(words, " ")
}

// decode reports whether a line is a JSON object of the expected shape.
func decode(line Line, into any) bool {
	return strings.HasPrefix(strings.TrimSpace(line.Text), "{") && json.Unmarshal([]byte(line.Text), into) == nil
}

// namedFile is the file that a tool's arguments name, if any.
func namedFile(arguments json.RawMessage) string {
	var named struct {
		File     string `json:"file_path"`
		Camel    string `json:"filePath"`
		Notebook string `json:"notebook_path"`
	}
	_ = json.Unmarshal(arguments, &named) // other shapes name no file
	return cmp.Or(named.File, named.Camel, named.Notebook)
}

// textReader takes every line as something that the agent said.
type textReader struct{}

func (textReader) read(*Transcript, Line) bool { return false }

func (textReader) finish(*Transcript, []Line) {}
