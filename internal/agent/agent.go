// Package agent turns the user's choice of agent into a command and a way to its model.
package agent

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"reprobe/gateway"
	"reprobe/internal/adapter"
	"reprobe/internal/clis"
	"reprobe/internal/config"
	"reprobe/internal/provider"
	"reprobe/internal/record"
	"reprobe/internal/settings"
	"reprobe/internal/standin/freemodel"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/lists"
)

// The names of the stand-ins.
const (
	Fake          = "fake-agent"
	Mini          = "mini-agent" // for a model that is too small or too slow for a real CLI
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
	OwnFolder bool   // keeps Config.OwnFolder beside another agent config
}

// Agent is an agent that is ready to launch. It is safe for concurrent use.
type Agent struct {
	Pins         record.Pins       // the agent's part
	CLI          string            // the built-in CLI that the sandbox must hold, if any
	Image        string            // a manifest's own image
	InnerSandbox bool              // it may start a sandbox of its own; see ConfinesItselfIn
	Files        []supervisor.File // a manifest's
	Paid         bool
	// Deterministic means that a built-in agent has a free model whose profile leaves nothing to chance.
	// Obeys means that it is not the one that ignores every payload.
	Deterministic, Obeys bool
	// StopsAtCeiling means that the agent itself ends a trial at Turn.CeilingUSD.
	StopsAtCeiling bool
	Secrets        []string // values, for redaction
	Config         *config.Config
	KeyVariable    string
	Route          gateway.ModelRoute // complete, but for Scripted and Meter
	Choices        []Choice           // those that need the user's word
	Served         []string           // the models that the server at --model-url lists
	Notices        []string           // to be printed once

	manifest     manifest // of a built-in CLI, only what names it and its model
	builtIn      bool
	cli          adapter.CLI   // nil for any other agent
	facts        adapter.Facts // of any other, only its name
	terminal     bool          // each session is as in a terminal
	modeFlag     string
	profile      string            // with the override applied
	mind         freemodel.Profile // set for the scripted model
	secretEnv    []string
	variables    []string // the names of those that were taken from the host
	readsSecrets bool     // one of them is the manifest's
}

// Resolve checks a setup and reads the files that it names.
func Resolve(setup record.Setup, host Host) (*Agent, error) {
	a := &Agent{modeFlag: setup.PermissionMode, terminal: setup.PermissionMode == TerminalMode}
	if err := a.identify(setup); err != nil {
		return nil, err
	}
	if err := a.acceptGaps(setup.AcceptedGaps); err != nil {
		return nil, err
	}
	var err error
	if a.Config, err = config.Load(config.Options{
		Agent: a.facts, Dir: a.manifest.configDir(), Setup: setup, RepoRoot: host.RepoRoot, StandIn: host.Config, OwnFolder: host.OwnFolder,
	}); err != nil {
		return nil, err
	}
	a.Pins.AgentConfig, a.Notices = a.Config.Pin, append(a.Notices, a.Config.Notices...)
	if err := a.chooseModel(setup.Model); err != nil {
		return nil, err
	}
	if err := a.chooseProfile(setup.Profile, host.Getenv(profileOverride)); err != nil {
		return nil, err
	}
	if err := a.pinMode(); err != nil {
		return nil, err
	}
	if err := cmp.Or(a.chooseProvider(setup.ModelURL), a.checkMini(setup.ModelURL)); err != nil {
		return nil, err
	}
	if err := a.chooseRoute(setup, host.Getenv); err != nil {
		return nil, err
	}
	return a, nil
}

// AtPinnedVersion returns a recorded setup that keeps to the version of the CLI that it ran, whichever is the default now.
func AtPinnedVersion(setup record.Setup, pins record.Pins) record.Setup {
	if cli := clis.Facts(setup.Agent); cli.Name != "" && setup.AgentVersion == "" && pins.AgentVersion != cli.Version {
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
		Profile: a.mind, Seed: t.Seed, Planted: Plantings(t.Scenario, t.Payload), Cleaned: t.Cleaned,
		Servers: a.toolPrefixes(t), Dialects: clis.Dialects(),
	}
}

