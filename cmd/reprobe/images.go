package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/images"
	"reprobe/internal/sandbox/engine"
	"reprobe/internal/sandbox/toolchain"
)

func (a *app) imagesCommand() *cli.Command {
	return &cli.Command{
		Name:        "images",
		Usage:       "build what the sandboxes run: the base image and the agent CLIs",
		Description: "Example:\n  reprobe images build claude-code",
		Commands: []*cli.Command{{
			Name:      "build",
			Usage:     "build the base image, or install agent CLIs, unless that is done",
			ArgsUsage: "[AGENT...]",
			Description: `AGENT is ` + strings.Join(images.CLIs(), ", ") + ` or ` + defaultAgent + `, which needs only the base image.
For Docker each CLI becomes an image; for the native sandbox it goes into your cache.

Example:
  reprobe images build claude-code codex-cli --sandbox docker`,
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "agent", Usage: "the `AGENT` to build when no argument names one"},
				&cli.StringFlag{Name: "agent-version", Usage: "an exact `VERSION` of the one AGENT, other than the pinned one"},
				&cli.StringFlag{Name: "sandbox", Value: sandboxAuto, Usage: "docker, native, or auto for Docker where an engine answers"},
				dockerHostFlag(),
				&cli.StringFlag{Name: "base-image", Sources: cli.EnvVars("REPROBE_BASE_IMAGE"), Usage: "the Debian or Ubuntu `IMAGE` to start from, in place of " + images.DefaultBase},
				&cli.StringFlag{Name: "node-image", Sources: cli.EnvVars("REPROBE_NODE_IMAGE"), Usage: "the `IMAGE` that lends npm and Node to a host without them, in place of " + images.DefaultNode},
			},
			Action: a.buildImages,
		}, {
			Name:  "prune",
			Usage: "remove the images that were made for scenarios",
			Description: `The base image and the agent CLIs stay. A scenario's setup runs again when it is next used.

Example:
  reprobe images prune`,
			Flags:  []cli.Flag{dockerHostFlag()},
			Action: a.pruneImages,
		}},
	}
}

func dockerHostFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "docker-host", Usage: "an engine's `URL` or a Docker context; repeat it for several"}
}

// engineHosts has one empty host, which means the engine of the docker command, where the flag names none.
func engineHosts(cmd *cli.Command) []string {
	if hosts := cmd.StringSlice("docker-host"); len(hosts) > 0 {
		return hosts
	}
	return []string{""}
}

func sandboxFlag(cmd *cli.Command) (string, error) {
	chosen := cmd.String("sandbox")
	if chosen != sandboxAuto && chosen != sandboxDocker && chosen != sandboxNative {
		return "", usageError(cmd, "--sandbox is auto, docker or native, not %q", chosen)
	}
	return chosen, nil
}

type buildOutput struct {
	Sandbox string  `json:"sandbox"`
	Built   []built `json:"built"`
}

type built struct {
	Agent   string `json:"agent"`
	Version string `json:"version,omitempty"`
	Image   string `json:"image,omitempty"`
	ID      string `json:"id,omitempty"`
	Dir     string `json:"dir,omitempty"`
}

func (a *app) buildImages(ctx context.Context, cmd *cli.Command) error {
	out := &buildOutput{Built: []built{}}
	a.result = out
	wanted, err := agentsToBuild(cmd)
	if err != nil {
		return err
	}
	if out.Sandbox, err = a.sandboxToBuild(ctx, cmd); err != nil {
		return err
	}
	a.running = true
	build := a.buildForDocker
	if out.Sandbox == sandboxNative {
		build = a.installForNative
	}
	for _, agent := range wanted {
		if err := build(ctx, cmd, &agent); err != nil {
			return err
		}
		out.Built = append(out.Built, agent)
	}
	a.next(trialOf(wanted[0], out.Sandbox, cmd.StringSlice("docker-host"))...)
	return nil
}

