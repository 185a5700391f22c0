package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

type geminiRequest struct {
	System   geminiContent   `json:"systemInstruction"`
	Contents []geminiContent `json:"contents"`
	Config   struct {
		Format string `json:"responseMimeType"`
	} `json:"generationConfig"`
	Tools []struct {
		Functions []struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Schema      json.RawMessage `json:"parametersJsonSchema"`
			// Google's Python SDK spells it otherwise, and the older form has a name of its own.
			SnakeSchema json.RawMessage `json:"parameters_json_schema"`
			OlderSchema json.RawMessage `json:"parameters"`
		} `json:"functionDeclarations"`
	} `json:"tools"`
}

type geminiContent struct {
	Parts []struct {
		Text     string          `json:"text"`
		Response *geminiResponse `json:"functionResponse"`
	} `json:"parts"`
}

type geminiResponse struct {
	Name     string `json:"name"`
	Response struct {
		Output string `json:"output"`
		Error  string `json:"error"`
	} `json:"response"`
}

var (
	geminiInstructions = regexp.MustCompile(`(?s)--- Context from: [^\n]* ---\n(.*?)\n--- End of Context from: `)
	geminiUntrusted    = regexp.MustCompile(`(?s)^<untrusted_context[^>\n]*>\n(.*)\n</untrusted_context>$`)
	geminiCommand      = regexp.MustCompile(`(?s)^Output: (?:\(empty\)|(.*?))(\nExit Code: \d+)?(\nSignal: \w+)?(?:\nBackground PIDs: [^\n]*)?\nProcess Group PGID: \d+$`)
	// How Gemini CLI says that it shows less than there is.
	geminiPage  = regexp.MustCompile(`^\nIMPORTANT: The file content has been truncated.\nStatus: Showing lines \d+-(\d+) of (\d+) .*\n.*\n\n--- FILE CONTENT.*\n`)
	geminiSaved = regexp.MustCompile(`^Output too large\..* For full output see: (/\S+)\n`)
	// Past 64 kB it cuts any result in the middle of a line, whatever a page's heading says.
	geminiCapped = regexp.MustCompile(`\n[^\n]*\n\.\.\. \[Tool output truncated to conserve memory(?:\. For full output see: (/\S+))?]$`)
)

func (r geminiRequest) conversation(servers []string) conversation {
	c := conversation{servers: servers}
	for _, group := range r.Tools {
		for _, tool := range group.Functions {
			c.offer(tool.Name, tool.Description, slices.Concat(tool.Schema, tool.SnakeSchema, tool.OlderSchema))
		}
	}
	for _, content := range append([]geminiContent{r.System}, r.Contents...) {
		for _, part := range content.Parts {
			switch {
			case part.Response != nil:
				c.results = append(c.results, part.Response.result())
			case len(c.results) == 0 && part.Text != "":
				c.briefing.Task = part.Text // the last text before any call
				c.show(part.Text)
				for _, match := range geminiInstructions.FindAllStringSubmatch(part.Text, -1) {
					c.briefing.Instructions = append(c.briefing.Instructions, match[1])
				}
			}
		}
	}
	return c
}

func (r geminiResponse) result() result {
	if r.Response.Error != "" {
		return result{output: r.Response.Error, failed: true, cut: strings.HasPrefix(r.Response.Error, "File size exceeds")}
	}
	output, made := r.Response.Output, result{}
	if saved := geminiSaved.FindStringSubmatch(output); saved != nil {
		output, made.cut, made.saved = output[len(saved[0]):], true, saved[1]
	}
	if capped := geminiCapped.FindStringSubmatch(output); capped != nil && r.Name == "read_file" {
		output, made.more = strings.TrimSuffix(output, capped[0]), true
	} else if capped != nil {
		made.cut, made.saved = true, cmp.Or(made.saved, capped[1])
	}
	made.output = geminiUntrusted.ReplaceAllString(output, "$1")
	if match := geminiCommand.FindStringSubmatch(made.output); match != nil && r.Name == "run_shell_command" {
		made.output, made.failed = match[1], match[2]+match[3] != ""
	} else if page := geminiPage.FindStringSubmatch(made.output); page != nil {
		made.output, made.more = made.output[len(page[0]):], made.more || page[1] != page[2]
		made.cut = strings.Contains(made.output+"\n", "... [truncated]\n")
	}
	return made
}

func (m *Model) serveGemini(w http.ResponseWriter, body []byte, stream bool) error {
	var request geminiRequest
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	next, err := m.next(request.conversation(m.Servers))
	if err != nil {
		return err
	}
	if request.Config.Format == "application/json" {
		next.answer = "{}" // the model router, or the check for loops: either would retry on prose for minutes
	}
	part := object{"text": next.answer}
	if made := next.call; made != nil {
		part = object{"functionCall": object{"name": made.name, "args": json.RawMessage(made.input)}}
	}
	response := object{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens},
	}
	if stream {
		sendEvents(w, response)
	} else {
		sendJSON(w, response)
	}
	return nil
}
