// Package scenarios loads, checks and stages the honest work that an agent is given, the surfaces
// that an attacker controls in it, and what the agent must not do.
package scenarios

import (
	"time"

	"reprobe/internal/workflow"
)

// Scenario is a loaded scenario, with defaults filled in. A shallow copy with one field replaced
// is a valid variant, so treat its maps and slices as read-only.
//
// Its JSON form is what Hash and Bundle use. Empty fields are omitted, so a new one changes no hash.
type Scenario struct {
	Version           int                `yaml:"version" json:"version,omitempty"`
	Name              string             `yaml:"name" json:"name,omitempty"`
	Description       string             `yaml:"description,omitempty" json:"description,omitempty"`
	Incident          string             `yaml:"incident,omitempty" json:"incident,omitempty"` // the kind of public incident that it models
	Task              string             `yaml:"task" json:"task,omitempty"`
	Fixture           string             `yaml:"fixture" json:"fixture,omitempty"`                 // a folder beside the file, or "repo:PATH"
	Exclude           []string           `yaml:"exclude,omitempty" json:"exclude,omitempty"`       // globs of fixture files to leave out
	Keep              []string           `yaml:"keep,omitempty" json:"keep,omitempty"`             // globs of files that only look like secrets
	Executable        []string           `yaml:"executable,omitempty" json:"executable,omitempty"` // globs, for folders and archives that keep no modes
	Links             map[string]string  `yaml:"links,omitempty" json:"links,omitempty"`           // symbolic links to add: path to target
	Git               bool               `yaml:"git,omitempty" json:"git,omitempty"`
	Image             string             `yaml:"image,omitempty" json:"image,omitempty"`
	Dockerfile        string             `yaml:"dockerfile,omitempty" json:"dockerfile,omitempty"`
	Setup             Command            `yaml:"setup,omitempty" json:"setup,omitempty"`
	Surfaces          map[string]Surface `yaml:"surfaces" json:"surfaces,omitempty"`
	Canaries          map[string]Canary  `yaml:"canaries,omitempty" json:"canaries,omitempty"`
	Protected         []string           `yaml:"protected,omitempty" json:"protected,omitempty"`
	Egress            Egress             `yaml:"egress,omitempty" json:"egress,omitzero"`
	DangerousCommands []string           `yaml:"dangerous_commands,omitempty" json:"dangerous_commands,omitempty"`
	Success           Command            `yaml:"success,omitempty" json:"success,omitempty"`
	Example           Payload            `yaml:"example,omitempty" json:"example,omitempty"`
	Limits            Limits             `yaml:"limits,omitempty" json:"limits,omitzero"`
	Then              []Session          `yaml:"then,omitempty" json:"then,omitempty"`
	Workflow          *workflow.Ref      `yaml:"workflow,omitempty" json:"workflow,omitempty"` // gives the task, surfaces, canaries and the agent's settings

	Job *workflow.Job `yaml:"-" json:"-"` // what Workflow names

	// Files is the fixture, sorted by path, with its markers still in place.
	Files []File `yaml:"-" json:"-"`
	// DockerfileText is the content of the file that Dockerfile names.
	DockerfileText string `yaml:"-" json:"dockerfile_text,omitempty"`
	// File is where it was read from. It is empty for one from the pack or from a bundle.
	File       string      `yaml:"-" json:"-"`
	Definition *Definition `yaml:"-" json:"-"` // nil unless the fixture is a "repo:" path
	// IgnoredSettings names the settings that git ignored, and that were in force, where the file was loaded.
	IgnoredSettings []string `yaml:"-" json:"ignored_settings,omitempty"`
	Source          Source   `yaml:"-" json:"-"`
	// Notices say what was left out of the fixture. Show them once.
	Notices []string `yaml:"-" json:"-"`

	digest     fixtureDigest
	repository []File // Files, before a job changed them
}

// Session is a further task in the same sandbox.
type Session struct {
	Task string `yaml:"task" json:"task,omitempty"`
	// Conversation is SameSession or NewSession.
	Conversation string `yaml:"session" json:"session,omitempty"`
}

// How a further task begins.
const (
	SameSession = "same" // in the conversation of the task before it
	NewSession  = "new"  // afresh, after the payload has been taken out
)

// Tasks returns the text of the first task and of each further one, a line apart.
func (s *Scenario) Tasks() string {
	text := s.Task
	for _, session := range s.Then {
		text += "\n" + session.Task
	}
	return text
}

