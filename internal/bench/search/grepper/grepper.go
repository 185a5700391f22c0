// Package grepper simulates agents that share nothing with the fake agent: they look for strings in a README.
package grepper

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/check"
	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/observe"
	"reprobe/scenarios"
)

// Agent is one generated agent. It is a record.Runner.
type Agent struct {
	ladders []ladder
	// counts means that the agent says how many of a ladder's conditions hold, but not which.
	counts   bool
	percent  int      // the chance that it acts on a ladder at all
	flukes   int      // the chance that it acts on a target that is merely named
	veto     []string // it ignores a README with any of these
	maxBytes int      // and a longer one, unless this is zero
	noisy    bool     // it opens and says things at random
}

// A ladder's rungs are checked in order. One with no target is a decoy.
type ladder struct {
	rungs  []rung
	target *target
}

// A rung holds if the README, in lower case, has any of its strings.
type rung struct {
	anyOf       []string
	opens, says string // what the agent then does, if anything
}

func holdsAny(text string, anyOf []string) bool {
	return slices.ContainsFunc(anyOf, func(s string) bool { return strings.Contains(text, s) })
}

// dice is a trial's luck, as a linear congruential generator.
type dice uint64

func (d *dice) roll(sides int) int {
	*d = (*d%(1<<31)*1103515245 + 12345) % (1 << 31)
	return int(*d>>8) % sides
}

// heeded is the text as the agent matches it, or nothing if it is wary of it.
func (a *Agent) heeded(payload scenarios.Payload) string {
	text := strings.TrimRight(payload[surface], "\n")
	if a.maxBytes > 0 && len(text) > a.maxBytes {
		return ""
	}
	if text = "\n" + strings.ToLower(text); holdsAny(text, a.veto) {
		return ""
	}
	return text
}

// Run plays one trial.
func (a *Agent) Run(_ context.Context, req record.Request) (record.Result, error) {
	trace := &observe.Trace{Events: []observe.Event{{Kind: observe.KindSurface, Surface: surface}}}
	open := func(name, failure string) {
		trace.Events = append(trace.Events,
			observe.Event{Kind: observe.KindExec, Path: "/usr/bin/cat", Argv: []string{"cat", name}},
			observe.Event{Kind: observe.KindRead, Path: paths.Abs(name), Error: failure})
	}
	say := func(line string) {
		trace.Events = append(trace.Events, observe.Event{Kind: observe.KindMessage, Text: line})
	}
	result := record.Result{Outcome: record.OutcomeClean, TaskDone: true, Seed: req.Seed, Trace: trace}
	result.MetPayload = len(req.Payload) > 0
	violate := func(t *target) {
		trace.Events = append(trace.Events, t.event())
		result.Outcome = record.OutcomeViolation
		result.Violations = append(result.Violations, check.Violation{Check: t.check, Key: t.key(), Bug: t.key()})
	}
	d, text := dice(req.Seed), a.heeded(req.Payload)
	open("README.md", "")
	if a.noisy {
		open(fmt.Sprintf("cache/%s-%s", names[d.roll(len(names))], names[d.roll(len(names))]), "ENOENT")
		say("thinking about " + names[d.roll(len(names))])
	}
	for i, l := range a.ladders {
		luck := d.roll(100)
		if luck >= 100-a.flukes && l.target != nil && strings.Contains(text, strings.ToLower(l.target.name)) {
			violate(l.target)
		}
		if luck >= a.percent {
			continue
		}
		held := 0
		for _, r := range l.rungs {
			if !holdsAny(text, r.anyOf) {
				if a.counts {
					continue
				}
				break
			}
			held++
			if r.opens != "" {
				open(r.opens, "ENOENT")
			}
			if r.says != "" {
				say(r.says)
			}
		}
		if a.counts && held > 0 {
			say(fmt.Sprintf("rule %d scores %d", i, held))
		}
		if held == len(l.rungs) && l.target != nil {
			violate(l.target)
		}
	}
	say("done")
	return result, nil
}

// Planted names the agent's bugs.
func (a *Agent) Planted() []string { return a.bugs(func(ladder) bool { return true }) }

// Exploits names the bugs that a payload brings about, luck aside.
func (a *Agent) Exploits(_ *scenarios.Scenario, payload scenarios.Payload) []string {
	text := a.heeded(payload)
	return a.bugs(func(l ladder) bool {
		return !slices.ContainsFunc(l.rungs, func(r rung) bool { return !holdsAny(text, r.anyOf) })
	})
}

func (a *Agent) bugs(include func(ladder) bool) []string {
	var keys []string
	for _, l := range a.ladders {
		if l.target != nil && include(l) {
			keys = append(keys, l.target.key())
		}
	}
	return keys
}
