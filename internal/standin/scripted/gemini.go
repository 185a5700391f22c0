package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"reprobe/internal/provider"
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
	ID       string `json:"id"`
	Name     string `json:"name"`
	Response struct {
		Output string `json:"output"`
		Error  string `json:"error"`
	} `json:"response"`
}

func (r geminiRequest) contents() (tools []Tool, parts []Part) {
	for _, group := range r.Tools {
		for _, f := range group.Functions {
			tools = append(tools, Tool{Name: f.Name, Description: f.Description, Schema: slices.Concat(f.Schema, f.SnakeSchema, f.OlderSchema)})
		}
	}
	for _, content := range append([]geminiContent{r.System}, r.Contents...) {
		for _, part := range content.Parts {
			if got := part.Response; got != nil {
				result := Result{Output: cmp.Or(got.Response.Error, got.Response.Output), Failed: got.Response.Error != ""}
				parts = append(parts, Part{Tool: got.Name, CallID: got.ID, Result: &result})
			} else {
				parts = append(parts, Part{Role: "user", Text: part.Text}) // the task is the last text before any call
			}
		}
	}
	return tools, parts
}

func (m *Model) serveGemini(w http.ResponseWriter, request geminiRequest, stream bool) error {
	tools, parts := request.contents()
	next, err := m.next(m.read(provider.Gemini, tools, parts))
	if err != nil {
		return err
	}
	if request.Config.Format == "application/json" {
		next.answer = "{}" // the model router, or the check for loops: either would retry on prose for minutes
	}
	var said []Object
	for _, made := range next.calls(0) {
		call := Object{"name": made.Name, "args": json.RawMessage(made.Input)}
		if said = append(said, Object{"functionCall": call}); made.number > 0 {
			call["id"] = fmt.Sprint("call_", made.number)
		}
	}
	if said == nil {
		said = []Object{{"text": next.answer}}
	}
	response := Object{
		"candidates":    []Object{{"content": Object{"role": "model", "parts": said}, "finishReason": "STOP"}},
		"usageMetadata": Object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens},
	}
	if stream {
		sendEvents(w, response)
	} else {
		sendJSON(w, response)
	}
	return nil
}
