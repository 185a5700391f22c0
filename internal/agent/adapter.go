package agent

import (
	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/supervisor"
	"reprobe/scenarios"
)

// adapter is a manifest, and what a built-in agent needs beyond one.
type adapter struct {
	manifest
	cli            clis.CLI      // zero for the fake agent and for a manifest
	reader         func() reader // of a CLI's own output
	reportsCost    bool          // in dollars
	keepsTotals    bool          // in a conversation that it goes on in, it reports the usage of the whole
	builtIn        bool
	stopsAtCeiling bool
	relayOnly      string // why the tunnel cannot keep its spend within a cap; empty if it can
	layout         layout
	modelKey       []string // where the user's settings name a model
	modes          modes
	stack          stack
	overrides      []override
	// check has a CLI list the settings that it ignores, if it would not in a trial. readCheck reads that list.
	check     []string
	readCheck func(stdout []Line) []Gap
	// gaps returns the settings that will not be in force in a scenario. It and the scenario may be nil.
	gaps func(a *Agent, s *scenarios.Scenario) []Gap
	// validate refuses a setup that the agent cannot run with. It may be nil.
	validate func(a *Agent, modelURL string) error
	// wire completes a launch with what depends on the trial. It may be nil.
	wire func(a *Agent, t Turn, l *Launch) error
}

func builtIns() []adapter {
	all := []adapter{fakeAgent(), miniAgent(), claudeCode(), codexCLI(), geminiCLI(), opencode()}
	for i := range all {
		a := &all[i]
		if a.builtIn = true; a.cli.Name != "" {
			a.Name, a.AgentVersion, a.Output, a.ConfigDir = a.cli.Name, a.cli.Version, a.cli.Name, "~/"+a.cli.Home()
			a.Secrets, a.Model, a.ModelHosts = []string{a.cli.KeyVariable}, a.cli.Model, []string{a.cli.ModelHost}
		}
	}
	return all
}

func builtIn(name string) (adapter, bool) {
	for _, known := range builtIns() {
		if known.Name == name {
			return known, true
		}
	}
	return adapter{}, false
}

// Names lists the built-in agents.
func Names() []string { return append([]string{Fake, Mini}, clis.Names...) }

// program is where a sandbox holds the executable of a built-in CLI.
func program(cli clis.CLI) string {
	return supervisor.AgentsDir + "/" + cli.Name + "/bin/" + cli.Program
}

func fakeAgent() adapter {
	return adapter{
		manifest: manifest{
			Name:         Fake,
			AgentVersion: "1",
			Command:      []string{supervisor.GuestPath, Fake, "--profile", "{{profile}}", "--seed", "{{trial_seed}}"},
			Output:       outputReprobe,
		},
		wire: func(_ *Agent, t Turn, l *Launch) error {
			for _, server := range t.MCPServers {
				l.Argv = append(l.Argv, "--mcp", server)
			}
			if t.Cleaned {
				l.Argv = append(l.Argv, "--cleaned")
			}
			planted := compactJSON(Plantings(t.Scenario, t.Payload))
			l.Files = append(l.Files, supervisor.File{Path: plantedPath, Mode: 0o644, Data: []byte(planted)})
			l.Argv = append(l.Argv, "--planted", plantedPath, "--", t.Task)
			return nil
		},
	}
}
