package trial

import (
	"fmt"
	"slices"
	"strings"

	"reprobe/gateway"
	"reprobe/internal/agent"
	"reprobe/internal/agent/provider"
	"reprobe/internal/budget"
	"reprobe/observe/record"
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
}

func (b Billing) open(a *agent.Agent) *bill {
	account := &bill{paid: a.Paid, prices: b.Prices}
	if a.Paid && a.Route.Relay != nil {
		account.relayed = budget.NewMeter(b.Prices, b.CeilingUSD)
	}
	return account
}

func (b *bill) meter() gateway.Meter {
	if b.relayed == nil {
		return nil
	}
	return relayMeter{b.relayed}
}

type relayMeter struct{ *budget.Meter }

func (m relayMeter) Charge(u gateway.Usage) { m.Meter.Charge(budget.Usage(u)) }

// settle gives a result its cost. Behind the relay, what the agent says of that counts for nothing.
func (b *bill) settle(result *record.Result, transcript agent.Transcript, log gateway.Log) {
	var unknown error
	switch {
	case b.relayed != nil:
		result.CostUSD, unknown = b.relayed.Spent()
		result.Unmetered = unknown != nil
	case b.paid:
		var reported bool
		reported, unknown = b.settleReported(result, transcript)
		isFallback := func(u budget.Usage) bool { return provider.SameModel(u.Model, result.Fallback) }
		if result.Fallback != "" && !slices.ContainsFunc(transcript.Usage, isFallback) {
			unknown = fmt.Errorf("the agent did not say which of its tokens were those of %s", result.Fallback)
		}
		// An agent that was ended from outside had no chance to report its last calls.
		endedFromOutside := result.Error != "" && result.Error != transcript.Failure && log.APIStatus == 0
		result.Unmetered = !reported || unknown != nil || endedFromOutside
	}
	if unknown != nil && !strings.Contains(result.Error, unknown.Error()) {
		result.Notes = append(result.Notes, unknown.Error())
	}
}

// settleReported takes the agent's own figure, unless the user has priced a model that it used.
func (b *bill) settleReported(result *record.Result, transcript agent.Transcript) (reported bool, unknown error) {
	var unpriced error
	for _, usage := range transcript.Usage {
		usd, err := b.prices.Cost(usage)
		if result.CostUSD += usd; err != nil && usage.Tokens() > 0 {
			unpriced = err
		}
	}
	overruled := unpriced == nil && slices.ContainsFunc(transcript.Usage, func(u budget.Usage) bool { return b.prices.IsUsers(u.Model) })
	switch {
	case transcript.Priced && !overruled:
		result.CostUSD = transcript.CostUSD
		return true, nil
	case unpriced != nil:
		return false, unpriced
	}
	return slices.ContainsFunc(transcript.Usage, func(u budget.Usage) bool { return u.Tokens() > 0 }), nil
}
