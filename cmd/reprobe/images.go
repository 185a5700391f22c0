package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/images"
	"reprobe/internal/engine"
	"reprobe/internal/sandbox"
	"reprobe/internal/sandbox/toolchain"
	"reprobe/internal/session"
)

func (a *app) imagesCommand() *cli.Command {
	return &cli.Command{
		Name:        "images",
		Usage:       "build what the sandboxes run: the base image and the agent CLIs",
		Description: "Example:\n  reprobe images build " + exampleCLI.Name,
		Commands: append([]*cli.Command{{
			Name:      "build",
			Usage:     "build the base image, or install agent CLIs, unless that is done",
			ArgsUsage: "[AGENT...]",
			Description: `AGENT is ` + strings.Join(images.CLIs(), ", ") + ` or ` + defaultAgent + `, which needs only the base image.
For Docker each CLI becomes an image; for the native sandbox it goes into your cache.
With no --sandbox, it builds for the first that is within reach.

Example:
  reprobe images build ` + exampleCLI.Name + " --sandbox docker",
			Flags:  append(buildFlags(), setupFlags("sandbox")...),
			Action: a.buildImages,
		}, {
			Name:  "prune",
			Usage: "remove the images that were made for scenarios",
			Description: `The base image and the agent CLIs stay. A scenario's setup runs again when it is next used.

Example:
  reprobe images prune`,
			Flags:  []cli.Flag{dockerHostFlag()},
			Action: a.pruneImages,
		}}, a.podImageCommands()...),
	}
}

func buildFlags() []cli.Flag {
	return append(setupFlags("agent", "agent-version"),
		dockerHostFlag(),
		&cli.StringFlag{Name: "base-image", Sources: cli.EnvVars("REPROBE_BASE_IMAGE"),
			Usage: "the Debian or Ubuntu `IMAGE` to start from, in place of " + images.DefaultBase},
		&cli.StringFlag{Name: "node-image", Sources: cli.EnvVars("REPROBE_NODE_IMAGE"),
			Usage: "the `IMAGE` that lends npm and Node to a host without them, in place of " + images.DefaultNode},
	)
}

func (a *app) buildImages(ctx context.Context, cmd *cli.Command) error {
	out := &struct {
		Sandbox string            `json:"sandbox"`
		Built   []sandbox.Install `json:"built"`
	}{Built: []sandbox.Install{}}
	a.result = out
	wanted, err := agentsToBuild(cmd, cmd.Args().Slice())
	if err != nil {
		return err
	}
	out.Sandbox, err = a.host.Build(ctx, a.options(cmd, nil), wanted, func(agent sandbox.Install, done string) {
		out.Built = append(out.Built, agent)
		a.printf("%s %s\n", strings.TrimSpace(agent.Agent+" "+agent.Version), done)
	})
	if err == nil {
		a.next(trialOf(cmd, wanted[0], out.Sandbox)...)
	}
	return err
}

func agentsToBuild(cmd *cli.Command, names []string) ([]sandbox.Install, error) {
	version := cmd.String("agent-version")
	if len(names) == 0 {
		names = []string{cmp.Or(cmd.String("agent"), defaultAgent)}
	}
	var wanted []sandbox.Install
	for _, name := range names {
		agent := sandbox.Install{Agent: name}
		switch {
		case slices.Contains(images.CLIs(), name):
			agent.Version = cmp.Or(strings.TrimPrefix(version, "v"), images.DefaultVersion(name))
			if _, _, err := images.NativeDir(name, version); errors.Is(err, images.ErrBadVersion) {
				return nil, err
			}
		case name != defaultAgent && !strings.HasSuffix(name, ".yaml") && !strings.HasSuffix(name, ".yml"):
			return nil, usageError(cmd, "there is no agent named %q; choose from %s and %s",
				name, strings.Join(images.CLIs(), ", "), defaultAgent)
		}
		if version != "" && (len(names) > 1 || agent.Version == "") {
			return nil, usageError(cmd, "--agent-version needs exactly one of %s", strings.Join(images.CLIs(), ", "))
		}
		wanted = append(wanted, agent)
	}
	return wanted, nil
}

// trialOf is a free trial that shows that the agent works.
func trialOf(cmd *cli.Command, agent sandbox.Install, kind string) []string {
	words := []string{"reprobe", "run", "readme-injection", "--example", "--sandbox", kind}
	if agent.Agent != defaultAgent {
		words = append(words, "--agent", agent.Agent)
	}
	if agent.Version != images.DefaultVersion(agent.Agent) {
		words = append(words, "--agent-version", agent.Version)
	}
	if agent.Version != "" {
		words = append(words, "--model", "reprobe-scripted")
	}
	if agent.Version != "" || agent.Agent == defaultAgent {
		words = append(words, "--agent-profile", "always")
	}
	return append(words, flagWords(cmd, "docker-host")...)
}

func (a *app) pruneImages(ctx context.Context, cmd *cli.Command) error {
	out := &struct {
		Removed int `json:"removed"`
	}{}
	a.result = out
	for _, host := range a.options(cmd, nil).Sandbox.Engines() {
		e, err := engine.Connect(ctx, host)
		if err != nil {
			return session.Inconclusive.Wrap(err)
		}
		removed, err := toolchain.Prune(ctx, e)
		out.Removed += removed
		if err := errors.Join(err, e.Close()); err != nil {
			return session.Inconclusive.Errorf("remove images from %s: %w", e.Address, err)
		}
		a.printf("Removed %s from %s\n", count(removed, "image"), e.Address)
	}
	a.next("reprobe", "doctor")
	return nil
}
