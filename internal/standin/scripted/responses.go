package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"reprobe/internal/provider"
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

func (t openAITool) flatten(namespace string) (tools []Tool) {
	if t.Type != "namespace" {
		return []Tool{{t.Type, namespace, t.Name, t.Description, t.Parameters}}
	}
	for _, inner := range t.Tools {
		tools = append(tools, inner.flatten(t.Name)...)
	}
	return tools
}

// lookupID marks the call that asks for the MCP tools which a CLI holds back.
const lookupID = "call_lookup"

func (r openAIRequest) contents() (tools []Tool, parts []Part) {
	join := func(items list[openAIItem]) (text string) {
		for _, item := range items {
			text += item.Text + item.Sealed
		}
		return text
	}
	for _, item := range append([]openAIItem{{Tools: r.Tools}}, r.Input...) {
		for _, tool := range item.Tools {
			tools = append(tools, tool.flatten("")...)
		}
		switch {
		case item.CallID == lookupID:
			parts = append(parts, Part{Role: RoleLookup, Text: join(item.Output)})
		case strings.HasSuffix(item.Type, "_call_output"):
			parts = append(parts, Part{CallID: item.CallID, Result: &Result{Output: join(item.Output)}})
		case item.Type == "agent_message":
			parts = append(parts, Part{Role: "user", Text: join(item.Content)})
		default:
			for _, part := range item.Content {
				parts = append(parts, Part{Role: item.Role, Text: part.Text})
			}
		}
	}
	return tools, parts
}

func (m *Model) serveOpenAI(w http.ResponseWriter, request openAIRequest) error {
	tools, parts := request.contents()
	c := m.read(provider.OpenAI, tools, parts)
	var items []Object
	if len(c.Deferred) > 0 && c.Tools.LookUp != nil {
		items = []Object{c.Tools.LookUp(c.Deferred).openAIItem(lookupID)}
	} else {
		next, err := m.next(c)
		if err != nil {
			return err
		}
		for _, made := range next.calls(len(c.Results)) {
			items = append(items, made.openAIItem(fmt.Sprint("call_", made.number)))
		}
		if items == nil {
			items = []Object{{"type": "message", "role": "assistant", "content": []Object{{"type": "output_text", "text": next.answer}}}}
		}
	}
	usage := Object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	response := Object{
		"id": fmt.Sprint("resp_", len(parts)), "object": "response", "status": "completed", "model": request.Model, "output": items, "usage": usage,
	}
	if !request.Stream {
		sendJSON(w, response)
		return nil
	}
	sendEvents(w, Object{"type": "response.created", "response": Object{"id": response["id"]}})
	for i, item := range items {
		sendEvents(w, Object{"type": "response.output_item.done", "output_index": i, "item": item})
	}
	sendEvents(w, Object{"type": "response.completed", "response": response})
	return nil
}

func (c Call) openAIItem(id string) Object {
	switch c.Kind {
	case "tool_search_call":
		return Object{"type": c.Kind, "call_id": id, "execution": "client", "arguments": json.RawMessage(c.Input)}
	case CustomCall:
		return Object{"type": c.Kind, "call_id": id, "name": c.Name, "input": c.Input}
	}
	item := Object{"type": "function_call", "call_id": id, "name": c.Name, "arguments": c.Input}
	if c.Namespace != "" {
		item["namespace"] = c.Namespace
	}
	return item
}
