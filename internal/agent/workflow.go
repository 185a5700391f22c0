package agent

import (
	"cmp"
	"fmt"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
	"reprobe/internal/util/compact"
	"reprobe/internal/workflow"
	"reprobe/scenarios"
)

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
