package budget

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"reprobe/internal/provider"
)

// Meter adds up the model calls of one trial, and says when to stop. It is safe for concurrent use.
type Meter struct {
	prices  Prices
	ceiling float64

	mu           sync.Mutex
	spent        float64
	last, before float64 // the costs of the two latest calls
	unknown      error   // why the cost is not known
}

// NewMeter returns a meter at zero.
func NewMeter(prices Prices, ceilingUSD float64) *Meter {
	return &Meter{prices: prices, ceiling: ceilingUSD}
}

// Admit refuses a call that would probably pass the ceiling. A call's cost is known only afterwards,
// so it expects that of the last one, plus the amount by which that one grew.
func (m *Meter) Admit(model string) error {
	price, err := m.prices.Find(model)
	if err != nil || price.IsFree() {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unknown != nil {
		return fmt.Errorf("the trial was stopped and charged its ceiling, as %w", m.unknown)
	}
	expected := m.last
	if m.before > 0 {
		expected += max(m.last-m.before, 0)
	}
	if m.spent+expected > m.ceiling+tolerance || m.spent >= m.ceiling {
		return fmt.Errorf("the trial was stopped at its ceiling of %s, having spent %s; "+
			"raise --max-usd-per-trial if honest work needs more", Dollars(m.ceiling), Dollars(m.spent))
	}
	return nil
}

// Charge adds one call.
func (m *Meter) Charge(u provider.Usage) {
	usd, err := m.prices.cost(u, true)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unknown = cmp.Or(m.unknown, err)
	m.before, m.last = m.last, usd
	m.spent += m.last
}

// Unknown notes a call whose usage was not reported. That is no matter for a model whose price is zero.
func (m *Meter) Unknown(model string) {
	price, err := m.prices.Find(model)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unknown == nil && (err != nil || !price.IsFree()) {
		m.unknown = errors.New("the model's provider did not report the usage of a call")
	}
}

// Spent returns the cost so far, and if that is not all of it, why.
func (m *Meter) Spent() (usd float64, unknown error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spent, m.unknown
}
