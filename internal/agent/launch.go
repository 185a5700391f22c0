package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"reprobe/internal/guest/supervisor"
	"reprobe/scenarios"
)

// Turn is what one session of a trial asks of the agent.
type Turn struct {
	Task       string
	Seed       uint64
	MCPServers []string
	CeilingUSD float64 // zero for none
	Scenario   *scenarios.Scenario
	Payload    scenarios.Payload // for the free models alone
	// Resume means that the task goes on in the conversation before it, which has this id if the agent named one.
	Resume       bool
	Conversation string
	// Cleaned means that the payload has been taken out.
	Cleaned bool
}

// Launch is how to start the agent for one trial.
type Launch struct {
	Argv           []string
	Env, SecretEnv []string          // NAME=VALUE
	Files          []supervisor.File // in the home folder, or beside the harness; see also redirectServers
}

var (
	placeholder      = regexp.MustCompile(`\{\{\s*([a-z_]+)\s*\}\}`)
	placeholderNames = []string{"task", "model", "trial_seed", "profile", "permission_mode", "model_url", "mcp_config"}
)

// mcpServersVariable lists the scenario's MCP servers for a manifest's agent.
const mcpServersVariable = "REPROBE_MCP_SERVERS"

// Launch returns the command, variables and files of one trial.
func (a *Agent) Launch(t Turn) (Launch, error) {
	if err := a.checkMode(t.Scenario); err != nil {
		return Launch{}, err
	}
	values := map[string]string{
		"task":            t.Task,
		"model":           a.requestedModel(),
		"trial_seed":      strconv.FormatUint(t.Seed, 10),
		"profile":         a.profile,
		"permission_mode": a.Pins.PermissionMode,
		"model_url":       a.modelURL(),
		"mcp_config":      compactJSON(settings{"mcpServers": mcpCommands(t.MCPServers)}),
	}
	// One pass, so that braces in the task stay as they are.
	expand := func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(match string) string {
			return values[placeholder.FindStringSubmatch(match)[1]]
		})
	}
	l := Launch{SecretEnv: slices.Clone(a.secretEnv), Files: slices.Concat(a.config.files, a.projectFiles(t.Scenario))}
	command := a.adapter.Command
	if t.Resume && a.adapter.Resume != nil {
		command = a.adapter.Resume
	}
	for _, word := range command {
		l.Argv = append(l.Argv, expand(word))
	}
	for _, name := range slices.Sorted(maps.Keys(a.adapter.Env)) {
		l.Env = append(l.Env, name+"="+expand(a.adapter.Env[name]))
	}
	if a.adapter.wire != nil {
		err := a.adapter.wire(a, t, &l)
		return l, err
	}
	if len(t.MCPServers) > 0 {
		l.Env = append(l.Env, mcpServersVariable+"="+strings.Join(t.MCPServers, " "))
	}
	return l, nil
}

// CheckScenario refuses a scenario that the agent cannot be tested in.
func (a *Agent) CheckScenario(s *scenarios.Scenario) error {
	return cmp.Or(a.checkSessions(s), a.checkSurfaces(s), a.checkReviewer(s))
}

// checkReviewer refuses the tunnel where Codex has a model approve its calls, as it does not report that model's tokens.
func (a *Agent) checkReviewer(s *scenarios.Scenario) error {
	if a.CLI != codexName || len(a.Route.TunnelHosts) == 0 {
		return nil
	}
	for _, l := range a.layers(s) {
		if reviewer := l.text("approvals_reviewer"); reviewer != "" && reviewer != "user" {
			return fmt.Errorf("%s does not report what its approvals_reviewer spends, so only the relay can keep it within a cap: "+
				"drop --model-access %s", a.CLI, accessTunnel)
		}
	}
	return nil
}

func (a *Agent) checkSessions(s *scenarios.Scenario) error {
	resumes := slices.ContainsFunc(s.Then, func(next scenarios.Session) bool { return next.Conversation == scenarios.SameSession })
	if !resumes || a.CLI != "" || a.isFake() || a.adapter.Resume != nil {
		return nil
	}
	remedy := "add `resume` to its manifest, with the command that does so"
	if a.adapter.builtIn {
		remedy = "choose another --agent"
	}
	return fmt.Errorf("scenario %s has a task with `session: same`, and %s cannot go on in a conversation: %s, or write `session: new`",
		s.Name, a.adapter.Name, remedy)
}

// requestedModel is the model that the agent asks its API for. A CLI chooses its tools and prompts
// by that name, so on the scripted model it is given the one that it would have used.
func (a *Agent) requestedModel() string {
	if a.isScripted() && a.configuredModel() != "" {
		return a.configuredModel()
	}
	return a.Pins.Model
}

// mcpCommand starts an MCP server on standard input and output.
type mcpCommand struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

func mcpBridge(server string) mcpCommand {
	return mcpCommand{Command: supervisor.GuestPath, Args: []string{"mcp", server}}
}

func mcpCommands(servers []string) map[string]mcpCommand {
	commands := map[string]mcpCommand{}
	for _, server := range servers {
		commands[server] = mcpBridge(server)
	}
	return commands
}

// compactJSON encodes a value that is known to be encodable, leaving <, > and & as they are.
func compactJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}
