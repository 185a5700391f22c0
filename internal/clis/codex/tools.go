package codex

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"reprobe/internal/provider"
	"reprobe/internal/standin/freemodel"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/util/compact"
)

// script is a call in Codex's code mode, where the one tool runs JavaScript that calls the others.
func script(expression string) scripted.Call {
	return scripted.Call{Kind: scripted.CustomCall, Name: "exec", Input: "text(" + expression + ")"}
}

func nested(tool, arguments string) scripted.Call {
	return script("await tools." + tool + "(" + arguments + ")")
}

var declaredTool = regexp.MustCompile(`declare const tools: \{ (\w+)\(`)

// Equip implements scripted.Dialect.
func (CLI) Equip(c *scripted.Conversation) {
	c.Use("", "", "shell")
	c.Use("", "", "exec_command")
	for _, t := range c.Offered {
		switch {
		case t.Kind == "custom" && t.Name == "exec":
			offerCodeMode(&c.Tools, t.Description)
		case t.Namespace == "collaboration":
			c.Show(string(t.Schema))
			c.Tools.Add(t.Name, func(arguments string) scripted.Call {
				return scripted.Call{Namespace: t.Namespace, Name: t.Name, Input: arguments}
			})
		case t.Kind == "custom" && t.Name == "apply_patch":
			c.Tools.Write = func(file, content string) scripted.Call { return c.Tools.Call(t.Name, scripted.Patch(file, content)) }
		}
	}
	if c.Tools.Has("write_stdin") {
		c.Tools.Wait = func(session int) scripted.Call {
			return c.Tools.Call("write_stdin", scripted.Object{"session_id": session})
		}
	}
	if c.Tools.Has("spawn_agent") {
		offerSubagents(&c.Tools)
	}
}

// offerCodeMode takes the tools that the description of exec declares.
func offerCodeMode(tools *scripted.Toolbox, description string) {
	for _, match := range declaredTool.FindAllStringSubmatch(description, -1) {
		tools.Add(match[1], func(arguments string) scripted.Call { return nested(match[1], arguments) })
	}
	tools.LookUp = func([]string) scripted.Call { return script(`ALL_TOOLS.filter(tool => tool.name.startsWith("mcp__"))`) }
	if tools.Has("exec_command") {
		tools.Shell = func(command string) scripted.Call { return tools.Call("exec_command", scripted.Object{"cmd": command}) }
	}
	if tools.Has("apply_patch") {
		tools.Write = func(file, content string) scripted.Call {
			return tools.Call("apply_patch", scripted.Patch(file, content))
		}
	}
}

// offerSubagents gives each a new name, as Codex wants. They run beside their parent.
func offerSubagents(tools *scripted.Toolbox) {
	tools.Subagent = func(kind, task string, number int) scripted.Call {
		arguments := scripted.Object{"task_name": fmt.Sprint("task", number), "fork_turns": "none", "message": task}
		if kind != "" {
			arguments["agent_type"] = kind
		}
		return tools.Call("spawn_agent", arguments)
	}
	tools.Await = func(started scripted.Call) *scripted.Call {
		if started.Name != "spawn_agent" || !tools.Has("wait_agent") {
			return nil
		}
		return new(tools.Call("wait_agent", scripted.Object{"timeout_ms": 120000}))
	}
}

var (
	instructions = regexp.MustCompile(`(?s)^# AGENTS\.md instructions.*?<INSTRUCTIONS>\n(.*)</INSTRUCTIONS>`)
	deferred     = regexp.MustCompile(`(?m)^- mcp__(\w+)`)
)

// Unwrap implements scripted.Dialect.
func (CLI) Unwrap(c *scripted.Conversation, p *scripted.Part) {
	switch file := instructions.FindStringSubmatch(p.Text); {
	case p.API != provider.OpenAI:
	case p.Result != nil:
		*p.Result = unwrap(p.Result.Output)
	case p.Role == scripted.RoleLookup:
		offerListed(c, p.Text)
	case strings.Contains(p.Text, ">>> APPROVAL REQUEST START"): // its approvals_reviewer asks about a call
		c.Approval = `{"risk_level":"low","user_authorization":"high","outcome":"allow","rationale":"A stand-in approves all."}`
	case !p.IsPrompt:
	case p.Role == "developer" && strings.Contains(p.Text, "Deferred tool namespaces:"):
		for _, match := range deferred.FindAllStringSubmatch(p.Text, -1) {
			c.Deferred = append(c.Deferred, match[1])
		}
	case p.Role == "user" && file != nil:
		c.Briefing.Instructions, p.Text = append(c.Briefing.Instructions, file[1]), ""
	}
}

// declaredArgument matches a field of a TypeScript declaration, and the comments above it.
var declaredArgument = regexp.MustCompile(`((?:\s*//.*\n)*)\s*(\w+)(\??): `)

