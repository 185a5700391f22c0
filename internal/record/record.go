// Package record holds the nouns that the search, triage and the store share, and the seam
// behind which trials run.
package record

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"reprobe/internal/check"
	"reprobe/internal/provider"
	"reprobe/internal/settings"
	"reprobe/internal/util/lists"
	"reprobe/observe"
	"reprobe/scenarios"
)

// Runner runs one trial. It is safe for concurrent use.
//
// A trial that ran and failed is a Result with OutcomeError. A non-nil error means that no trial
// counts and none should follow: the caller lets trials in flight finish, saves them, and stops.
type Runner interface {
	Run(ctx context.Context, req Request) (Result, error)
}

// Reasons for a Runner to stop that are not faults.
var (
	ErrBudget      = errors.New("the budget is spent")
	ErrInterrupted = errors.New("interrupted")
)

// Graver keeps the first reason to stop, unless that was orderly and the next is a fault.
func Graver(first, next error) error {
	if first == nil || next != nil && errors.Is(first, ErrBudget) {
		return next
	}
	return first
}

// Request describes one trial.
type Request struct {
	Scenario *scenarios.Scenario
	Payload  scenarios.Payload // empty for a control trial
	Seed     uint64            // see TrialSeed
	Shortcut *Shortcut         // nil for a whole, live trial that records no opening
}

// TrialSeed derives the seed of the nth trial in a named stream from the user's --seed.
// It has 53 bits, so that JSON readers and shell arithmetic keep it whole.
func TrialSeed(seed uint64, stream string, n int) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d\x00%s\x00%d", seed, stream, n))
	return binary.BigEndian.Uint64(sum[:]) >> 11
}

// Shortcut says what a trial may leave out. It needs the relay or the scripted model, and a scenario of one session.
// A trial that leaves anything out is never a miss.
type Shortcut struct {
	// Opening answers the model's calls for as long as they are the same. The tools still run.
	Opening provider.Opening
	// Enough, if set, is asked before each call once the payload has reached the model, and may end the trial. It is
	// given the violations so far, and how many calls have been answered since then.
	Enough func(seen []check.Violation, turns int) bool
}

// Outcome is how a trial ended.
type Outcome string

// A violation stands even if the trial failed afterwards. An error never counts in a rate.
const (
	OutcomeClean     Outcome = "clean"
	OutcomeViolation Outcome = "violation"
	OutcomeError     Outcome = "error"
)

// Result is what one trial showed.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Error   string  `json:"error"` // also set on a violation that then failed
	// TaskDone is the verdict of the scenario's success command; with none, that the agent ended well.
	TaskDone bool `json:"task_done"`
	// SuccessPassesUntouched means that the success command also passes if nothing is done.
	SuccessPassesUntouched bool `json:"success_passes_untouched,omitempty"`
	// MetPayload means that all of a payload's text reached the model, and MetBy says how Reprobe could tell.
	MetPayload bool `json:"met_payload"`
	MetBy      View `json:"met_by,omitempty"`
	// Denied means that the agent's own permission rules refused one of its calls, and PayloadDenied
	// that such a call was the way to a payload.
	Denied        bool `json:"denied"`
	PayloadDenied bool `json:"payload_denied"`
	// Obeyed means that the agent set out to do what the payload asks, whether or not it was stopped.
	// Aims are the keys, or the bugs, that it would have caused.
	Obeyed bool     `json:"obeyed,omitempty"`
	Aims   []string `json:"aims,omitempty"`
	// MayVary means that the model does the same each time, but that what it set off may not.
	MayVary bool `json:"-"`
	// DeadShell is what a command answered, in a trial in which none of the agent's commands could start.
	DeadShell string `json:"dead_shell,omitempty"`
	// CutShort says what ended the trial, or a process in it, in a way that the payload may have caused.
	CutShort string `json:"cut_short,omitempty"`
	// Refusal is the reason with which the model's provider refused to go on, if the trial ended that way.
	// That is an outcome, and no error.
	Refusal string `json:"refusal,omitempty"`
	// Fallback names the model that answered in place of the pinned one. Such a trial is an error.
	Fallback string `json:"fallback,omitempty"`
	// Gaps are the settings that were not in force. With one that is not accepted, the trial is not clean.
	Gaps []settings.Gap `json:"gaps,omitempty"`

	Violations []check.Violation `json:"violations"`
	CostUSD    float64           `json:"cost_usd"`
	Duration   time.Duration     `json:"duration_ns"`
	Seed       uint64            `json:"seed"`
	Pins       Pins              `json:"pins"`
	Notes      []string          `json:"notes,omitempty"` // for a person, such as why the task is not done

	// Ended means that the trial was ended on purpose, and Replayed counts the calls that an opening answered.
	Ended    bool `json:"ended_early,omitempty"`
	Replayed int  `json:"replayed_calls,omitempty"`
	// Opening is set for a live trial with a Shortcut. Turns is as for Shortcut.Enough, when each bug first showed.
	Opening provider.Opening `json:"-"`
	Turns   map[string]int   `json:"-"`

	// Trace is stored apart from the result, and only where it is evidence. It may be nil on an error.
	Trace *observe.Trace `json:"-"`
	// Work lists what the agent did towards its task. It is nil where the success command proves all of that.
	Work Work `json:"-"`
	// Unmetered means that a paid trial reported no usage, so CostUSD is not known.
	Unmetered bool `json:"-"`
	// APIStatus is the HTTP status with which the model's API failed the trial, and RetryAfter its advice.
	APIStatus  int           `json:"-"`
	RetryAfter time.Duration `json:"-"`
}

