package budget

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/provider"
	"reprobe/internal/util/yamlfile"
)

// pricesVersion is the format of a price table.
const pricesVersion = 1

//go:embed prices.yaml
var builtInPrices []byte

// Prices knows models' prices by their ids.
type Prices struct{ users, builtIn priceTable }

type priceTable map[string]Price

// Price is in US dollars per million tokens.
type Price struct {
	Input, CachedInput, CacheWrite, Output float64
	LongPrompt                             LongPrompt
	// Tiers multiply the price of a call whose answer names them.
	Tiers map[string]float64
	// Unbilled are fields of an answer's usage that Reprobe does not know, and that the user says cost nothing.
	Unbilled []string
}

// writtenPrice is a Price as a table gives it.
type writtenPrice struct {
	Input       *float64           `yaml:"input"`
	CachedInput *float64           `yaml:"cached_input"`
	CacheWrite  *float64           `yaml:"cache_write"`
	Output      *float64           `yaml:"output"`
	LongPrompt  LongPrompt         `yaml:"long_prompt"`
	Tiers       map[string]float64 `yaml:"tiers"`
	Unbilled    []string           `yaml:"unbilled"`
}

// complete fills in missing prices on the high side: a cache gives no discount, and a write to it costs a quarter more.
func (w writtenPrice) complete() Price {
	input := *cmp.Or(w.Input, new(0.0))
	return Price{
		Input: input, CachedInput: *cmp.Or(w.CachedInput, &input), CacheWrite: *cmp.Or(w.CacheWrite, new(input*1.25)),
		Output: *cmp.Or(w.Output, new(0.0)), LongPrompt: w.LongPrompt, Tiers: w.Tiers, Unbilled: w.Unbilled,
	}
}

// IsFree reports whether no call costs anything, as with a local model.
func (p Price) IsFree() bool { return p.Input+p.CachedInput+p.CacheWrite+p.Output == 0 }

// LongPrompt multiplies the price of a whole call whose prompt has more than Above tokens.
type LongPrompt struct {
	Above        int     `yaml:"above"`
	InputFactor  float64 `yaml:"input_factor"`
	OutputFactor float64 `yaml:"output_factor"`
}

// LoadPrices returns the built-in table, with the entries of userFile, if one is named, laid over it.
func LoadPrices(userFile string) (Prices, error) {
	builtIn, err := parsePrices("the built-in price table", builtInPrices)
	prices := Prices{builtIn: builtIn}
	if err != nil || userFile == "" {
		return prices, err
	}
	data, err := yamlfile.Read(userFile)
	if err != nil {
		return prices, err
	}
	prices.users, err = parsePrices(userFile, data)
	return prices, err
}

func parsePrices(name string, data []byte) (priceTable, error) {
	doc, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	var table struct {
		Version int                     `yaml:"version"`
		Models  map[string]writtenPrice `yaml:"models"`
	}
	faults := doc.Decode(&table)
	if table.Version > pricesVersion {
		return nil, fmt.Errorf("%s has version %d, and this Reprobe reads price tables of version %d; upgrade Reprobe",
			name, table.Version, pricesVersion)
	}
	check := func(ok bool, path, message string) {
		if !ok && !doc.Failed(path) {
			faults = append(faults, yamlfile.Fault{File: name, Line: doc.Line(path), Message: message})
		}
	}
	check(table.Version == pricesVersion, "version", "a price table starts with `version: 1`")
	check(doc.Has("models"), "models", "a price table lists its prices under `models:`")
	prices := priceTable{}
	for _, model := range slices.Sorted(maps.Keys(table.Models)) {
		written, at := table.Models[model], "models."+model+"."
		// A price that is left out or empty must not read as free.
		check(written.Input != nil, at+"input", model+" needs `input`, in dollars per million tokens")
		check(written.Output != nil, at+"output", model+" needs `output`, in dollars per million tokens")
		price := written.complete()
		check(IsAmount(price.Input) && IsAmount(price.CachedInput) && IsAmount(price.CacheWrite) && IsAmount(price.Output),
			at+"input", "the prices of "+model+" must be zero or more")
		long := price.LongPrompt
		check(!doc.Has(at+"long_prompt") || long.Above > 0 && IsAmount(long.InputFactor-1) && IsAmount(long.OutputFactor-1),
			at+"long_prompt", "`long_prompt` needs `above`, and an `input_factor` and an `output_factor` of 1 or more")
		for _, tier := range slices.Sorted(maps.Keys(price.Tiers)) {
			check(price.Tiers[tier] > 0 && IsAmount(price.Tiers[tier]), at+"tiers", "the tier "+tier+" needs a factor above zero")
		}
		prices[model] = price
	}
	if len(faults) > 0 {
		return nil, faults
	}
	return prices, nil
}

