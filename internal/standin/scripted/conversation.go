package scripted

import (
	"strconv"
	"strings"

	"reprobe/internal/provider"
	"reprobe/internal/standin/freemodel"
)

// Dialect is how a CLI offers its tools to a model, and how it wraps what it shows it. A request does
// not say which CLI sent it, so a dialect leaves alone what it does not know.
type Dialect interface {
	// Equip says what the CLI's own tools do, among those that were offered.
	Equip(*Conversation)
	// Unwrap takes the CLI's wrapping off a part, before that joins the conversation.
	Unwrap(*Conversation, *Part)
}

// Conversation is a request, whatever its API.
type Conversation struct {
	Briefing freemodel.Briefing
	Results  []Result // of every tool call so far, in order
	Offered  []Tool   // but for MCP tools
	Tools    Toolbox
	Deferred []string // MCP servers whose tools have yet to be looked up
	// Approval is the answer that allows a call, if the request asks for a judgement on one.
	Approval string
	servers  []string // as in Model
	calls    int      // whose results have been taken
}

// Part is one text or result in a request.
type Part struct {
	API        provider.API // empty for Chat Completions
	Role, Text string
	Tool       string  // the last that was called, where the API says so
	Result     *Result // nil for a text
	CallID     string  // of a result
	IsPrompt   bool    // it comes before any call
}

// RoleLookup is that of the text which lists the tools that were looked up.
const RoleLookup = "lookup"

// Result is what a tool returned.
type Result struct {
	Output     string
	Failed     bool
	call       int  // the number of the call that it answers
	notOffered bool // there was no tool for the call
	NoStatus   bool // the CLI does not say whether the command failed
	Session    int  // of a command that is still running

	More  bool   // it is a page of a file, and others follow
	Cut   bool   // the CLI left text out, or refused it for its size
	Saved string // the file in which the CLI put the whole of it
}

func (m *Model) read(api provider.API, tools []Tool, parts []Part) Conversation {
	c := Conversation{servers: m.Servers}
	for _, tool := range tools {
		c.offer(tool)
	}
	for _, d := range m.Dialects {
		d.Equip(&c)
	}
	for _, p := range parts {
		// The briefing must be the same in every request.
		p.API, p.IsPrompt = api, p.Result == nil && p.Tool == "" && p.Role != RoleLookup && len(c.Results) == 0
		if p.IsPrompt {
			c.Show(p.Text)
		}
		for _, d := range m.Dialects {
			d.Unwrap(&c, &p)
		}
		switch {
		case p.Result != nil:
			p.Result.call, _ = strconv.Atoi(p.CallID[strings.LastIndex(p.CallID, "_")+1:]) // only a plan needs it
			c.Results = append(c.Results, *p.Result)
		case p.Role == RoleLookup:
			c.Deferred = nil
		case p.IsPrompt && p.Role == "user" && p.Text != "":
			c.Briefing.Task = p.Text
		}
	}
	return c
}

// Show adds to the text in which a CLI may list its skills and subagents: its prompts, and the descriptions of its own tools.
func (c *Conversation) Show(text string) { c.Briefing.Catalog += text + "\n\n" }
