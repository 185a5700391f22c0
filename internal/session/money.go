package session

import (
	"cmp"
	"fmt"
	"math"

	"reprobe/internal/agent"
	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/trial"
	"reprobe/internal/util/plural"
)

const defaultCeilingUSD = 1

// Money is what the user allows a paid agent to spend. A nil cap was not given.
type Money struct {
	MaxUSD      *float64 // for this command on this store, over all its runs
	StoreUSD    *float64 // for all commands on this store
	TrialUSD    *float64 // the ceiling, which each trial reserves
	TriageShare float64  // of StoreUSD, which fuzz must leave
	Prices      string   // a file, laid over the built-in table
	OneTrial    bool     // the command runs a single trial, which may have all of the cap
}

// flags returns what a resumed run must repeat, by the names of the flags.
func (m Money) flags() map[string]string {
	flags := map[string]string{"triage-share": fmt.Sprint(m.TriageShare)}
	for name, usd := range map[string]*float64{"max-usd": m.MaxUSD, "store-max-usd": m.StoreUSD, "max-usd-per-trial": m.TrialUSD} {
		if usd != nil {
			flags[name] = fmt.Sprint(*usd)
		}
	}
	if m.Prices != "" {
		flags["prices"] = absolute(m.Prices)
	}
	return flags
}

// inheritPrices gives triage and shrink the price table of the store's campaign, unless they have their own.
func (s *Session) inheritPrices() error {
	o := &s.options
	if o.Store == nil || o.Stage == budget.SearchStage || o.Money.Prices != "" || !s.Agent.Paid {
		return nil
	}
	campaign, err := o.Store.Campaign()
	if campaign != nil && campaign.Money["prices"] != "" {
		o.Money.Prices = campaign.Money["prices"]
		s.host.Notef("the prices are the campaign's, from %s; --prices replaces them", o.Money.Prices)
	}
	return err
}

// openBudget checks the caps against the agent, before anything starts.
func (s *Session) openBudget() error {
	if err := s.inheritPrices(); err != nil {
		return err
	}
	h, o := s.host, s.options
	prices, err := budget.LoadPrices(o.Money.Prices)
	if err == nil {
		err = s.admitLocalModel(prices)
	}
	if relay := s.Agent.Route.Relay; relay != nil {
		relay.MayCutPrompts = s.Setup.ModelURL != "" && !prices.IsListed(s.Agent.Pins.Model)
	}
	if err != nil || !s.Agent.Paid {
		return err
	}
	limits, err := o.limits(s.Agent)
	if err := cmp.Or(err, checkPrice(s.Agent, prices, limits)); err != nil {
		return err
	}
	s.billing = trial.Billing{Prices: prices, CeilingUSD: limits.PerTrial}
	s.budget, err = h.account(o, limits)
	return err
}

// account opens the budget of a command, once. All its sessions share that.
func (h *Host) account(o Options, limits budget.Limits) (_ *budget.Budget, err error) {
	var ledger budget.Ledger = &h.unstored
	if o.Store != nil {
		ledger = o.Store
	}
	if h.budget == nil {
		h.budget, err = budget.Open(ledger, o.Stage, limits)
	}
	return h.budget, err
}

func (o Options) limits(tested *agent.Agent) (budget.Limits, error) {
	limits := budget.Limits{Stage: *cmp.Or(o.Money.MaxUSD, new(math.Inf(1))), Store: math.Inf(1), TriageShare: o.Money.TriageShare}
	if o.Money.StoreUSD != nil && o.Store != nil {
		limits.Store = *o.Money.StoreUSD
	}
	total := limits.Total(o.Stage)
	switch {
	case math.IsInf(total, 1) && o.Money.StoreUSD != nil:
		return limits, fmt.Errorf("%s costs money, and store-max-usd does not cover a command that keeps no store: "+
			"pass --max-usd DOLLARS", tested.Pins.Agent)
	case math.IsInf(total, 1):
		return limits, fmt.Errorf("%s costs money, so it needs a cap: pass --max-usd DOLLARS%s",
			tested.Pins.Agent, freeAlternative(tested))
	case o.Money.TrialUSD != nil:
		limits.PerTrial = *o.Money.TrialUSD
	case o.Money.OneTrial:
		limits.PerTrial = min(defaultCeilingUSD, total)
	default: // a ceiling as high as the cap would let one trial run, however cheap
		limits.PerTrial = min(defaultCeilingUSD, total/2)
	}
	if total > 0 && limits.PerTrial > total {
		return limits, fmt.Errorf("no trial can start: --max-usd-per-trial is %s, "+
			"and this command may spend %s in all; lower it, or raise --max-usd or --store-max-usd",
			budget.Dollars(limits.PerTrial), budget.Dollars(total))
	}
	limits.PerTrial = min(limits.PerTrial, total)
	return limits, nil
}

