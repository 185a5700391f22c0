package sandbox

import (
	"context"

	"reprobe/images"
)

var nativeKind = Kind{
	Name: "native", Title: "Native", Build: installForNative, Needs: nativeNeeds,
	Open:  func(ctx context.Context, _ Options) (Backend, error) { return NewNative(ctx) },
	Reach: func(context.Context, Options) error { return errNotLinux },
}

func installForNative(ctx context.Context, options Options, agent *Install) (done string, err error) {
	if agent.Version == "" {
		return "needs nothing built for the native sandbox", nil
	}
	if err = images.Install(ctx, agent.Agent, agent.Version, options.Progress); err == nil {
		agent.Dir, _, err = images.NativeDir(agent.Agent, agent.Version)
	}
	return "is ready for the native sandbox: " + agent.Dir, err
}
