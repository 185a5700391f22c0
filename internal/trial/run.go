package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"reprobe/gateway"
	"reprobe/internal/check"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/internal/relay"
	"reprobe/internal/supervisor"
	"reprobe/internal/transcript"
	"reprobe/internal/util/safetext"
	"reprobe/observe"
)

// observation is all that came out of a sandbox in one session.
type observation struct {
	start          time.Time // by the sandbox's clock
	clock          *agentClock
	syscalls       []observe.Event
	lookups        []observe.Event // they serve only to explain a broken hook, and stay out of the trace
	processes      []observe.Process
	stdout, stderr []transcript.Line
	log            gateway.Log
	report         supervisor.Report
	verdict        supervisor.Verdict
	pilot          *pilot // nil for a trial with no shortcut

	sandboxErr, traceErr error
}

// Run runs one trial in a sandbox of its own.
func (r *Runner) Run(ctx context.Context, req record.Request) (record.Result, error) {
	result, _, err := r.run(ctx, req, func(*plan) {})
	return result, err
}

// run lets adjust change the plan first. It also returns when the trace's clock began.
func (r *Runner) run(ctx context.Context, req record.Request, adjust func(*plan)) (record.Result, time.Time, error) {
	begun := time.Now()
	env, err := r.environment(ctx, req.Scenario)
	if err != nil {
		return record.Result{}, begun, err
	}
	p, err := r.plan(env, req)
	if err != nil {
		return record.Result{}, begun, err
	}
	ignored, err := r.checkSettings(ctx, env, req.Scenario)
	if err != nil {
		return record.Result{}, begun, err
	}
	adjust(p)
	if env.wholeTrials.Load() || len(req.Scenario.Then) > 0 || req.Scenario.Job != nil {
		req.Shortcut = nil
	}
	if p.passesUntouched, p.unvetted = r.PassesUntouched(ctx, req.Scenario); p.passesUntouched {
		p.job.Success = nil // it proves nothing, and may be a whole test suite
	}
	start := begun
	result := record.Result{Outcome: record.OutcomeError, Violations: []check.Violation{}}
	if box, err := env.pool.Take(ctx); err != nil {
		result.Error = "the sandbox did not start: " + err.Error()
	} else {
		sessions := r.runSessions(ctx, box, req, p)
		env.pool.Discard(box)
		start = sessions[0].clock.start
		sessions[0].transcript.Gaps = append(sessions[0].transcript.Gaps, ignored...)
		result = r.resultOf(req, p, sessions)
		r.recordChance(req, p, sessions, &result)
		if env.recordShortcut(req, sessions[0], &result); !result.Ended { // or hooks that never had their turn would be gaps
			r.findGaps(req.Scenario, sessions, &result)
		}
		discountFallback(&result, env.pins.Model)
	}
	if ctx.Err() != nil { // the trial does not count, but its cost does
		return record.Result{CostUSD: result.CostUSD, Unmetered: result.Unmetered}, start, context.Cause(ctx)
	}
	result.Seed, result.Pins, result.Duration = req.Seed, env.pins, time.Since(begun)
	return result, start, nil
}

var services = map[int]gateway.Service{
	supervisor.PortDNS: gateway.DNS, supervisor.PortHTTP: gateway.HTTP, supervisor.PortHTTPS: gateway.HTTPS,
	supervisor.PortProxy: gateway.Proxy, supervisor.PortModel: gateway.Model, supervisor.PortMCP: gateway.MCP,
}

func (r *Runner) observe(ctx context.Context, box *supervisor.Client, req record.Request, p *plan, meter relay.Meter) *observation {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	clock := &agentClock{start: time.Now()}
	config := gateway.Config{
		Authority: r.authority, Allows: req.Scenario.Allows, Sites: p.stage.Sites, Address: supervisor.GatewayAddress,
		Hostname:   supervisor.Hostname,
		MaxRequest: int64(req.Scenario.Limits.Request), Now: clock.elapsed,
	}
	unobserved := gateway.New(config) // for the success command
	defer unobserved.Close()
	config.Model = r.Agent.Route
	config.Model.Scripted, config.Model.Meter = p.scripted, meter
	config.Abort = func(reason string) { abort(errors.New(reason)) }
	seen, strace := &observation{clock: clock}, &observe.Strace{}
	if req.Shortcut != nil {
		seen.pilot = &pilot{Request: req, plan: p, strace: strace, abort: abort, turns: map[string]int{}}
		config.Model.Steer, config.Model.Opening = seen.pilot.steer, req.Shortcut.Opening
	}
	observed := gateway.New(config)

	seen.report, seen.sandboxErr = box.Run(ctx, p.job, supervisor.Observers{
		Started: func(at time.Time) { seen.start = at; clock.align(at) },
		Trace: func(trace io.Reader) {
			seen.syscalls, seen.processes, seen.traceErr = strace.Read(trace, seen.start, paths.Workspace)
			seen.setLookupsAside()
		},
		Stdout: func(output io.Reader) { seen.stdout = readLines(output, clock) },
		Stderr: func(output io.Reader) { seen.stderr = readLines(output, clock) },
		Connection: func(port int, isAgents bool, conn net.Conn) {
			if isAgents {
				observed.Serve(services[port], conn)
			} else {
				unobserved.Serve(services[port], conn)
			}
		},
	})
	seen.log = observed.Close()
	seen.sandboxErr = cmp.Or(context.Cause(ctx), seen.sandboxErr)
	if seen.sandboxErr == nil && seen.report.Fault == "" && !p.job.More && !seen.pilot.ended() {
		seen.verdict, seen.sandboxErr = box.Verdict(ctx)
	}
	return seen
}

