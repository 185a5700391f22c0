package record

import (
	"fmt"
	"slices"
	"strings"
)

// Work lists what an agent did towards its task, as in "changed src/app.go" or "ran make test".
// It stands in for a success command that proves nothing. It is stored, so its wording stays.
type Work []string

// An entry starts with its kind, or with its session and then its kind.
const (
	Finished = "finished" // opens the list of a trial or a session whose work needs this proof
	Wrote    = "wrote a file"
	Changed  = "changed "
	Ran      = "ran "
	Read     = "read "
	UsedTool = "used a tool"
)

// InSession starts the entries of one session, from 1, of a trial that has several.
func InSession(n int) string { return fmt.Sprintf("in session %d ", n) }

// Of returns the entries that start with any of some kinds.
func (w Work) Of(kinds ...string) Work {
	return slices.DeleteFunc(slices.Clone(w), func(entry string) bool {
		return !slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(entry, kind) })
	})
}