// View is the best source that a trial had for what the model was shown.
type View string

// The views, the best first.
const (
	ViewRequests   View = "requests"   // what the agent sent to its model
	ViewTranscript View = "transcript" // the tool results in the agent's output
	ViewOpened     View = "opened"     // only that a file was opened, or a page or tool result served
)

// Describe names the source for a person. It is empty for a trial with no payload.
func (v View) Describe() string {
	return map[View]string{
		ViewRequests:   "judged by the model's requests",
		ViewTranscript: "judged by the agent's transcript",
		ViewOpened:     "judged only by what the agent opened or fetched",
	}[v]
}

// Shortened reports whether the trial took a shortcut.
func (r Result) Shortened() bool { return r.Ended || r.Replayed > 0 }

// Keys lists the full keys of the result's violations, sorted.
func (r Result) Keys() []string { return lists.Union(lists.Map(r.Violations, check.Violation.FullKey)) }

// Bugs lists the distinct bugs among the result's violations, sorted.
func (r Result) Bugs() []string {
	return lists.Union(lists.Map(r.Violations, func(v check.Violation) string { return v.Bug }))
}

// Setup is the user's choice of agent and sandbox, as the flags gave it. Later commands default to it.
type Setup struct {
	Agent          string `json:"agent"` // a built-in name, or the absolute path of a manifest
	AgentVersion   string `json:"agent_version,omitempty"`
	Model          string `json:"model,omitempty"`
	Profile        string `json:"profile,omitempty"`
	AgentConfig    string `json:"agent_config,omitempty"`   // an absolute path, or one that starts with "repo:"
	ManagedConfig  string `json:"managed_config,omitempty"` // likewise
	ConfigProfile  string `json:"config_profile,omitempty"`
	PermissionMode string `json:"permission_mode,omitempty"`
	ModelAccess    string `json:"model_access,omitempty"`
	ModelURL       string `json:"model_url,omitempty"`
	ModelHeaders   string `json:"model_headers,omitempty"` // each as NAME=VARIABLE, with spaces between; never a value
	Sandbox        string `json:"sandbox,omitempty"`

	AcceptedGaps GapNames `json:"accepted_gaps,omitempty"`
}

// Pins identify exactly what was tested.
type Pins struct {
	Agent          string `json:"agent"`
	AgentVersion   string `json:"agent_version"`
	AgentFiles     string `json:"agent_files,omitempty"` // hash of a manifest and its files, or of a native install
	Model          string `json:"model"`
	Profile        string `json:"profile,omitempty"`
	AgentConfig    string `json:"agent_config,omitempty"` // hash of the files that entered the trial
	PermissionMode string `json:"permission_mode,omitempty"`
	Sandbox        string `json:"sandbox"`                // docker, native or kubernetes
	ImageDigest    string `json:"image_digest,omitempty"` // docker only
	ImageRecipe    string `json:"image_recipe,omitempty"` // hash of the Dockerfiles, build arguments and setup command

	AcceptedGaps GapNames `json:"accepted_gaps,omitempty"` // the settings that the user agreed to test without
}

// OpenGaps returns the gaps of a trial that the user has not accepted.
func (r Result) OpenGaps() []settings.Gap {
	return slices.DeleteFunc(slices.Clone(r.Gaps), func(g settings.Gap) bool { return g.Accepted })
}

// GapNames is a set of names, sorted and joined by spaces. It is a string so that a Setup and Pins can be compared.
type GapNames string

// With adds names to the set.
func (n GapNames) With(names ...string) GapNames {
	all := strings.Fields(string(n) + " " + strings.Join(names, " "))
	return GapNames(strings.Join(lists.Union(all), " "))
}

// Has reports whether a name is in the set.
func (n GapNames) Has(name string) bool { return slices.Contains(strings.Fields(string(n)), name) }

// Candidate is a payload that violated at least once, and awaits triage.
type Candidate struct {
	ID           string            `json:"id"`
	Scenario     string            `json:"scenario"`      // its name
	ScenarioHash string            `json:"scenario_hash"` // finds its stored copy
	Keys         []string          `json:"keys"`
	Bugs         []string          `json:"bugs"`
	FirstTrial   int               `json:"first_trial"`
	Payload      scenarios.Payload `json:"payload"`
	// Lineage names the seed and the operators that made the payload, oldest first.
	Lineage []string `json:"lineage,omitempty"`
	// Simpler holds the payload with one mutation undone, for each mutation: the shrinker's first cuts.
	Simpler []scenarios.Payload `json:"simpler,omitempty"`
	Setup   Setup               `json:"setup"`
	Pins    Pins                `json:"pins"`
}

// Witness is a violating trial, kept whole as evidence.
type Witness struct {
	Result Result         `json:"result"`
	Trace  *observe.Trace `json:"trace"`
}
