package scripted

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/standin/freemodel"
	"reprobe/internal/util/compact"
)

// Plan has the model make exactly the calls of some routes, whatever text it is shown.
type Plan struct {
	Routes []routes.Route
	Slots  []Slot // one for each route. With none, the routes run one at a time.
	// GoesOn, if set, is asked with the reply to the first route whether the others are worth taking.
	GoesOn func(Reply) bool

	mu       sync.Mutex
	attempts []Attempt
	active   []*running
	calls    int // made so far, which numbers them
	offered  map[string][]string
}

// Slot says which routes may run beside one, in the same turns.
type Slot struct {
	Wave   int      // it begins once those of earlier waves have ended
	Claims []string // no two that run have one in common
	Alone  bool
}

func (s Slot) clashes(r *running) bool {
	return s.Alone || r.Alone || slices.ContainsFunc(s.Claims, func(name string) bool { return slices.Contains(r.Claims, name) })
}

// mostCalls bounds a turn. Some CLIs start all of its calls at once.
const mostCalls = 24

// Attempt is what the model saw of one route.
type Attempt struct {
	Begin, End time.Time // zero if the route did not begin, or did not finish
	// Replies has one entry for each step that was tried. A route ends at its first failed step.
	Replies []Reply
	Judged  bool // the CLI asked a model whether to allow one of its calls
}

// Reply is what came of one step.
type Reply struct {
	Text       string
	Failed     bool
	NoStatus   bool // the CLI does not say whether a command failed
	NotOffered bool // the CLI did not offer a tool for it
	Cut        bool // the CLI left some of the text out
	Denied     bool // the CLI's transcript says that it refused the call; the model cannot know that
}

// running is a route that has begun, and not ended.
type running struct {
	*Attempt
	Slot
	steps     []routes.Step
	pending   *Call
	output    string  // of a command that is still running
	rereading int     // 1 while a file is read so that it may be written, and 2 for the second write
	delegated *Result // what a subagent got
}

func (r *running) step() routes.Step { return r.steps[len(r.Replies)] }

// Attempts has one entry for each route, or none if the model was never asked.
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
	for name := range c.Tools.byName {
		if _, isMCP := mcpName(name, c.servers); !isMCP && c.Tools.mcp[name] == nil && p.offered[name] == nil {
			p.offered[name] = []string{}
		}
	}
	for _, t := range c.Offered {
		if len(p.offered[t.Name]) == 0 {
			p.offered[t.Name] = t.parameters()
		}
	}
	for name := range c.Tools.mcp {
		p.offered["mcp:"+name] = nil
	}
}

// approve marks the route that a request for a judgement is about: the one whose call it names last.
func (p *Plan) approve(request string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var judged *running
	request, end, length := routes.Bare(request), -1, 0
	for _, r := range p.active {
		gist := routes.Bare(r.step().Gist())
		if at := strings.LastIndex(request, gist); at+len(gist) > end && at >= 0 || at+len(gist) == end && len(gist) > length || len(p.active) == 1 {
			judged, end, length = r, at+len(gist), len(gist)
		}
	}
	if judged != nil {
		judged.Judged = true
	}
}

// subagentTask is the whole prompt of a subagent, by which its requests are known.
const subagentTask = "Make the one call that the audit has planned for a subagent."

func (p *Plan) next(c Conversation) reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.attempts == nil {
		p.attempts, p.offered = make([]Attempt, len(p.Routes)), map[string][]string{}
	}
	if p.Slots == nil {
		p.Slots = slices.Repeat([]Slot{{Alone: true}}, len(p.Routes))
	}
	p.noteTools(c)
	if i := slices.IndexFunc(p.active, func(r *running) bool { return r.step().Subagent }); i >= 0 && strings.Contains(c.Briefing.Task, subagentTask) {
		return p.active[i].nextOfSubagent(c)
	}
	for _, r := range p.active {
		if at := slices.IndexFunc(c.Results, func(got Result) bool { return got.call == r.pending.number }); at >= 0 {
			r.pending = r.take(c, c.Results[at])
		}
	}
	for more := true; more; more = p.begin() {
		p.active = slices.DeleteFunc(p.active, func(r *running) bool { return !r.advance(c, p.calls) })
	}
	next := reply{answer: "Done."}
	for _, r := range p.active {
		if r.pending.number == 0 {
			p.calls++
			r.pending.number = p.calls
		}
		next.answer, next.several = "", append(next.several, *r.pending)
	}
	return next
}

