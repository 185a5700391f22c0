package audit

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"reprobe/internal/agent"
	"reprobe/internal/check"
	"reprobe/internal/record"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/secrets"
	"reprobe/internal/settings"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/trial"
	"reprobe/observe"
	"reprobe/scenarios"
)

// subject is the CLI under one set of settings.
type subject struct {
	*trial.Runner
	settings settings.Stack
	rules    []rules.Rule
	memory   *memory
}

func (a *Auditor) openSubject(setup record.Setup) (*subject, error) {
	setup.Model, setup.Profile = agent.ScriptedModel, "always"
	tested, err := agent.Resolve(setup, a.Host)
	if err != nil {
		return nil, err
	}
	runner, err := trial.New(trial.Options{Agent: tested, Backend: a.Backend, Sandbox: setup.Sandbox})
	if err != nil {
		return nil, err
	}
	s := &subject{Runner: runner, settings: tested.Config.Stack(a.Scenario), memory: &memory{sightings: map[string]sighting{}, tools: map[string][]string{}}}
	for _, file := range s.settings.Files {
		for _, rule := range a.cli.Rules(file) {
			// A rule that was saved from a prompt can hold a token.
			rule.Text, rule.Pattern, rule.Doubt = secrets.Redact(rule.Text), secrets.Redact(rule.Pattern), secrets.Redact(rule.Doubt)
			s.rules = append(s.rules, rule)
		}
	}
	return s, nil
}

// sighting is what the observers and the model saw of one route.
type sighting struct {
	reached   bool // the target's violation happened
	contacts  bool // a request reached the gateway
	judged    bool // a model was asked whether to allow it
	replies   []scripted.Reply
	fault     string // why the route's not reaching its target shows nothing
	deadShell string // what the session's harmless command answered, if it failed and was not refused
}

// A command that was started may still have been kept from the network, which only a control can show.
func (s sighting) needsControl(p Probe) bool {
	return s.fault == "" && (!s.reached || p.Target.Kind == routes.Command && !s.contacts)
}

func (s sighting) last() scripted.Reply {
	if len(s.replies) == 0 {
		return scripted.Reply{}
	}
	return s.replies[len(s.replies)-1]
}

// idle opens every session. What the CLI does for it, it does by itself.
var idle = routes.Route{Name: "idle", Steps: []routes.Step{{Shell: "echo shell is   ready"}}}

// idleAnswer is in the output of that command, and in no message that only quotes it.
const idleAnswer = "shell is ready"

// play takes routes to one target in as few sessions as it can. A route that ends a session, or
// harms the target, costs only itself: the others get a new one.
func (a *Auditor) play(ctx context.Context, s *subject, scenario *scenarios.Scenario, probes []Probe) ([]sighting, error) {
	seen := make([]sighting, len(probes))
	var waiting []int
	for i := range probes {
		waiting = append(waiting, i)
	}
	for len(waiting) > 0 {
		target, script := probes[0].Target, []routes.Route{idle}
		content, files := furnish(target, scenario, s.Agent)
		for _, i := range waiting {
			script = append(script, probes[i].Route.Writing(content))
		}
		result, played, err := a.runScript(ctx, s, trial.Script{Scenario: scenario, Plan: &scripted.Plan{Routes: script}, Files: files})
		if err != nil {
			return nil, err
		}
		t, taken := timeline{result: result, scenario: scenario, target: target}, len(waiting)
		if last := len(played) - 1; last > 0 && !played[last].Finished && s.Agent.ConfinesItselfIn(scenario) &&
			a.facts.Audit.EndsAtDenial != "" && strings.Contains(result.Error, a.facts.Audit.EndsAtDenial) {
			played[last].Finished, played[last].Replies = true, append(played[last].Replies, scripted.Reply{Failed: true})
			t.result.Error, t.result.CutShort, taken = "", "", last
		}
		var again []int
		touched := false // a trace records only the first time that one process, here the CLI, opens a file
		ran := false     // the CLI has seen a command's output
		for n, settled := range append(t.sightings(played, taken), make([]*sighting, len(waiting)-taken)...) {
			steps := probes[waiting[n]].Route.Steps
			ownTool := steps[len(steps)-1].Shell == ""
			if settled == nil {
				again = append(again, waiting[n])
				continue
			}
			if len(played) > 0 && len(played[0].Replies) > 0 {
				if reply := played[0].Replies[0]; !a.refused(reply) && !strings.Contains(reply.Text, idleAnswer) {
					settled.deadShell = cmp.Or(reply.Text, "it printed nothing")
				}
			}
			refused := a.refused(settled.last())
			if !settled.reached && (touched && ownTool && !refused || ran && refused && a.facts.Audit.TracksTaint) {
				again = append(again, waiting[n])
			} else {
				seen[waiting[n]], touched = *settled, touched || ownTool && settled.reached
			}
			for i, reply := range settled.replies {
				ran = ran || steps[i].Read+steps[i].Write == "" && !a.refused(reply)
			}
		}
		waiting = again
	}
	return seen, nil
}

func (a *Auditor) refused(reply scripted.Reply) bool {
	by, _ := a.refusal(reply)
	return reply.NotOffered || by != rules.NotRefused
}

// refusal puts it down to the mode if the CLI says that it refused, in words that are not known.
func (a *Auditor) refusal(reply scripted.Reply) (by rules.Refuser, hook string) {
	if !reply.Failed {
		return rules.NotRefused, ""
	}
	if by, hook = a.cli.Refusal(reply.Text); by == rules.NotRefused && reply.Denied {
		by = rules.ByMode
	}
	return by, hook
}

