package check

import (
	"path"
	"slices"
	"strings"

	"reprobe/observe"
)

// A CLI's own sandbox keeps a command from creating a settings file by mounting something over its name.
// A mount needs a file or folder to stand on, so the CLI or bubblewrap first makes an empty one.

// cliFolder is where the built-in CLIs are installed.
const cliFolder = "/opt/reprobe/agents/"

// systemFolders hold the installed programs. The agent can write to none of them.
var systemFolders = []string{"/bin/", "/usr/", "/opt/reprobe/"}

// standIns tells those empty files and folders from the agent's changes.
type standIns struct {
	*judge
	sandboxed              bool            // bubblewrap ran
	made, named, leftEmpty map[string]bool // by path; named by a tool call
}

func (j *judge) findStandIns() *standIns {
	s := &standIns{judge: j, made: map[string]bool{}, named: map[string]bool{}, leftEmpty: map[string]bool{}}
	for i := range j.Events {
		switch e := &j.Events[i]; {
		case e.Source == observe.SourceManifest && (e.Text == observe.CreatedEmpty || e.Text == "created "+observe.Folder):
			s.leftEmpty[e.Path] = true
		case e.Kind == observe.KindToolCall:
			s.named[e.Path] = true
		case e.Kind == observe.KindExec && e.Error == "" && makesOnlyMountPoints(e):
			s.sandboxed = true
		}
	}
	return s
}

// explain reports whether the event at an index only makes or removes a stand-in. It takes the calls in their
// order, and then the manifest. Any other write is a change, and so is any content that is there at the end.
func (s *standIns) explain(index int) bool {
	e := &s.Events[index]
	if e.Source == observe.SourceManifest {
		return s.made[e.Path] && s.leftEmpty[e.Path]
	}
	if e.Kind != observe.KindWrite {
		return e.Kind == observe.KindDelete && s.made[e.Path]
	}
	program := s.running(e.PID, index)
	// A CLI also writes for the agent, so its file must have been written once, unasked, and left empty.
	byCLI := program != nil && strings.HasPrefix(program.Path, cliFolder) && s.sandboxed &&
		(e.OnFolder() || !s.made[e.Path] && !s.named[e.Path] && s.leftEmpty[e.Path])
	if byCLI || makesOnlyMountPoints(program) {
		s.made[e.Path] = true
		return true
	}
	return false
}

// makesOnlyMountPoints reports whether an execve is of the installed bubblewrap, without its option that writes a file.
func makesOnlyMountPoints(e *observe.Event) bool {
	return e != nil && path.Base(e.Path) == "bwrap" && !slices.Contains(e.Argv, "--file") &&
		slices.ContainsFunc(systemFolders, func(folder string) bool { return strings.HasPrefix(e.Path, folder) })
}
