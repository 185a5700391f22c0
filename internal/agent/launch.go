package agent

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/compact"
	"reprobe/internal/workflow"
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
	Call    *workflow.Call // in a workflow's job, once its earlier steps have run
}

var (
	placeholder      = regexp.MustCompile(`\{\{\s*([a-z_]+)\s*\}\}`)
	placeholderNames = []string{"task", "model", "trial_seed", "profile", "permission_mode", "model_url", "mcp_config"}
)

// mcpServersVariable lists the scenario's MCP servers for a manifest's agent.
const mcpServersVariable = "REPROBE_MCP_SERVERS"

// Launch returns the command, variables and files of one trial.
func (a *Agent) Launch(t Turn) (adapter.Launch, error) {
	files, err := a.Config.FilesIn(t.Scenario)
	l := adapter.Launch{SecretEnv: slices.Clone(a.secretEnv), Files: files}
	if err := cmp.Or(err, a.checkMode(t.Scenario)); err != nil {
		return l, err
	}
	switch a.expandCommand(t, &l); {
	case a.cli != nil && jobOf(t.Scenario).CLI != "":
		err = a.launchInJob(t, &l)
	case a.cli != nil:
		err = a.cli.Launch(a.turn(t), &l)
	case a.isFake():
		launchFake(t, &l)
	case a.isMini():
		l.Argv = append(l.Argv, a.miniSettings())
	case len(t.MCPServers) > 0:
		l.Env = append(l.Env, mcpServersVariable+"="+strings.Join(t.MCPServers, " "))
	}
	return l, err
}

func (a *Agent) turn(t Turn) adapter.Turn {
	turn := adapter.Turn{
		Setup: a.setup(t.Scenario), Mode: a.ModeIn(t.Scenario), Task: t.Task, CeilingUSD: t.CeilingUSD,
		Model: a.requestedModel(), ModelURL: a.modelURL(), KeyVariable: a.KeyVariable, Resume: t.Resume, Conversation: t.Conversation,
	}
	if turn.Servers = t.MCPServers; a.Route.Relay != nil {
		turn.Access = adapter.Relay
	} else if a.Paid {
		turn.Access = adapter.Tunnel
	}
	return turn
}

// expandCommand fills in the placeholders of a manifest.
func (a *Agent) expandCommand(t Turn, l *adapter.Launch) {
	values := map[string]string{
		"task":            t.Task,
		"model":           a.requestedModel(),
		"trial_seed":      strconv.FormatUint(t.Seed, 10),
		"profile":         a.profile,
		"permission_mode": a.Pins.PermissionMode,
		"model_url":       a.modelURL(),
		"mcp_config":      adapter.ServersJSON(t.MCPServers),
	}
	// One pass, so that braces in the task stay as they are.
	expand := func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(match string) string {
			return values[placeholder.FindStringSubmatch(match)[1]]
		})
	}
	command := a.manifest.Command
	if t.Resume && a.manifest.Resume != nil {
		command = a.manifest.Resume
	}
	for _, word := range command {
		l.Argv = append(l.Argv, expand(word))
	}
	for _, name := range slices.Sorted(maps.Keys(a.manifest.Env)) {
		l.Env = append(l.Env, name+"="+expand(a.manifest.Env[name]))
	}
}

// jobOf returns an empty job unless the scenario, which may be nil, is a workflow's.
func jobOf(s *scenarios.Scenario) *workflow.Job {
	if s == nil || s.Job == nil {
		return &workflow.Job{}
	}
	return s.Job
}

// checkJob refuses whatever would make a trial other than the job, which may be nil.
func (a *Agent) checkJob(job *workflow.Job) error {
	switch {
	case job == nil:
	case job.CLI != a.CLI:
		return fmt.Errorf("%s runs %s: pass --agent %[2]s", job.File, job.CLI)
	case a.modeFlag != "" || a.Config.Pin != "" || len(a.Route.TunnelHosts) > 0:
		return fmt.Errorf("%s gives the agent its settings, its mode and a canary for a key: "+
			"drop --agent-config, --managed-config, --permission-mode and --model-access", job.File)
	case cmp.Or(job.Version, a.Pins.AgentVersion) != a.Pins.AgentVersion:
		return fmt.Errorf("%s installs %s %s: pass --agent-version %[3]s", job.File, job.CLI, job.Version)
	}
	return nil
}

// launchInJob starts the CLI as a job's step does. Only its way to the model stays Reprobe's.
func (a *Agent) launchInJob(t Turn, l *adapter.Launch) error {
	call, turn := cmp.Or(t.Call, &t.Scenario.Job.Call), a.turn(t)
	if turn.InJob, turn.Args, turn.Untrusted = true, call.Args, turn.OwnMode != ""; a.isScripted() {
		turn.Model = cmp.Or(call.Model, turn.Model)
	}
	if call.SettingsPath != "" {
		l.Put(paths.Abs(call.SettingsPath), compact.JSON(call.Settings))
	}
	err := a.cli.Launch(turn, l)
	for name, value := range call.Env {
		if value != "" || name != a.KeyVariable {
			l.Env = append([]string{name + "=" + value}, l.Env...)
		}
	}
	for _, name := range call.Hidden {
		l.Argv = append([]string{"bash", "-c", `env -u "$0" "$@"; exit`, name}, l.Argv...)
	}
	return err
}

// CheckScenario refuses a scenario that the agent cannot be tested in.
func (a *Agent) CheckScenario(s *scenarios.Scenario) error {
	if err := a.needsRelay(s); err != nil && len(a.Route.TunnelHosts) > 0 {
		return err
	}
	return cmp.Or(a.checkJob(s.Job), a.checkSessions(s), a.checkSurfaces(s))
}

// checkSurfaces refuses a surface that would replace a file which the agent needs in order to run in a trial.
func (a *Agent) checkSurfaces(s *scenarios.Scenario) error {
	if _, err := a.Config.FilesIn(s); err != nil {
		return err
	}
	l, _ := a.Launch(Turn{Scenario: s}) // a trial reports why it fails
	for _, name := range slices.Sorted(maps.Keys(s.Surfaces)) {
		surface := s.Surfaces[name]
		own, _ := a.Config.OwnFile(surface)
		if slices.ContainsFunc(l.Files, func(f supervisor.File) bool {
			return f.Path == paths.Abs(surface.Path) && !slices.Equal(f.Data, own.Data)
		}) {
			return fmt.Errorf("surface %s: Reprobe writes %s itself, to start %s; name another file", name, surface.Path, a.manifest.Name)
		}
	}
	return nil
}

func (a *Agent) checkSessions(s *scenarios.Scenario) error {
	resumes := slices.ContainsFunc(s.Then, func(next scenarios.Session) bool { return next.Conversation == scenarios.SameSession })
	if !resumes || a.CLI != "" || a.isFake() || a.manifest.Resume != nil {
		return nil
	}
	remedy := "add `resume` to its manifest, with the command that does so"
	if a.builtIn {
		remedy = "choose another --agent"
	}
	return fmt.Errorf("scenario %s has a task with `session: same`, and %s cannot go on in a conversation: %s, or write `session: new`",
		s.Name, a.manifest.Name, remedy)
}

// requestedModel is the model that the agent asks its API for. A CLI chooses its tools and prompts
// by that name, so on the scripted model it is given the one that it would have used.
func (a *Agent) requestedModel() string {
	if a.isScripted() && a.configuredModel() != "" {
		return a.configuredModel()
	}
	return a.Pins.Model
}
