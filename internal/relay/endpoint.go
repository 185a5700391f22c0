package relay

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/clis"
	"reprobe/internal/provider"
	"reprobe/internal/util/compact"
)

const chatPath = "/v1/chat/completions"

const geminiModel = `^/v1(?:beta|alpha)?/models/([\w.-]+):`

// endpoint is a path that the relay forwards. Others, such as files and batches, would let the agent
// store data with the user's key, or spend unmetered.
type endpoint struct {
	api    provider.API
	path   *regexp.Regexp // captures the model, where the path holds it
	billed bool
}

var endpoints = []endpoint{
	{provider.Anthropic, regexp.MustCompile(`^/v1/messages$`), true},
	{provider.Anthropic, regexp.MustCompile(`^/v1/messages/count_tokens$`), false},
	{provider.OpenAI, regexp.MustCompile(`^/v1/responses(?:/compact)?$`), true},
	{provider.OpenAI, regexp.MustCompile(`^` + chatPath + `$`), true},
	{provider.Gemini, regexp.MustCompile(geminiModel + `(?:generateContent|streamGenerateContent)$`), true},
	{provider.Gemini, regexp.MustCompile(geminiModel + `countTokens$`), false},
}

var (
	// forwardedHeaders are the only ones of the agent's that reach the provider. Others could pick another account or route.
	forwardedHeaders = append(strings.Fields(`Accept User-Agent X-Client-Request-Id X-Goog-Api-Client Anthropic-Version Anthropic-Beta X-App
		OpenAI-Beta Originator Session_id Session-Id Thread-Id X-OpenAI-Subagent`), clis.Headers...)
	// answerHeaders are the only ones of the provider's that reach the agent.
	answerHeaders = append(strings.Fields(`Content-Type Cache-Control Retry-After Retry-After-Ms Request-Id X-Request-Id X-Should-Retry
		OpenAI-Model X-Reasoning-Included`), clis.Headers...)
	keyHeaders = strings.Fields(`Authorization Api-Key X-Api-Key X-Goog-Api-Key`)
)

func (r *Relay) match(request *http.Request) (model string, billed, ok bool) {
	for _, e := range endpoints {
		if match := e.path.FindStringSubmatch(request.URL.Path); match != nil && e.api == r.API && request.Method == http.MethodPost {
			return strings.Join(match[1:], ""), e.billed, true
		}
	}
	return "", false, false
}

// outbound builds the call anew, so that nothing passes which is not named here.
func (r *Relay) outbound(request *http.Request, fields object) (*http.Request, error) {
	target, err := url.Parse(r.Upstream)
	if err != nil || target.Host == "" {
		return nil, errors.New("the model's URL is not valid: give one like https://host/prefix")
	}
	query := target.Query()
	target.Path = upstreamPath(target.Path, request.URL.Path, r.API == provider.OpenAI && query.Has("api-version"))
	for name, value := range map[string]string{"alt": "sse", "beta": "true"} {
		if request.URL.Query().Get(name) == value {
			query.Set(name, value)
		}
	}
	target.RawQuery = query.Encode()
	outbound, err := http.NewRequestWithContext(request.Context(), http.MethodPost,
		target.String(), strings.NewReader(compact.JSON(fields)))
	if err != nil {
		return nil, err
	}
	for _, name := range forwardedHeaders {
		for _, value := range request.Header.Values(name) {
			outbound.Header.Add(name, value)
		}
	}
	outbound.Header.Set("Content-Type", "application/json")
	if r.Key != "" && !slices.ContainsFunc(keyHeaders, func(name string) bool { return r.Header.Get(name) != "" }) {
		outbound.Header.Set(r.API.KeyHeader(), map[provider.API]string{provider.OpenAI: "Bearer "}[r.API]+r.Key)
	}
	for name, values := range r.Header {
		outbound.Header[http.CanonicalHeaderKey(name)] = values
	}
	return outbound, nil
}

// callAtEnd matches the end of a URL that is one call's, as consoles show it, and not a base.
var callAtEnd = regexp.MustCompile(`(?:/chat/completions|/responses|/messages)?/?$`)

// upstreamPath joins a base URL's path and a call's. Base URLs are commonly written with the API's version at their end.
func upstreamPath(base, call string, azure bool) string {
	base = callAtEnd.ReplaceAllString(base, "")
	version, rest, _ := strings.Cut(call[1:], "/")
	if strings.HasSuffix(base, "/"+version) {
		return base + "/" + rest
	}
	if !azure {
		return base + call
	}
	// Azure's dated API has no version in its paths, and only Chat Completions is below a deployment.
	if call != chatPath {
		base, _, _ = strings.Cut(base, "/deployments/")
	}
	return base + "/" + rest
}
