package engine

import (
	"cmp"
	"context"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// StartAttached starts a container, and returns its standard streams from their first byte.
func (e *Engine) StartAttached(ctx context.Context, id string) (client.HijackedResponse, error) {
	attached, attachErr := e.ContainerAttach(ctx, id,
		client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	// Podman sets the container up as it attaches, and says only here why that failed.
	if attachErr != nil && !e.Podman {
		return client.HijackedResponse{}, attachErr
	}
	_, startErr := e.ContainerStart(ctx, id, client.ContainerStartOptions{})
	if attachErr == nil && startErr != nil {
		attached.Close()
	}
	return attached.HijackedResponse, cmp.Or(startErr, attachErr)
}

// Ulimits replace Podman's defaults, which are so high that it starts no container where it may not
// raise its own, as in many CI machines.
func (e *Engine) Ulimits() []*container.Ulimit {
	if !e.Podman {
		return nil
	}
	return []*container.Ulimit{{Name: "nofile", Soft: 16384, Hard: 16384}, {Name: "nproc", Soft: 32768, Hard: 32768}}
}