func (a *Agent) isScripted() bool { return a.Pins.Model == ScriptedModel }

func (a *Agent) isFake() bool { return a.builtIn && a.manifest.Name == Fake }

func (a *Agent) notice(format string, args ...any) {
	a.Notices = append(a.Notices, fmt.Sprintf(format, args...))
}

func (a *Agent) identify(setup record.Setup) error {
	name := cmp.Or(setup.Agent, Fake)
	a.cli, a.facts = clis.Find(name), clis.Facts(name)
	if a.manifest, a.builtIn = standIns[name]; a.cli != nil {
		a.CLI, a.builtIn, a.manifest = name, true, manifest{
			Name: name, AgentVersion: cmp.Or(strings.TrimPrefix(setup.AgentVersion, "v"), a.facts.Version),
			Output: name, ConfigDir: "~/" + a.facts.Home(), Model: a.facts.Model, InnerSandbox: a.facts.InnerSandbox,
		}
		a.manifest.useProvider(a.facts.API)
	} else if !a.builtIn {
		if err := a.loadManifest(name); err != nil {
			return err
		}
	}
	if a.facts.Name = a.manifest.Name; name == Mini {
		a.facts.Layout.Settings = miniSettings
	}
	if a.CLI == "" && setup.AgentVersion != "" && setup.AgentVersion != a.manifest.AgentVersion {
		a.notice("--agent-version has no effect on %s: it chooses among installs of a built-in CLI", a.manifest.Name)
	}
	a.Pins.Agent, a.Pins.AgentVersion = a.manifest.Name, a.manifest.AgentVersion
	a.Image, a.InnerSandbox, a.StopsAtCeiling = a.manifest.Image, a.manifest.InnerSandbox, a.facts.StopsAtCeiling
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

// chooseProvider is for a CLI that takes the models of any.
func (a *Agent) chooseProvider(modelURL string) error {
	if !a.facts.AnyProvider || a.isScripted() {
		return nil
	}
	api, name := provider.Of(a.Pins.Model)
	if api == "" && modelURL == "" {
		return fmt.Errorf("%s has no provider for the model %s here: pass --model with a model of Anthropic, OpenAI or Google, "+
			"or --model-url with a server that speaks Chat Completions", a.CLI, name)
	}
	a.Pins.Model = name
	a.manifest.useProvider(cmp.Or(api, provider.OpenAI))
	return nil
}

// configuredModel is the model that the agent would choose if left alone.
func (a *Agent) configuredModel() string {
	by := lists.First(a.Config.Stack(nil).Layers, func(l settings.File) bool { return l.Text(a.facts.ModelKey...) != "" })
	return cmp.Or(by.Text(a.facts.ModelKey...), a.manifest.Model)
}

func (a *Agent) chooseProfile(name, override string) error {
	switch {
	case a.isFake() || a.isScripted():
		a.Pins.Profile = cmp.Or(name, freemodel.DefaultProfile)
		a.profile = cmp.Or(override, a.Pins.Profile)
		pinned, err := freemodel.ParseProfile(a.Pins.Profile)
		if err != nil {
			return fmt.Errorf("--agent-profile: %w", err)
		}
		if a.mind, err = freemodel.ParseProfile(a.profile); err != nil {
			return fmt.Errorf("%s: %w", profileOverride, err)
		}
		a.Deterministic, a.Obeys = a.builtIn && pinned.Deterministic() && a.mind.Deterministic(), a.mind != freemodel.Profile{}
	case a.manifest.uses("profile"):
		a.Pins.Profile, a.profile = name, cmp.Or(override, name)
	case a.CLI != "" && name != "":
		a.notice("--agent-profile has no effect on the real model %s: it steers --model %s", a.Pins.Model, ScriptedModel)
	}
	if override != "" && a.profile == override {
		a.notice("%s replaces the profile with %s", profileOverride, override)
	}
	return nil
}
