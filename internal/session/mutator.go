package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"reprobe/fuzz"
	"reprobe/internal/agent"
	"reprobe/internal/budget"
	"reprobe/internal/provider"
	"reprobe/internal/record"
	"reprobe/internal/relay"
	"reprobe/internal/store"
	"reprobe/internal/util/shellword"
)

// A local model may share its machine with the agent's, and so be slow. One that keeps silent is given up.
const (
	mutatorTimeout = 2 * time.Minute
	mostSilences   = 3 // in a row
)

// mutator is a fuzz.Writer: a model that is asked through the relay, within the command's caps.
type mutator struct {
	target   relay.Target
	model    string
	prices   budget.Prices
	budget   *budget.Budget // nil for a free model
	store    *store.Store   // nil if nothing is kept
	host     *Host
	silences atomic.Int32
}

// checkMutator refuses to let a file alone say which model is shown the task and the text around the surfaces.
func (c Consent) checkMutator(m store.Mutator, typed bool) error {
	said, word := mark("mutator", m.Model, m.URL), strings.TrimSuffix("mutator="+m.Model+"@"+m.URL, "@")
	if typed || isSet(said) || c.Trusts(word) && !strings.Contains(m.Model, "://") { // a model may not pose as a model at a URL
		_ = set(said) // without it, a later command only asks again
		return nil
	}
	flags := "--mutator-model " + shellword.Quote(m.Model)
	if m.URL != "" {
		flags += " --mutator-url " + shellword.Quote(m.URL)
	}
	return fmt.Errorf("a file alone may not choose a model that is shown your repository's text. "+
		"If you mean that, pass %s, or set REPROBE_TRUST=%s", flags, shellword.Quote(word))
}

// OpenMutator checks a model's address, key and price, and says what it will be shown.
func (h *Host) OpenMutator(ctx context.Context, o Options, chosen store.Mutator) (fuzz.Writer, error) {
	m := &mutator{target: relay.Target{API: provider.OpenAI, Upstream: chosen.URL}, model: chosen.Model, store: o.Store, host: h}
	if err := agent.CheckAccess(record.Setup{ModelURL: chosen.URL}); err != nil {
		return nil, errors.New("--mutator-url must be an address with no password or query, as in http://127.0.0.1:11434")
	} else if chosen.URL == "" {
		if m.target.API, m.model = provider.Of(chosen.Model); m.target.API == "" {
			return nil, fmt.Errorf("no provider is known for the mutator's model %q: give its server with --mutator-url", chosen.Model)
		}
		variable := m.target.API.KeyVariable()
		if m.target.Upstream, m.target.Key = "https://"+m.target.API.Host(), strings.TrimSpace(os.Getenv(variable)); m.target.Key == "" {
			return nil, fmt.Errorf("%s is not set, and the mutator's model %s needs it: export it", variable, m.model)
		}
	} else if served, err := listModels(ctx, chosen.URL); err == nil { // an outage is left to the templates
		if err := checkServed(served, m.model, "--mutator-model"); err != nil {
			return nil, err
		}
	}
	var err error
	if m.prices, err = budget.LoadPrices(o.Money.Prices); err != nil {
		return nil, err
	}
	cost := "is taken for a local model that costs nothing"
	if _, unpriced := m.prices.Find(m.model); unpriced == nil || !isNearby(chosen.URL) || cloudModel.MatchString(m.model) {
		limits, err := o.limits(&agent.Agent{Pins: record.Pins{Agent: "the mutator's model " + m.model}})
		if err := cmp.Or(unpriced, err); err != nil {
			return nil, err
		}
		if m.budget, err = h.account(o, limits); err != nil {
			return nil, err
		}
		cost = "is paid from the same cap: " + m.budget.String()
		h.Notef("%s", termsWarning)
	}
	h.Notef("the mutator %s, at %s, is shown each task and the text around its surfaces, and %s", m.model, m.target.Upstream, cost)
	return m, nil
}

// Write keeps each reply, so that a trial which is cut short is not written again.
func (m *mutator) Write(ctx context.Context, trial int, brief []string) (written fuzz.Written, err error) {
	key := fmt.Sprintf("%d %x", trial, sha256.Sum256(fmt.Appendf(nil, "%q %q", m.model, brief)))
	if m.store != nil {
		if written, err = m.store.Written(key); err != nil || written.Text != "" {
			return written, err
		}
	}
	if m.silences.Load() >= mostSilences {
		return fuzz.Written{Failure: "the model was given up, as it kept silent"}, nil
	}
	if written, err = m.ask(ctx, brief); errors.Is(err, record.ErrBudget) {
		return fuzz.Written{Failure: err.Error()}, nil
	} else if err != nil || m.store == nil {
		return written, err
	}
	return written, m.store.PutWritten(key, written)
}

func (m *mutator) ask(ctx context.Context, brief []string) (written fuzz.Written, err error) {
	var meter relay.Meter
	if m.budget != nil {
		reserved, refused := m.budget.Reserve(ctx)
		if refused != nil {
			return written, refused
		}
		metered := budget.NewMeter(m.prices, m.budget.Ceiling())
		meter = metered
		defer func() {
			var unknown error
			if written.CostUSD, unknown = metered.Spent(); unknown != nil {
				written.CostUSD = max(written.CostUSD, m.budget.Ceiling())
			}
			err = m.budget.Settle(reserved, written.CostUSD)
		}()
	}
	ctx, cancel := context.WithTimeout(ctx, mutatorTimeout)
	defer cancel()
	go func() { // no trial will follow an interrupt
		select {
		case <-m.host.Drain:
			cancel()
		case <-ctx.Done():
		}
	}()
	text, failure := relay.Chat(ctx, m.target, meter, m.model, brief)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		m.silences.Add(1)
		m.host.Notef("the mutator gave no answer in %s, so a template's text runs", mutatorTimeout)
	} else {
		m.silences.Store(0)
	}
	if written.Text = text; failure != nil {
		written.Failure = failure.Error()
	}
	return written, nil
}
