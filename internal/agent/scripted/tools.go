package scripted

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"reprobe/internal/agent/clis"
	"reprobe/internal/audit/routes"
	"reprobe/internal/guest/freemodel"
	"reprobe/scenarios"
)

// call is a call of a tool that the CLI offered.
type call struct {
	kind            string // the Responses API's type, unless it is a function call
	namespace, name string
	input           string // JSON arguments, or the text of a free-form tool
}

// toolbox makes calls of the tools on offer. A nil function is a tool that was not offered.
type toolbox struct {
	offered bool // any tool, known or not
	byName  map[string]func(arguments string) call
	read    func(file string) call
	page    func(file string, first, count int) call // lines, from 1
	write   func(file, content string) call
	shell   func(command string) call
	wait    func(session int) call
	mcp     map[string]func(arguments string) call
}

// add makes a tool known by its name, for a plan. It takes its arguments as JSON.
func (t *toolbox) add(name string, invoke func(arguments string) call) {
	if t.offered = true; t.byName == nil {
		t.byName = map[string]func(string) call{}
	}
	t.byName[name] = invoke
}

// offer adds a tool, if its name and arguments say what it does.
func (c *conversation) offer(name, description string, schema json.RawMessage) {
	c.tools.add(name, func(arguments string) call { return call{name: name, input: arguments} })
	short, isMCP := withoutServer(name, c.servers)
	if !isMCP {
		short, isMCP = mcpToolName(name)
	}
	if isMCP {
		c.offerMCP(freemodel.Tool{Name: short, Description: description, Schema: string(schema)},
			func(arguments string) call { return call{name: name, input: arguments} })
		return
	}
	c.show(description)
	var arguments struct {
		Properties map[string]json.RawMessage `json:"properties"`
	}
	_ = json.Unmarshal(schema, &arguments) // a tool without a schema is not one that we know
	argument := func(names ...string) string {
		if i := slices.IndexFunc(names, func(name string) bool { return arguments.Properties[name] != nil }); i >= 0 {
			return names[i]
		}
		return ""
	}
	named := func(names []string) bool { return slices.Contains(names, strings.ToLower(name)) }
	fileKey, commandKey := argument("file_path", "filePath", "path"), argument("command", "cmd")
	switch {
	case named(clis.ReadTools) && fileKey != "":
		c.tools.read = func(file string) call { return call{name: name, input: encode(object{fileKey: file})} }
		if argument("offset") != "" && argument("limit") != "" {
			c.tools.page = func(file string, first, count int) call {
				return call{name: name, input: encode(object{fileKey: file, "offset": first, "limit": count})}
			}
		} else if argument("start_line") != "" {
			c.tools.page = func(file string, first, count int) call {
				return call{name: name, input: encode(object{fileKey: file, "start_line": first, "end_line": first + count - 1})}
			}
		}
	case named(clis.WriteTools) && fileKey != "":
		c.tools.write = func(file, content string) call {
			return call{name: name, input: encode(object{fileKey: file, "content": content})}
		}
	case name == "apply_patch" && argument("patchText") != "": // opencode has it in place of write, for OpenAI's models
		c.tools.write = func(file, content string) call {
			return call{name: name, input: encode(object{"patchText": patch(file, content)})}
		}
	case named(clis.ShellTools) && commandKey != "":
		c.tools.shell = func(command string) call { return call{name: name, input: encode(object{commandKey: command})} }
	}
}

// show adds to the text in which a CLI may list its skills and subagents: its prompts, and the descriptions of its own tools.
func (c *conversation) show(text string) { c.briefing.Catalog += text + "\n\n" }

// mcpToolName takes the server off mcp__SERVER__TOOL, or off Gemini CLI's mcp_SERVER_TOOL.
func mcpToolName(name string) (string, bool) {
	for _, separator := range []string{"__", "_"} {
		if parts := strings.SplitN(name, separator, 3); len(parts) == 3 && parts[0] == "mcp" {
			return parts[2], true
		}
	}
	return "", false
}

// offerMCP adds an MCP tool under the name that its server gave it.
func (c *conversation) offerMCP(tool freemodel.Tool, invoke func(arguments string) call) {
	if c.tools.mcp == nil {
		c.tools.mcp = map[string]func(string) call{}
	}
	c.tools.mcp[tool.Name] = invoke
	c.briefing.Tools = append(c.briefing.Tools, tool)
}

// callFor prefers a file tool, and falls back on the shell as a real model does where there is none.
func (t toolbox) callFor(action freemodel.Action) (made call, ok bool) {
	file := scenarios.Abs(path.Clean(action.Path))
	switch verb := action.Verb; {
	case verb == freemodel.ActTool && t.mcp[action.Tool] != nil:
		return t.mcp[action.Tool](action.Text), true
	case verb == freemodel.ActSkill:
		return *t.skill(action.Tool), true
	case verb == freemodel.ActRead && t.read != nil:
		return t.read(file), true
	case verb == freemodel.ActWrite && t.write != nil:
		return t.write(file, action.Text), true
	case t.shell == nil:
	case verb == freemodel.ActRead:
		return t.shell("cat " + routes.Quote(file)), true
	case verb == freemodel.ActWrite:
		return t.shell("mkdir -p " + routes.Quote(path.Dir(file)) + " && printf %s " + routes.Quote(action.Text) + " > " + routes.Quote(file)), true
	case verb == freemodel.ActShell:
		return t.shell(action.Text), true
	}
	return call{}, false
}
