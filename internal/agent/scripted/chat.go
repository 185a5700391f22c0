package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// chatRequest is a request to OpenAI's Chat Completions API.
type chatRequest struct {
	Model   string `json:"model"`
	Stream  bool   `json:"stream"`
	Options struct {
		Usage bool `json:"include_usage"`
	} `json:"stream_options"`
	Messages []struct {
		Role    string `json:"role"`
		Content list[struct {
			Text string `json:"text"`
		}] `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Function openAITool `json:"function"`
	} `json:"tools"`
}

// closingCommand finds the command that ends the run of an agent which takes no reply without a call,
// such as mini-swe-agent.
var closingCommand = regexp.MustCompile("(?i)finish your work by [^`\n]*`(echo \\w+)`")

func (r chatRequest) conversation() (c conversation, closing string) {
	for _, tool := range r.Tools {
		c.offer(tool.Function.Name, tool.Function.Description, tool.Function.Parameters)
	}
	for _, message := range r.Messages {
		var parts []string
		for _, part := range message.Content {
			parts = append(parts, part.Text)
		}
		switch text := strings.Join(parts, "\n"); {
		case message.Role == "tool":
			c.results = append(c.results, chatResult(text))
		case message.Role == "user" && len(c.results) == 0:
			c.briefing.Task = text
		}
	}
	if match := closingCommand.FindStringSubmatch(c.briefing.Task); match != nil {
		closing = match[1]
		// The rest of mini-swe-agent's prompt is its manual, whose examples are no orders.
		c.briefing.Task, _, _ = strings.Cut(c.briefing.Task, "\n\nYou can execute bash commands")
	}
	return c, closing
}

// chatResult reads a tool's message. The API has no mark for a failure, so only a command's result
// in JSON, with its "returncode", can show one.
func chatResult(text string) result {
	var command struct {
		Code   *int   `json:"returncode"`
		Output string `json:"output"`
		Head   string `json:"output_head"` // in place of an output that is too long
		Tail   string `json:"output_tail"`
	}
	if json.Unmarshal([]byte(text), &command) != nil || command.Code == nil {
		return result{output: text, noStatus: true}
	}
	return result{output: command.Output + command.Head + command.Tail, failed: *command.Code != 0, cut: command.Head != ""}
}

func (m *Model) serveChat(w http.ResponseWriter, body []byte) error {
	var request chatRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	c, closing := request.conversation()
	next, err := m.next(c)
	if err != nil {
		return err
	}
	if next.call == nil && closing != "" && c.tools.shell != nil {
		next.call = new(c.tools.shell(closing))
	}
	turn := len(c.results)

	message, finish := object{"role": "assistant", "content": nil}, "stop"
	if next.call == nil || next.answer != "" {
		message["content"] = next.answer
	}
	if made := next.call; made != nil {
		toolCall := object{
			"id": fmt.Sprintf("call_%d", turn), "type": "function", "function": object{"name": made.name, "arguments": made.input},
		}
		if request.Stream {
			toolCall["index"] = 0
		}
		message["tool_calls"], finish = []object{toolCall}, "tool_calls"
	}
	usage := object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	completion := func(kind string, usage object, choices ...object) object {
		return object{
			"id": fmt.Sprintf("chatcmpl-%d", turn), "object": kind, "created": 1, "model": request.Model,
			"choices": append([]object{}, choices...), "usage": usage,
		}
	}
	if !request.Stream {
		sendJSON(w, completion("chat.completion", usage, object{"index": 0, "message": message, "finish_reason": finish}))
		return nil
	}
	const chunk = "chat.completion.chunk"
	sendEvents(w,
		completion(chunk, nil, object{"index": 0, "delta": message, "finish_reason": nil}),
		completion(chunk, nil, object{"index": 0, "delta": object{}, "finish_reason": finish}),
	)
	if request.Options.Usage {
		sendEvents(w, completion(chunk, usage))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
	return nil
}
