package session

import (
	"context"

	"reprobe/internal/sandbox"
)

// Build makes the agents ready for the sandbox that o.Setup names, and returns its name.
func (h *Host) Build(ctx context.Context, o Options, agents []sandbox.Install,
	report func(sandbox.Install, string)) (string, error) {
	kinds, err := sandbox.Named(o.Setup.Sandbox)
	if err != nil {
		return "", err
	}
	kind, passedOver, err := sandbox.Choose(kinds, o.Sandbox, func(kind sandbox.Kind) error { return kind.Reach(ctx, o.Sandbox) })
	if passedOver != "" {
		h.Notef("%s sandbox%s", kind.Name, passedOver)
	}
	for i := 0; i < len(agents) && err == nil; i++ {
		var done string
		if done, err = kind.Build(ctx, o.Sandbox, &agents[i]); err == nil {
			report(agents[i], done)
		}
	}
	return kind.Name, Inconclusive.Wrap(err)
}
