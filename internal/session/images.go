package session

import (
	"cmp"
	"context"

	"reprobe/export"
	"reprobe/internal/agent"
	"reprobe/internal/record"
	"reprobe/internal/sandbox"
	"reprobe/internal/sandbox/toolchain"
	"reprobe/internal/trial"
	"reprobe/scenarios"
)

// Build makes the agents ready for the sandbox that o.Setup names, and returns its name.
func (h *Host) Build(ctx context.Context, o Options, agents []sandbox.Install,
	report func(sandbox.Install, string)) (string, error) {
	kinds, err := sandbox.Named(cmp.Or(o.Setup.Sandbox, sandbox.Auto))
	if err != nil {
		return "", err
	}
	kind, passedOver, err := sandbox.Choose(kinds, o.Sandbox, func(kind sandbox.Kind) error { return kind.Reach(ctx, o.Sandbox) })
	if passedOver != "" {
		h.Notef("%s sandbox%s", kind.Name, passedOver)
	}
	for i := 0; i < len(agents) && err == nil; i++ {
		var done string
		if done, err = kind.Build(ctx, o.Sandbox, &agents[i]); err == nil {
			report(agents[i], done)
		}
	}
	return kind.Name, Inconclusive.Wrap(err)
}

// PodSpecs lists the sandboxes whose images a cluster needs: the base, for the doctor, and that of each
// agent, alone and in each of the scenarios.
func (o Options) PodSpecs(agents []sandbox.Install, refs []string) ([]sandbox.Spec, error) {
	specs := []sandbox.Spec{{}}
	for _, install := range agents {
		setup := record.Setup{Agent: install.Agent, AgentVersion: install.Version}
		if install.Version != "" {
			setup.Model = agent.ScriptedModel
		}
		resolved, _, err := export.Inspect(setup, "") // an image holds no key, so none need be set
		if err != nil {
			return nil, BadInput.Wrap(err)
		}
		specs = append(specs, sandbox.Spec{Spec: toolchain.Spec{CLI: resolved.CLI, CLIVersion: install.Version}, AgentImage: resolved.Image})
		for _, ref := range refs {
			scenario, err := scenarios.Load(ref)
			if err == nil {
				err = o.CheckSetup(scenario)
			}
			if err != nil {
				return nil, BadInput.Wrap(err)
			}
			spec, err := trial.SandboxSpec(resolved, scenario)
			if err != nil {
				return nil, BadInput.Wrap(err)
			}
			specs = append(specs, spec)
		}
	}
	return specs, nil
}
