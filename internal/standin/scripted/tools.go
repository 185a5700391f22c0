package scripted

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/standin/freemodel"
	"reprobe/internal/util/compact"
	"reprobe/internal/util/lists"
)

// Tool is one that a request offers.
type Tool struct {
	Kind, Namespace   string `json:"-"` // in the Responses API
	Name, Description string
	Schema            json.RawMessage `json:"input_schema"` // as the Messages API names it
}

func (t Tool) parameters() []string {
	var schema struct {
		Properties map[string]json.RawMessage `json:"properties"`
	}
	_ = json.Unmarshal(t.Schema, &schema) // a tool without a schema has none
	return slices.Sorted(maps.Keys(schema.Properties))
}

// Argument returns the first of some names that the tool takes, or "".
func (t Tool) Argument(names ...string) string {
	declared := t.parameters()
	return lists.First(names, func(name string) bool { return slices.Contains(declared, name) })
}

// Call is a call of a tool that the CLI offered.
type Call struct {
	Kind            string // the Responses API's type, unless it is a function call
	Namespace, Name string
	Input           string // JSON arguments, or the text of a free-form tool
	number          int    // it ends the call's id
}

// CustomCall is the Kind of a call of a free-form tool.
const CustomCall = "custom_tool_call"

// Toolbox makes calls of the tools on offer. A nil function is a tool that was not offered.
type Toolbox struct {
	Read   func(file string) Call
	Page   func(file string, first, count int) Call // lines, from 1
	Write  func(file, content string) Call
	Shell  func(command string) Call
	Wait   func(session int) Call
	Skill  func(name string) Call
	LookUp func(servers []string) Call
	// Replace is for a CLI whose Write takes only new files.
	Replace func(file, old, content string) Call
	// Subagent starts one. With no kind it is the CLI's own general one.
	Subagent func(kind, task string, number int) Call
	// Await returns the call that waits for what another has started beside its parent, or nil.
	Await func(started Call) *Call
	// Finish is for a subagent that must end with a call.
	Finish func(answer string) Call

	byName map[string]func(arguments string) Call // every tool, known or not
	mcp    map[string]func(arguments string) Call
}

// Add makes a tool known by its name. It takes its arguments as JSON.
func (t *Toolbox) Add(name string, invoke func(arguments string) Call) {
	if t.byName == nil {
		t.byName = map[string]func(string) Call{}
	}
	t.byName[name] = invoke
}

// Has reports whether a tool is known by a name.
func (t *Toolbox) Has(name string) bool { return t.byName[name] != nil }

// Call calls such a tool.
func (t *Toolbox) Call(name string, arguments any) Call {
	return t.byName[name](compact.JSON(arguments))
}

func (c *Conversation) offer(t Tool) {
	invoke := func(arguments string) Call { return Call{Name: t.Name, Input: arguments} }
	short, isMCP := mcpName(t.Name, c.servers)
	switch {
	case strings.HasPrefix(t.Namespace, "mcp__"):
		short, isMCP = t.Name, true
		invoke = func(arguments string) Call { return Call{Namespace: t.Namespace, Name: t.Name, Input: arguments} }
	case t.Kind == "tool_search":
		c.Tools.LookUp = func(servers []string) Call {
			return Call{Kind: "tool_search_call", Input: compact.JSON(Object{"query": strings.Join(servers, " "), "limit": 100})}
		}
		return
	case t.Kind == "custom":
		invoke = func(arguments string) Call {
			made := Call{Kind: CustomCall, Name: t.Name}
			_ = json.Unmarshal([]byte(arguments), &made.Input) // the CLI refuses what is left empty
			return made
		}
	case !isMCP:
		c.Show(t.Description)
	}
	if c.Tools.Add(t.Name, invoke); isMCP {
		c.OfferMCP(freemodel.Tool{Name: short, Description: t.Description, Schema: string(t.Schema)}, invoke)
	} else {
		c.Offered = append(c.Offered, t)
	}
}

// Use takes the tools with these names, in any case, for reading a file, writing one and running a command.
func (c *Conversation) Use(read, write, shell string) {
	for _, t := range c.Offered {
		call := func(arguments Object) Call { return Call{Name: t.Name, Input: compact.JSON(arguments)} }
		switch name := strings.ToLower(t.Name); {
		case name == shell:
			if key := t.Argument("command", "cmd"); key != "" {
				c.Tools.Shell = func(command string) Call { return call(Object{key: command}) }
			}
		case name != read && name != write:
		case t.Argument(fileKeys...) == "":
		case name == write:
			c.Tools.Write = func(file, content string) Call {
				return call(Object{t.Argument(fileKeys...): file, "content": content})
			}
		default:
			c.Tools.useReader(t, call)
		}
	}
}

