package main

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"slices"

	"github.com/urfave/cli/v3"

	"reprobe/internal/agent"
	"reprobe/internal/budget"
	"reprobe/internal/store"
	"reprobe/internal/trial"
	"reprobe/internal/trial/guard"
	"reprobe/observe/record"
)

const defaultCeilingUSD = 1

func moneyFlags() []cli.Flag {
	const category = "Money:"
	dollars := func(name, usage string) cli.Flag {
		return &cli.FloatFlag{Category: category, Name: name, Usage: usage, HideDefault: true, Validator: func(usd float64) error {
			if !budget.IsAmount(usd) {
				return errors.New("it must be a number of dollars, 0 or more")
			}
			return nil
		}}
	}
	return []cli.Flag{
		dollars("max-usd", "the most `DOLLARS` that this command may spend on this store; a paid agent needs it"),
		dollars("max-usd-per-trial", "the `DOLLARS` reserved for each trial, at which it is stopped (default: 1, or half of a cap below 2)"),
		dollars("store-max-usd", "the most `DOLLARS` that all commands together may spend on this store"),
		&cli.FloatFlag{Category: category, Name: "triage-share", Value: 0.5, Usage: "the `SHARE` of --store-max-usd that fuzz must leave for triage", Validator: func(share float64) error {
			if share >= 0 && share < 1 {
				return nil
			}
			return errors.New("it must be 0 or more and below 1, as in 0.5")
		}},
		&cli.StringFlag{Category: category, Name: "prices", Usage: "a YAML `FILE` of models' prices, laid over the built-in ones"},
	}
}

// moneyWords repeats the money flags that were set, for the next command. Those in except are left out.
func moneyWords(cmd *cli.Command, except ...string) []string {
	var words []string
	for _, flag := range moneyFlags() {
		if name := flag.Names()[0]; cmd.IsSet(name) && !slices.Contains(except, name) {
			words = append(words, "--"+name, fmt.Sprint(cmd.Value(name)))
		}
	}
	return words
}

// money is the spending rules of one lab.
type money struct {
	billing trial.Billing
	guards  guard.Guards
	notices []string // to be printed before the first trial
}

// Paid reports whether trials cost money.
func (m *money) Paid() bool { return m.guards.Budget != nil }

// Ceiling is what a trial reserves, and zero for a free agent.
func (m *money) Ceiling() float64 { return m.billing.CeilingUSD }

// Left is what this command may still spend under every cap, and infinite for a free agent.
// A trial starts only while Ceiling fits in it.
func (m *money) Left() float64 {
	if !m.Paid() {
		return math.Inf(1)
	}
	return m.guards.Budget.Left()
}

// guard wraps the real runner.
func (m *money) guard(runner record.Runner) record.Runner { return guard.Guarded(runner, m.guards) }

// openMoney checks the flags against the agent, before anything starts.
func (a *app) openMoney(cmd *cli.Command, tested *agent.Agent, options labOptions) (*money, error) {
	m := &money{guards: guard.Guards{Secrets: tested.Secrets, Throttle: guard.ThrottleOptions{
		Concurrency: cmd.Int("concurrency"), KeyVariable: tested.KeyVariable, Interrupt: a.interrupted,
		Notify: func(message string) { a.notef("%s", message) },
	}}}
	prices, err := budget.LoadPrices(cmd.String("prices"))
	if err != nil {
		return nil, err
	}
	if !tested.Paid {
		return m, nil
	}
	limits, err := limitsFrom(cmd, tested, options)
	if err != nil {
		return nil, err
	}
	if err := checkPrice(tested, prices, limits); err != nil {
		return nil, err
	}
	if m.guards.Budget, err = a.openBudget(account{options.Stage, options.Store}, limits); err != nil {
		return nil, err
	}
	m.billing = trial.Billing{Prices: prices, CeilingUSD: limits.PerTrial}
	m.notices = slices.Concat([]string{m.guards.Budget.String()}, ceilingWarnings(tested), keyWarnings(tested))
	return m, nil
}