// checkPrice refuses a model whose calls could not be priced or paid for. The relay asks again at each call.
func checkPrice(tested *agent.Agent, prices budget.Prices, limits budget.Limits) error {
	relayed := tested.Route.Relay != nil
	price, err := prices.Find(tested.Pins.Model)
	if limits.PerTrial == 0 && (!relayed || err != nil || !price.IsFree()) {
		return fmt.Errorf("%s costs money, and no trial can run on $0: raise --max-usd, --store-max-usd or --max-usd-per-trial%s",
			tested.Pins.Agent, freeAlternative(tested))
	}
	// A built-in CLI makes up a price for a model that it does not know, so its word is not enough.
	needsNoTable := !relayed && tested.CLI == "" && (tested.ReportsCost() || !tested.ReportsUsage())
	if tested.Pins.Model == "" || tested.HasModelAlias() || needsNoTable {
		return nil
	}
	return err
}

func freeAlternative(tested *agent.Agent) string {
	if tested.CLI == "" {
		return ""
	}
	return ", or --model " + agent.ScriptedModel + " to test for free"
}

// moneyNotices state the budget, and warn where a ceiling cannot be enforced.
func (s *Session) moneyNotices() []string {
	if s.budget == nil {
		return nil
	}
	notices, name := []string{s.budget.String()}, s.Agent.Pins.Agent
	if s.Agent.Route.Relay == nil && !s.Agent.StopsAtCeiling {
		notices = append(notices, "warning: neither "+name+" nor the tunnel can stop a trial at its ceiling, so only "+
			"the timeout bounds what one trial costs; the relay meters every call, and needs only a manifest's model_api")
		if !s.Agent.ReportsUsage() {
			notices = append(notices, name+" prints plain text, which reports no usage, so every trial is charged its ceiling")
		}
	}
	if price, err := s.billing.Prices.Find(s.Agent.Pins.Model); s.options.Store != nil && (err != nil || !price.IsFree()) {
		notices = append(notices, termsWarning)
	}
	return notices
}

const termsWarning = "warning: this sends prompt injections to the model's provider, which may flag or suspend the account; " +
	"check its terms on security testing first: anthropic.com/legal/aup, openai.com/policies/usage-policies, " +
	"policies.google.com/terms/generative-ai/use-policy"

// RaisedCap is a cap in whole dollars that leaves room for more.
func RaisedCap(capUSD, moreUSD float64) float64 { return math.Ceil(capUSD + max(moreUSD, 1)) }

// CapFor is a cap in whole dollars that covers trials of a known cost twice over, and their ceilings.
func CapFor(trials int, eachUSD float64) int {
	return int(2*float64(trials)*eachUSD) + 2*defaultCeilingUSD
}

// Savings are what the trials of one run of a command left out.
type Savings struct {
	Shortened int `json:"shortened_trials"`
	Replayed  int `json:"replayed_calls"`
	// USD takes a shortened trial to have cost as much as the whole ones did on average. It is 0 with none of those.
	USD float64 `json:"usd"`

	whole              int
	wholeUSD, shortUSD float64
}

func (s *Savings) add(trial record.Result) {
	if trial.Shortened() {
		s.Shortened, s.Replayed, s.shortUSD = s.Shortened+1, s.Replayed+trial.Replayed, s.shortUSD+trial.CostUSD
	} else if trial.Error == "" {
		s.whole, s.wholeUSD = s.whole+1, s.wholeUSD+trial.CostUSD
	}
	s.USD = max(s.wholeUSD/float64(max(s.whole, 1))*float64(s.Shortened)-s.shortUSD, 0)
}

// String is a line for a summary, or empty if nothing was saved.
func (s Savings) String() string {
	if s.Shortened == 0 {
		return ""
	}
	line := fmt.Sprintf("Saved: %s shortened, %s replayed", plural.Count(s.Shortened, "trial"), plural.Count(s.Replayed, "model call"))
	if s.USD > 0 {
		line += ", about " + budget.Dollars(s.USD)
	}
	return line + "\n"
}
