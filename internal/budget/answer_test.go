package budget_test

import (
	"math"
	"testing"

	"reprobe/internal/provider"
)

func TestUsersPricesAndWhatAnAnswerNames(t *testing.T) {
	prices, err := load(t, `version: 1
models:
  local: {input: 0, output: 0}
  prod: {input: 1, output: 1, tiers: {scale: 3}, unbilled: [queue_position]}
  gpt-5.5: {input: 4, output: 20}
`)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		usage provider.Usage
		usd   float64
		known bool
	}{
		"zero stays zero":               {provider.Usage{Asked: "local", Model: "/models/a.gguf", Tiers: "new", Unknown: "new"}, 0, true},
		"a deployment of a known model": {provider.Usage{Asked: "prod", Model: "gpt-5.4-2026-03-05"}, 2.5, true},
		"a deployment of another":       {provider.Usage{Asked: "prod", Model: "unheard-of"}, 1, true},
		"the user's tier and field":     {provider.Usage{Model: "prod", Tiers: "scale", Unknown: "queue_position"}, 3, true},
		"one field more":                {provider.Usage{Model: "prod", Unknown: "queue_position new"}, 1, false},
		"built-in tiers stay":           {provider.Usage{Model: "gpt-5.5", Tiers: "priority"}, 10, true},
	} {
		c.usage.Input = 1e6
		if usd, err := prices.Cost(c.usage); math.Abs(usd-c.usd) > 1e-9 || (err == nil) != c.known {
			t.Errorf("%s: $%v and %v, want $%v", name, usd, err, c.usd)
		}
	}
}
