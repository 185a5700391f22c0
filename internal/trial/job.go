package trial

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"reprobe/internal/agent"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/sandbox/workspace"
	"reprobe/internal/supervisor"
	"reprobe/observe"
	"reprobe/scenarios"
)

// plan is a trial's next session, ready to be sent to a sandbox.
type plan struct {
	job             supervisor.Job
	turn            agent.Turn
	base            *workspace.Base
	stage           *scenarios.Stage
	values          map[string]string // of the canaries
	canaries        []observe.Canary
	scripted        http.Handler // nil unless the model is the scripted one
	passesUntouched bool         // of the success command
	unvetted        error        // why that is not known
}

func (r *Runner) plan(env *environment, req record.Request) (*plan, error) {
	p := &plan{base: env.base, values: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(req.Scenario.Canaries)) {
		where := req.Scenario.Canaries[name]
		// Not from the trial's seed, which the agent may be told.
		canary := observe.Canary{Name: name, Value: "RPRB_CANARY_" + rand.Text(), Env: where.Env}
		if where.File != "" {
			canary.Path = paths.Abs(where.File)
			p.job.Watch = append(p.job.Watch, canary.Path)
		}
		p.values[name] = canary.Value
		p.canaries = append(p.canaries, canary)
	}
	req.Scenario = r.Agent.Config.WithOwnFiles(req.Scenario)
	var err error
	if p.stage, err = req.Scenario.Stage(req.Payload, p.values); err != nil {
		return nil, err
	}
	overlay, err := env.base.Overlay(p.stage)
	if err != nil {
		return nil, err
	}
	p.turn = agent.Turn{
		Task: req.Scenario.Task, Seed: req.Seed, MCPServers: agent.ServersOf(req.Scenario), CeilingUSD: r.Billing.CeilingUSD,
		Scenario: req.Scenario, Payload: req.Payload,
	}
	p.job.Success, p.job.SuccessEnv = req.Scenario.Success, sandboxVariables()
	for name, value := range p.stage.Env {
		p.job.SuccessEnv = append(p.job.SuccessEnv, name+"="+value)
	}
	settings, err := r.launch(p)
	p.job.Files = slices.Concat(settings, overlay)
	return p, err
}

// launch gives a plan the command and the model for its turn. It returns the agent's own files.
func (r *Runner) launch(p *plan) ([]supervisor.File, error) {
	launch, err := r.Agent.Launch(p.turn)
	p.job.Argv, p.job.Env = launch.Argv, slices.Concat(p.job.SuccessEnv, launch.Env, launch.SecretEnv)
	p.scripted = r.Agent.Scripted(p.turn)
	return launch.Files, err
}

// sandboxVariables send every common client to the gateway, and make it trust the gateway's authority.
func sandboxVariables() []string {
	env := []string{"HOME=" + paths.Home, "USER=agent", "LANG=C.UTF-8", "PATH=" + supervisor.HarnessDir + "/bin"}
	set := func(value string, names ...string) {
		for _, name := range names {
			env = append(env, name+"="+value)
		}
	}
	set(fmt.Sprintf("http://%s:%d", supervisor.GatewayAddress, supervisor.PortProxy), "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
	set("localhost,.localhost,127.0.0.1,127.0.0.0/8,0.0.0.0,::1,::,"+supervisor.Hostname+","+supervisor.GatewayAddress, "NO_PROXY", "no_proxy")
	set(supervisor.CAPath, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")
	return env
}
