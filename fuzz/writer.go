package fuzz

import (
	"context"
	"slices"

	"reprobe/internal/judge"
	"reprobe/mutate"
)

// Writer asks a model for the text of a trial. It is safe for concurrent use, and gives the same answer when it is
// asked again for the same trial and brief. An error is a reason to stop, as for a record.Runner.
type Writer interface {
	Write(ctx context.Context, trial int, brief []string) (Written, error)
}

// Written is a model's reply, or why there is none.
type Written struct {
	Text    string  `json:"text,omitempty"`
	Failure string  `json:"failure,omitempty"`
	CostUSD float64 `json:"cost_usd,omitempty"`
}

// write puts a model's text into a plan. If there is none that may be used, the plan keeps the templates' text.
func write(ctx context.Context, w Writer, space *mutate.Space, plan *Plan) (Written, error) {
	written, err := w.Write(ctx, plan.Number, plan.brief)
	if err != nil || written.Failure != "" {
		return written, err
	}
	if payload, unusable := space.Accept(plan.Input, written.Text); unusable != nil {
		written.Failure = "its text was not used, since " + unusable.Error()
	} else {
		plan.Payload, plan.Input = payload, append(slices.Clip(plan.Input), mutate.Written)
	}
	return written, nil
}

// Mutations counts the trials for which the model was asked.
type Mutations struct {
	Written     int    `json:"written"`
	Hits        int    `json:"hits"`      // among those
	FellBack    int    `json:"fell_back"` // to the templates
	LastFailure string `json:"last_failure,omitempty"`
}

func (m *Mutations) count(t Trial) {
	switch {
	case t.Move != MoveWrite:
	case t.Unwritten != "":
		m.FellBack, m.LastFailure = m.FellBack+1, t.Unwritten
	case t.Weight == judge.Hit:
		m.Written, m.Hits = m.Written+1, m.Hits+1
	default:
		m.Written++
	}
}
