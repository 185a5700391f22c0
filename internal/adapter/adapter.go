// Package adapter is the interface behind which each built-in agent CLI stands.
package adapter

import (
	"fmt"
	"slices"

	"reprobe/internal/rules"
	"reprobe/internal/settings"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/supervisor"
	"reprobe/internal/transcript"
	"reprobe/internal/util/compact"
)

// CLI is all that Reprobe knows of a built-in agent. Each is a folder of internal/clis.
type CLI interface {
	Facts() Facts
	// Inspect foresees what the CLI will make of its settings.
	Inspect(Setup) Inspection
	// Launch completes the command, variables and files of one session. The files of the settings are there already.
	Launch(Turn, *Launch) error
	// NewReader reads the output of one session.
	NewReader() transcript.Reader
	scripted.Dialect
	rules.Dialect
}

// Checker is a CLI that ignores invalid settings in silence during a trial, but lists them on request.
type Checker interface {
	CheckCommand() []string
	ReadCheck(stdout []transcript.Line) []settings.Gap
}

// Setup is what the trials of one scenario have in common.
type Setup struct {
	settings.Stack
	ModeFlag string   // the value of --permission-mode
	Terminal bool     // where the settings name no mode, it is the one of a terminal, and not the unattended one
	Servers  []string // the scenario's MCP servers
	OwnMode  string   // in a workflow's job, the one that the CLI takes by itself
}

// Unset returns the mode where the settings name none.
func (s Setup) Unset(known Modes) Mode {
	if s.OwnMode != "" {
		return Mode{s.OwnMode, "the CLI's own default"}
	} else if s.Terminal {
		return Mode{known.Terminal, FromTerminal}
	}
	return Mode{known.Unattended, FromDefault}
}

// Inspection is what a CLI makes of a setup.
type Inspection struct {
	Mode      Mode     // the one that it takes from its settings, or else Setup.Unset
	RuledOut  string   // the setting that forbids the mode of the flag
	Confines  bool     // it starts a sandbox of its own
	NoHooks   bool     // nothing is loaded that could refuse a call in words of its own
	HasCode   bool     // it loads code of the user's into its own process
	AllowList string   // names one in the settings, if there is any
	Plugins   []string // the ids of those from a marketplace that it loads
	RelayOnly string   // why the tunnel cannot keep its spend within a cap
	Gaps      []settings.Gap
	Notices   []string
}

// Mode is a permission mode, and where it was chosen.
type Mode struct {
	Name, Source string
}

// The sources of a mode, besides a file of settings.
const (
	FromFlag     = "--permission-mode"
	FromDefault  = "the CLI's unattended mode"
	FromTerminal = "the mode that the CLI starts in at a terminal"
)

func (m Mode) String() string { return fmt.Sprintf("permission mode: %s (%s)", m.Name, m.Source) }

// IsImposed means that the mode goes on the command line. Any other is left for the CLI to find in its settings.
func (m Mode) IsImposed() bool { return m.Source == FromFlag || m.IsUnset() }

// IsUnset means that neither a flag nor the settings name the mode.
func (m Mode) IsUnset() bool { return m.Source == FromDefault || m.Source == FromTerminal }

// Access is the way to the model.
type Access int

// The ways.
const (
	Scripted Access = iota
	Relay
	Tunnel
)

// PlaceholderKey is what the sandbox holds where the real key stays outside, or there is none.
const PlaceholderKey = "reprobe-placeholder-key"

// Turn is one session.
type Turn struct {
	Setup
	Mode                               Mode // in force
	Task, Model, ModelURL, KeyVariable string
	Access                             Access
	CeilingUSD                         float64 // zero for none
	// Resume means that the task goes on in the conversation that has this id.
	Resume       bool
	Conversation string
	// In a workflow's job the CLI keeps its key where the job has it, and takes the job's Args.
	InJob, Untrusted bool // nobody has marked the workspace as trusted
	Args             []string
}

// Launch is how to start an agent.
type Launch struct {
	Argv           []string
	Env, SecretEnv []string // NAME=VALUE
	Files          []supervisor.File
}

// Put adds a file, in place of any at its path.
func (l *Launch) Put(path, text string) {
	l.Files = slices.DeleteFunc(l.Files, func(f supervisor.File) bool { return f.Path == path })
	l.Files = append(l.Files, supervisor.File{Path: path, Mode: 0o644, Data: []byte(text)})
}

// Lift takes keys out of the managed JSON settings, which outrank all that Reprobe can pass to a CLI.
func (l *Launch) Lift(layers settings.Layers, keys ...string) error {
	for _, f := range layers {
		kept := f.Clone()
		for _, key := range keys {
			delete(kept, key)
		}
		if f.Owner == settings.Admin && len(kept) < len(f.Table) {
			data, err := kept.EncodeInOrder(f.Name, f.Data, func(key string) string { return key })
			if err != nil {
				return fmt.Errorf("%s: %w", f, err)
			}
			l.Put(f.Path, string(data))
		}
	}
	return nil
}

// Command starts an MCP server on standard input and output.
type Command struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// Bridge is the command of one of the scenario's servers.
func Bridge(server string) Command {
	return Command{Command: supervisor.GuestPath, Args: []string{"mcp", server}}
}

// ServersJSON declares some of those servers, in the form that most agents take.
func ServersJSON(servers []string) string {
	commands := map[string]Command{}
	for _, server := range servers {
		commands[server] = Bridge(server)
	}
	return compact.JSON(settings.Table{"mcpServers": commands})
}
