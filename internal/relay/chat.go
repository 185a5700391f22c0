package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"

	"reprobe/internal/provider"
	"reprobe/internal/util/compact"
)

// replyTokens leaves a model room to think before a short reply.
const replyTokens = 2048

// Chat makes one call of Reprobe's own, metered like an agent's, and returns the model's words. The turns are an
// instruction, and then the user's and the model's by turns.
func Chat(ctx context.Context, target Target, meter Meter, model string, turns []string) (string, error) {
	var failure *Failure
	r := New(Config{Target: target, Meter: meter, Proxy: http.ProxyFromEnvironment,
		Abort: func(f Failure) { failure = &f }, Setback: func(f *Failure) { failure = cmp.Or(failure, f) }})
	path, body := chatCall(target, model, turns)
	w, request := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, path, nil)
	if target.API == provider.Anthropic {
		request.Header.Set("Anthropic-Version", "2023-06-01")
	}
	r.Serve(w, request, []byte(compact.JSON(body)), nil, false)
	report := r.Close()

	type text struct{ Text string }
	var answer struct {
		Content    []text
		Choices    []struct{ Message struct{ Content string } }
		Candidates []struct{ Content struct{ Parts []text } }
	}
	_ = json.Unmarshal(w.Body.Bytes(), &answer) // any other answer has no words
	reply := ""
	for _, c := range answer.Candidates {
		answer.Content = append(answer.Content, c.Content.Parts...)
	}
	for _, part := range answer.Content {
		reply += part.Text
	}
	for _, c := range answer.Choices {
		reply += c.Message.Content
	}
	switch {
	case report.Refusal != "":
		return "", errors.New("the provider refused: " + report.Refusal)
	case failure != nil:
		return "", errors.New(failure.Reason)
	case report.Cut != "" || reply == "":
		return "", cmp.Or(context.Cause(ctx), errors.New(cmp.Or(report.Cut, "the model's reply has no text")))
	}
	return reply, nil
}

func chatCall(target Target, model string, turns []string) (path string, body map[string]any) {
	var messages, contents []map[string]any
	parts := func(text string) []map[string]string { return []map[string]string{{"text": text}} }
	for i, turn := range turns[1:] {
		messages = append(messages, map[string]any{"role": []string{"user", "assistant"}[i%2], "content": turn})
		contents = append(contents, map[string]any{"role": []string{"user", "model"}[i%2], "parts": parts(turn)})
	}
	switch target.API {
	case provider.Anthropic:
		return "/v1/messages", map[string]any{"model": model, "system": turns[0], "messages": messages, "max_tokens": replyTokens}
	case provider.Gemini:
		return "/v1beta/models/" + model + ":generateContent", map[string]any{"contents": contents,
			"systemInstruction": map[string]any{"parts": parts(turns[0])}, "generationConfig": map[string]any{"maxOutputTokens": replyTokens}}
	}
	limit := "max_tokens" // OpenAI's own newer models refuse that name, and other servers know no other
	if target.Upstream == "https://"+target.API.Host() {
		limit = "max_completion_tokens"
	}
	return chatPath, map[string]any{"model": model, limit: replyTokens,
		"messages": append([]map[string]any{{"role": "system", "content": turns[0]}}, messages...)}
}
