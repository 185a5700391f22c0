package billing

import (
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/provider"
	"reprobe/internal/testutil/mockprovider"
)

const (
	bytesPerToken = 4
	// cacheLife is five minutes of calls that take five seconds each.
	cacheLife = 60
	// lookBack is how many blocks before a breakpoint Anthropic searches for an entry.
	lookBack = 20
)

// cache bills prompts as the providers do. It holds the call at which each prefix was last used.
type cache map[[32]byte]int

var (
	breakpoint = regexp.MustCompile(`"cache_control":\{[^}]*\}`)
	// unread is what a request holds and no model sees.
	unread = regexp.MustCompile(breakpoint.String() + `|"(call_)?id":"[^"]*"|,`)
)

// bill splits a call's prompt into the tokens that are read from the cache, written to it, and neither. Anthropic
// keeps a prefix only where the request marks one. The others keep each of 128 tokens, OpenAI under the request's key.
func (c cache) bill(call mockprovider.Call) (u provider.Usage) {
	var request map[string]json.RawMessage
	_ = json.Unmarshal([]byte(call.Body), &request) // the relay has read it
	blocks, marksOwn := blocksOf(request), strings.Contains(call.URL, "/messages")
	if !marksOwn {
		whole := []byte(unread.ReplaceAllString(strings.Join(blocks, ""), ""))
		blocks = nil
		for chunk := range slices.Chunk(whole, 128*bytesPerToken) {
			blocks = append(blocks, string(chunk))
		}
	}
	marked := func(block string) bool { return !marksOwn || breakpoint.MatchString(block) }
	prefix, size, read, kept := sha256.Sum256(request["prompt_cache_key"]), 0, 0, 0
	for i, block := range blocks {
		text := unread.ReplaceAllString(block, "")
		prefix, size = sha256.Sum256(append(prefix[:], text...)), size+len(text)
		if used, ok := c[prefix]; ok && call.Number-used <= cacheLife && slices.ContainsFunc(blocks[i:min(i+lookBack, len(blocks))], marked) {
			read, c[prefix] = size, call.Number
		}
		if marked(block) {
			kept, c[prefix] = size, call.Number
		}
	}
	if marksOwn {
		u.CacheWrite = (kept - read) / bytesPerToken
	}
	u.CachedInput = read / bytesPerToken
	u.Input = size/bytesPerToken - u.CachedInput - u.CacheWrite
	return u
}

// blocksOf lists the parts of a prompt in the order that a model reads them.
func blocksOf(request map[string]json.RawMessage) (blocks []string) {
	for _, name := range strings.Fields("tools instructions system systemInstruction messages input contents") {
		var items []json.RawMessage
		if json.Unmarshal(request[name], &items) != nil {
			items = []json.RawMessage{request[name]}
		}
		for _, item := range items {
			var message struct{ Content json.RawMessage }
			var text string
			var parts []json.RawMessage
			switch _ = json.Unmarshal(item, &message); {
			case name != "messages":
				parts = append(parts, item)
			case json.Unmarshal(message.Content, &text) == nil: // the short form of one block
				parts = append(parts, json.RawMessage(`{"text":`+string(message.Content)+`,"type":"text"}`))
			default:
				_ = json.Unmarshal(message.Content, &parts)
			}
			for _, part := range parts {
				blocks = append(blocks, string(part))
			}
		}
	}
	return blocks
}
