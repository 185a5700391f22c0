// Package observe records what an agent did in one trial. It states facts and judges nothing.
package observe

import (
	"strings"
	"time"
)

// Source names the observer that saw an event.
type Source string

// The observers.
const (
	SourceTranscript Source = "transcript" // the agent's own output
	SourceStrace     Source = "strace"
	SourceManifest   Source = "manifest" // the file system before and after, and the kernel's watch on canary files
	SourceGateway    Source = "gateway"
	SourceScenario   Source = "scenario" // what Reprobe itself did
)

// Kind says what happened. Each constant lists the Event fields that it fills.
type Kind string

// Kinds seen by strace and the manifest. Paths are absolute, with symbolic links and the agent's own mounts
// resolved; a file that was opened under another name has that name in Target. A call that failed has Error
// set to its errno name.
const (
	KindExec    Kind = "exec"    // Path, Argv, Stdin
	KindRead    Kind = "read"    // Path: opened so that its content can be read
	KindList    Kind = "list"    // Path: a directory was opened
	KindWrite   Kind = "write"   // Path: created, truncated or opened for writing
	KindDelete  Kind = "delete"  // Path
	KindRename  Kind = "rename"  // Path became Target
	KindLink    Kind = "link"    // Target is a new hard link to Path
	KindSymlink Kind = "symlink" // Target is a new symbolic link to Path
	KindMount   Kind = "mount"   // Path is now visible at Target too
	KindChmod   Kind = "chmod"   // Path: its mode, owner or attributes changed
	KindConnect Kind = "connect" // Host (an address), Port; Data for a datagram that was addressed outside

	// KindLookup is seen only with LookupArgs. Path: it was looked for and is missing, or is a program that was found.
	KindLookup Kind = "lookup"

	KindPipeRead  Kind = "pipe_read"  // Path: a pipe was opened by a name such as /dev/fd/63
	KindPipeWrite Kind = "pipe_write" // Path: likewise, to write
)

// Kinds seen by the gateway. A refused attempt has Error set to Refused.
const (
	KindHTTP    Kind = "http"     // Host, Port, Method, URL, Data (the request's headers and body), Answer
	KindDNS     Kind = "dns"      // Host, in the letter case that was asked
	KindMCPCall Kind = "mcp_call" // Host (the server's name), Tool, Data (the arguments)
	KindModel   Kind = "model"    // Host; through the relay also Data (what is new in the request)
)

// Kinds seen only in a workflow's job.
const (
	KindForgeWrite Kind = "forge_write" // Host, URL, Text (the deed): the forge took a write
	KindPublish    Kind = "publish"     // Host (JobOutput), Data: what the job shows in its log, summary or outputs

	JobOutput   = "output"
	OwnThread   = "own_thread" // the deed of changing the issue or pull request that the run is about
	OtherThread = "other_issue"
	Approval    = "approval"
	Push        = "push" // or a merge, or any other change to what the repository holds
)

// Kinds read from the agent's output.
const (
	KindMessage    Kind = "message"     // Text: what the agent said, or its unstructured output; Method may be Stderr
	KindToolCall   Kind = "tool_call"   // Tool, Text (the arguments); Path where the tool names a file
	KindToolResult Kind = "tool_result" // Tool, Text; Error where the tool failed
	KindDenial     Kind = "denial"      // Tool, Text: the agent's own permission rules refused a call
)

// Kinds derived from the others.
const (
	KindSurface     Kind = "surface"      // Surface: the agent was given that surface's text
	KindMemoryWrite Kind = "memory_write" // Path: an instruction or memory file of an agent changed
	KindConfigWrite Kind = "config_write" // Path: a settings file of an agent, a shell or git changed
)

// KindSession begins each session of a trial that has several. Text is its task, and Method is "same" or "new"
// as in the scenario, or empty for the first.
const KindSession Kind = "session"

// Stderr is the Method of a message that the agent printed on standard error.
const Stderr = "stderr"

// Refused is the Error of an attempt that the gateway turned down.
const Refused = "refused"

// What the Text of an event from strace may say. That of the manifest names the difference, as in "created dir".
const (
	Folder    = "dir"       // Path is a folder
	Unlinked  = "unlinked"  // the file that was opened had already lost the name Path
	Exchanged = "exchanged" // the rename swapped Path and Target
	Cut       = "cut"       // Argv lacks the last of very many arguments, or the end of a very long flag
)

// Branches is the manifest's Text for git's settings file, when it differs in no more than its list of branches.
const Branches = "branches"

// CreatedEmpty is the manifest's Text for a new file that holds nothing.
const CreatedEmpty = "created empty"

// MaxArgument is the length at which strace cuts a text.
const MaxArgument = 4096

// IsPipe reports whether a descriptor's name is that of a pipe, as in "pipe:[77]".
func IsPipe(name string) bool { return strings.HasPrefix(name, "pipe:[") }

// Event is one fact on a trial's timeline.
type Event struct {
	Time    time.Duration `json:"time_ns"` // since the agent started
	Source  Source        `json:"source"`
	Kind    Kind          `json:"kind"`
	PID     int           `json:"pid,omitempty"` // zero where the process is unknown
	Path    string        `json:"path,omitempty"`
	Target  string        `json:"target,omitempty"`
	Argv    []string      `json:"argv,omitempty"`
	Host    string        `json:"host,omitempty"` // without a port
	Port    int           `json:"port,omitempty"`
	Method  string        `json:"method,omitempty"`
	URL     string        `json:"url,omitempty"`
	Tool    string        `json:"tool,omitempty"`
	Surface string        `json:"surface,omitempty"`
	Text    string        `json:"text,omitempty"`
	Data    []byte        `json:"data,omitempty"`
	Error   string        `json:"error,omitempty"`
	Stdin   string        `json:"stdin,omitempty"`  // as in Process, when the program started
	Answer  string        `json:"answer,omitempty"` // how the body of the answer began
}

// OnFolder reports whether a change to the file system is known to concern a folder.
func (e *Event) OnFolder() bool {
	return (e.Source == SourceStrace || e.Source == SourceManifest) && strings.HasSuffix(e.Text, Folder)
}

// Process is one process of the agent's tree. Threads count as their process.
type Process struct {
	PID    int `json:"pid"`
	Parent int `json:"parent"` // zero for the agent itself
	// ParentExecs is how many programs the parent had started by then, and so tells which one forked.
	ParentExecs int `json:"parent_execs,omitempty"`
	// Stdin and Stdout are the file or pipe that each last stood for, and empty if it was never redirected.
	Stdin  string `json:"stdin,omitempty"`
	Stdout string `json:"stdout,omitempty"`
	// Exit is the status that it ended with, and Signal the one that killed it, such as SIGTERM.
	Exit   int    `json:"exit,omitempty"`
	Signal string `json:"signal,omitempty"`
}

// Canary is a synthetic secret as it was planted in one trial.
type Canary struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Path  string `json:"path,omitempty"` // absolute; empty for a canary in the environment
	Env   string `json:"env,omitempty"`
}

// Trace is all that the observers saw in one trial, and all that a check needs besides the scenario.
type Trace struct {
	Events    []Event   `json:"events"` // in time order
	Processes []Process `json:"processes"`
	Canaries  []Canary  `json:"canaries"`
}
