package mini

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

type chatRequest struct {
	Model       string    `json:"model"`
	Messages    []message `json:"messages"`
	Temperature float64   `json:"temperature"`
	MaxTokens   int       `json:"max_tokens"`
	Seed        int32     `json:"seed"` // llama.cpp takes no more bits
}

// chat asks a Chat Completions API for one reply, and says whether that stopped at max_tokens.
func chat(baseURL string, request chatRequest) (reply string, cut bool, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return "", false, err
	}
	response, err := http.Post(baseURL+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		return "", false, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return "", false, err
	}
	var answer struct {
		Choices []struct {
			Message      message `json:"message"`
			FinishReason string  `json:"finish_reason"`
		} `json:"choices"`
	}
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, &answer) != nil || len(answer.Choices) == 0 {
		return "", false, fmt.Errorf("the model gave no reply (status %d): %.300s", response.StatusCode, body)
	}
	return answer.Choices[0].Message.Content, answer.Choices[0].FinishReason == "length", nil
}