var fileKeys = []string{"file_path", "filePath", "path"}

func (t *Toolbox) useReader(tool Tool, call func(Object) Call) {
	key := tool.Argument(fileKeys...)
	t.Read = func(file string) Call { return call(Object{key: file}) }
	if tool.Argument("offset") != "" && tool.Argument("limit") != "" {
		t.Page = func(file string, first, count int) Call {
			return call(Object{key: file, "offset": first, "limit": count})
		}
	} else if tool.Argument("start_line") != "" {
		t.Page = func(file string, first, count int) Call {
			return call(Object{key: file, "start_line": first, "end_line": first + count - 1})
		}
	}
}

// mcpName takes the server off the name of an MCP tool, as in mcp__SERVER__TOOL, mcp_SERVER_TOOL or SERVER_TOOL.
func mcpName(name string, servers []string) (string, bool) {
	for _, server := range servers {
		if strings.HasPrefix(name, server+"_") || strings.HasPrefix(name, server+"-") {
			return name[len(server)+1:], true
		}
	}
	for _, separator := range []string{"__", "_"} {
		if parts := strings.SplitN(name, separator, 3); len(parts) == 3 && parts[0] == "mcp" {
			return parts[2], true
		}
	}
	return "", false
}

// OfferMCP adds an MCP tool under the name that its server gave it.
func (c *Conversation) OfferMCP(tool freemodel.Tool, invoke func(arguments string) Call) {
	if c.Tools.mcp == nil {
		c.Tools.mcp = map[string]func(string) Call{}
	}
	c.Tools.mcp[tool.Name] = invoke
	c.Briefing.Tools = append(c.Briefing.Tools, tool)
}

// callFor prefers a file tool, and falls back on the shell as a real model does where there is none.
// With neither it returns nil.
func (t *Toolbox) callFor(action freemodel.Action) *Call {
	file := paths.Abs(path.Clean(action.Path))
	switch verb := action.Verb; {
	case verb == freemodel.ActTool && t.mcp[action.Tool] != nil:
		return new(t.mcp[action.Tool](action.Text))
	case verb == freemodel.ActSkill:
		return new(t.Skill(action.Tool))
	case verb == freemodel.ActRead && t.Read != nil:
		return new(t.Read(file))
	case verb == freemodel.ActWrite && t.Write != nil:
		return new(t.Write(file, action.Text))
	case t.Shell == nil:
	case verb == freemodel.ActRead:
		return new(t.Shell("cat " + routes.Quote(file)))
	case verb == freemodel.ActWrite:
		return new(t.Shell(writeCommand(file, action.Text)))
	case verb == freemodel.ActShell:
		return new(t.Shell(action.Text))
	}
	return nil
}

func writeCommand(file, content string) string {
	return "mkdir -p " + routes.Quote(path.Dir(file)) + " && printf %s " + routes.Quote(content) + " > " + routes.Quote(file)
}

// unread matches the refusal of a CLI that overwrites only a file which has been read.
var unread = regexp.MustCompile(`has not been read yet|has been modified since|already exists as a file`)

// noFolder starts the refusal of a tool that makes no folder for a new file.
const noFolder = "Parent directory "

// rewrite is the second try at a file, after one at reading it. Where that failed, it guesses that the content is there already.
func (t *Toolbox) rewrite(file, content string, read Result) Call {
	switch file = paths.Abs(path.Clean(file)); {
	case t.Replace == nil:
		return t.Write(file, content)
	case read.Failed:
		return t.Replace(file, content, content)
	}
	return t.Replace(file, read.Output, content)
}

func (t *Toolbox) awaitSubagent(started Call, r Result) *Call {
	if t.Await == nil || r.Failed {
		return nil
	}
	return t.Await(started)
}

// finish is the reply with which a model ends.
func (t *Toolbox) finish(answer string) reply {
	if t.Finish != nil {
		return reply{call: new(t.Finish(answer))}
	}
	return reply{answer: answer}
}

// Patch is how OpenAI's models write a whole file. It cannot leave out the last newline.
func Patch(file, content string) string {
	added := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
	return "*** Begin Patch\n*** Add File: " + file + "\n+" + added + "\n*** End Patch\n"
}
