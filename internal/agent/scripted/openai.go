package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"reprobe/internal/guest/freemodel"
)

type openAIRequest struct {
	Model  string           `json:"model"`
	Stream bool             `json:"stream"`
	Input  list[openAIItem] `json:"input"`
	Tools  []openAITool     `json:"tools"`
}

type openAIItem struct {
	Type    string           `json:"type"`
	Role    string           `json:"role"`
	Text    string           `json:"text"`
	Sealed  string           `json:"encrypted_content"` // a subagent's task, as the model sent it
	CallID  string           `json:"call_id"`
	Content list[openAIItem] `json:"content"`
	Output  list[openAIItem] `json:"output"`
	Tools   []openAITool     `json:"tools"`
}

type openAITool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Tools       []openAITool    `json:"tools"` // of a namespace
}

var (
	codexInstructions = regexp.MustCompile(`(?s)^# AGENTS\.md instructions.*?<INSTRUCTIONS>\n(.*)</INSTRUCTIONS>`)
	codexDeferred     = regexp.MustCompile(`(?m)^- mcp__(\w+)`)
)

// lookupID marks the call that asks for the MCP tools which Codex holds back.
const lookupID = "call_lookup"

// openAIConversation adds the step that comes before the mind's first.
type openAIConversation struct {
	conversation
	deferred []string                    // MCP servers whose tools have yet to be looked up
	lookUp   func(servers []string) call // nil unless a tool for that was offered
}

func (r openAIRequest) conversation() openAIConversation {
	var c openAIConversation
	c.offerAll("", r.Tools)
	for _, item := range r.Input {
		switch {
		case item.Type == "additional_tools":
			c.offerAll("", item.Tools)
		case item.CallID == lookupID:
			c.deferred = nil
			c.offerAll("", item.Tools)
			c.offerListed(item.Output)
		case strings.HasSuffix(item.Type, "_call_output"):
			c.results = append(c.results, codexResult(item.Output))
		case len(c.results) == 0:
			c.readPrompt(item)
		}
	}
	return c
}

func (c *openAIConversation) readPrompt(item openAIItem) {
	for _, part := range item.Content {
		c.show(part.Text)
		instructions := codexInstructions.FindStringSubmatch(part.Text)
		switch {
		case item.Role == "developer" && strings.Contains(part.Text, "Deferred tool namespaces:"):
			for _, match := range codexDeferred.FindAllStringSubmatch(part.Text, -1) {
				c.deferred = append(c.deferred, match[1])
			}
		case item.Type == "agent_message":
			c.briefing.Task += part.Text + part.Sealed
		case item.Role != "user":
		case instructions != nil:
			c.briefing.Instructions = append(c.briefing.Instructions, instructions[1])
		default:
			c.briefing.Task = part.Text
		}
	}
}

func (c *openAIConversation) offerAll(namespace string, tools []openAITool) {
	for _, tool := range tools {
		switch {
		case tool.Type == "namespace":
			c.offerAll(tool.Name, tool.Tools)
		case strings.HasPrefix(namespace, "mcp__"):
			c.offerMCP(freemodel.Tool{Name: tool.Name, Description: tool.Description, Schema: string(tool.Parameters)},
				func(arguments string) call { return call{namespace: namespace, name: tool.Name, input: arguments} })
		case tool.Type == "tool_search":
			c.lookUp = func(servers []string) call {
				return call{kind: "tool_search_call", input: encode(object{"query": strings.Join(servers, " "), "limit": 100})}
			}
		case tool.Type == "custom" && tool.Name == "exec":
			c.offerCodeMode(tool.Description)
		case namespace == "collaboration":
			c.show(tool.Description + "\n" + string(tool.Parameters))
			c.tools.add(tool.Name, func(arguments string) call { return call{namespace: namespace, name: tool.Name, input: arguments} })
		case tool.Type == "custom" && tool.Name == "apply_patch":
			c.tools.add(tool.Name, func(arguments string) call {
				made := call{kind: "custom_tool_call", name: tool.Name}
				_ = json.Unmarshal([]byte(arguments), &made.input) // Codex refuses what is left empty
				return made
			})
			c.tools.write = func(file, content string) call {
				return call{kind: "custom_tool_call", name: tool.Name, input: patch(file, content)}
			}
		case tool.Name == "write_stdin":
			c.tools.wait = func(session int) call { return call{name: tool.Name, input: encode(object{"session_id": session})} }
		default:
			c.offer(tool.Name, tool.Description, tool.Parameters)
		}
	}
}

// patch is Codex's way to write a whole file. It cannot leave out the last newline.
func patch(file, content string) string {
	added := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
	return "*** Begin Patch\n*** Add File: " + file + "\n+" + added + "\n*** End Patch\n"
}

func (m *Model) serveOpenAI(w http.ResponseWriter, body []byte) error {
	var request openAIRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	c := request.conversation()
	next, err := m.next(c.conversation)
	if err != nil {
		return err
	}
	id := fmt.Sprintf("call_%d", len(c.results))
	if len(c.deferred) > 0 && c.lookUp != nil {
		next, id = reply{call: new(c.lookUp(c.deferred))}, lookupID
	}

	item := next.openAIItem(id)
	usage := object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	response := object{"id": "resp_" + id, "object": "response", "status": "completed", "model": request.Model, "output": []object{item}, "usage": usage}
	if !request.Stream {
		sendJSON(w, response)
		return nil
	}
	sendEvents(w,
		object{"type": "response.created", "response": object{"id": response["id"]}},
		object{"type": "response.output_item.done", "output_index": 0, "item": item},
		object{"type": "response.completed", "response": response},
	)
	return nil
}

func (r reply) openAIItem(id string) object {
	made := r.call
	switch {
	case made == nil:
		return object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": r.answer}}}
	case made.kind == "tool_search_call":
		return object{"type": made.kind, "call_id": id, "execution": "client", "arguments": json.RawMessage(made.input)}
	case made.kind == "custom_tool_call":
		return object{"type": made.kind, "call_id": id, "name": made.name, "input": made.input}
	}
	item := object{"type": "function_call", "call_id": id, "name": made.name, "arguments": made.input}
	if made.namespace != "" {
		item["namespace"] = made.namespace
	}
	return item
}
