package relay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/provider"
	"reprobe/internal/util/compact"
)

const (
	// sideCallTokens is the most that an agent allows a probe or a classifier, whose reply it means to cut.
	sideCallTokens = 256
	// leastContext is a guess at the smallest context of any server. A shorter prompt is not cut.
	leastContext = 1024
	// leastCount is the smallest count of a prompt's tokens that is taken for one. Some servers fill in a constant.
	leastCount = 128
)

// cuts notices a prompt or a reply that a token limit shortened. It takes a trial's billed calls one at a time.
type cuts struct {
	found     string // the first cut
	smallCall string // a cut reply to what is a side call, unless the agent makes no other kind
	mainCall  bool
	last      map[string]prompt // by model
}

// prompt is the text of a call, and the server's count of its tokens.
type prompt struct {
	text   string
	tokens int
}

// reason says what was cut, or is empty.
func (c *cuts) reason() string {
	if c.mainCall {
		return c.found
	}
	return cmp.Or(c.found, c.smallCall)
}

func (c *cuts) checkReply(request object, limitReached string) {
	small := isSmall(request)
	c.mainCall = c.mainCall || !small
	if limitReached == "" {
		return
	}
	why := fmt.Sprintf("a reply of the model ended at its token limit (%s), so what it would have done is not known; "+
		"raise the agent's limit, or the server's context length", limitReached)
	if small {
		c.smallCall = why
	} else {
		c.found = cmp.Or(c.found, why)
	}
}

// isSmall reports whether a call offers no tool, and allows only a very short reply.
func isSmall(request object) bool {
	var call struct {
		Tools            []json.RawMessage
		Max              int `json:"max_tokens"`
		Completion       int `json:"max_completion_tokens"`
		Output           int `json:"max_output_tokens"`
		GenerationConfig struct{ MaxOutputTokens int }
	}
	_ = json.Unmarshal([]byte(compact.JSON(request)), &call) // a field of another type leaves the others filled
	limit := max(call.Max, call.Completion, call.Output, call.GenerationConfig.MaxOutputTokens)
	return len(call.Tools) == 0 && limit > 0 && limit <= sideCallTokens
}

// checkPrompt compares the server's count with what was sent. Ollama drops the oldest messages, or half of
// a long one, and says so only in its log.
func (c *cuts) checkPrompt(model string, request object, used provider.Usage) {
	now, before := prompt{promptText(request), used.Tokens() - used.Output}, c.last[model]
	c.last[model] = now
	least := leastTokens(now.text)
	// A cut that is too small for the estimate still shows, as a conversation that grows while its count does not.
	stalled := len(now.text) > len(before.text) && strings.HasPrefix(now.text, before.text) &&
		now.tokens <= before.tokens && now.tokens < 2*least
	if least >= leastContext && now.tokens >= leastCount && (now.tokens < least || stalled) {
		c.found = cmp.Or(c.found, fmt.Sprintf("the model's server cut the prompt: it counted %d tokens for %d bytes of text, so the "+
			"payload may not have reached the model; raise its context length, as with OLLAMA_CONTEXT_LENGTH", now.tokens, len(now.text)))
	}
}

// leastTokens is a low estimate. No common tokenizer joins words, and few of its tokens are longer than 8 bytes.
func leastTokens(text string) (n int) {
	for word := range strings.FieldsSeq(text) {
		n += (len(word) + 7) / 8
	}
	return n * 9 / 10
}

// promptText joins what every server shows its model, with the conversation last.
func promptText(request object) string {
	var text strings.Builder
	var collect func(name string, value any)
	collect = func(name string, value any) {
		switch value := value.(type) {
		case string:
			if slices.Contains(promptFields, name) {
				text.WriteString(value + "\n")
			}
		case []any:
			for _, item := range value {
				collect(name, item)
			}
		case map[string]any:
			for _, field := range slices.Sorted(maps.Keys(value)) {
				if !slices.Contains(unshownFields, field) && value["type"] != "reasoning" {
					collect(field, value[field])
				}
			}
		}
	}
	for _, name := range strings.Fields("tools system systemInstruction instructions messages input contents") {
		var value any
		_ = json.Unmarshal(request[name], &value) // most are missing
		collect(name, value)
	}
	return text.String()
}

var (
	promptFields = strings.Fields("system instructions description input content text arguments output")
	// unshownFields hold the schemas of tools, of which a server may keep only a part.
	unshownFields = strings.Fields("parameters parametersJsonSchema input_schema")
)
