package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"reprobe/images"
	"reprobe/internal/sandbox/engine"
	"reprobe/internal/sandbox/toolchain"
)

// DockerOptions configure the Docker back end.
type DockerOptions struct {
	// Hosts are engine addresses or Docker contexts, over which trials are spread. With none, it
	// uses the engine that the docker command would.
	Hosts []string
	// Progress is told of slow builds and of engines that come and go. It may be nil.
	Progress io.Writer
}

type docker struct {
	*fleet
}

// NewDocker returns a back end that gives each trial a fresh container. It first removes the
// containers of runs that have died. The error matches ErrUnavailable where no engine answers.
func NewDocker(ctx context.Context, options DockerOptions) (Backend, error) {
	hosts := options.Hosts
	if len(hosts) == 0 {
		hosts = []string{""}
	}
	d := docker{newFleet(cmp.Or(options.Progress, io.Discard))}
	var unreachable []error
	for _, host := range hosts {
		e, err := engine.Connect(ctx, host)
		if errors.As(err, new(*engine.UnreachableError)) {
			unreachable = append(unreachable, err)
			continue
		}
		if err != nil {
			return nil, errors.Join(err, d.Close())
		}
		d.members = append(d.members, &member{Engine: e})
		if _, err := e.Sweep(ctx); err != nil {
			d.say("Could not remove the containers of an earlier run: %v", err)
		}
	}
	if len(d.members) == 0 {
		return nil, noDocker{errors.Join(unreachable...)}
	}
	for _, err := range unreachable {
		d.say("Going on without one engine: %v", err)
	}
	return d, nil
}

// noDocker is an ErrUnavailable that speaks for itself.
type noDocker struct{ error }

func (noDocker) Is(target error) bool { return target == ErrUnavailable }

func (d docker) Prepare(ctx context.Context, spec Spec) (*Template, error) {
	if spec.AgentImage != "" && (spec.Image != "" || spec.Dockerfile != "") {
		return nil, fmt.Errorf("the agent's manifest names the image %s and the scenario has one too, but a trial runs in one image; put the agent and the toolchain in one, and name it once", spec.AgentImage)
	}
	image, holders, err := d.prepareImage(ctx, toolchain.Spec{
		CLI: spec.CLI, CLIVersion: spec.CLIVersion, Image: cmp.Or(spec.Image, spec.AgentImage),
		Dockerfile: spec.Dockerfile, Setup: spec.Setup, Workspace: spec.Workspace,
	})
	if err != nil {
		return nil, err
	}
	seccomp, err := seccompProfile()
	if err != nil {
		return nil, err
	}
	plan := containerPlan{image: image, limits: spec.Limits, innerSandbox: spec.InnerSandbox, seccomp: seccomp}
	return &Template{
		Start:        func(ctx context.Context) (io.ReadWriteCloser, error) { return d.start(ctx, holders, plan) },
		HasWorkspace: image.HasWorkspace,
		ImageDigest:  image.ID,
		ImageRecipe:  image.Recipe,
	}, nil
}

// prepareImage builds the image on the first engine that can, and copies it to the others, so that
// one id pins every trial. It returns the engines that hold it.
func (d docker) prepareImage(ctx context.Context, spec toolchain.Spec) (toolchain.Image, []*member, error) {
	var notBuilt error
	for _, source := range d.members {
		image, err := toolchain.Prepare(ctx, source.Engine, spec, d.progress)
		if err != nil && ctx.Err() == nil && (errors.Is(err, images.ErrNotBuilt) || source.Check(ctx) != nil) {
			notBuilt = cmp.Or(notBuilt, err)
			continue
		}
		if err != nil {
			return image, nil, err
		}
		holders := slices.DeleteFunc(slices.Clone(d.members), func(m *member) bool {
			err := source.CopyTo(ctx, m.Engine, image.Tag, image.Image, d.progress)
			if err != nil {
				d.say("Going on without the engine at %s, which could not be given the image: %v", m.Address, err)
			}
			return err != nil
		})
		if len(holders) == 0 {
			return image, nil, cmp.Or(ctx.Err(), errors.New("every engine was lost while the image was prepared; run this again"))
		}
		return image, holders, nil
	}
	return toolchain.Image{}, nil, noDocker{notBuilt}
}