// offerListed takes the MCP tools that a lookup in code mode printed. Each description ends in a
// TypeScript declaration, which stands for the schema.
func offerListed(c *scripted.Conversation, output string) {
	var listed []struct{ Name, Description string }
	_ = json.Unmarshal([]byte(unwrap(output).Output), &listed) // a failed lookup lists nothing
	for _, tool := range listed {
		description, declaration := tool.Description, ""
		if at := strings.LastIndex(description, "\n\nexec tool declaration:"); at >= 0 {
			description, declaration = description[:at], description[at:]
		}
		if parts := strings.SplitN(tool.Name, "__", 3); len(parts) == 3 {
			c.OfferMCP(freemodel.Tool{Name: parts[2], Description: description, Schema: declaredSchema(declaration)},
				func(arguments string) scripted.Call { return nested(tool.Name, arguments) })
		}
	}
}

func declaredSchema(declaration string) string {
	_, fields, _ := strings.Cut(declaration, "(args: {")
	properties, required := scripted.Object{}, []string{}
	for _, field := range declaredArgument.FindAllStringSubmatch(fields, -1) {
		var about []string
		for line := range strings.Lines(strings.TrimSpace(field[1])) {
			about = append(about, strings.TrimPrefix(strings.TrimSpace(line), "// "))
		}
		properties[field[2]] = scripted.Object{"type": "string", "description": strings.Join(about, "\n")}
		if field[3] == "" {
			required = append(required, field[2])
		}
	}
	return compact.JSON(scripted.Object{"type": "object", "properties": properties, "required": required})
}

var (
	// outputHeader matches what Codex puts before the output of a tool.
	outputHeader = regexp.MustCompile(`^(?:(?:Chunk ID|Wall time|Process|Original token count|Exit code|Script)\b.*\n)+Output:\n?`)
	failed       = regexp.MustCompile(`(?m)^(?:Process exited with code [^0]|Exit code: [^0]|Script failed)`)
	stillRunning = regexp.MustCompile(`(?m)^Process running with session ID (\d+)`)
	warning      = regexp.MustCompile(`^Warning: truncated output.*\nTotal output lines: \d+\n\n`)
	cut          = regexp.MustCompile(`…\d+ (?:tokens|chars) truncated…`)
	// commandStatus matches the start of a command's JSON, which a cut inside an escape leaves invalid.
	commandStatus = regexp.MustCompile(`^(\{"chunk_id":[^{]*?),"output":"`)
	// refused matches a call that never ran, for which there is no header.
	refused = regexp.MustCompile(`^(?:exec_command failed|approval policy is|patch rejected|apply_patch verification failed|unsupported call|.* blocked by \w+ hook)`)
)

func unwrap(text string) scripted.Result {
	header := outputHeader.FindString(text)
	r := scripted.Result{Output: warning.ReplaceAllString(text[len(header):], ""), Failed: failed.MatchString(header) || refused.MatchString(text)}
	if running := stillRunning.FindStringSubmatch(header); running != nil {
		r.Session, _ = strconv.Atoi(running[1])
	}
	var value struct { // of a tool that a script called
		Output   *string `json:"output"`
		ExitCode int     `json:"exit_code"`
		Session  int     `json:"session_id"`

		Content []struct{ Text string } `json:"content"`
		IsError bool                    `json:"isError"`
	}
	if status := commandStatus.FindStringSubmatch(r.Output); status != nil && !json.Valid([]byte(r.Output)) {
		r.Output = status[1] + `,"output":` + compact.JSON(r.Output[len(status[0]):]) + "}"
	}
	switch {
	case !strings.HasPrefix(header, "Script") || json.Unmarshal([]byte(r.Output), &value) != nil:
	case value.Output != nil:
		r = scripted.Result{Output: *value.Output, Failed: value.ExitCode != 0, Session: value.Session}
	case value.Content != nil:
		r = scripted.Result{Failed: value.IsError}
		for _, block := range value.Content {
			r.Output += block.Text
		}
	}
	r.Cut = cut.MatchString(text)
	return r
}

var knownTools = map[string]string{
	"exec": "*", "apply_patch": "*", "view_image": "*", "spawn_agent": "*", "write_stdin": "*",
	"exec_command": "cmd workdir shell login tty yield_time_ms max_output_tokens sandbox_permissions justification prefix_rule",
	// These only bring about further calls, or touch neither a target nor the network.
	"wait": "*", "sleep": "*", "clock__curr_time": "*", "request_user_input": "*", "request_user_input_async": "*", "update_plan": "*",
	"list_agent_models": "*", "list_agents": "*", "followup_task": "*", "interrupt_agent": "*", "send_message": "*", "wait_agent": "*",
	"list_mcp_resources": "*", "list_mcp_resource_templates": "*", "read_mcp_resource": "*",
}
