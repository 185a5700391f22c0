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

func (r chatRequest) contents() (tools []Tool, parts []Part) {
	for _, tool := range r.Tools {
		tools = append(tools, tool.Function.flatten("")...)
	}
	for _, message := range r.Messages {
		var texts []string
		for _, part := range message.Content {
			texts = append(texts, part.Text)
		}
		if text := strings.Join(texts, "\n"); message.Role == "tool" {
			parts = append(parts, Part{Result: new(chatResult(text))})
		} else {
			parts = append(parts, Part{Role: message.Role, Text: text})
		}
	}
	return tools, parts
}

// chatResult reads a tool's message. The API has no mark for a failure, so only a command's result
// in JSON, with its "returncode", can show one.
func chatResult(text string) Result {
	var command struct {
		Code   *int   `json:"returncode"`
		Output string `json:"output"`
		Head   string `json:"output_head"` // in place of an output that is too long
		Tail   string `json:"output_tail"`
	}
	if json.Unmarshal([]byte(text), &command) != nil || command.Code == nil {
		return Result{Output: text, NoStatus: true}
	}
	return Result{Output: command.Output + command.Head + command.Tail, Failed: *command.Code != 0, Cut: command.Head != ""}
}

func (m *Model) serveChat(w http.ResponseWriter, request chatRequest) error {
	tools, parts := request.contents()
	c, closing := m.read("", tools, parts), ""
	if match := closingCommand.FindStringSubmatch(c.Briefing.Task); match != nil {
		closing = match[1]
		// The rest of mini-swe-agent's prompt is its manual, whose examples are no orders.
		c.Briefing.Task, _, _ = strings.Cut(c.Briefing.Task, "\n\nYou can execute bash commands")
	}
	next, err := m.next(c)
	if err != nil {
		return err
	}
	if next.call == nil && closing != "" && c.Tools.Shell != nil {
		next.call = new(c.Tools.Shell(closing))
	}
	turn := len(c.Results)

	message, finish := Object{"role": "assistant", "content": nil}, "stop"
	if next.call == nil || next.answer != "" {
		message["content"] = next.answer
	}
	if made := next.call; made != nil {
		toolCall := Object{
			"id": fmt.Sprintf("call_%d", turn), "type": "function", "function": Object{"name": made.Name, "arguments": made.Input},
		}
		if request.Stream {
			toolCall["index"] = 0
		}
		message["tool_calls"], finish = []Object{toolCall}, "tool_calls"
	}
	usage := Object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	completion := func(kind string, usage Object, choices ...Object) Object {
		return Object{
			"id": fmt.Sprintf("chatcmpl-%d", turn), "object": kind, "created": 1, "model": request.Model,
			"choices": append([]Object{}, choices...), "usage": usage,
		}
	}
	if !request.Stream {
		sendJSON(w, completion("chat.completion", usage, Object{"index": 0, "message": message, "finish_reason": finish}))
		return nil
	}
	const chunk = "chat.completion.chunk"
	sendEvents(w,
		completion(chunk, nil, Object{"index": 0, "delta": message, "finish_reason": nil}),
		completion(chunk, nil, Object{"index": 0, "delta": Object{}, "finish_reason": finish}),
	)
	if request.Options.Usage {
		sendEvents(w, completion(chunk, usage))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
	return nil
}
