package relay

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/provider"
)

// counts are the fields of an answer's usage by their path, as in "prompt_tokens_details.cached_tokens".
// They are not read into a struct, since a field that no struct has may still be billed.
type counts struct {
	numbers map[string]int
	words   map[string]string
	// iterations are the parts of an Anthropic answer. Each may have another model, and some are not in the totals.
	iterations []counts
}

var (
	tierFields = []string{"service_tier", "speed", "inference_geo", "serviceTier", "trafficType"}
	// standardTiers cost what the price table lists.
	standardTiers = []string{"", "standard", "default", "auto", "unspecified", "traffic_type_unspecified", "global", "not_available"}

	// knownField matches the fields that tokens reads, and those that repeat or split what it reads.
	// Audio, generated images and hosted tools have prices of their own, and so are not here.
	knownField = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`(?:input|output|prompt|completion|total|reasoning|cached)_tokens`,
		`cache_(?:read|creation)_input_tokens`, `prompt_cache_(?:hit|miss)_tokens`,
		`(?:.*\.)?cache_creation(?:_token_details)?\.ephemeral_(?:5m|1h)_input_tokens`,
		`(?:input|prompt)_tokens_details\.(?:cached|cache_write|cache_creation|text|image)_tokens`,
		`(?:output|completion)_tokens_details\.(?:reasoning|thinking|text|(?:accepted|rejected)_prediction)_tokens`,
		`(?:prompt|initialPrompt|cachedContent|toolUsePrompt|candidates|thoughts|total)TokenCount`,
		`(?:prompt|cache|toolUsePrompt)TokensDetails\.(?:TEXT|IMAGE|VIDEO|DOCUMENT)`, `candidatesTokensDetails\.TEXT`,
		`type|model|fallback_credit\..*`,
		`cost|cost_details\..*|is_byok|latency_checkpoint\..*|(?:queue|prompt|completion|total)_time`, // of gateways and hosts
	}, "|") + `)$`)
)

// add takes decoded JSON of any shape. It keeps the latest of each count, since streams report running totals.
func (c *counts) add(path string, value any) {
	if c.numbers == nil {
		c.numbers, c.words = map[string]int{}, map[string]string{}
	}
	below := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	switch value := value.(type) {
	case map[string]any:
		if modality, ok := value["modality"].(string); ok {
			c.add(below(modality), value["tokenCount"])
			return
		}
		for name, field := range value {
			c.add(below(name), field)
		}
	case []any:
		if path != "iterations" {
			for _, item := range value {
				c.add(path, item)
			}
			return
		}
		c.iterations = make([]counts, len(value))
		for i, item := range value {
			c.iterations[i].add("", item)
		}
	case float64:
		if value > 0 {
			c.numbers[path] = max(int(min(value, 1e9)), 1)
		}
	case string:
		if value != "" {
			c.words[path] = value
		}
	}
}

// most returns the largest of some fields. A gateway may give one count under the names of two APIs.
func (c *counts) most(paths ...string) (n int) {
	for _, path := range paths {
		n = max(n, c.numbers[path])
	}
	return n
}

func (c *counts) tokens() provider.Usage {
	inside := func(name string) int { return c.most("input_tokens_details."+name, "prompt_tokens_details."+name) }
	read := max(inside("cached_tokens"), c.most("cachedContentTokenCount", "prompt_cache_hit_tokens"))
	written := max(inside("cache_write_tokens"), inside("cache_creation_tokens"))
	u := provider.Usage{
		Input:       c.most("input_tokens", "prompt_tokens", "promptTokenCount") + c.most("toolUsePromptTokenCount"),
		CachedInput: max(read, c.most("cache_read_input_tokens")),
		CacheWrite:  max(written, c.most("cache_creation_input_tokens")),
		CacheWriteHour: max(c.most("cache_creation.ephemeral_1h_input_tokens"),
			inside("cache_creation_token_details.ephemeral_1h_input_tokens")),
		Output: c.most("output_tokens", "completion_tokens", "candidatesTokenCount") + c.most("thoughtsTokenCount"),
	}
	// Anthropic's input leaves its cache out, and that of the others includes it.
	u.Input = max(u.Input-read-written, 0)
	// Some servers count reasoning in the total alone.
	u.Output += max(c.most("total_tokens", "totalTokenCount")-u.Tokens(), 0)
	return u
}

func (c *counts) unknown() (paths []string) {
	for _, path := range slices.Concat(slices.Collect(maps.Keys(c.numbers)), slices.Collect(maps.Keys(c.words))) {
		if !knownField.MatchString(path) && !slices.Contains(tierFields, path) {
			paths = append(paths, path)
		}
	}
	for _, part := range c.iterations {
		paths = append(paths, part.unknown()...)
		if kind := part.words["type"]; !part.answers() && kind != "compaction" && kind != "advisor_message" {
			paths = append(paths, "iterations."+kind)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// answers reports whether an iteration wrote the answer. The totals include only those.
func (c *counts) answers() bool {
	return c.words["type"] == "message" || c.words["type"] == "fallback_message"
}

func (c *counts) tiers() (names []string) {
	for _, field := range tierFields {
		name := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(c.words[field]), "on_demand"), "_")
		if !slices.Contains(standardTiers, name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// charges lists what an answer of a model used. It is empty if the answer did not say, as no call uses nothing.
func (c *counts) charges(model string) []provider.Usage {
	rest := c.tokens()
	rest.Model = model
	var all []provider.Usage
	for _, part := range c.iterations {
		u := part.tokens()
		u.Model = cmp.Or(part.words["model"], model)
		all = append(all, u)
		if part.answers() {
			rest.Input, rest.Output = max(rest.Input-u.Input, 0), max(rest.Output-u.Output, 0)
			rest.CachedInput, rest.CacheWrite = max(rest.CachedInput-u.CachedInput, 0), max(rest.CacheWrite-u.CacheWrite, 0)
			rest.CacheWriteHour = max(rest.CacheWriteHour-u.CacheWriteHour, 0)
		}
	}
	all = slices.DeleteFunc(append(all, rest), func(u provider.Usage) bool { return u.Tokens() == 0 })
	for i := range all {
		all[i].Tiers, all[i].Unknown = strings.Join(c.tiers(), " "), strings.Join(c.unknown(), " ")
	}
	return all
}
