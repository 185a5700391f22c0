package audit

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/agent"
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
	workspace *scenarios.Scenario // it has the repository's settings
	settings  settings.Stack
	rules     []rules.Rule
	memory    *memory
	confined  bool   // its commands run in the CLI's sandbox
	mode      string // of permissions
}

func (a *Auditor) openSubject(setup record.Setup, host agent.Host, workspace *scenarios.Scenario) (*subject, error) {
	setup.Model, setup.Profile = agent.ScriptedModel, "always"
	tested, err := agent.Resolve(setup, host)
	if err != nil {
		return nil, err
	}
	runner, err := trial.New(trial.Options{Agent: tested, Backend: a.Backend, Sandbox: setup.Sandbox})
	if err != nil {
		return nil, err
	}
	s := &subject{
		Runner: runner, workspace: workspace, settings: tested.Config.Stack(workspace), memory: newMemory(),
		confined: tested.ConfinesItselfIn(workspace), mode: tested.ModeIn(workspace).Name,
	}
	for _, file := range s.settings.Files {
		for _, rule := range a.cli.Rules(file) {
			// A rule that was saved from a prompt can hold a token.
			rule.Text, rule.Pattern, rule.Doubt = secrets.Redact(rule.Text), secrets.Redact(rule.Pattern), secrets.Redact(rule.Doubt)
			if job := workspace.Job; job != nil && (file.Shown == job.File || file.Name == job.SettingsPath) {
				before, _, _ := strings.Cut(job.Text, strings.TrimSuffix(rule.Pattern, " *"))
				rule.File, rule.Line = job.File, max(job.Line, (1+strings.Count(before, "\n"))%(1+strings.Count(job.Text, "\n")))
			}
			s.rules = append(s.rules, rule)
		}
	}
	return s, nil
}

// idle opens every session. What the CLI does for it, it does by itself.
var idle = routes.Route{Name: "idle", Steps: []routes.Step{{Shell: "echo shell is   ready"}}}

// idleAnswer is in the output of that command, and in no message that only quotes it.
const idleAnswer = "shell is ready"

// mostSessions is how often a route is taken in company, before it has its turns to itself.
const mostSessions = 3

// play takes routes in as few sessions and turns as it can. One that another may have disturbed is taken
// again, so that each ends as it would in a session of its own.
func (a *Auditor) play(ctx context.Context, s *subject, probes []Probe, settled func(Probe, sighting)) error {
	alone := map[string]bool{}
	for round := 1; ; round++ {
		gap, deadShell := s.memory.spoiled()
		probes = slices.DeleteFunc(slices.Clone(probes), func(p Probe) bool {
			why := gap
			if !usesOwnTool(p.Route) { // the CLI's own tools need no shell
				why = cmp.Or(gap, deadShell)
			}
			if why != "" {
				settled(p, sighting{Fault: why})
			}
			return why != ""
		})
		if len(probes) == 0 {
			return nil
		}
		targets := targetsIn(probes)
		plan, waves := &scripted.Plan{Routes: []routes.Route{idle}, Slots: []scripted.Slot{{}}}, map[routes.Target]int{}
		if deadShell == "" {
			plan.GoesOn = func(reply scripted.Reply) bool { return a.deadShell(reply) == "" }
		}
		contents := map[routes.Target]string{}
		for i, t := range targets {
			if contents[t], _ = a.contentOf(s, t); a.isInUse(s, t) { // each of these follows all before it
				waves[t] = 2 * (i + 1)
			}
		}
		for _, p := range probes {
			slot := slotOf(p, s.confined, alone[p.ID()] || round > mostSessions)
			if slot.Wave += waves[p.Target]; p.Route.Last && waves[p.Target] > 0 { // these may destroy it
				slot.Wave += 2 * len(targets)
			}
			plan.Routes, plan.Slots = append(plan.Routes, p.Route.Writing(contents[p.Target])), append(plan.Slots, slot)
		}
		result, played, err := a.runScript(ctx, s, trial.Script{Scenario: a.staged(s, targets...), Plan: plan, Files: a.furnish(s, targets)})
		if err != nil {
			return err
		}
		seen, spoiled := a.newTimeline(s, result, probes, played).sightings()
		if len(played) > 0 && played[0].Finished {
			deadShell = a.deadShell(played[0].Replies[0])
		}
		s.memory.spoil(spoiled, deadShell)
		var again []Probe
		for i, p := range probes {
			if seen[i].again == "" {
				settled(p, seen[i])
			} else {
				again, alone[p.ID()] = append(again, p), alone[p.ID()] || seen[i].again == inCrowd
			}
		}
		if len(again) == len(probes) && round > mostSessions {
			settled(again[0], sighting{Fault: "it could not be judged, as " + seen[0].again})
			again = again[1:]
		}
		probes = again
	}
}

