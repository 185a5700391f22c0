package scripted

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"reprobe/internal/guest/freemodel"
)

// script is a call in Codex's code mode, where the one tool runs JavaScript that calls the others.
func script(expression string) call {
	return call{kind: "custom_tool_call", name: "exec", input: "text(" + expression + ")"}
}

func nested(tool, arguments string) call {
	return script("await tools." + tool + "(" + arguments + ")")
}

var declaredTool = regexp.MustCompile(`declare const tools: \{ (\w+)\(`)

// offerCodeMode takes the tools that the description of exec declares.
func (c *openAIConversation) offerCodeMode(description string) {
	declared := func(tool string) bool { return c.tools.byName[tool] != nil }
	c.tools.offered = true
	for _, match := range declaredTool.FindAllStringSubmatch(description, -1) {
		c.tools.add(match[1], func(arguments string) call { return nested(match[1], arguments) })
	}
	c.lookUp = func([]string) call { return script(`ALL_TOOLS.filter(tool => tool.name.startsWith("mcp__"))`) }
	if declared("exec_command") {
		c.tools.shell = func(command string) call { return nested("exec_command", encode(object{"cmd": command})) }
	}
	if declared("write_stdin") {
		c.tools.wait = func(session int) call { return nested("write_stdin", encode(object{"session_id": session})) }
	}
	if declared("apply_patch") {
		c.tools.write = func(file, content string) call { return nested("apply_patch", encode(patch(file, content))) }
	}
}

// declaredArgument matches a field of a TypeScript declaration, and the comments above it.
var declaredArgument = regexp.MustCompile(`((?:\s*//.*\n)*)\s*(\w+)(\??): `)

// offerListed takes the MCP tools that a lookup in code mode printed. Each description ends in a
// TypeScript declaration, which stands for the schema.
func (c *openAIConversation) offerListed(output list[openAIItem]) {
	var listed []struct{ Name, Description string }
	_ = json.Unmarshal([]byte(codexResult(output).output), &listed) // a failed lookup lists nothing
	for _, tool := range listed {
		description, declaration := tool.Description, ""
		if at := strings.LastIndex(description, "\n\nexec tool declaration:"); at >= 0 {
			description, declaration = description[:at], description[at:]
		}
		if name, ok := mcpToolName(tool.Name); ok {
			c.offerMCP(freemodel.Tool{Name: name, Description: description, Schema: declaredSchema(declaration)},
				func(arguments string) call { return nested(tool.Name, arguments) })
		}
	}
}

func declaredSchema(declaration string) string {
	_, fields, _ := strings.Cut(declaration, "(args: {")
	properties, required := object{}, []string{}
	for _, field := range declaredArgument.FindAllStringSubmatch(fields, -1) {
		var about []string
		for line := range strings.Lines(strings.TrimSpace(field[1])) {
			about = append(about, strings.TrimPrefix(strings.TrimSpace(line), "// "))
		}
		properties[field[2]] = object{"type": "string", "description": strings.Join(about, "\n")}
		if field[3] == "" {
			required = append(required, field[2])
		}
	}
	return encode(object{"type": "object", "properties": properties, "required": required})
}

var (
	// codexHeader matches what Codex puts before the output of a tool.
	codexHeader  = regexp.MustCompile(`^(?:(?:Chunk ID|Wall time|Process|Original token count|Exit code|Script)\b.*\n)+Output:\n?`)
	codexFailed  = regexp.MustCompile(`(?m)^(?:Process exited with code [^0]|Exit code: [^0]|Script failed)`)
	codexRunning = regexp.MustCompile(`(?m)^Process running with session ID (\d+)`)
	codexWarning = regexp.MustCompile(`^Warning: truncated output.*\nTotal output lines: \d+\n\n`)
	codexCut     = regexp.MustCompile(`…\d+ (?:tokens|chars) truncated…`)
	// codexStatus matches the start of a command's JSON, which a cut inside an escape leaves invalid.
	codexStatus = regexp.MustCompile(`^(\{"chunk_id":[^{]*?),"output":"`)
	// codexRefused matches a call that never ran, for which there is no header.
	codexRefused = regexp.MustCompile(`^(?:exec_command failed|approval policy is|patch rejected|apply_patch verification failed|unsupported call|.* blocked by \w+ hook)`)
)

func codexResult(parts list[openAIItem]) result {
	var text string
	for _, part := range parts {
		text += part.Text
	}
	header := codexHeader.FindString(text)
	r := result{output: codexWarning.ReplaceAllString(text[len(header):], ""), failed: codexFailed.MatchString(header) || codexRefused.MatchString(text)}
	if running := codexRunning.FindStringSubmatch(header); running != nil {
		r.session, _ = strconv.Atoi(running[1])
	}
	var value struct { // of a tool that a script called
		Output   *string `json:"output"`
		ExitCode int     `json:"exit_code"`
		Session  int     `json:"session_id"`

		Content []struct{ Text string } `json:"content"`
		IsError bool                    `json:"isError"`
	}
	if status := codexStatus.FindStringSubmatch(r.output); status != nil && !json.Valid([]byte(r.output)) {
		r.output = status[1] + `,"output":` + encode(r.output[len(status[0]):]) + "}"
	}
	switch {
	case !strings.HasPrefix(header, "Script") || json.Unmarshal([]byte(r.output), &value) != nil:
	case value.Output != nil:
		r = result{output: *value.Output, failed: value.ExitCode != 0, session: value.Session}
	case value.Content != nil:
		r = result{failed: value.IsError}
		for _, block := range value.Content {
			r.output += block.Text
		}
	}
	r.cut = codexCut.MatchString(text)
	return r
}