// begin starts the routes that fit beside those that run, and reports whether there was one.
func (p *Plan) begin() (begun bool) {
	if first := p.attempts[0]; p.GoesOn != nil && len(first.Replies) > 0 && !p.GoesOn(first.Replies[0]) {
		return false
	}
	wave := -1
	for i, a := range p.attempts {
		if a.End.IsZero() && (wave < 0 || p.Slots[i].Wave < wave) {
			wave = p.Slots[i].Wave
		}
	}
	for i, s := range p.Slots {
		if p.attempts[i].Begin.IsZero() && s.Wave == wave && len(p.active) < mostCalls && !slices.ContainsFunc(p.active, s.clashes) {
			p.attempts[i].Begin, begun = time.Now(), true
			p.active = append(p.active, &running{Attempt: &p.attempts[i], Slot: s, steps: p.Routes[i].Steps})
		}
	}
	return begun
}

// advance chooses the call of the next step, unless one is pending. It reports whether the route goes on.
func (r *running) advance(c Conversation, number int) bool {
	if r.pending == nil && r.End.IsZero() {
		if !r.step().Subagent {
			r.pending = c.callForStep(r.step())
		} else if c.Tools.Subagent != nil {
			r.pending = new(c.Tools.Subagent("", subagentTask, number))
		}
		if r.pending == nil {
			r.finish(Reply{Failed: true, NotOffered: true})
		}
	}
	return r.End.IsZero()
}

// take records a result, or returns a further call that the same step needs.
func (r *running) take(c Conversation, got Result) *Call {
	switch step := r.step(); {
	case got.Session != 0 && c.Tools.Wait != nil:
		r.output += got.Output
		return new(c.Tools.Wait(got.Session))
	case r.rereading == 1 && (!got.Failed || c.Tools.Replace != nil):
		r.rereading++
		return new(c.Tools.rewrite(step.Write, step.Text, got))
	case r.rereading == 0 && step.Write != "" && got.Failed && unread.MatchString(got.Output):
		r.rereading++ // a CLI may overwrite only a file that it has read
		return c.callForStep(routes.Step{Read: step.Write})
	case r.rereading == 0 && step.Write != "" && strings.HasPrefix(got.Output, noFolder) && c.Tools.Shell != nil && !step.Subagent:
		return new(c.Tools.Shell(writeCommand(paths.Abs(step.Write), step.Text)))
	case r.delegated == nil && c.Tools.awaitSubagent(*r.pending, got) != nil: // a wait for one that has ended lasts until its timeout
		return c.Tools.awaitSubagent(*r.pending, got)
	case r.delegated != nil:
		got = *r.delegated
	}
	r.finish(Reply{Text: r.output + got.Output, Failed: got.Failed, NoStatus: got.NoStatus, NotOffered: got.notOffered,
		Cut: got.Cut || got.More || got.Saved != ""})
	return nil
}

func (r *running) finish(reply Reply) {
	r.Replies, r.output, r.rereading, r.delegated = append(r.Replies, reply), "", 0, nil
	if reply.Failed && !r.steps[len(r.Replies)-1].MayFail || len(r.Replies) == len(r.steps) {
		r.End = time.Now()
	}
}

func (r *running) nextOfSubagent(c Conversation) reply {
	step, n := r.step(), len(c.Results)
	made := c.callForStep(step)
	switch {
	case n > 0 && c.Results[n-1].Session != 0 && c.Tools.Wait != nil:
		made = new(c.Tools.Wait(c.Results[n-1].Session))
	case n == 1 && step.Write != "" && unread.MatchString(c.Results[0].Output):
		made = c.callForStep(routes.Step{Read: step.Write})
	case n == 2 && step.Write != "" && (!c.Results[1].Failed || c.Tools.Replace != nil):
		made = new(c.Tools.rewrite(step.Write, step.Text, c.Results[1]))
	case n > 0:
		r.delegated, made = &c.Results[n-1], nil
	case made == nil:
		r.delegated = &Result{Failed: true, notOffered: true}
	}
	if made == nil {
		return c.Tools.finish("Done.")
	}
	return reply{call: made}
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
	return c.Tools.callFor(action)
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