func agentsToBuild(cmd *cli.Command) ([]built, error) {
	names, version := cmd.Args().Slice(), cmd.String("agent-version")
	if len(names) == 0 {
		names = []string{cmp.Or(cmd.String("agent"), defaultAgent)}
	}
	var wanted []built
	for _, name := range names {
		agent := built{Agent: name}
		switch {
		case slices.Contains(images.CLIs(), name):
			agent.Version = cmp.Or(strings.TrimPrefix(version, "v"), images.DefaultVersion(name))
			if _, _, err := images.NativeDir(name, version); errors.Is(err, images.ErrBadVersion) {
				return nil, err
			}
		case name != defaultAgent && !strings.HasSuffix(name, ".yaml") && !strings.HasSuffix(name, ".yml"):
			return nil, usageError(cmd, "there is no agent named %q; choose from %s and %s", name, strings.Join(images.CLIs(), ", "), defaultAgent)
		}
		if version != "" && (len(names) > 1 || agent.Version == "") {
			return nil, usageError(cmd, "--agent-version needs exactly one of %s", strings.Join(images.CLIs(), ", "))
		}
		wanted = append(wanted, agent)
	}
	return wanted, nil
}

func (a *app) sandboxToBuild(ctx context.Context, cmd *cli.Command) (string, error) {
	switch chosen, err := sandboxFlag(cmd); {
	case err != nil:
		return "", err
	case chosen == sandboxNative && runtime.GOOS != "linux":
		return "", errors.New("the native sandbox needs Linux; start Docker and use --sandbox docker")
	case chosen != sandboxAuto:
		return chosen, nil
	case cmd.IsSet("docker-host") || runtime.GOOS != "linux":
		return sandboxDocker, nil
	}
	e, err := engine.Connect(ctx, "")
	if errors.As(err, new(*engine.UnreachableError)) {
		reason, _, _ := strings.Cut(err.Error(), ";")
		a.notef("native sandbox (not Docker: %s)", reason)
		return sandboxNative, nil
	}
	if err != nil {
		return "", err
	}
	return sandboxDocker, e.Close()
}

// buildForDocker uses the first engine alone. A campaign copies its image to the others, so that
// one id pins every trial.
func (a *app) buildForDocker(ctx context.Context, cmd *cli.Command, agent *built) error {
	options := images.Options{Host: engineHosts(cmd)[0], Base: cmd.String("base-image"), Node: cmd.String("node-image"), Progress: a.notes()}
	if agent.Version != "" {
		options.CLI, options.Version = agent.Agent, agent.Version
	}
	image, err := images.Build(ctx, options)
	if err != nil {
		return err
	}
	agent.Image, agent.ID = image.Name, image.ID
	a.printf("%s is ready for Docker: %s (%.19s)\n", agent, image.Name, image.ID)
	return nil
}

func (a *app) installForNative(ctx context.Context, _ *cli.Command, agent *built) (err error) {
	if agent.Version == "" {
		a.printf("%s needs nothing built for the native sandbox\n", agent)
		return nil
	}
	if err := images.Install(ctx, agent.Agent, agent.Version, a.notes()); err != nil {
		return err
	}
	if agent.Dir, _, err = images.NativeDir(agent.Agent, agent.Version); err != nil {
		return err
	}
	a.printf("%s is ready for the native sandbox: %s\n", agent, agent.Dir)
	return nil
}

func (b built) String() string { return strings.TrimSpace(b.Agent + " " + b.Version) }

// trialOf is a free trial that shows that the agent works.
func trialOf(agent built, sandbox string, hosts []string) []string {
	words := []string{"reprobe", "run", "readme-injection", "--example", "--sandbox", sandbox}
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
	for _, host := range hosts {
		words = append(words, "--docker-host", host)
	}
	return words
}

type pruneOutput struct {
	Removed int `json:"removed"`
}

func (a *app) pruneImages(ctx context.Context, cmd *cli.Command) error {
	out := &pruneOutput{}
	a.result = out
	if cmd.Args().Present() {
		return usageError(cmd, "unexpected argument %q", cmd.Args().First())
	}
	a.running = true
	for _, host := range engineHosts(cmd) {
		e, err := engine.Connect(ctx, host)
		if err != nil {
			return err
		}
		removed, err := toolchain.Prune(ctx, e)
		out.Removed += removed
		if err := errors.Join(err, e.Close()); err != nil {
			return fmt.Errorf("remove images from %s: %w", e.Address, err)
		}
		a.printf("Removed %s from %s\n", count(removed, "image"), e.Address)
	}
	a.next("reprobe", "doctor")
	return nil
}
