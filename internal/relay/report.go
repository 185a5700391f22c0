package relay

import (
	"slices"
	"time"

	"reprobe/internal/provider"
)

const (
	maxRemoved = 20
	maxName    = 255 // of what the agent or the provider chose, in a message
)

// Failure is why a trial cannot be clean.
type Failure struct {
	Reason string
	// Status is the one with which the provider failed a call, if it did, and RetryAfter its advice.
	Status     int
	RetryAfter time.Duration
}

// Report is what the relay learnt in one trial.
type Report struct {
	// Refusal is the reason with which the provider blocked the last call, if it did.
	Refusal string
	// Cut says how a token limit shortened a prompt or a reply, if one did. The trial is then not clean.
	Cut string
	// Answered lists the models that answered, by the model that was asked for.
	Answered map[string][]string
	// Removed names the options and tools that were taken out of requests.
	Removed []string
	// Opening holds the answers that were recorded, and Replayed counts those that came from an earlier trial.
	Opening  provider.Opening
	Replayed int
}

// Close returns the report. No call may still be running.
func (r *Relay) Close() Report {
	r.transport.CloseIdleConnections()
	r.report.Cut = r.cuts.reason()
	return r.report
}

func (r *Relay) answered(asked, model string) {
	if !slices.Contains(r.report.Answered[asked], model) {
		r.report.Answered[asked] = append(r.report.Answered[asked], model)
	}
}

func (r *Relay) removed(names []string) {
	r.removing.Lock()
	defer r.removing.Unlock()
	for _, name := range names {
		if len(r.report.Removed) > maxRemoved {
			return
		} else if len(r.report.Removed) == maxRemoved {
			name = "more"
		}
		if !slices.Contains(r.report.Removed, name) {
			r.report.Removed = append(r.report.Removed, name)
		}
	}
}