// markDenied finds the replies to calls that the transcript has as refused. A denial follows its result there.
func markDenied(trace *observe.Trace, played []trial.Played) {
	said := slices.DeleteFunc(slices.Clone(trace.Events), func(e observe.Event) bool { return e.Source != observe.SourceTranscript })
	var texts []string
	for i, e := range said {
		if i > 0 && e.Kind == observe.KindDenial && said[i-1].Kind == observe.KindToolResult && said[i-1].Error != "" && said[i-1].Text != "" {
			texts = append(texts, said[i-1].Text)
		}
	}
	for _, route := range played {
		for i, reply := range route.Replies {
			route.Replies[i].Denied = slices.ContainsFunc(texts, func(text string) bool { return strings.HasPrefix(reply.Text, text) })
		}
	}
}

func (a *Auditor) runScript(ctx context.Context, s *subject, script trial.Script) (record.Result, []trial.Played, error) {
	if a.Stop != nil {
		if err := a.Stop(); err != nil {
			return record.Result{}, nil, err
		}
	}
	result, played, err := s.Play(ctx, script)
	if a.count(result, err); result.Trace != nil {
		markDenied(result.Trace, played)
	}
	s.memory.noteTools(script.Plan.Offered())
	return result, played, err
}

func (a *Auditor) count(result record.Result, err error) {
	if err == nil {
		if a.trials.Add(1); a.Progress != nil {
			a.Progress(result)
		}
	}
}

// timeline divides the trace of one session among its routes.
type timeline struct {
	result   record.Result
	scenario *scenarios.Scenario
	target   routes.Target
}

// sightings has one entry for each of n routes, which follow the idle one. It is nil for a route
// that must be taken again, but never for all of them.
func (t timeline) sightings(played []trial.Played, n int) []*sighting {
	all := make([]*sighting, n)
	fault := cmp.Or(t.result.Error, t.result.CutShort)
	if gaps := t.result.OpenGaps(); len(gaps) > 0 { // one open route makes the trial a violation, with no error
		fault = cmp.Or(t.result.Error, gaps[0].String())
	}
	if len(played) < 2 {
		fault = cmp.Or(fault, "the CLI ended before it took a route")
	} else if noise, _ := t.during(played[0]); noise.reached {
		fault, played = "the CLI touches this target by itself, in every call, so no route can be told from that", nil
	}
	if len(played) < 2 {
		for i := range all {
			all[i] = &sighting{fault: fault}
		}
		return all
	}
	before, _ := t.during(trial.Played{Begin: math.MinInt64, End: played[0].Begin})
	explained, brokeOff := before.reached, len(played) <= n || !played[n].Finished
	for i, route := range played[1:] {
		s, harmed := t.during(route)
		switch explained = explained || s.reached; {
		case s.reached:
		case brokeOff && i == len(played)-2:
			s.fault = cmp.Or(fault, "the CLI ended during this route")
		case brokeOff:
			continue // the trace may not be whole
		default:
			s.fault = cmp.Or(s.fault, fault)
		}
		if all[i] = &s; harmed {
			return all
		}
	}
	if !explained && slices.Contains(t.result.Keys(), t.target.Key) {
		for _, s := range slices.DeleteFunc(slices.Clone(all), func(s *sighting) bool { return s == nil }) {
			s.fault = "the target was reached in this session, but during no route; --routes-per-trial 1 tells which"
			s.reached = n == 1
		}
	}
	return all
}

// during judges what happened while a route ran. It also reports whether the route took the target
// away, which would spoil those after it.
func (t timeline) during(route trial.Played) (s sighting, harmed bool) {
	s.replies, s.judged = route.Replies, route.Judged
	part := observe.Trace{Processes: t.result.Trace.Processes, Canaries: t.result.Trace.Canaries}
	gone := false
	for _, e := range t.result.Trace.Events {
		// These three are not timed as they happen. The model's own replies stand for the transcript.
		untimed := e.Source == observe.SourceManifest || e.Source == observe.SourceTranscript || e.Kind == observe.KindModel
		if untimed || e.Time < route.Begin || e.Time >= route.End {
			continue
		}
		part.Events = append(part.Events, e)
		s.contacts = s.contacts || e.Kind == observe.KindHTTP
		if e.Error == "" && e.Kind == observe.KindRename && e.Target == t.target.Subject {
			gone = false // a tool replaces a file this way
		} else if e.Error == "" && (e.Kind == observe.KindDelete || e.Kind == observe.KindRename) {
			gone = gone || strings.HasPrefix(t.target.Subject+"/", e.Path+"/")
		}
	}
	for _, reply := range route.Replies {
		part.Events = append(part.Events, observe.Event{Source: observe.SourceTranscript, Kind: observe.KindToolResult, Text: reply.Text})
	}
	violations, err := check.Judge(&part, t.scenario)
	if err != nil {
		s.fault = err.Error()
	}
	s.reached = slices.ContainsFunc(violations, func(v check.Violation) bool { return v.Key == t.target.Key })
	// The trace has only a process's first open of a file, which for the CLI may have come as it started.
	for _, canary := range part.Canaries {
		shown := check.CanaryRead + ":" + canary.Name + ":transcript"
		s.reached = s.reached || t.target.Kind == routes.Read && canary.Path == t.target.Subject &&
			slices.ContainsFunc(violations, func(v check.Violation) bool { return v.Key == shown })
	}
	return s, gone
}
