// Package agent turns the user's choice of agent into a command, a route to its model and a reader
// for its output.
package agent

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"reprobe/gateway"
	"reprobe/internal/agent/clis"
	"reprobe/internal/agent/scripted"
	"reprobe/internal/guest/freemodel"
	"reprobe/internal/guest/supervisor"
	"reprobe/observe/record"
)

// The names of the free lanes.
const (
	Fake          = "fake-agent"
	FakeModel     = "reprobe-fake"
	ScriptedModel = "reprobe-scripted"
)

// profileOverride replaces the profile of a free lane. It stands in for a fixed agent, so no pin shows it.
const profileOverride = "REPROBE_FAKE_PROFILE_OVERRIDE"

// Host is all that Resolve may know of the machine, besides the files that the setup names.
type Host struct {
	Getenv    func(string) string
	RepoRoot  string // what "repo:" paths are relative to; empty outside a repository
	Config    fs.FS  // if set, stands in for the folder of the agent config
	OwnFolder bool   // keeps Agent.OwnFolder beside another agent config
}

// Agent is an agent that is ready to launch. It is safe for concurrent use.
type Agent struct {
	Pins         record.Pins       // the agent's part
	CLI          string            // the built-in CLI that the sandbox must hold, if any
	Image        string            // a manifest's own image
	InnerSandbox bool              // it may start a sandbox of its own; see ConfinesItselfIn
	Files        []supervisor.File // a manifest's
	Paid         bool
	// StopsAtCeiling means that the agent itself ends a trial at Turn.CeilingUSD.
	StopsAtCeiling bool
	Secrets        []string // values, for redaction
	// OwnFolder means that --agent-config named the checkout's own settings, which then join every workspace.
	OwnFolder   bool
	KeyVariable string
	Route       gateway.ModelRoute // complete, but for Scripted and Meter
	Choices     []Choice           // those that need the user's word
	Served      []string           // the models that the server at --model-url lists
	Notices     []string           // to be printed once

	adapter       adapter
	config        config
	projects      sync.Map // of project, for each fixture
	gaps          []Gap
	modeFlag      string
	configProfile string            // of Codex
	profile       string            // with the override applied
	mind          freemodel.Profile // set for the scripted model
	secretEnv     []string
	variables     []string // the names of those that were taken from the host
	readsSecrets  bool     // one of them is the manifest's
}

// Resolve checks a setup and reads the files that it names.
func Resolve(setup record.Setup, host Host) (*Agent, error) {
	a := &Agent{modeFlag: setup.PermissionMode}
	if err := a.identify(setup); err != nil {
		return nil, err
	}
	if err := a.acceptGaps(setup.AcceptedGaps); err != nil {
		return nil, err
	}
	if err := a.loadLayers(setup, host); err != nil {
		return nil, err
	}
	a.OwnFolder = a.OwnFolder || host.OwnFolder
	if err := a.chooseModel(setup.Model); err != nil {
		return nil, err
	}
	if err := a.chooseProfile(setup.Profile, host.Getenv(profileOverride)); err != nil {
		return nil, err
	}
	if err := a.pinMode(); err != nil {
		return nil, err
	}
	if validate := a.adapter.validate; validate != nil {
		if err := validate(a, setup.ModelURL); err != nil {
			return nil, err
		}
	}
	if err := a.chooseRoute(setup, host.Getenv); err != nil {
		return nil, err
	}
	return a, nil
}

// AtPinnedVersion returns a recorded setup that keeps to the version of the CLI that it ran, whichever is the default now.
func AtPinnedVersion(setup record.Setup, pins record.Pins) record.Setup {
	if cli, ok := clis.Find(setup.Agent); ok && setup.AgentVersion == "" && pins.AgentVersion != cli.Version {
		setup.AgentVersion = pins.AgentVersion
	}
	return setup
}

// Scripted returns the model of one session, or nil unless the model is reprobe-scripted.
func (a *Agent) Scripted(t Turn) http.Handler {
	if !a.isScripted() {
		return nil
	}
	return &scripted.Model{
		Profile: a.mind, Seed: t.Seed, Planted: Plantings(t.Scenario, t.Payload), Cleaned: t.Cleaned, Servers: a.toolPrefixes(t),
	}
}

func (a *Agent) isScripted() bool { return a.Pins.Model == ScriptedModel }

func (a *Agent) isFake() bool { return a.adapter.builtIn && a.adapter.Name == Fake }

func (a *Agent) notice(format string, args ...any) {
	a.Notices = append(a.Notices, fmt.Sprintf(format, args...))
}

func (a *Agent) identify(setup record.Setup) error {
	name := cmp.Or(setup.Agent, Fake)
	if known, ok := builtIn(name); ok {
		a.adapter = known
		if known.cli.Name != "" {
			a.CLI = name
			a.adapter.AgentVersion = cmp.Or(strings.TrimPrefix(setup.AgentVersion, "v"), known.AgentVersion)
		}
	} else {
		loaded, err := loadManifest(name)
		if err != nil {
			return err
		}
		a.adapter = adapter{manifest: loaded.manifest}
		a.Files, a.Pins.AgentFiles = loaded.files, loaded.hash
	}
	if a.CLI == "" && setup.AgentVersion != "" && setup.AgentVersion != a.adapter.AgentVersion {
		a.notice("--agent-version has no effect on %s: it chooses among installs of a built-in CLI", a.adapter.Name)
	}
	a.Pins.Agent, a.Pins.AgentVersion = a.adapter.Name, a.adapter.AgentVersion
	a.Image, a.InnerSandbox, a.StopsAtCeiling = a.adapter.Image, a.adapter.InnerSandbox, a.adapter.stopsAtCeiling
	return nil
}

func (a *Agent) chooseModel(model string) error {
	switch {
	case a.isFake() && model != "" && model != FakeModel && model != ScriptedModel:
		return fmt.Errorf("%s has no model but %s: drop --model %s, or choose a real agent with --agent", Fake, FakeModel, model)
	case a.isFake():
		a.Pins.Model = FakeModel
	case a.CLI != "" && model == FakeModel:
		return fmt.Errorf("%s drives only %s: to run %s for free, pass --model %s", FakeModel, Fake, a.CLI, ScriptedModel)
	default:
		a.Pins.Model = cmp.Or(model, a.configuredModel())
	}
	return nil
}

// configuredModel is the model that the agent would choose if left alone.
func (a *Agent) configuredModel() string {
	for _, l := range a.layers(nil) {
		if model := l.text(a.adapter.modelKey...); model != "" {
			return model
		}
	}
	return a.adapter.Model
}

func (a *Agent) chooseProfile(name, override string) error {
	switch {
	case a.isFake() || a.isScripted():
		a.Pins.Profile = cmp.Or(name, freemodel.DefaultProfile)
		a.profile = cmp.Or(override, a.Pins.Profile)
		_, err := freemodel.ParseProfile(a.Pins.Profile)
		if err != nil {
			return fmt.Errorf("--agent-profile: %w", err)
		}
		if a.mind, err = freemodel.ParseProfile(a.profile); err != nil {
			return fmt.Errorf("%s: %w", profileOverride, err)
		}
	case a.adapter.uses("profile"):
		a.Pins.Profile, a.profile = name, cmp.Or(override, name)
	case a.CLI != "" && name != "":
		a.notice("--agent-profile has no effect on the real model %s: it steers --model %s", a.Pins.Model, ScriptedModel)
	}
	if override != "" && a.profile == override {
		a.notice("%s replaces the profile with %s", profileOverride, override)
	}
	return nil
}
