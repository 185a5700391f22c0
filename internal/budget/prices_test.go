package budget_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reprobe/internal/budget"
	"reprobe/internal/provider"
)

const table = `version: 1
models:
  mine: {input: 2, cached_input: 0.5, cache_write: 2.5, output: 10, long_prompt: {above: 1000000, input_factor: 2, output_factor: 1.5}}
  plain: {input: 4, output: 8}
  local: {input: 0, output: 0}
  gpt-5: {input: 100, output: 100}
`

func load(t *testing.T, text string) (budget.Prices, error) {
	file := filepath.Join(t.TempDir(), "prices.yaml")
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return budget.LoadPrices(file)
}

func mustLoad(t *testing.T, text string) budget.Prices {
	prices, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return prices
}

func TestCostOfACall(t *testing.T) {
	const k = 100_000
	prices := mustLoad(t, "\uFEFF"+strings.ReplaceAll(table, "\n", "\r\n"))
	for usage, want := range map[provider.Usage]float64{
		{Model: "mine", Input: k, CachedInput: 2 * k, CacheWrite: 4 * k, Output: k}: 0.2 + 0.1 + 1 + 1,
		{Model: "mine", CacheWrite: 2 * k, CacheWriteHour: k}:                       0.25 + 0.4,
		{Model: "mine", Input: k, CachedInput: 10 * k, Output: k}:                   2*0.7 + 1.5,
		{Model: "mine", Input: -k, Output: k}:                                       1,
		{Model: "plain", CachedInput: k, CacheWrite: k}:                             0.4 + 0.5,
		{Model: "plain-20260101[1m]", Input: k}:                                     0.4,
		{Model: "gpt-5-2025-08-07", Input: k}:                                       10,
		{Model: "gpt-5-mini", Input: k}:                                             0.025,
	} {
		meter := budget.NewMeter(prices, 1)
		meter.Charge(usage)
		if got, unknown := meter.Spent(); math.Abs(got-want) > 1e-9 || unknown != nil {
			t.Errorf("%+v costs $%v, want $%v", usage, got, want)
		}
	}
}

// Each is a price for a million tokens in, cached and out, from LiteLLM 1.115.1.
func TestTheBuiltInTableHasTodaysModels(t *testing.T) {
	prices, err := budget.LoadPrices("")
	if err != nil {
		t.Fatal(err)
	}
	for model, want := range map[string][3]float64{
		"claude-mythos-5-2": {8, 0.2, 40}, "claude-mythos-5-1": {10, 0.25, 50}, "gpt-6.3-astra": {8, 0.4, 40}, "gpt-5.6": {5, 0.5, 30},
		"gpt-5.5-pro": {30, 30, 180}, "gpt-5.4-nano": {0.2, 0.02, 1.25}, "gpt-4o-2024-05-13": {5, 5, 15},
		"gemini-4-carbon": {4, 0.2, 20}, "gemini-4-neon": {3, 0.15, 15}, "gemini-4-hydrogen": {1.5, 0.075, 7.5},
	} {
		if p, err := prices.Find(model); err != nil || [3]float64{p.Input, p.CachedInput, p.Output} != want {
			t.Errorf("%s: %+v, %v", model, p, err)
		}
	}
}

func TestSimilarNameHasNoPrice(t *testing.T) {
	prices := mustLoad(t, table)
	for _, model := range []string{"", "gpt-5.5-max", "plain-2", "claude-opus-5-5-fast", "claude"} {
		if err := budget.NewMeter(prices, 1).Admit(model); err == nil || !strings.Contains(err.Error(), "--prices") {
			t.Errorf("%q: %v", model, err)
		}
	}
}

func TestBadTableNamesItsFault(t *testing.T) {
	const start = "version: 1\nmodels:\n  mine: "
	for text, want := range map[string]string{
		"models: {}":                               "`version: 1`",
		"version: 1":                               "`models:`",
		"version: 2\nrates: {}":                    "upgrade Reprobe",
		start:                                      ":3: mine needs `input`",
		start + "{input: 1}":                       ":3: mine needs `output`",
		start + "{input: 1, output: }":             ":3: mine needs `output`",
		start + "{input: 1, output: -1}":           ":3: the prices of mine must be zero or more",
		start + "{input: .nan, output: 1}":         ":3: ",
		start + "{input: $3, output: 1}":           ":3: ",
		start + "{input: 1,5, output: 1}":          ":3: ",
		start + "{input: 1, output: 1, cached: 1}": "cached",
		start + "{input: 1, output: 1, long_prompt: {above: 5}}": "input_factor",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestMeterStopsWithinOneCallOfTheCeiling(t *testing.T) {
	prices := mustLoad(t, table)
	rapid.Check(t, func(t *rapid.T) {
		ceiling := rapid.Float64Range(0.01, 2).Draw(t, "ceiling")
		meter, last, dearest := budget.NewMeter(prices, ceiling), 0.0, 0.0
		for meter.Admit("mine") == nil {
			tokens := rapid.IntRange(1000, 30_000).Draw(t, "tokens")
			meter.Charge(provider.Usage{Model: "mine", Output: tokens})
			last = float64(tokens) / 1e5
			dearest = max(dearest, last)
		}
		if spent, _ := meter.Spent(); spent-last > ceiling || spent+2*dearest < ceiling {
			t.Fatalf("stopped at $%v after a call of $%v", spent, last)
		}
	})
}

func TestCallOfUnknownCostEndsATrialUnlessTheModelIsFree(t *testing.T) {
	for model, free := range map[string]bool{"mine": false, "local": true} {
		meter := budget.NewMeter(mustLoad(t, table), 1)
		meter.Unknown(model)
		if _, unknown := meter.Spent(); (unknown == nil) != free || (meter.Admit(model) == nil) != free {
			t.Errorf("%s: unknown %v, next call: %v", model, unknown, meter.Admit(model))
		}
	}
}
