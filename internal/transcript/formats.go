package transcript

import (
	"reprobe/internal/provider"
	"reprobe/observe"
)

// Plain takes every line as something that the agent said.
type Plain struct{}

func (Plain) Read(*Transcript, Line) bool { return false }

func (Plain) Finish(*Transcript, []Line) {}

// Own reads Reprobe's own format, which the fake agent prints and any agent may.
type Own struct{}

type ownLine struct {
	Type  string `json:"type"`
	Tool  string `json:"tool"`
	Path  string `json:"path"`
	Text  string `json:"text"`
	Error string `json:"error"`

	Model       string   `json:"model"`
	CostUSD     *float64 `json:"cost_usd"`
	Input       int      `json:"input_tokens"`
	CachedInput int      `json:"cached_input_tokens"`
	Output      int      `json:"output_tokens"`

	Status int `json:"status"`
}

func (Own) Read(t *Transcript, line Line) bool {
	var l ownLine
	if !Decode(line, &l) {
		return false
	}
	switch kind := observe.Kind(l.Type); kind {
	case observe.KindMessage, observe.KindToolCall, observe.KindToolResult, observe.KindDenial:
		t.Add(line.Time, observe.Event{Kind: kind, Tool: l.Tool, Path: l.Path, Text: l.Text, Error: l.Error})
		return kind != observe.KindMessage || l.Text != ""
	case "usage":
		return l.addUsage(t)
	case "error":
		t.APIStatus = l.Status
		t.Fail("the agent", l.Text)
		t.Say(line.Time, l.Text)
		return true
	}
	return false
}

// addUsage refuses a negative figure, which would hand money back to the budget.
func (l ownLine) addUsage(t *Transcript) bool {
	if min(l.Input, l.CachedInput, l.Output) < 0 || l.CostUSD != nil && *l.CostUSD < 0 {
		return false
	}
	if l.CostUSD != nil {
		t.CostUSD += *l.CostUSD
		t.Priced = true
	}
	if l.Input+l.CachedInput+l.Output > 0 {
		t.Usage = append(t.Usage, provider.Usage{Model: l.Model, Input: l.Input, CachedInput: l.CachedInput, Output: l.Output})
	}
	return true
}

func (Own) Finish(*Transcript, []Line) {}
