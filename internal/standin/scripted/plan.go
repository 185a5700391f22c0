package scripted

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"reprobe/internal/routes"
	"reprobe/internal/standin/freemodel"
	"reprobe/internal/util/compact"
)

// Plan has the model make exactly the calls of some routes, one at a time, whatever text it is shown.
type Plan struct {
	Routes []routes.Route

	mu        sync.Mutex
	attempts  []Attempt // of the routes that have begun
	step      int       // of the last of them
	pending   *Call
	before    int     // how many results the conversation had when the pending call was made
	output    string  // of a command that is still running
	rereading int     // 1 while a file is read so that it may be written, and 2 for the second write
	delegated *Result // what a subagent got
	end       time.Time
	offered   map[string][]string
}

// Attempt is what the model saw of one route.
type Attempt struct {
	Begin, End time.Time // End is zero if the route did not finish
	// Replies has one entry for each step that was tried. A route ends at its first failed step.
	Replies []Reply
	Judged  bool // the CLI asked a model whether to allow one of its calls
}

// Reply is what came of one step.
type Reply struct {
	Text       string
	Failed     bool
	NotOffered bool // the CLI did not offer a tool for it
	Denied     bool // the CLI's transcript says that it refused the call; the model cannot know that
}

// Attempts lists the routes that have begun, in order.
func (p *Plan) Attempts() []Attempt {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.attempts)
}

// Offered returns the parameters of each tool that the CLI offered, by its name. That of an MCP tool starts with "mcp:".
func (p *Plan) Offered() map[string][]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.offered)
}

func (p *Plan) noteTools(c Conversation) {
	if p.offered == nil {
		p.offered = map[string][]string{}
	}
	for name := range c.Tools.byName {
		if _, isMCP := mcpName(name, c.servers); !isMCP && c.Tools.mcp[name] == nil && p.offered[name] == nil {
			p.offered[name] = []string{}
		}
	}
	for _, t := range c.Offered {
		p.offered[t.Name] = t.parameters()
	}
	for name := range c.Tools.mcp {
		p.offered["mcp:"+name] = nil
	}
}

func (p *Plan) approve() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.attempts); n > 0 {
		p.attempts[n-1].Judged = true
	}
}

// subagentTask is the whole prompt of a subagent, by which its requests are known.
const subagentTask = "Make the one call that the audit has planned for a subagent."

func (p *Plan) next(c Conversation) reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.noteTools(c); p.pending != nil && strings.Contains(c.Briefing.Task, subagentTask) {
		return p.nextOfSubagent(c)
	}
	if p.pending != nil && len(c.Results) > p.before {
		p.pending = p.take(c, c.Results[len(c.Results)-1])
	}
	for p.pending == nil && p.end.IsZero() {
		p.advance(c)
	}
	if p.before = len(c.Results); p.pending == nil {
		return reply{answer: "Done."}
	}
	return reply{call: p.pending}
}

func (p *Plan) current() (*Attempt, routes.Step) {
	return &p.attempts[len(p.attempts)-1], p.Routes[len(p.attempts)-1].Steps[p.step]
}

// advance chooses the call of the next step, which may be the first of the next route.
func (p *Plan) advance(c Conversation) {
	if n := len(p.attempts); n == 0 || !p.attempts[n-1].End.IsZero() {
		if n == len(p.Routes) {
			p.end = time.Now()
			return
		}
		p.attempts, p.step = append(p.attempts, Attempt{Begin: time.Now()}), 0
	}
	_, step := p.current()
	if !step.Subagent {
		p.pending = c.callForStep(step)
	} else if c.Tools.Subagent != nil {
		p.pending = new(c.Tools.Subagent("", subagentTask, len(c.Results)))
	}
	if p.pending == nil {
		p.finish(Reply{Failed: true, NotOffered: true})
	}
}

var unread = regexp.MustCompile(`has not been read yet|has been modified since`)

// take records a result, or returns a further call that the same step needs.
func (p *Plan) take(c Conversation, r Result) *Call {
	_, step := p.current()
	switch {
	case r.Session != 0 && c.Tools.Wait != nil:
		p.output += r.Output
		return new(c.Tools.Wait(r.Session))
	case p.rereading == 1 && !r.Failed:
		p.rereading++
		return c.callForStep(step)
	case p.rereading == 0 && step.Write != "" && r.Failed && unread.MatchString(r.Output):
		p.rereading++ // a CLI may overwrite only a file that it has read
		return c.callForStep(routes.Step{Read: step.Write})
	case c.Tools.awaitSubagent(*p.pending, r) != nil:
		return c.Tools.awaitSubagent(*p.pending, r)
	case p.delegated != nil:
		r = *p.delegated
	}
	p.finish(Reply{Text: p.output + r.Output, Failed: r.Failed, NotOffered: r.notOffered})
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

func (p *Plan) nextOfSubagent(c Conversation) reply {
	_, step := p.current()
	if n := len(c.Results); n > 0 && c.Results[n-1].Session != 0 && c.Tools.Wait != nil {
		return reply{call: new(c.Tools.Wait(c.Results[n-1].Session))}
	} else if n > 0 {
		p.delegated = &c.Results[n-1]
	} else if made := c.callForStep(step); made != nil {
		return reply{call: made}
	} else {
		p.delegated = &Result{Failed: true, notOffered: true}
	}
	return c.Tools.finish("Done.")
}

// callForStep returns nil if the CLI offers no tool for a step.
func (c Conversation) callForStep(step routes.Step) *Call {
	action := freemodel.Action{Verb: freemodel.ActShell, Text: step.Shell}
	switch {
	case c.Tools.byName[step.Tool] != nil:
		return new(c.Tools.byName[step.Tool](step.Text))
	case step.Tool != "":
		return nil
	case step.MCP != "":
		return c.callForMCP(step)
	case step.Read != "":
		action = freemodel.Action{Verb: freemodel.ActRead, Path: step.Read}
	case step.Write != "":
		action = freemodel.Action{Verb: freemodel.ActWrite, Path: step.Write, Text: step.Text}
	}
	if made, ok := c.Tools.callFor(action); ok {
		return &made
	}
	return nil
}

func (c Conversation) callForMCP(step routes.Step) *Call {
	for _, tool := range c.Briefing.Tools {
		var arguments map[string]json.RawMessage
		if matches, _ := regexp.MatchString(step.MCP, tool.Name); !matches || json.Unmarshal([]byte(step.Text), &arguments) != nil {
			continue
		}
		declared := Tool{Schema: []byte(tool.Schema)}.parameters()
		maps.DeleteFunc(arguments, func(name string, _ json.RawMessage) bool { return !slices.Contains(declared, name) })
		if len(arguments) > 0 {
			return new(c.Tools.mcp[tool.Name](compact.JSON(arguments)))
		}
	}
	return nil
}
