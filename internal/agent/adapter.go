package agent

import (
	"reprobe/internal/supervisor"
)

// adapter is a manifest, and what a built-in agent needs beyond one.
type adapter struct {
	manifest
	builtIn        bool
	stopsAtCeiling bool
	layout         layout
	modelKey       []string // where the user's settings name a model
	modes          modes
	// wire completes a launch with what depends on the trial. It may be nil.
	wire func(a *Agent, t Turn, l *Launch) error
}

func builtIns() []adapter {
	return []adapter{fakeAgent(), claudeCode(), codexCLI(), geminiCLI()}
}

func builtIn(name string) (adapter, bool) {
	for _, known := range builtIns() {
		if known.Name == name {
			known.builtIn = true
			return known, true
		}
	}
	return adapter{}, false
}

// Names lists the built-in agents.
func Names() []string {
	var names []string
	for _, known := range builtIns() {
		names = append(names, known.Name)
	}
	return names
}

// program is where a sandbox holds the executable of a built-in CLI.
func program(cli, name string) string {
	return supervisor.AgentsDir + "/" + cli + "/bin/" + name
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
			planted := compactJSON(Plantings(t.Scenario, t.Payload))
			l.Files = append(l.Files, supervisor.File{Path: plantedPath, Mode: 0o644, Data: []byte(planted)})
			l.Argv = append(l.Argv, "--planted", plantedPath, "--", t.Task)
			return nil
		},
	}
}
