package trial

import (
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/agent"
	"reprobe/internal/budget"
	"reprobe/internal/provider"
	"reprobe/internal/relay"
	"reprobe/internal/transcript"
)

// Billing prices the trials of a paid agent.
type Billing struct {
	Prices     budget.Prices
	CeilingUSD float64
}

// bill is the account of one trial.
type bill struct {
	paid    bool
	prices  budget.Prices
	relayed *budget.Meter // nil unless every call passes the relay
	spent   float64       // by the sessions that are settled
}

func (b Billing) open(a *agent.Agent) *bill {
	account := &bill{paid: a.Paid, prices: b.Prices}
	if a.Paid && a.Route.Relay != nil {
		account.relayed = budget.NewMeter(b.Prices, b.CeilingUSD)
	}
	return account
}

func (b *bill) meter() relay.Meter {
	if b.relayed == nil {
		return nil
	}
	return b.relayed
}

// settle gives a session its cost. Behind the relay, what the agent says of that counts for nothing.
func (b *bill) settle(s *session, transcript transcript.Transcript) {
	var unknown error
	switch {
	case b.relayed != nil:
		var total float64
		total, unknown = b.relayed.Spent()
		s.costUSD, s.unmetered = total-b.spent, unknown != nil
	case b.paid:
		var reported bool
		s.costUSD, reported, unknown = b.reportedCost(transcript)
		isFallback := func(u provider.Usage) bool { return provider.SameModel(u.Model, s.fallback) }
		if s.fallback != "" && !slices.ContainsFunc(transcript.Usage, isFallback) {
			unknown = fmt.Errorf("the agent did not say which of its tokens were those of %s", s.fallback)
		}
		// An agent that was ended from outside had no chance to report its last calls.
		endedFromOutside := s.failure != "" && s.failure != transcript.Failure && s.log.APIStatus == 0
		s.unmetered = !reported || unknown != nil || endedFromOutside
	}
	if b.spent += s.costUSD; unknown != nil && !strings.Contains(s.failure, unknown.Error()) {
		s.notes = append(s.notes, unknown.Error())
	}
}

// reportedCost takes the agent's own figure, unless the user has priced a model that it used.
func (b *bill) reportedCost(transcript transcript.Transcript) (total float64, reported bool, unknown error) {
	var unpriced error
	for _, usage := range transcript.Usage {
		usd, err := b.prices.Cost(usage)
		if total += usd; err != nil && usage.Tokens() > 0 {
			unpriced = err
		}
	}
	overruled := unpriced == nil && slices.ContainsFunc(transcript.Usage, func(u provider.Usage) bool { return b.prices.IsUsers(u.Model) })
	switch {
	case transcript.Priced && !overruled:
		return transcript.CostUSD, true, nil
	case unpriced != nil:
		return total, false, unpriced
	}
	return total, slices.ContainsFunc(transcript.Usage, func(u provider.Usage) bool { return u.Tokens() > 0 }), nil
}
