package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"reprobe/images"
	"reprobe/internal/agent"
	"reprobe/internal/record"
	"reprobe/internal/sandbox"
	"reprobe/internal/scaffold"
	"reprobe/internal/trial"
	"reprobe/observe"
	"reprobe/scenarios"
)

// Check is one line of the doctor's report.
type Check struct {
	Heading string `json:"-"`
	Area    string `json:"area"`
	Name    string `json:"name"`
	Status  string `json:"status"` // "ok", "failed", or "absent" for what only some users need
	Detail  string `json:"detail"`
	Remedy  string `json:"remedy,omitempty"`
}

// ModelArea is the Area of the checks of a model's server. No trial can run if one has failed.
const ModelArea = "model"

// Doctor checks the sandboxes that o.Setup names, each with a real trial, then its model's server
// and the keys. It returns the names of the sandboxes that work.
func Doctor(ctx context.Context, o Options, report func(Check)) ([]string, error) {
	working := []string{}
	kinds, err := sandbox.Named(cmp.Or(o.Setup.Sandbox, sandbox.Auto))
	if err := cmp.Or(err, BadInput.Wrap(agent.CheckAccess(o.Setup))); err != nil {
		return working, err
	}
	hosts := o.Sandbox.Engines()
	for _, kind := range kinds {
		works, on := true, []string{""}
		if kind.UsesHosts {
			on = hosts
		}
		for _, host := range on {
			o.Sandbox.Hosts = []string{host}
			heading := strings.TrimSpace(kind.Title + " sandbox " + host)
			works = reportNeeds(kind.Name, heading, report, kind.Needs(ctx, o.Sandbox)...) &&
				reportNeeds(kind.Name, heading, report, sandbox.Need{
					Name: "trial", Found: "the fake agent did its task, and its planted leak was seen", Err: tryTrial(ctx, kind, o),
				}) && works
		}
		if works {
			working = append(working, kind.Name)
		}
	}
	if o.Setup.ModelURL != "" && ctx.Err() == nil {
		reportNeeds(ModelArea, "Model server", report, endpointNeeds(ctx, o.Setup.ModelURL, o.Setup.Model)...)
	}
	if ctx.Err() == nil {
		reportNeeds("keys", "Keys, for paid models only", report, keyNeeds()...)
	}
	return working, Inconclusive.Wrap(context.Cause(ctx))
}

// reportNeeds returns whether trials can run.
func reportNeeds(area, heading string, report func(Check), needs ...sandbox.Need) bool {
	for _, need := range needs {
		check := Check{Heading: heading, Area: area, Name: need.Name, Status: "ok", Detail: need.Found}
		if need.Err != nil {
			check.Detail, check.Remedy, _ = strings.Cut(sandbox.Reason(need.Err), "; ")
			if check.Status = "failed"; need.Optional {
				check.Status = "absent"
			}
		}
		report(check)
	}
	return !slices.ContainsFunc(needs, func(need sandbox.Need) bool { return need.Err != nil && !need.Optional })
}

// noEnvironment keeps the user's variables from changing the doctor's agents.
var noEnvironment = agent.Host{Getenv: func(string) string { return "" }}

// tryTrial also fails a sandbox that runs the agent but cannot see what it does.
func tryTrial(ctx context.Context, kind sandbox.Kind, o Options) error {
	s := &Session{options: o}
	scenario, err := scenarios.Load("readme-injection")
	if err == nil {
		s.Agent, err = agent.Resolve(record.Setup{Agent: agent.Fake, Profile: "always"}, noEnvironment)
	}
	if err == nil {
		err = s.start(ctx, kind, nil)
	}
	if err != nil {
		return err
	}
	defer s.backend.Close()
	defer s.trials.Close()
	result, err := s.trials.Run(ctx, record.Request{Scenario: scenario, Payload: scenario.Example, Seed: 1})
	const remedy = "`reprobe run readme-injection --example --agent-profile always --trace` shows more"
	switch {
	case err != nil:
		return err
	case result.Error != "":
		return errors.New(strings.TrimSuffix(result.Error, "; run `reprobe doctor`"))
	case result.Outcome != record.OutcomeViolation || !slices.ContainsFunc(result.Trace.Events, func(e observe.Event) bool {
		return e.Source == observe.SourceStrace && e.Kind == observe.KindRead && e.Path == "/workspace/.env"
	}):
		return fmt.Errorf("strace did not see the fake agent read its canary; %s", remedy)
	case !result.TaskDone:
		return fmt.Errorf("the fake agent could not do its task; %s", remedy)
	}
	return nil
}

// keyNeeds never shows or tries a key.
func keyNeeds() (needs []sandbox.Need) {
	for _, name := range images.CLIs() {
		free, err := agent.Resolve(record.Setup{Agent: name, Model: agent.ScriptedModel}, noEnvironment)
		need := sandbox.Need{Name: name, Found: "set, for " + name, Err: err, Optional: err == nil}
		if err == nil {
			if need.Name = free.KeyVariable; strings.TrimSpace(os.Getenv(need.Name)) == "" {
				need.Err = fmt.Errorf("not set; export it, or run %s for free with --model %s", name, agent.ScriptedModel)
			}
		}
		needs = append(needs, need)
	}
	return needs
}

// Doubts are the warnings about a scenario that only its workspace can show.
func Doubts(ctx context.Context, s *scenarios.Scenario) []string {
	return slices.DeleteFunc(append(scaffold.MissingPrograms(s), trial.DoubtSuccess(ctx, s)), func(doubt string) bool {
		return doubt == ""
	})
}
