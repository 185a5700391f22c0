package trial

import (
	"net/http"
	"slices"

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
	complete := true
	switch {
	case b.relayed != nil:
		result.CostUSD, complete = b.relayed.Spent()
	case b.paid:
		complete = b.settleReported(result, transcript)
		// An agent that was ended from outside had no chance to report its last calls.
		if result.Error != "" && result.Error != transcript.Failure && log.APIStatus == 0 {
			complete = false
		}
		if provider.RefusesKey(result.APIStatus, transcript.Failure) {
			result.APIStatus = http.StatusUnauthorized
		}
	}
	result.Unmetered = !complete
}

// settleReported takes the agent's own figure, unless the user has priced a model that it used.
func (b *bill) settleReported(result *record.Result, transcript agent.Transcript) (complete bool) {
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
		return true
	case unpriced != nil:
		result.Notes = append(result.Notes, unpriced.Error())
		return false
	}
	return slices.ContainsFunc(transcript.Usage, func(u budget.Usage) bool { return u.Tokens() > 0 })
}