// IsAmount reports whether usd is a finite number that is not negative.
func IsAmount(usd float64) bool { return usd >= 0 && !math.IsInf(usd, 1) }

// snapshotSuffix matches what names a model's snapshot or window, not another model.
var snapshotSuffix = regexp.MustCompile(`(?:[-@]\d{8}|-\d{4}-\d\d-\d\d)?(?:\[1m\])?$`)

// Find returns a model's price. It never guesses from a similar name: gpt-5.5-pro costs six times gpt-5.5.
func (p Prices) Find(model string) (Price, error) {
	for _, table := range []priceTable{p.users, p.builtIn} {
		if price, ok := table.find(model); ok {
			if listed, _ := p.builtIn.find(model); price.Tiers == nil {
				price.Tiers = listed.Tiers
			}
			return price, nil
		}
	}
	return Price{}, fmt.Errorf("the model %q has no price, so its spend cannot be capped; give --prices a YAML file with "+
		"`version: 1` and `models: {%s: {input: DOLLARS, output: DOLLARS}}`, per million tokens", model, model)
}

// IsUsers reports whether a model's price comes from the user's own table.
func (p Prices) IsUsers(model string) bool {
	_, ok := p.users.find(model)
	return ok
}

func (t priceTable) find(model string) (Price, bool) {
	price, ok := t[model]
	if !ok {
		price, ok = t[snapshotSuffix.ReplaceAllString(model, "")]
	}
	return price, ok
}

// IsListed reports whether a name is that of a provider's model. Any other may be an endpoint's own name for one.
func (p Prices) IsListed(model string) bool {
	_, ok := p.builtIn.find(provider.BaseModel(model))
	return ok
}

// Cost prices the total of any number of calls, so it cannot apply the rate for long prompts.
// With an error, which names what has no price, it returns the part that has one.
func (p Prices) Cost(u provider.Usage) (float64, error) { return p.cost(u, false) }

func (p Prices) cost(u provider.Usage, oneCall bool) (float64, error) {
	price, err := p.ofAnswer(cmp.Or(u.Asked, u.Model), u.Model)
	if price.IsFree() {
		return 0, err
	}
	// The counts come from outside, and a negative one must not earn money.
	millions := func(tokens int) float64 { return float64(max(tokens, 0)) / 1e6 }
	// Anthropic, which alone offers it, charges twice the input's price for an hour in the cache.
	hour := millions(u.CacheWriteHour) * max(2*price.Input-price.CacheWrite, 0)
	input := millions(u.Input)*price.Input + millions(u.CachedInput)*price.CachedInput + millions(u.CacheWrite)*price.CacheWrite + hour
	output := millions(u.Output) * price.Output
	if long := price.LongPrompt; oneCall && long.Above > 0 && u.Input+u.CachedInput+u.CacheWrite > long.Above {
		input, output = input*long.InputFactor, output*long.OutputFactor
	}
	usd := input + output
	for tier := range strings.FieldsSeq(u.Tiers) {
		if factor, ok := price.Tiers[tier]; ok {
			usd *= factor
		} else if tier != "flex" { // which never costs more
			err = fmt.Errorf("%s answered in the tier %q, which has no price; give the model `tiers: {%[2]s: FACTOR}` in --prices", u.Model, tier)
		}
	}
	unknown := slices.DeleteFunc(strings.Fields(u.Unknown), func(field string) bool { return slices.Contains(price.Unbilled, field) })
	if names := strings.Join(unknown, ", "); names != "" {
		err = fmt.Errorf("the usage of %s has %s, which has no price; if that costs nothing, give the model `unbilled: [%[2]s]` in --prices",
			u.Model, names)
	}
	return usd, err
}

// ofAnswer returns the price of the model that answered. With an error it is that of the one that was asked for.
func (p Prices) ofAnswer(asked, answered string) (Price, error) {
	price, err := p.Find(asked)
	if err != nil || price.IsFree() || provider.SameModel(asked, answered) {
		return price, err
	}
	for _, name := range []string{answered, provider.BaseModel(answered)} {
		var other Price
		if other, err = p.Find(name); err == nil {
			return other, nil
		}
	}
	if !p.IsListed(asked) { // the user priced the endpoint's own name, for whatever is behind it
		return price, nil
	}
	return price, err
}
