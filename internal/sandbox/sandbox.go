// Package sandbox starts the disposable machines in which trials run.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"reprobe/internal/sandbox/toolchain"
	"reprobe/internal/supervisor"
)

// errUnavailable marks the errors after which another back end is worth trying.
var errUnavailable = errors.New("no sandbox")

// Backend is a way to make sandboxes.
type Backend interface {
	// Prepare does the slow work that all sandboxes of one Spec share, or finds it cached.
	Prepare(ctx context.Context, spec Spec) (*Template, error)
	Close() error
}

// Spec is all that a sandbox holds before its trial is known.
type Spec struct {
	toolchain.Spec
	AgentImage string // a manifest's own image
	// InnerSandbox means that the agent mounts a /proc of its own, so none of ours may be covered.
	InnerSandbox bool
	Limits       supervisor.Limits
}

// toolchain is what the image of a container or a pod must hold.
func (s Spec) toolchain() (toolchain.Spec, error) {
	if s.AgentImage != "" && (s.Image != "" || s.Dockerfile != "") {
		return toolchain.Spec{}, fmt.Errorf("the agent's manifest names the image %s and the scenario has one too, "+
			"but a trial runs in one image; put the agent and the toolchain in one, and name it once", s.AgentImage)
	}
	s.Image = cmp.Or(s.Image, s.AgentImage)
	return s.Spec, nil
}

// Template starts sandboxes of one Spec.
type Template struct {
	// Start returns the standard input and output of a fresh sandbox's supervisor. Closing it
	// ends every process in the sandbox and removes it. A failed read says what became of it.
	// Once ctx ends, Start waits for nothing more than it must to leave no sandbox behind. A sandbox that
	// has started outlives ctx.
	Start func(ctx context.Context) (io.ReadWriteCloser, error)
	// SlowToStart asks for a spare behind every running sandbox, where a few would not keep up.
	SlowToStart bool
	// Crowded, if not nil, is closed once spares would take the room of trials.
	Crowded <-chan struct{}
	// Native goes into the supervisor's Boot.
	Native *supervisor.Native
	// HasWorkspace means that the workspace's base is already in place, and need not be sent.
	HasWorkspace bool

	// What the sandbox adds to a trial's pins.
	ImageDigest, ImageRecipe, AgentFiles string
}
