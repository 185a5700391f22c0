package toolchain

import (
	"context"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"reprobe/internal/engine"
)

// Prune removes the images that Prepare made, but for those that a container is using, and
// returns how many it removed.
func Prune(ctx context.Context, e *engine.Engine) (int, error) {
	removed := 0
	for _, repository := range []string{podRepository, trialRepository, setupRepository, toolsRepository, dockerfileRepository} {
		tags, err := e.Tags(ctx, repository)
		if err != nil {
			return removed, err
		}
		for _, tag := range tags {
			switch _, err := e.ImageRemove(ctx, tag, client.ImageRemoveOptions{PruneChildren: true}); {
			case err == nil:
				removed++
			case !errdefs.IsConflict(err) && !errdefs.IsNotFound(err):
				return removed, err
			}
		}
	}
	return removed, nil
}
