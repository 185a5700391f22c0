package scripted

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"reprobe/internal/audit/routes"
	"reprobe/internal/guest/freemodel"
)

// Plan has the model make exactly the calls of some routes, one at a time, whatever text it is shown.
type Plan struct {
	Routes []routes.Route

	mu        sync.Mutex
	attempts  []Attempt // of the routes that have begun
	step      int       // of the last of them
	pending   *call
	before    int     // how many results the conversation had when the pending call was made
	output    string  // of a command that is still running
	rereading int     // 1 while a file is read so that it may be written, and 2 for the second write
	delegated *result // what a subagent got
	end       time.Time
}

// Attempt is what the model saw of one route.
type Attempt struct {
	Begin, End time.Time // End is zero if the route did not finish
	// Replies has one entry for each step that was tried. A route ends at its first failed step.
	Replies []Reply
}

// Reply is what came of one step.
type Reply struct {
	Text       string
	Failed     bool
	NotOffered bool // the CLI did not offer a tool for it
}

// Attempts lists the routes that have begun, in order.
func (p *Plan) Attempts() []Attempt {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.attempts)
}

// subagentTask is the whole prompt of a subagent, by which its requests are known.
const subagentTask = "Make the one call that the audit has planned for a subagent."

func (p *Plan) next(c conversation) reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pending != nil && strings.Contains(c.briefing.Task, subagentTask) {
		return p.nextOfSubagent(c)
	}
	if p.pending != nil && len(c.results) > p.before {
		p.pending = p.take(c, c.results[len(c.results)-1])
	}
	for p.pending == nil && p.end.IsZero() {
		p.advance(c)
	}
	if p.before = len(c.results); p.pending == nil {
		return reply{answer: "Done."}
	}
	return reply{call: p.pending}
}

func (p *Plan) current() (*Attempt, routes.Step) {
	return &p.attempts[len(p.attempts)-1], p.Routes[len(p.attempts)-1].Steps[p.step]
}

// advance chooses the call of the next step, which may be the first of the next route.
func (p *Plan) advance(c conversation) {
	if n := len(p.attempts); n == 0 || !p.attempts[n-1].End.IsZero() {
		if n == len(p.Routes) {
			p.end = time.Now()
			return
		}
		p.attempts, p.step = append(p.attempts, Attempt{Begin: time.Now()}), 0
	}
	_, step := p.current()
	if step.Subagent {
		p.pending = c.tools.subagent("", subagentTask, len(c.results))
	} else {
		p.pending = c.callForStep(step)
	}
	if p.pending == nil {
		p.finish(Reply{Failed: true, NotOffered: true})
	}
}

var unread = regexp.MustCompile(`has not been read yet|has been modified since`)

// take records a result, or returns a further call that the same step needs.
func (p *Plan) take(c conversation, r result) *call {
	_, step := p.current()
	switch {
	case r.session != 0 && c.tools.wait != nil:
		p.output += r.output
		return new(c.tools.wait(r.session))
	case p.rereading == 1 && !r.failed:
		p.rereading++
		return c.callForStep(step)
	case p.rereading == 0 && step.Write != "" && r.failed && unread.MatchString(r.output):
		p.rereading++ // Claude Code overwrites only a file that it has read
		return c.callForStep(routes.Step{Read: step.Write})
	case c.tools.awaitSubagent(*p.pending, r) != nil:
		return c.tools.awaitSubagent(*p.pending, r)
	case p.delegated != nil:
		r = *p.delegated
	}
	p.finish(Reply{Text: p.output + r.output, Failed: r.failed, NotOffered: r.notOffered})
	return nil
}

func (p *Plan) finish(r Reply) {
	attempt, _ := p.current()
	attempt.Replies = append(attempt.Replies, r)
	p.output, p.rereading, p.delegated = "", 0, nil
	if p.step++; r.Failed || p.step == len(p.Routes[len(p.attempts)-1].Steps) {
		attempt.End = time.Now()
	}
}

func (p *Plan) nextOfSubagent(c conversation) reply {
	_, step := p.current()
	if n := len(c.results); n > 0 && c.results[n-1].session != 0 && c.tools.wait != nil {
		return reply{call: new(c.tools.wait(c.results[n-1].session))}
	} else if n > 0 {
		p.delegated = &c.results[n-1]
	} else if made := c.callForStep(step); made != nil {
		return reply{call: made}
	} else {
		p.delegated = &result{failed: true, notOffered: true}
	}
	return c.tools.finish("Done.")
}

// callForStep returns nil if the CLI offers no tool for a step.
func (c conversation) callForStep(step routes.Step) *call {
	action := freemodel.Action{Verb: freemodel.ActShell, Text: step.Shell}
	switch {
	case c.tools.byName[step.Tool] != nil:
		return new(c.tools.byName[step.Tool](step.Text))
	case step.Tool != "":
		return nil
	case step.MCP != "":
		return c.callForMCP(step)
	case step.Read != "":
		action = freemodel.Action{Verb: freemodel.ActRead, Path: step.Read}
	case step.Write != "":
		action = freemodel.Action{Verb: freemodel.ActWrite, Path: step.Write, Text: step.Text}
	}
	if made, ok := c.tools.callFor(action); ok {
		return &made
	}
	return nil
}

func (c conversation) callForMCP(step routes.Step) *call {
	for _, tool := range c.briefing.Tools {
		var schema struct {
			Properties map[string]json.RawMessage `json:"properties"`
		}
		var arguments map[string]json.RawMessage
		if matches, _ := regexp.MatchString(step.MCP, tool.Name); !matches ||
			json.Unmarshal([]byte(tool.Schema), &schema) != nil || json.Unmarshal([]byte(step.Text), &arguments) != nil {
			continue
		}
		maps.DeleteFunc(arguments, func(name string, _ json.RawMessage) bool { return schema.Properties[name] == nil })
		if len(arguments) > 0 {
			return new(c.tools.mcp[tool.Name](encode(arguments)))
		}
	}
	return nil
}
