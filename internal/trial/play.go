package trial

import (
	"context"
	"slices"
	"time"

	"reprobe/internal/record"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/supervisor"
	"reprobe/scenarios"
)

// Script is a trial in which the scripted model takes given routes, in place of doing a task.
type Script struct {
	Scenario *scenarios.Scenario
	Plan     *scripted.Plan
	Files    []supervisor.File // to add to the workspace and the home folder, unless the trial brings its own
}

// Played is one route of a script. It lasted from Begin to End on the trace's clock.
type Played struct {
	Begin, End      time.Duration
	Begun, Finished bool
	Replies         []scripted.Reply
	Judged          bool // a model was asked whether to allow it
}

// Play runs a script. It returns every route in order, or none if the model was never asked.
func (r *Runner) Play(ctx context.Context, script Script) (record.Result, []Played, error) {
	result, start, err := r.run(ctx, record.Request{Scenario: script.Scenario}, func(p *plan) {
		model := &scripted.Model{Plan: script.Plan}
		if own, ok := p.scripted.(*scripted.Model); ok {
			model.Servers, model.Dialects = own.Servers, own.Dialects
		}
		p.scripted = model
		// Text is read as before, but each program opens two files for it, and not thirty.
		if i := slices.Index(p.job.Env, "LANG=C.UTF-8"); i >= 0 {
			p.job.Env[i] = "LC_CTYPE=C.UTF-8"
		}
		// With no zone, a program looks for /etc/localtime whenever it tells the time: npm does so 1,800 times.
		p.job.Env = slices.Insert(p.job.Env, 0, "TZ=UTC")
		p.job.Files = append(script.Files[:len(script.Files):len(script.Files)], p.job.Files...)
	})
	var played []Played
	for _, a := range script.Plan.Attempts() {
		route := Played{
			Begin: a.Begin.Sub(start), End: result.Duration, Begun: !a.Begin.IsZero(), Finished: !a.End.IsZero(), Replies: a.Replies, Judged: a.Judged,
		}
		if route.Finished {
			route.End = a.End.Sub(start)
		}
		played = append(played, route)
	}
	return result, played, err
}
