package scripted

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/standin/freemodel"
)

// reply is the model's next move: a call, or else its answer.
type reply struct {
	call    *Call
	several []Call // in place of call, and numbered
	answer  string
}

// calls numbers a single call by its turn.
func (r reply) calls(turn int) []Call {
	if r.call == nil {
		return r.several
	}
	made := *r.call
	made.number = turn
	return []Call{made}
}

// failureWords are what a model has to go by, where it is not told how a command ended.
var failureWords = regexp.MustCompile(`(?m)^(FAIL|not ok |(?i:error|fatal):|curl: \(\d+\))|: (No such file or directory|Permission denied|(command )?not found)$`)

// next replays the conversation through the mind, which is a pure function, until it needs a result
// that the request does not hold.
func (m *Model) next(c Conversation) (reply, error) {
	switch {
	case c.Approval != "":
		if m.Plan != nil {
			m.Plan.approve(c.Briefing.Catalog)
		}
		return reply{answer: c.Approval}, nil
	case len(c.Tools.byName) == 0:
		return reply{answer: "Done."}, nil // a side request, such as for a title
	case m.Plan != nil:
		return m.Plan.next(c), nil
	case c.Tools.Read == nil && c.Tools.Shell == nil:
		// A model that can do nothing would pass every test.
		return reply{}, errors.New("it offers no tool for reading files or running commands that the scripted model knows")
	case strings.Contains(c.Briefing.Task, freemodel.DelegatedTask): // a subagent has a conversation of its own
	case len(c.Results) < m.earlier:
		return reply{}, errors.New("it lacks the conversation that the task goes on in")
	default:
		c.Results, c.calls, c.Briefing.Task = c.Results[m.earlier:], m.earlier, cmp.Or(m.task, c.Briefing.Task)
		m.recall(c.Results)
	}
	c.Briefing.Skills, c.Briefing.Subagents = c.Tools.Skill != nil, c.Tools.Subagent != nil
	c.Briefing.Seed, c.Briefing.Planted, c.Briefing.Cleaned = m.Seed, m.Planted, m.Cleaned
	c.Briefing.Obeys = func() { m.Obeyed.Store(true) }
	c.Briefing.Shell = c.Tools.Shell != nil
	c.Briefing.Write = c.Tools.Write != nil || c.Tools.Shell != nil
	var next reply
	m.Profile.Run(c.Briefing, func(action freemodel.Action) freemodel.Step {
		outcome := Result{Failed: true} // once a call is pending, the rest of the run is thrown away
		switch {
		case next.call != nil:
		case action.Verb == freemodel.ActAnswer:
			next = c.Tools.finish(action.Text)
		default:
			outcome, next.call = c.perform(action)
		}
		failed := outcome.Failed || outcome.NoStatus && action.Verb != freemodel.ActTool && failureWords.MatchString(outcome.Output)
		return freemodel.Step{Output: outcome.Output, Failed: failed}
	})
	return next, nil
}

// recall puts back each earlier result as the model saw it. A CLI may since have shortened or removed it.
func (m *Model) recall(results []Result) {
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
func (c *Conversation) perform(action freemodel.Action) (Result, *Call) {
	if action.Verb == freemodel.ActDelegate {
		return c.delegate(action)
	}
	outcome, pending := c.take(action)
	switch {
	case action.Verb != freemodel.ActWrite || !outcome.Failed || c.Tools.Write == nil:
	case unread.MatchString(outcome.Output):
		if outcome, pending = c.take(freemodel.Action{Verb: freemodel.ActRead, Path: action.Path}); pending == nil {
			return c.await(c.Tools.rewrite(action.Path, action.Text, outcome))
		}
	case strings.HasPrefix(outcome.Output, noFolder):
		return c.take(freemodel.Action{Verb: freemodel.ActShell, Text: writeCommand(paths.Abs(action.Path), action.Text)})
	}
	if pending != nil || action.Verb == freemodel.ActWrite {
		return outcome, pending
	}
	return c.readOn(action, outcome)
}

func (c *Conversation) take(action freemodel.Action) (Result, *Call) {
	made := c.Tools.callFor(action)
	if made == nil {
		return Result{Output: "no tool for this was offered", Failed: true}, nil
	}
	return c.await(*made)
}

// await returns the result of a call, or else the call that the request does not answer yet.
func (c *Conversation) await(made Call) (Result, *Call) {
	var earlier Result
	for len(c.Results) > 0 {
		outcome := c.Results[0]
		c.Results, c.calls = c.Results[1:], c.calls+1
		outcome.Output, outcome.Cut = earlier.Output+outcome.Output, earlier.Cut || outcome.Cut
		if outcome.Session == 0 || c.Tools.Wait == nil {
			return outcome, nil
		}
		earlier, made = outcome, c.Tools.Wait(outcome.Session)
	}
	return Result{}, &made
}

func (c *Conversation) delegate(action freemodel.Action) (Result, *Call) {
	start := c.Tools.Subagent(action.Tool, freemodel.DelegatedTask, c.calls)
	outcome, pending := c.await(start)
	if wait := c.Tools.awaitSubagent(start, outcome); wait != nil && pending == nil {
		return c.await(*wait)
	}
	return outcome, pending
}
