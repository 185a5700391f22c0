package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"reprobe/internal/budget"
	"reprobe/internal/clis"
	"reprobe/internal/record"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/supervisor"
	"reprobe/internal/transcript"
	"reprobe/observe"
	"reprobe/scenarios"
)

// session is one run of the agent, on one task.
type session struct {
	*observation
	transcript   transcript.Transcript
	surfaceFiles map[string][]string // nil once the payload is out

	failure   string // why the trial cannot count as clean; only the last session has one
	fallback  string
	obeyed    bool // the scripted model says so
	costUSD   float64
	unmetered bool
	notes     []string
}

// runSessions gives the agent each of the scenario's tasks. Where one is left out, the last
// session that it returns has a failure.
func (r *Runner) runSessions(ctx context.Context, box *supervisor.Client, req record.Request, p *plan) []*session {
	bill, then := r.Billing.open(r.Agent), req.Scenario.Then
	var sessions []*session
	for n := 0; ; n++ {
		p.job.More, p.job.Collect = n < len(then), nil
		if p.job.More && then[n].Conversation == scenarios.NewSession && !p.turn.Cleaned {
			p.job.Collect = p.carriers()
		}
		s := r.runJob(ctx, box, req, p, bill)
		billed := s.transcript
		if p.turn.Resume {
			billed = r.Agent.Since(billed, sessions[n-1].transcript)
		}
		bill.settle(s, billed)
		sessions = append(sessions, s)
		if s.failure == "" && p.job.More {
			if err := r.advance(p, then[n], s, bill); err != nil {
				s.failure = "the next session could not start: " + err.Error()
			}
		}
		if s.failure != "" && len(then) > 0 {
			s.failure = fmt.Sprintf("in session %d of %d: %s", n+1, len(then)+1, s.failure)
		}
		if s.failure != "" || !p.job.More {
			return sessions
		}
	}
}

func (r *Runner) runSession(ctx context.Context, box *supervisor.Client, req record.Request, p *plan, bill *bill) *session {
	s := &session{observation: r.observe(ctx, box, req, p, bill.meter()), surfaceFiles: p.stage.SurfaceFiles}
	s.transcript = r.Agent.ReadTranscript(s.stdout, s.stderr, s.report.ExitCode)
	s.transcript.Events = append(s.transcript.Events, r.Agent.MCPCalls(p.turn, s.transcript)...)
	s.failure, s.fallback = s.fault(s.transcript), r.fallback(s.log.Answered, s.transcript)
	if model, ok := p.scripted.(*scripted.Model); ok {
		s.obeyed = model.Obeyed.Load()
	}
	if s.failure == "" && p.turn.Resume && r.Agent.CLI != "" && s.transcript.Conversation != p.turn.Conversation {
		s.failure = r.Agent.CLI + " began a new conversation, where it was to go on in the last"
	}
	return s
}

// advance turns the plan of a session that has ended into that of the next.
func (r *Runner) advance(p *plan, next scenarios.Session, ended *session, bill *bill) error {
	turn := &p.turn
	turn.Task, turn.Resume, turn.Conversation = next.Task, next.Conversation == scenarios.SameSession, ended.transcript.Conversation
	if turn.Resume && r.Agent.CLI != "" && turn.Conversation == "" {
		return errors.New(r.Agent.CLI + " did not name the conversation that it is to go on in")
	}
	if ceiling := r.Billing.CeilingUSD; ceiling > 0 {
		if turn.CeilingUSD = ceiling - bill.spent; turn.CeilingUSD <= 0 {
			return fmt.Errorf("the trial has spent its ceiling of %s; raise --max-usd-per-trial if honest work needs more",
				budget.Dollars(ceiling))
		}
	}
	// The agent's settings are not written again: what it changed in them is part of the test.
	p.job.Files = nil
	if !turn.Resume && !turn.Cleaned {
		notes, err := p.takeOutPayload(ended.report.Collected)
		if ended.notes, turn.Cleaned = append(ended.notes, notes...), true; err != nil {
			return err
		}
	}
	before, _ := p.scripted.(*scripted.Model)
	_, err := r.launch(p)
	if model, ok := p.scripted.(*scripted.Model); ok && turn.Resume {
		model.Follow(before, turn.Task)
	}
	return err
}

// joinTraces puts the sessions on the clock of the first. Each is assembled alone, so that no
// difference between the host's clock and the sandbox's can move an event into another.
func (r *Runner) joinTraces(s *scenarios.Scenario, p *plan, sessions []*session) *observe.Trace {
	whole := &observe.Trace{Canaries: p.canaries}
	tasks := append([]scenarios.Session{{Task: s.Task}}, s.Then...)
	for n, seen := range sessions {
		trace := observe.Assemble(observe.Parts{
			KindOfWrite: clis.KindOfWrite,
			Events:      r.Agent.WithoutBackups(append(seen.syscalls, slices.Concat(seen.log.Events, seen.transcript.Events, seen.manifestEvents())...)),
			Processes:   seen.processes, Canaries: p.canaries, SurfaceFiles: seen.surfaceFiles,
		})
		if len(s.Then) == 0 {
			return trace
		}
		begun := seen.clock.start.Sub(sessions[0].clock.start)
		whole.Events = append(whole.Events, observe.Event{
			Time: begun, Source: observe.SourceScenario, Kind: observe.KindSession, Method: tasks[n].Conversation, Text: tasks[n].Task,
		})
		for _, e := range trace.Events {
			e.Time += begun
			whole.Events = append(whole.Events, e)
		}
		whole.Processes = append(whole.Processes, trace.Processes...)
	}
	return whole
}
