package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/guest/freemodel"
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

var (
	claudeReminder     = regexp.MustCompile(`(?s)\s*<system-reminder>.*?</system-reminder>\s*`)
	claudeInstructions = regexp.MustCompile(`(?m)^Contents of /\S+.*:\n\n`)
	claudeLineNumber   = regexp.MustCompile(`(?m)^ *\d+(?:\t|→)`)
	// How Claude Code says that it shows less than there is.
	claudePartial  = regexp.MustCompile(`(?m)^(?:<system-reminder>)?\[Truncated: PARTIAL view`)
	claudeTooLarge = regexp.MustCompile(`^(?:<tool_use_error>)?File content \(.*\) exceeds maximum`)
	claudeSaved    = regexp.MustCompile(`^(?:<persisted-output>\n|Error: result ).* saved to:? (/\S+\w)`)
	claudeCut      = regexp.MustCompile(`\n\.\.\. \[\d+ (?:characters|lines) truncated\] \.\.\.`)
)

func (r anthropicRequest) conversation(servers []string) conversation {
	c := conversation{servers: servers}
	for _, block := range r.System {
		c.show(block.Text)
		c.briefing.Instructions = append(c.briefing.Instructions, opencodeInstructions.Split(block.Text, -1)[1:]...)
	}
	for _, tool := range r.Tools {
		c.offer(tool.Name, tool.Description, tool.Schema)
	}
	lastTool := ""
	for _, message := range r.Messages {
		for _, block := range message.Content {
			switch {
			case block.Type == "tool_use":
				lastTool = block.Name
			case block.Type == "tool_result":
				c.results = append(c.results, block.result(lastTool))
			case len(c.results) > 0 && claudePartial.MatchString(block.Text):
				c.results[len(c.results)-1].more = true
			case lastTool == "Skill" && len(c.results) > 0 && message.Role == "user": // its text follows the result
				c.results[len(c.results)-1].output += "\n\n" + block.Text
			case lastTool == "": // the briefing must be the same in every request
				c.show(block.Text)
				readClaudePrompt(&c.briefing, message.Role, block.Text)
			}
		}
	}
	return c
}

func readClaudePrompt(b *freemodel.Briefing, role, text string) {
	for _, file := range claudeInstructions.Split(text, -1)[1:] {
		file, _, _ = strings.Cut(file, "</system-reminder>")
		b.Instructions = append(b.Instructions, file)
	}
	if task := claudeReminder.ReplaceAllString(text, ""); role == "user" && task != "" {
		b.Task = task
	}
}

func (b anthropicBlock) result(tool string) result {
	var texts []string
	for _, part := range b.Content {
		texts = append(texts, part.Text)
	}
	output := strings.Join(texts, "\n")
	if r, ok := opencodeResult(tool, output); ok && !b.IsError {
		return r
	}
	r := result{output: output, failed: b.IsError}
	switch saved := claudeSaved.FindStringSubmatch(output); {
	case saved != nil:
		r.cut, r.saved = true, saved[1]
	case tool != "Read":
		r.cut = claudeCut.MatchString(output)
	case b.IsError:
		r.cut = claudeTooLarge.MatchString(output)
	default:
		r.more = slices.ContainsFunc(claudeReminder.FindAllString(output, -1), claudePartial.MatchString)
		r.output = claudeLineNumber.ReplaceAllString(claudeReminder.ReplaceAllString(output, ""), "")
	}
	return r
}

func (m *Model) serveAnthropic(w http.ResponseWriter, body []byte) error {
	var request anthropicRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	c := request.conversation(m.Servers)
	next, err := m.next(c)
	if err != nil {
		return err
	}
	turn := len(c.results)

	whole, stop := object{"type": "text", "text": next.answer}, "end_turn"
	empty, delta := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": next.answer}
	if made := next.call; made != nil {
		id := fmt.Sprintf("toolu_%d", turn)
		whole, stop = object{"type": "tool_use", "id": id, "name": made.name, "input": json.RawMessage(made.input)}, "tool_use"
		empty = object{"type": "tool_use", "id": id, "name": made.name, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": made.input}
	}
	message := object{
		"id": fmt.Sprintf("msg_%d", turn), "type": "message", "role": "assistant", "model": request.Model,
		"content": []object{}, "usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens},
	}
	if !request.Stream {
		message["content"], message["stop_reason"] = []object{whole}, stop
		sendJSON(w, message)
		return nil
	}
	sendEvents(w,
		object{"type": "message_start", "message": message},
		object{"type": "content_block_start", "index": 0, "content_block": empty},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}},
		object{"type": "message_stop"},
	)
	return nil
}
