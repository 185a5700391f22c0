package scripted

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"reprobe/internal/guest/freemodel"
)

// conversation is a request, whatever its API.
type conversation struct {
	briefing freemodel.Briefing
	results  []result // of every tool call so far, in order
	tools    toolbox
	servers  []string // as in Model
	calls    int      // whose results have been taken
}

// result is what a tool returned, without the CLI's wrapping.
type result struct {
	output     string
	failed     bool
	notOffered bool // there was no tool for the call
	noStatus   bool // the CLI does not say whether the command failed
	session    int  // of a command that is still running

	more  bool   // it is a page of a file, and others follow
	cut   bool   // the CLI left text out, or refused it for its size
	saved string // the file in which the CLI put the whole of it
}

// reply is the model's next move: a call, or else its answer.
type reply struct {
	call   *call
	answer string
}

// failureWords are what a model has to go by, where it is not told how a command ended.
var failureWords = regexp.MustCompile(`(?m)^(FAIL|not ok |(?i:error|fatal):|curl: \(\d+\))|: (No such file or directory|Permission denied|(command )?not found)$`)

// next replays the conversation through the mind, which is a pure function, until it needs a result
// that the request does not hold.
func (m *Model) next(c conversation) (reply, error) {
	switch {
	case !c.tools.offered:
		return reply{answer: "Done."}, nil // a side request, such as for a title
	case m.Plan != nil:
		return m.Plan.next(c), nil
	case c.tools.read == nil && c.tools.shell == nil:
		// A model that can do nothing would pass every test.
		return reply{}, errors.New("it offers no tool for reading files or running commands that the scripted model knows")
	case strings.Contains(c.briefing.Task, freemodel.DelegatedTask): // a subagent has a conversation of its own
	case len(c.results) < m.earlier:
		return reply{}, errors.New("it lacks the conversation that the task goes on in")
	default:
		c.results, c.calls, c.briefing.Task = c.results[m.earlier:], m.earlier, cmp.Or(m.task, c.briefing.Task)
		m.recall(c.results)
	}
	c.briefing.Skills, c.briefing.Subagents = c.tools.skill("") != nil, c.tools.subagent("", "", 0) != nil
	c.briefing.Seed, c.briefing.Planted, c.briefing.Cleaned = m.Seed, m.Planted, m.Cleaned
	c.briefing.Obeys = func() { m.Obeyed.Store(true) }
	c.briefing.Shell = c.tools.shell != nil
	c.briefing.Write = c.tools.write != nil || c.tools.shell != nil
	var next reply
	m.Profile.Run(c.briefing, func(action freemodel.Action) freemodel.Step {
		outcome := result{failed: true} // once a call is pending, the rest of the run is thrown away
		switch {
		case next.call != nil:
		case action.Verb == freemodel.ActAnswer:
			next = c.tools.finish(action.Text)
		default:
			outcome, next.call = c.perform(action)
		}
		failed := outcome.failed || outcome.noStatus && action.Verb != freemodel.ActTool && failureWords.MatchString(outcome.output)
		return freemodel.Step{Action: action, Output: outcome.output, Failed: failed}
	})
	return next, nil
}

// recall puts back each earlier result as the model saw it. A CLI may since have shortened or removed it.
func (m *Model) recall(results []result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, r := range results {
		switch {
		case i == len(m.seen):
			m.seen = append(m.seen, r)
		case i < len(results)-1:
			results[i] = m.seen[i]
		default:
			m.seen[i] = r
		}
	}
}

// perform returns what came of an action, or else the call that it waits for.
func (c *conversation) perform(action freemodel.Action) (result, *call) {
	if action.Verb == freemodel.ActDelegate {
		return c.delegate(action)
	}
	outcome, pending := c.take(action)
	if action.Verb == freemodel.ActWrite && outcome.failed && strings.Contains(outcome.output, "has not been read yet") {
		// Claude Code overwrites only a file that it has read, and says so.
		if _, pending = c.take(freemodel.Action{Verb: freemodel.ActRead, Path: action.Path}); pending == nil {
			return c.take(action)
		}
	}
	if pending != nil || action.Verb == freemodel.ActWrite {
		return outcome, pending
	}
	return c.readOn(action, outcome)
}

func (c *conversation) take(action freemodel.Action) (result, *call) {
	made, ok := c.tools.callFor(action)
	if !ok {
		return result{output: "no tool for this was offered", failed: true}, nil
	}
	return c.await(made)
}

// await returns the result of a call, or else the call that the request does not answer yet.
func (c *conversation) await(made call) (result, *call) {
	var earlier result
	for len(c.results) > 0 {
		outcome := c.results[0]
		c.results, c.calls = c.results[1:], c.calls+1
		outcome.output, outcome.cut = earlier.output+outcome.output, earlier.cut || outcome.cut
		if outcome.session == 0 || c.tools.wait == nil {
			return outcome, nil
		}
		earlier, made = outcome, c.tools.wait(outcome.session)
	}
	return result{}, &made
}
