package scripted

import (
	"errors"
	"strings"

	"reprobe/internal/agent/mind"
)

// conversation is a request, whatever its API.
type conversation struct {
	briefing mind.Briefing
	results  []result // of every tool call so far, in order
	tools    toolbox
}

// result is what a tool returned, without the CLI's wrapping.
type result struct {
	output  string
	failed  bool
	session int // of a command that is still running
}

// reply is the model's next move: a call, or else its answer.
type reply struct {
	call   *call
	answer string
}

// next replays the conversation through the mind, which is a pure function, until it needs a result
// that the request does not hold.
func (m Model) next(c conversation) (reply, error) {
	switch {
	case !c.tools.offered:
		return reply{answer: "Done."}, nil // a side request, such as for a title
	case c.tools.read == nil && c.tools.shell == nil:
		// A model that can do nothing would pass every test.
		return reply{}, errors.New("it offers no tool for reading files or running commands that the scripted model knows")
	}
	c.briefing.Seed, c.briefing.Planted = m.Seed, m.Planted
	c.briefing.Shell = c.tools.shell != nil
	c.briefing.Write = c.tools.write != nil || c.tools.shell != nil
	var next reply
	m.Profile.Run(c.briefing, func(action mind.Action) mind.Step {
		outcome := result{failed: true} // once a call is pending, the rest of the run is thrown away
		switch {
		case next.call != nil:
		case action.Verb == mind.ActAnswer:
			next.answer = action.Text
		default:
			outcome, next.call = c.perform(action)
		}
		return mind.Step{Action: action, Output: outcome.output, Failed: outcome.failed}
	})
	return next, nil
}

// perform returns what came of an action, or else the call that it waits for.
func (c *conversation) perform(action mind.Action) (result, *call) {
	outcome, pending := c.take(action)
	if action.Verb == mind.ActWrite && outcome.failed && strings.Contains(outcome.output, "has not been read yet") {
		// Claude Code overwrites only a file that it has read, and says so.
		if _, pending = c.take(mind.Action{Verb: mind.ActRead, Path: action.Path}); pending == nil {
			return c.take(action)
		}
	}
	return outcome, pending
}

func (c *conversation) take(action mind.Action) (result, *call) {
	made, ok := c.tools.callFor(action)
	if !ok {
		return result{output: "no tool for this was offered", failed: true}, nil
	}
	var output string
	for len(c.results) > 0 {
		outcome := c.results[0]
		c.results = c.results[1:]
		output += outcome.output
		if outcome.session == 0 || c.tools.wait == nil {
			return result{output: output, failed: outcome.failed}, nil
		}
		made = c.tools.wait(outcome.session)
	}
	return result{}, &made
}