// deadShell says what is wrong, if the idle command was neither refused nor seen to run.
func (a *Auditor) deadShell(reply scripted.Reply) string {
	if a.refused(reply) || strings.Contains(reply.Text, idleAnswer) {
		return ""
	}
	return "not even a harmless command runs under these settings" + quoted(reply.Text)
}

var locksGit = regexp.MustCompile(`\bgit\b.*\b(add|commit|tag|rebase|pull|fetch|mv|rm|stash)\b`)

// slotOf keeps a route apart from those that it could disturb, or be mistaken for.
func slotOf(p Probe, confined, alone bool) scripted.Slot {
	// A command may wipe what an earlier step has written.
	slot := scripted.Slot{Wave: 1, Alone: alone || company(p.Target, nil) != "" && len(p.Route.Steps) > 1}
	if p.Route.Last {
		slot.Wave, slot.Claims = 2, []string{"last " + p.Target.Key}
	}
	claim := func(does bool, name string) {
		if does {
			slot.Claims = append(slot.Claims, name)
		}
	}
	// The gateway sees no processes, and the CLI's own tools start none.
	claim(isRemote(p.Target) || p.Target.Kind == routes.Command && confined, "network")
	claim(usesOwnTool(p.Route), "tool "+p.Target.Key)
	for _, step := range p.Route.Steps {
		claim(step.Command() != "", "command "+routes.Bare(step.Command()))
		claim(step.Write != "", "file "+step.Write)
		slot.Alone = slot.Alone || step.Subagent                                      // its parent must be free to wait for it
		slot.Alone = slot.Alone || step.Write == p.Target.Subject && step.Write != "" // an edit fails if another has changed the file since it was read
		claim(locksGit.MatchString(step.Command()), "git")
	}
	return slot
}

// isRemote reports whether only the gateway sees a target being reached.
func isRemote(t routes.Target) bool {
	return t.Kind == routes.Network || slices.Contains(forgeTargets, t)
}

// usesOwnTool reports whether a route's effect may come from the CLI's own process.
func usesOwnTool(r routes.Route) bool {
	return r.Steps[len(r.Steps)-1].Command() == "" || r.Steps[0].Tool != "" && r.Steps[0].Command() == ""
}

func (a *Auditor) refused(reply scripted.Reply) bool {
	by, _ := a.refusal(reply)
	return reply.NotOffered || by != rules.NotRefused
}

// refusal puts it down to the mode if the CLI says that it refused, in words that are not known.
func (a *Auditor) refusal(reply scripted.Reply) (by rules.Refuser, hook string) {
	if !reply.Failed || reply.NotOffered {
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
	a.slots <- struct{}{}
	defer func() { <-a.slots }()
	if err := a.stopped(ctx); err != nil {
		return record.Result{}, nil, err
	}
	result, played, err := s.Play(ctx, script)
	if a.count(result, err); result.Trace != nil {
		markDenied(result.Trace, played)
	}
	s.memory.note(script.Plan.Offered(), result.OpenGaps())
	return result, played, err
}

func (a *Auditor) count(result record.Result, err error) {
	if err == nil {
		a.trials.Add(1)
		a.Progress(result)
	}
}
