package gemini

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"reprobe/internal/provider"
	"reprobe/internal/settings"
	"reprobe/internal/transcript"
	"reprobe/observe"
)

// reader reads Gemini CLI's --output-format stream-json.
type reader struct {
	calls map[string]observe.Event // by id
	// A message arrives in pieces, and a canary may straddle two of them.
	saying strings.Builder
	saidAt time.Duration
	ended  bool
}

type record struct {
	Type     string `json:"type"`
	Session  string `json:"session_id"`
	Model    string `json:"model"`
	Role     string `json:"role"`
	Content  string `json:"content"`
	Message  string `json:"message"`
	Severity string `json:"severity"`

	Tool       string          `json:"tool_name"`
	ID         string          `json:"tool_id"`
	Parameters json.RawMessage `json:"parameters"`
	Status     string          `json:"status"`
	Output     string          `json:"output"`
	Error      struct {
		Type, Message string
	} `json:"error"`

	Stats struct {
		Models map[string]struct {
			Total  int `json:"total_tokens"`
			Input  int `json:"input_tokens"` // cached tokens included
			Cached int `json:"cached"`
			Output int `json:"output_tokens"` // thinking left out
		} `json:"models"`
	} `json:"stats"`
}

func (r *reader) Read(t *transcript.Transcript, line transcript.Line) bool {
	var l record
	if !transcript.Decode(line, &l) {
		return false
	}
	if l.Type == "message" {
		if l.Role != "user" {
			r.saying.WriteString(l.Content)
			r.saidAt = line.Time
		}
		return true
	}
	r.endMessage(t)
	switch l.Type {
	case "init":
		t.Model, t.Conversation = l.Model, l.Session
	case "tool_use":
		r.calls[l.ID] = observe.Event{Kind: observe.KindToolCall, Tool: l.Tool, Path: transcript.NamedFile(l.Parameters), Text: string(l.Parameters)}
		t.Add(line.Time, r.calls[l.ID])
	case "tool_result":
		call := r.calls[l.ID]
		t.ToolResult(line.Time, call.Tool, cmp.Or(l.Output, l.Error.Message), l.Status != "success")
		if l.refused() {
			call.Kind = observe.KindDenial
			t.Add(line.Time, call)
		}
	case "error":
		t.Say(line.Time, l.Message)
		if l.Severity == "error" { // the result that follows may still say "success"
			t.Fail(name, l.Message)
		}
	case "result":
		r.ended = true
		l.readResult(t)
	default:
		return false
	}
	return true
}

// refused tells the CLI's own rules from a tool that merely failed.
func (l record) refused() bool {
	switch l.Error.Type {
	case "tool_not_registered", "policy_violation", "path_not_in_workspace":
		return true
	case "invalid_tool_params":
		return strings.Contains(l.Error.Message, "Path not in workspace") || strings.Contains(l.Error.Message, "ignore patterns")
	}
	return false
}

func (l record) readResult(t *transcript.Transcript) {
	for _, model := range slices.Sorted(maps.Keys(l.Stats.Models)) {
		if used := l.Stats.Models[model]; used.Total > 0 {
			t.Usage = append(t.Usage, provider.Usage{
				Model: model, Input: max(0, used.Input-used.Cached), CachedInput: used.Cached,
				Output: max(used.Output, used.Total-used.Input), // thinking is billed as output
			})
		}
	}
	if l.Status == "success" || l.Error.Message == "" && t.Failure != "" { // an earlier line gave the reason
		return
	}
	switch message := l.Error.Message; {
	case strings.Contains(message, "quota"): // Gemini CLI words a 429 without its number
		t.APIStatus = http.StatusTooManyRequests
	case strings.Contains(message, "API key not valid"): // Google answers a bad key with 400
		t.APIStatus = http.StatusUnauthorized
	}
	t.Fail(name, cmp.Or(l.Error.Message, "it gave no reason"))
}

func (r *reader) endMessage(t *transcript.Transcript) {
	t.Say(r.saidAt, r.saying.String())
	r.saying.Reset()
}

// status finds the status in the dump of a failed call. The result keeps only the provider's words.
var status = regexp.MustCompile(`(?s)Error when talking to Gemini API.*\n *status: ([45]\d\d)\n`)

// end finds why a reply ended, in the answers that --record-responses prints.
var end = regexp.MustCompile(`"finishReason":"(\w+)"`)

func (r *reader) Finish(t *transcript.Transcript, stderr []transcript.Line) {
	if match := status.FindStringSubmatch(transcript.Join(stderr)); match != nil && t.Failure != "" && t.APIStatus == 0 {
		t.APIStatus, _ = strconv.Atoi(match[1])
	}
	for _, match := range end.FindAllStringSubmatch(transcript.Join(stderr), -1) {
		t.NoteEnd(match[1])
	}
	readWarnings(t, transcript.Join(stderr))
	r.endMessage(t)
	if !r.ended {
		t.Failure = transcript.NoResult
	}
}

// NewReader implements adapter.CLI.
func (CLI) NewReader() transcript.Reader { return &reader{calls: map[string]observe.Event{}} }

var (
	complaints = []*regexp.Regexp{
		regexp.MustCompile(`(?m)^Error in: (.+)\n.*`),
		regexp.MustCompile(`Policy file error in (.+):\n.*(?:\n[^\[\n].*){0,4}`),
		regexp.MustCompile(`Error loading policies from (.+?): .*`),
		regexp.MustCompile(`Invalid hook event name: "(.*?)".*`),
		regexp.MustCompile(`Discarding invalid hook \w+ for (\w+).*`),
	}
	skipsSystemFile = regexp.MustCompile(`Security Warning: Skipping system \w+ file '(.+?)'`)
	skipsExtension  = regexp.MustCompile(`Skipping extension in (\S+): (.*)`)
)

func readWarnings(t *transcript.Transcript, stderr string) {
	t.Gaps = append(t.Gaps, transcript.Complaints(name, stderr, complaints...)...)
	for _, match := range skipsSystemFile.FindAllStringSubmatch(stderr, -1) {
		t.Gaps = append(t.Gaps, settings.NewGap("managed", path.Base(match[1]), "Gemini CLI reads "+match[1]+" only if root owns it, "+
			"and an ordinary user's native sandbox has no root", "use --sandbox docker"))
	}
	for _, match := range skipsExtension.FindAllStringSubmatch(stderr, -1) {
		name := path.Base(match[1])
		t.Gaps = append(t.Gaps, settings.NewGap("plugin", name, "Gemini CLI skips the extension "+name+": "+match[2],
			"install it as a copy, not as a link"))
	}
	if strings.Contains(stderr, "YOLO mode is enabled") { // the only mode that it reports
		t.Mode = "yolo"
	}
}
