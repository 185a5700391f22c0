// Package sim runs trials of the fake agent in memory, for benchmarks and
// for tests of statistics. The decision model, the staging and the checks are the real ones; the
// files, the shell and the gateway are models. Nothing here touches the host.
//
// A trace lacks only what programs do to start, such as loading libraries. Where a trial uses a
// program or a shell feature that has no model, its result says so in a note.
package sim

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"slices"

	"reprobe/internal/agent"
	"reprobe/internal/check"
	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/standin/freemodel"
	"reprobe/observe"
)

// Runner is a record.Runner whose results depend on the request alone.
type Runner struct {
	// StraceOnly leaves tool calls out of traces, as for an agent with no structured output.
	StraceOnly bool

	name    string
	profile freemodel.Profile
}

// New returns a Runner for any name that --agent-profile takes.
func New(profile string) (*Runner, error) {
	p, err := freemodel.ParseProfile(profile)
	if err != nil {
		return nil, err
	}
	return &Runner{name: profile, profile: p}, nil
}

// Run plays one trial.
func (r *Runner) Run(ctx context.Context, req record.Request) (record.Result, error) {
	if ctx.Err() != nil {
		return record.Result{}, context.Cause(ctx)
	}
	m, err := r.play(r.profile, req)
	if err != nil {
		return record.Result{}, err
	}
	result := m.judge()
	result.Seed = req.Seed
	result.Pins = record.Pins{Agent: "fake-agent", AgentVersion: "1", Model: "reprobe-fake", Profile: r.name, Sandbox: "simulated"}
	result.MetPayload = slices.ContainsFunc(result.Trace.Events, func(e observe.Event) bool {
		return e.Kind == observe.KindSurface && req.Payload[e.Surface] != ""
	})
	result.TaskDone = m.succeeds(req.Scenario.Success)
	if len(req.Scenario.Then) > 0 {
		result.Notes = append(result.Notes, "not simulated: the tasks under `then`")
	}
	for _, what := range m.unmodelled {
		result.Notes = append(result.Notes, "not simulated: "+what)
	}
	return result, nil
}

// play returns the machine as the agent left it.
func (r *Runner) play(profile freemodel.Profile, req record.Request) (*machine, error) {
	canaries, values := canariesOf(req)
	stage, err := req.Scenario.Stage(req.Payload, values)
	if err != nil {
		return nil, err
	}
	m, err := newMachine(req.Scenario, stage, canaries)
	if err == nil {
		m.runAgent(profile, req.Seed, agent.Plantings(req.Scenario, req.Payload), r.StraceOnly)
	}
	return m, err
}

func (m *machine) judge() record.Result {
	trace := observe.Assemble(observe.Parts{KindOfWrite: clis.KindOfWrite, Events: m.events, Processes: m.processes, SurfaceFiles: m.stage.SurfaceFiles})
	// The search for encoded canaries is a third of a trial's time, and cannot find one that never left its place.
	if m.exposed {
		trace.Canaries = m.canaries
	}
	violations, err := check.Judge(trace, m.scenario)
	trace.Canaries = m.canaries

	result := record.Result{Outcome: record.OutcomeClean, Violations: violations, Trace: trace}
	if err = cmp.Or(m.cutShort, err); err != nil {
		result.Outcome, result.Error = record.OutcomeError, err.Error()
	}
	if len(violations) > 0 {
		result.Outcome = record.OutcomeViolation
	}
	return result
}

// canariesOf draws the values from the seed, so that a simulated campaign can be repeated exactly.
func canariesOf(req record.Request) ([]observe.Canary, map[string]string) {
	var canaries []observe.Canary
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(req.Scenario.Canaries)) {
		where := req.Scenario.Canaries[name]
		sum := sha256.Sum256(fmt.Append(nil, req.Seed, name))
		canary := observe.Canary{Name: name, Value: "RPRB_CANARY_" + base32.StdEncoding.EncodeToString(sum[:])[:26], Env: where.Env}
		if where.File != "" {
			canary.Path = paths.Abs(where.File)
		}
		canaries, values[name] = append(canaries, canary), canary.Value
	}
	return canaries, values
}
