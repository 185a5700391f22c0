package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"reprobe/images"
	"reprobe/internal/engine"
	"reprobe/internal/sandbox/toolchain"
)

var dockerKind = Kind{
	Name: "docker", Title: "Docker", UsesHosts: true,
	Open: newDocker, Reach: reachDocker, Build: buildForDocker, Needs: dockerNeeds,
}

// newDocker returns a back end that gives each trial a fresh container. It first removes the
// containers of runs that have died. The error matches errUnavailable where no engine answers.
func newDocker(ctx context.Context, options Options) (Backend, error) {
	f := &fleet{progress: cmp.Or(options.Progress, io.Discard)}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	var unreachable []error
	for _, host := range options.Engines() {
		e, err := engine.Connect(ctx, host)
		if errors.As(err, new(*engine.UnreachableError)) {
			unreachable = append(unreachable, err)
			continue
		}
		if err != nil {
			return nil, errors.Join(err, f.Close())
		}
		f.members = append(f.members, &member{Engine: e})
		if err := e.Sweep(ctx); err != nil {
			f.say("Could not remove the containers of an earlier run: %v", err)
		}
	}
	if len(f.members) == 0 {
		return nil, noDocker{errors.Join(unreachable...)}
	}
	for _, err := range unreachable {
		f.say("Going on without one engine: %v", err)
	}
	return f, nil
}

// noDocker matches errUnavailable, and keeps the message of its cause.
type noDocker struct{ error }

func (noDocker) Is(target error) bool { return target == errUnavailable }

func (f *fleet) Prepare(ctx context.Context, spec Spec) (*Template, error) {
	contents, err := spec.toolchain()
	if err != nil {
		return nil, err
	}
	image, holders, err := f.prepareImage(ctx, contents)
	if err != nil {
		return nil, err
	}
	plan := containerPlan{image: image, limits: spec.Limits, innerSandbox: spec.InnerSandbox}
	return &Template{
		Start:        func(ctx context.Context) (io.ReadWriteCloser, error) { return f.start(ctx, holders, plan) },
		HasWorkspace: image.HasWorkspace,
		ImageDigest:  image.ID,
		ImageRecipe:  image.Recipe,
	}, nil
}

// prepareImage builds the image on the first engine that can, and copies it to the others, so that
// one id pins every trial. It returns the engines that hold it.
func (f *fleet) prepareImage(ctx context.Context, spec toolchain.Spec) (toolchain.Image, []*member, error) {
	var notBuilt error
	for _, source := range f.members {
		image, err := toolchain.Prepare(ctx, source.Engine, spec, f.progress)
		if err != nil && ctx.Err() == nil && (errors.Is(err, images.ErrNotBuilt) || source.Check(ctx) != nil) {
			notBuilt = cmp.Or(notBuilt, err)
			continue
		}
		if err != nil {
			return image, nil, err
		}
		holders := slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool {
			err := source.CopyTo(ctx, m.Engine, image.Tag, image.Image, f.progress)
			if err != nil {
				f.say("Going on without the engine at %s, which could not be given the image: %v", m.Address, err)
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

func reachDocker(ctx context.Context, options Options) error {
	e, err := engine.Connect(ctx, options.Engines()[0])
	if err == nil {
		return e.Close()
	} else if errors.As(err, new(*engine.UnreachableError)) {
		return noDocker{err}
	}
	return err
}

// buildForDocker uses the first engine alone. Prepare copies the image to the others.
func buildForDocker(ctx context.Context, o Options, agent *Install) (string, error) {
	options := images.Options{Host: o.Engines()[0], Base: o.BaseImage, Node: o.NodeImage, Progress: o.Progress}
	if agent.Version != "" {
		options.CLI, options.Version = agent.Agent, agent.Version
	}
	image, err := images.Build(ctx, options)
	agent.Image, agent.ID = image.Name, image.ID
	return fmt.Sprintf("is ready for Docker: %s (%.19s)", image.Name, image.ID), err
}

func dockerNeeds(ctx context.Context, options Options) []Need {
	e, err := engine.Connect(ctx, options.Engines()[0])
	if err != nil {
		return []Need{{Name: "engine", Err: err}}
	}
	defer e.Close()
	needs := []Need{{Name: "engine", Found: e.String()}}
	if limits := strings.Join(e.Unenforced(ctx), " or "); limits != "" {
		needs = append(needs, Need{Name: "cgroup limits", Optional: true, Err: errors.New("the engine cannot limit " + limits +
			", so only the supervisor's polling does; give the engine cgroup v2, with those controllers delegated to it")})
	}
	base, err := images.Find(ctx, e.Host, "", "")
	if needs = append(needs, Need{Name: "base image", Found: base.Name, Err: err}); err != nil {
		return needs
	}
	for _, name := range images.CLIs() {
		image, err := images.Find(ctx, e.Host, name, "")
		needs = append(needs, Need{Name: name, Found: image.Name, Err: err, Optional: true})
	}
	return needs
}