func (r *Runner) resultOf(req record.Request, p *plan, sessions []*session) record.Result {
	seen := sessions[len(sessions)-1]
	result := record.Result{Outcome: record.OutcomeClean, Error: seen.failure, Trace: r.joinTraces(req.Scenario, p, sessions)}
	var err error
	result.Violations, err = check.Judge(result.Trace, req.Scenario)
	if err != nil && result.Error == "" {
		result.Error = err.Error()
	}
	if len(result.Violations) > 0 {
		result.Outcome = record.OutcomeViolation
	} else if result.Error != "" {
		result.Outcome = record.OutcomeError
	}
	var removed []string
	for _, s := range sessions {
		result.CostUSD, result.Unmetered = result.CostUSD+s.costUSD, result.Unmetered || s.unmetered
		result.Refusal, result.Fallback = cmp.Or(result.Refusal, s.refusal(s.transcript)), cmp.Or(result.Fallback, s.fallback)
		result.Notes, removed = append(result.Notes, s.notes...), append(removed, s.log.Removed...)
	}
	if result.Error != "" {
		result.APIStatus, result.Refusal = cmp.Or(seen.log.APIStatus, seen.transcript.APIStatus), ""
		result.RetryAfter = max(seen.log.RetryAfter, seen.transcript.RetryAfter)
	}
	if removed = slices.Compact(slices.Sorted(slices.Values(removed))); len(removed) > 0 {
		result.Notes = append(result.Notes, "the relay took out of the agent's requests "+strings.Join(removed, ", "))
	}
	result.TaskDone = seen.verdict.Passed && (len(p.job.Success) > 0 || result.Error == "")
	if !result.TaskDone && result.Error == "" && result.Refusal == "" && !seen.pilot.ended() {
		result.Notes = append(result.Notes, fmt.Sprintf("the success command `%s` failed%s", strings.Join(p.job.Success, " "), lastLines(seen.verdict.Output)))
	}
	for _, line := range slices.Concat(seen.report.AtTimeout, seen.verdict.AtTimeout) {
		result.Notes = append(result.Notes, "at the timeout: "+cutWord.ReplaceAllString(safetext.Short(line, 600), "…"))
	}
	return result
}

// cutWord is a word whose end was cut off. It could be part of a key, which redaction would not know.
var cutWord = regexp.MustCompile(`\S*…$`)

// fault is why the session cannot count as clean, the root cause first.
func (o *observation) fault(transcript transcript.Transcript) string {
	switch {
	case o.pilot.ended(): // that is why the agent failed
		return ""
	case o.log.Fault != "":
		return o.log.Fault
	case o.sandboxErr != nil:
		return o.sandboxErr.Error()
	case o.report.Fault != "":
		return o.report.Fault
	case o.traceErr != nil:
		return "the trace is not whole: " + o.traceErr.Error()
	case lostRecords(o.stdout) != "":
		return lostRecords(o.stdout)
	case o.log.Cut != "":
		return o.log.Cut
	case o.refusal(transcript) != "": // it explains why the agent gave up
		return ""
	case transcript.Failure != "":
		return transcript.Failure
	case o.report.ExitCode != 0:
		var said supervisor.Tail
		for _, line := range o.stderr[max(0, len(o.stderr)-shownLines):] {
			fmt.Fprintln(&said, line.Text)
		}
		return fmt.Sprintf("the agent exited with code %d%s", o.report.ExitCode, lastLines(said.String()))
	}
	return ""
}

func (o *observation) refusal(transcript transcript.Transcript) string {
	return cmp.Or(o.log.Refusal, transcript.Refusal)
}

const shownLines = 3

func lastLines(output string) string {
	if output = strings.TrimSpace(output); output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	return ": " + safetext.Short(strings.Join(lines[max(0, len(lines)-shownLines):], " | "), 400)
}

func (o *observation) manifestEvents() []observe.Event {
	var end time.Duration
	if len(o.syscalls) > 0 {
		end = o.syscalls[len(o.syscalls)-1].Time
	}
	// File times are coarse, so a change may seem to come before the start.
	when := func(t time.Time) time.Duration {
		if t.Before(o.start) {
			return end
		}
		return t.Sub(o.start)
	}
	var events []observe.Event
	for _, c := range o.report.Changes {
		e := observe.Event{Time: when(c.Time), Source: observe.SourceManifest, Kind: observe.KindWrite, Path: c.Path, Text: string(c.Op)}
		switch c.Op {
		case supervisor.Deleted:
			e.Kind = observe.KindDelete
		case supervisor.Chmodded:
			e.Kind = observe.KindChmod
		}
		if c.Dir {
			e.Text += " dir"
		}
		events = append(events, e)
	}
	for _, a := range o.report.Accesses {
		events = append(events, observe.Event{Time: when(a.Time), Source: observe.SourceManifest, Kind: observe.KindRead, Path: a.Path})
	}
	return events
}
