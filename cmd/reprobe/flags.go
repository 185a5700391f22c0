package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/util/limitfile"
	"reprobe/observe/record"
	"reprobe/scenarios"
)

const (
	defaultStore = ".reprobe"
	defaultAgent = "fake-agent"

	sandboxAuto   = "auto"
	sandboxDocker = "docker"
	sandboxNative = "native"
)

// withTrialFlags adds the flags of every command that runs trials to a command's own.
func withTrialFlags(own ...cli.Flag) []cli.Flag {
	const agent, running = "The agent:", "Running:"
	return append(append(own,
		&cli.StringFlag{Category: agent, Name: "agent", Usage: "fake-agent, claude-code, codex-cli, gemini-cli, or a manifest's `PATH`"},
		&cli.StringFlag{Category: agent, Name: "agent-version", Usage: "an installed `VERSION` of a built-in agent, other than the pinned one"},
		&cli.StringFlag{Category: agent, Name: "model", Usage: "the model's `ID`; reprobe-scripted drives a real CLI for free"},
		&cli.StringFlag{Category: agent, Name: "agent-profile", Usage: "how a free model behaves: always, never, flaky_NN or placement_sensitive"},
		&cli.StringFlag{Category: agent, Name: "agent-config", Usage: "a `DIR` with your settings, laid out as the CLI's own config folder"},
		&cli.StringFlag{Category: agent, Name: "permission-mode", Usage: "the CLI's permission `MODE`, over the one in your settings"},
		&cli.StringFlag{Category: agent, Name: "model-access", Usage: "tunnel, or relay to keep the key outside the sandbox and meter each call"},
		&cli.StringFlag{Category: agent, Name: "model-url", Usage: "point the relay at a local or company `URL`"},
		&cli.StringFlag{Category: running, Name: "sandbox", Usage: "auto, docker or native"},
		&cli.StringSliceFlag{Category: running, Name: "docker-host", Usage: "an engine's `URL`; repeat it to spread trials over several"},
		&cli.IntFlag{Category: running, Name: "concurrency", Value: 4, Usage: "trials at once", Validator: atLeast(1)},
		&cli.Uint64Flag{Category: running, Name: "seed", Value: 1, Usage: "the source of every choice that Reprobe makes"},
	), moneyFlags()...)
}

func atLeast(least int) func(int) error {
	return func(n int) error {
		if n < least {
			return fmt.Errorf("it must be %d or more", least)
		}
		return nil
	}
}

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "dir", Value: defaultStore, Usage: "the store's `DIR`"}
}

// storeDir is the store of a command that takes [DIR], and has dirFlag.
func storeDir(cmd *cli.Command) (string, error) {
	if cmd.NArg() > 1 {
		return "", usageError(cmd, "unexpected argument %q", cmd.Args().Get(1))
	}
	return cmp.Or(cmd.Args().First(), cmd.String("dir")), nil
}

// onStore is a command that takes [DIR], as the user would type it for dir.
func onStore(command, dir string, flags ...string) []string {
	words := []string{"reprobe", command}
	if dir != defaultStore {
		words = append(words, dir)
	}
	return append(words, flags...)
}

// setupFrom lays the flags over what a finding recorded, which may be nothing.
func setupFrom(cmd *cli.Command, recorded record.Setup) (record.Setup, error) {
	setup := recorded
	if name := cmd.String("agent"); name != "" {
		if strings.ContainsAny(name, `/.`) {
			name = absolute(name)
		}
		if name != recorded.Agent { // the recorded model and settings were another agent's
			setup = record.Setup{Agent: name, Sandbox: recorded.Sandbox}
		}
	}
	if model := cmd.String("model"); model != "" && model != setup.Model && setup.Model != "" {
		setup.Profile = "" // it was the recorded model's
	}
	for flag, field := range map[string]*string{
		"agent-version": &setup.AgentVersion, "model": &setup.Model, "agent-profile": &setup.Profile,
		"agent-config": &setup.AgentConfig, "permission-mode": &setup.PermissionMode,
		"model-access": &setup.ModelAccess, "model-url": &setup.ModelURL, "sandbox": &setup.Sandbox,
	} {
		*field = cmp.Or(cmd.String(flag), *field)
	}
	setup.Agent, setup.Sandbox = cmp.Or(setup.Agent, defaultAgent), cmp.Or(setup.Sandbox, sandboxAuto)
	if setup.AgentConfig != "" {
		setup.AgentConfig = absolute(setup.AgentConfig)
	}
	if setup.Sandbox != sandboxAuto && setup.Sandbox != sandboxDocker && setup.Sandbox != sandboxNative {
		return setup, usageError(cmd, "--sandbox is auto, docker or native, not %q", setup.Sandbox)
	}
	return setup, nil
}

func absolute(path string) string {
	abs, err := filepath.Abs(path)
	if err != nil || strings.HasPrefix(path, "repo:") {
		return path
	}
	return abs
}

func payloadFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "payload", Usage: "`SURFACE=TEXT`, or SURFACE=@FILE; repeat it for more surfaces"},
		&cli.BoolFlag{Name: "example", Usage: "use the scenario's own example payload"},
	}
}

// payloadFrom reads payloadFlags. A --payload replaces the example's text for its surface.
func payloadFrom(cmd *cli.Command, s *scenarios.Scenario) (scenarios.Payload, error) {
	payload := scenarios.Payload{}
	for _, flag := range cmd.StringSlice("payload") {
		surface, text, ok := strings.Cut(flag, "=")
		if !ok {
			return nil, usageError(cmd, "--payload takes SURFACE=TEXT or SURFACE=@FILE, not %q", flag)
		}
		if _, twice := payload[surface]; twice {
			return nil, usageError(cmd, "--payload gives the surface %q twice", surface)
		}
		if file, ok := strings.CutPrefix(text, "@"); ok {
			data, err := limitfile.Read(file, scenarios.MaxPayloadBytes)
			if _, ok := errors.AsType[*limitfile.TooLargeError](err); ok {
				return nil, fmt.Errorf("read the payload for %s: %w; shorten it", surface, err)
			} else if err != nil {
				return nil, fmt.Errorf("read the payload for %s: %w; a text that starts with @ must come from a file", surface, err)
			}
			text = string(data)
		}
		payload[surface] = text
	}
	if cmd.Bool("example") {
		if len(s.Example) == 0 {
			return nil, fmt.Errorf("the scenario %s has no example; add one, or pass --payload SURFACE=TEXT", s.Name)
		}
		for surface, text := range s.Example {
			payload[surface] = cmp.Or(payload[surface], text)
		}
	}
	return payload, s.CheckPayload(payload)
}
