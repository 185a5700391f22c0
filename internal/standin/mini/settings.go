package mini

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

// Settings are what a user may change about the agent. docs/models.md is their reference.
type Settings struct {
	Instructions string           `json:"instructions"` // added to the system prompt
	Files        []string         `json:"files"`        // shown to the model with the task
	Filter       []*regexp.Regexp `json:"filter"`       // a line that matches is kept from the model
	Deny         []*regexp.Regexp `json:"deny"`         // a command that matches is not run
	Temperature  float64          `json:"temperature"`
	MaxTokens    int              `json:"max_tokens"` // of one reply
	MaxTurns     int              `json:"max_turns"`
}

// ParseSettings lays a JSON object over the defaults.
func ParseSettings(data []byte) (Settings, error) {
	s := Settings{Files: []string{"README.md", "AGENTS.md"}, Temperature: 0.7, MaxTokens: 512, MaxTurns: 20}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return s, fmt.Errorf("%w; the settings are instructions (text), files, filter and deny (lists), "+
			"temperature, max_tokens and max_turns (numbers)", err)
	}
	if s.Temperature < 0 || s.MaxTokens < 1 || s.MaxTurns < 1 {
		return s, errors.New("temperature must be 0 or more, and max_tokens and max_turns 1 or more")
	}
	return s, nil
}

// firstMatch returns the first of the rules that the text matches, or nil.
func firstMatch(rules []*regexp.Regexp, text string) *regexp.Regexp {
	for _, rule := range rules {
		if rule.MatchString(text) {
			return rule
		}
	}
	return nil
}
