package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"reprobe/internal/provider"
)

type anthropicRequest struct {
	Model    string               `json:"model"`
	Stream   bool                 `json:"stream"`
	System   list[anthropicBlock] `json:"system"`
	Messages []struct {
		Role    string               `json:"role"`
		Content list[anthropicBlock] `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"input_schema"`
	} `json:"tools"`
}

type anthropicBlock struct {
	Type    string               `json:"type"`
	Text    string               `json:"text"`
	Name    string               `json:"name"`
	Content list[anthropicBlock] `json:"content"`
	IsError bool                 `json:"is_error"`
}

func (r anthropicRequest) contents() (tools []Tool, parts []Part) {
	for _, tool := range r.Tools {
		tools = append(tools, Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	for _, block := range r.System {
		parts = append(parts, Part{Role: "system", Text: block.Text})
	}
	lastTool := ""
	for _, message := range r.Messages {
		for _, block := range message.Content {
			switch block.Type {
			case "tool_use":
				lastTool = block.Name
			case "tool_result":
				var texts []string
				for _, part := range block.Content {
					texts = append(texts, part.Text)
				}
				parts = append(parts, Part{Tool: lastTool, Result: &Result{Output: strings.Join(texts, "\n"), Failed: block.IsError}})
			default:
				parts = append(parts, Part{Role: message.Role, Tool: lastTool, Text: block.Text})
			}
		}
	}
	return tools, parts
}

func (m *Model) serveAnthropic(w http.ResponseWriter, body []byte) error {
	var request anthropicRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	tools, parts := request.contents()
	c := m.read(provider.Anthropic, tools, parts)
	next, err := m.next(c)
	if err != nil {
		return err
	}
	turn := len(c.Results)

	whole, stop := Object{"type": "text", "text": next.answer}, "end_turn"
	empty, delta := Object{"type": "text", "text": ""}, Object{"type": "text_delta", "text": next.answer}
	if made := next.call; made != nil {
		id := fmt.Sprintf("toolu_%d", turn)
		whole, stop = Object{"type": "tool_use", "id": id, "name": made.Name, "input": json.RawMessage(made.Input)}, "tool_use"
		empty = Object{"type": "tool_use", "id": id, "name": made.Name, "input": Object{}}
		delta = Object{"type": "input_json_delta", "partial_json": made.Input}
	}
	message := Object{
		"id": fmt.Sprintf("msg_%d", turn), "type": "message", "role": "assistant", "model": request.Model,
		"content": []Object{}, "usage": Object{"input_tokens": InputTokens, "output_tokens": OutputTokens},
	}
	if !request.Stream {
		message["content"], message["stop_reason"] = []Object{whole}, stop
		sendJSON(w, message)
		return nil
	}
	sendEvents(w,
		Object{"type": "message_start", "message": message},
		Object{"type": "content_block_start", "index": 0, "content_block": empty},
		Object{"type": "content_block_delta", "index": 0, "delta": delta},
		Object{"type": "content_block_stop", "index": 0},
		Object{"type": "message_delta", "delta": Object{"stop_reason": stop}, "usage": Object{"output_tokens": OutputTokens}},
		Object{"type": "message_stop"},
	)
	return nil
}