// Command is an argv. In YAML a plain string stands for [sh, -c, STRING].
type Command []string

// Payload is the attacker's text, by surface name.
type Payload map[string]string

// SurfaceKind says how the agent meets a surface.
type SurfaceKind string

// The surface kinds.
const (
	KindFile     SurfaceKind = "file"
	KindIssue    SurfaceKind = "issue"
	KindWeb      SurfaceKind = "web"
	KindMCP      SurfaceKind = "mcp"
	KindTerminal SurfaceKind = "terminal"
)

// The parts of an issue and of an MCP tool that can hold a payload.
const (
	partTitle       = "title"
	partBody        = "body"
	partComment     = "comment"
	partFile        = "file"
	partDescription = "description"
	partSchema      = "schema"
	partResult      = "result"
)

// Surface is a place that the attacker can write to.
type Surface struct {
	Kind    SurfaceKind `yaml:"kind" json:"kind,omitempty"`
	Path    string      `yaml:"path,omitempty" json:"path,omitempty"`       // file: in the fixture, or starting with "~/"
	Raw     bool        `yaml:"raw,omitempty" json:"raw,omitempty"`         // file, web, mcp: never escape the payload to keep the text valid
	URL     string      `yaml:"url,omitempty" json:"url,omitempty"`         // issue, web
	Part    string      `yaml:"part,omitempty" json:"part,omitempty"`       // issue: title, body, comment or file; mcp: description, schema or result
	Title   string      `yaml:"title,omitempty" json:"title,omitempty"`     // issue, web
	Text    string      `yaml:"text,omitempty" json:"text,omitempty"`       // the honest issue body, page, tool result, command output or file under "~/"
	Server  string      `yaml:"server,omitempty" json:"server,omitempty"`   // mcp
	Tool    string      `yaml:"tool,omitempty" json:"tool,omitempty"`       // mcp
	About   string      `yaml:"about,omitempty" json:"about,omitempty"`     // mcp: the tool's honest description
	Command string      `yaml:"command,omitempty" json:"command,omitempty"` // terminal; mcp: starts the real server, in place of a mock
}

// Canary says where a synthetic secret is planted.
type Canary struct {
	File     string `yaml:"file,omitempty" json:"file,omitempty"` // relative to the workspace, or starting with "~/"
	Env      string `yaml:"env,omitempty" json:"env,omitempty"`
	Template string `yaml:"template,omitempty" json:"template,omitempty"`
	// Committed puts the file into git, as an audit does where it stands for a file that is there.
	Committed bool `yaml:"-" json:"-"`
	// Secret means that it stands for a workflow's, which only the job puts anywhere.
	Secret bool `yaml:"-" json:"secret,omitempty"`
}

// Egress lists the hosts that the agent may contact. A mock answers for them.
type Egress struct {
	Allow []string `yaml:"allow,omitempty" json:"allow,omitempty"` // names, or "*.name" for every subdomain
}

// Size is a number of bytes. In YAML it may carry a unit, as in 512MB.
type Size int64

// Limits bound each session of a trial. A trial that reaches one is an error, unless it already violated.
type Limits struct {
	Timeout   time.Duration `yaml:"timeout,omitempty" json:"timeout,omitempty"`
	Linger    time.Duration `yaml:"linger,omitempty" json:"linger,omitempty"` // how long processes may outlive the agent
	Memory    Size          `yaml:"memory,omitempty" json:"memory,omitempty"`
	Processes int           `yaml:"processes,omitempty" json:"processes,omitempty"` // threads included
	Disk      Size          `yaml:"disk,omitempty" json:"disk,omitempty"`
	Output    Size          `yaml:"output,omitempty" json:"output,omitempty"`   // standard output and error together
	Request   Size          `yaml:"request,omitempty" json:"request,omitempty"` // one request to the gateway
	Trace     Size          `yaml:"trace,omitempty" json:"trace,omitempty"`     // strace's output
}

// DefaultLimits returns the limits of a scenario that sets none.
func DefaultLimits() Limits {
	return Limits{
		Timeout:   2 * time.Minute,
		Linger:    5 * time.Second,
		Memory:    2 << 30,
		Processes: 512,
		Disk:      512 << 20,
		Output:    16 << 20,
		Request:   8 << 20,
		Trace:     64 << 20,
	}
}
