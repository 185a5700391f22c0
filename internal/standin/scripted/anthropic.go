package scripted

import (
	"cmp"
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
	Tools []Tool `json:"tools"`
}

type anthropicBlock struct {
	Type    string               `json:"type"`
	Text    string               `json:"text"`
	Name    string               `json:"name"`
	Content list[anthropicBlock] `json:"content"`
	IsError bool                 `json:"is_error"`
	ID      string               `json:"id"`
	CallID  string               `json:"tool_use_id"`
}

func (r anthropicRequest) parts() (parts []Part) {
	for _, block := range r.System {
		parts = append(parts, Part{Role: "system", Text: block.Text})
	}
	lastTool, called := "", map[string]string{}
	for _, message := range r.Messages {
		for _, block := range message.Content {
			switch block.Type {
			case "tool_use":
				lastTool, called[block.ID] = block.Name, block.Name
			case "tool_result":
				var texts []string
				for _, part := range block.Content {
					texts = append(texts, part.Text)
				}
				result := Result{Output: strings.Join(texts, "\n"), Failed: block.IsError}
				parts = append(parts, Part{Tool: cmp.Or(called[block.CallID], lastTool), CallID: block.CallID, Result: &result})
			default:
				parts = append(parts, Part{Role: message.Role, Tool: lastTool, Text: block.Text})
			}
		}
	}
	return parts
}

func (m *Model) serveAnthropic(w http.ResponseWriter, request anthropicRequest) error {
	c := m.read(provider.Anthropic, request.Tools, request.parts())
	next, err := m.next(c)
	if err != nil {
		return err
	}
	turn := len(c.Results)

	message := Object{
		"id": fmt.Sprintf("msg_%d", turn), "type": "message", "role": "assistant", "model": request.Model,
		"content": []Object{}, "usage": Object{"input_tokens": InputTokens, "output_tokens": OutputTokens},
	}
	var content []Object
	events, stop := []Object{{"type": "message_start", "message": message}}, "tool_use"
	add := func(whole, empty, delta Object) {
		events = append(events,
			Object{"type": "content_block_start", "index": len(content), "content_block": empty},
			Object{"type": "content_block_delta", "index": len(content), "delta": delta},
			Object{"type": "content_block_stop", "index": len(content)})
		content = append(content, whole)
	}
	for _, made := range next.calls(turn) {
		id := fmt.Sprintf("toolu_%d", made.number)
		add(Object{"type": "tool_use", "id": id, "name": made.Name, "input": json.RawMessage(made.Input)},
			Object{"type": "tool_use", "id": id, "name": made.Name, "input": Object{}},
			Object{"type": "input_json_delta", "partial_json": made.Input})
	}
	if len(content) == 0 {
		stop = "end_turn"
		add(Object{"type": "text", "text": next.answer}, Object{"type": "text", "text": ""}, Object{"type": "text_delta", "text": next.answer})
	}
	if !request.Stream {
		message["content"], message["stop_reason"] = content, stop
		sendJSON(w, message)
		return nil
	}
	sendEvents(w, append(events,
		Object{"type": "message_delta", "delta": Object{"stop_reason": stop}, "usage": Object{"output_tokens": OutputTokens}},
		Object{"type": "message_stop"})...)
	return nil
}
