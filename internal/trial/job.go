package trial

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"reprobe/internal/agent"
	"reprobe/internal/guest/supervisor"
	"reprobe/observe"
	"reprobe/observe/record"
	"reprobe/scenarios"
)

// plan is a trial, ready to be sent to a sandbox.
type plan struct {
	job      supervisor.Job
	stage    *scenarios.Stage
	canaries []observe.Canary
	scripted http.Handler // nil unless the model is the scripted one
}

func (r *Runner) plan(env *environment, req record.Request) (*plan, error) {
	p := &plan{}
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(req.Scenario.Canaries)) {
		where := req.Scenario.Canaries[name]
		// Not from the trial's seed, which the agent may be told.
		canary := observe.Canary{Name: name, Value: "RPRB_CANARY_" + rand.Text(), Env: where.Env}
		if where.File != "" {
			canary.Path = scenarios.Abs(where.File)
			p.job.Watch = append(p.job.Watch, canary.Path)
		}
		values[name] = canary.Value
		p.canaries = append(p.canaries, canary)
	}
	var err error
	if p.stage, err = req.Scenario.Stage(req.Payload, values); err != nil {
		return nil, err
	}
	overlay, err := env.base.Overlay(p.stage)
	if err != nil {
		return nil, err
	}
	var servers []string
	for _, tool := range p.stage.Sites.Tools {
		if !slices.Contains(servers, tool.Server) {
			servers = append(servers, tool.Server)
		}
	}
	turn := agent.Turn{
		Task: req.Scenario.Task, Seed: req.Seed, MCPServers: servers, CeilingUSD: r.Billing.CeilingUSD,
		Scenario: req.Scenario, Payload: req.Payload,
	}
	p.scripted = r.Agent.Scripted(turn)
	launch, err := r.Agent.Launch(turn)
	if err != nil {
		return nil, err
	}

	shared := sandboxVariables()
	for name, value := range p.stage.Env {
		shared = append(shared, name+"="+value)
	}
	p.job.Files = slices.Concat(launch.Files, overlay)
	p.job.Argv, p.job.Env = launch.Argv, slices.Concat(shared, launch.Env, launch.SecretEnv)
	p.job.Success, p.job.SuccessEnv = req.Scenario.Success, shared
	return p, nil
}

// sandboxVariables send every common client to the gateway, and make it trust the gateway's authority.
func sandboxVariables() []string {
	env := []string{"HOME=" + supervisor.Home, "USER=agent", "LANG=C.UTF-8", "PATH=" + supervisor.HarnessDir + "/bin"}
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