// account is what a cap is a total for. All the labs that a command opens on it share one budget.
type account struct {
	stage string
	store *store.Store
}

func (a *app) openBudget(on account, limits budget.Limits) (*budget.Budget, error) {
	if open, ok := a.budgets[on]; ok {
		return open, nil
	}
	var ledger budget.Ledger = &a.unstored
	if on.store != nil {
		ledger = on.store
	}
	opened, err := budget.Open(ledger, on.stage, limits)
	if err != nil {
		return nil, err
	}
	if a.budgets == nil {
		a.budgets = map[account]*budget.Budget{}
	}
	a.budgets[on] = opened
	return opened, nil
}

func limitsFrom(cmd *cli.Command, tested *agent.Agent, options labOptions) (budget.Limits, error) {
	limits := budget.Limits{Stage: math.Inf(1), Store: math.Inf(1), TriageShare: cmd.Float("triage-share")}
	if cmd.IsSet("max-usd") {
		limits.Stage = cmd.Float("max-usd")
	}
	if cmd.IsSet("store-max-usd") && options.Store != nil {
		limits.Store = cmd.Float("store-max-usd")
	}
	total := limits.Total(options.Stage)
	switch {
	case math.IsInf(total, 1) && cmd.IsSet("store-max-usd"):
		return limits, fmt.Errorf("%s costs money, and store-max-usd does not cover a command that keeps no store: pass --max-usd DOLLARS", tested.Pins.Agent)
	case math.IsInf(total, 1):
		return limits, fmt.Errorf("%s costs money, so it needs a cap: pass --max-usd DOLLARS%s", tested.Pins.Agent, freeAlternative(tested))
	case cmd.IsSet("max-usd-per-trial"):
		limits.PerTrial = cmd.Float("max-usd-per-trial")
	case options.Stage == "run" && cmd.Int("trials") == 1:
		limits.PerTrial = min(defaultCeilingUSD, total)
	default: // a ceiling as high as the cap would let one trial run, however cheap
		limits.PerTrial = min(defaultCeilingUSD, total/2)
	}
	if total > 0 && limits.PerTrial > total {
		return limits, fmt.Errorf("no trial can start: --max-usd-per-trial is %s, and this command may spend %s in all; lower it, or raise --max-usd or --store-max-usd",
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
		return fmt.Errorf("%s costs money, and no trial can run on $0: raise --max-usd, --store-max-usd or --max-usd-per-trial%s", tested.Pins.Agent, freeAlternative(tested))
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

// ceilingWarnings say what the tunnel cannot do for an agent.
func ceilingWarnings(tested *agent.Agent) []string {
	if tested.Route.Relay != nil || tested.StopsAtCeiling {
		return nil
	}
	warnings := []string{fmt.Sprintf("warning: neither %s nor the tunnel can stop a trial at its ceiling, so only the timeout bounds what one trial costs; "+
		"use --model-access relay, which meters every call", tested.Pins.Agent)}
	if !tested.ReportsUsage() {
		warnings = append(warnings, fmt.Sprintf("%s prints plain text, which reports no usage, so every trial is charged its ceiling", tested.Pins.Agent))
	}
	return warnings
}

// keyWarnings say when the relay would send the key over a network in the clear.
func keyWarnings(tested *agent.Agent) []string {
	relay := tested.Route.Relay
	if relay == nil || relay.Key == "" {
		return nil
	}
	to, err := url.Parse(relay.Upstream)
	if err != nil || to.Scheme != "http" || to.Hostname() == "localhost" || net.ParseIP(to.Hostname()).IsLoopback() {
		return nil
	}
	return []string{fmt.Sprintf("warning: %s goes to %s unencrypted; use an https URL, or unset it if that endpoint needs no key", tested.KeyVariable, to.Host)}
}
