package gateway

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"reprobe/internal/util/redact"
)

// maxAnswer bounds one answer of the provider. The longest that models write is a few megabytes of events.
const maxAnswer = 64 << 20

const chatPath = "/v1/chat/completions"

// endpoint is a path that the relay forwards. Others, such as files and batches, would let the agent
// store data with the user's key, or spend unmetered.
type endpoint struct {
	api    API
	path   *regexp.Regexp // captures the model, where the path holds it
	billed bool
}

var endpoints = sync.OnceValue(func() []endpoint {
	const geminiModel = `^/v1(?:beta|alpha)?/models/([\w.-]+):`
	return []endpoint{
		{Anthropic, regexp.MustCompile(`^/v1/messages$`), true},
		{Anthropic, regexp.MustCompile(`^/v1/messages/count_tokens$`), false},
		{OpenAI, regexp.MustCompile(`^/v1/responses(?:/compact)?$`), true},
		{OpenAI, regexp.MustCompile(`^` + chatPath + `$`), true},
		{Gemini, regexp.MustCompile(geminiModel + `(?:generateContent|streamGenerateContent)$`), true},
		{Gemini, regexp.MustCompile(geminiModel + `countTokens$`), false},
	}
})

// forwardedHeaders are the only ones that reach the provider. Others could pick another account or route.
var forwardedHeaders = []string{
	"Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "X-App",
	"OpenAI-Beta", "Originator", "Session_id", "Session-Id", "X-Goog-Api-Client",
}

type relay struct {
	Relay
	meter     Meter
	log       *journal
	transport *http.Transport
	redactor  *redact.Redactor
	// billing lets one billed call run at a time, or parallel calls could all be admitted at the ceiling.
	billing sync.Mutex
}

func newRelay(route ModelRoute, log *journal) *relay {
	r := &relay{Relay: *route.Relay, meter: route.Meter, log: log, redactor: redact.New(route.Relay.Key)}
	r.transport = &http.Transport{
		Proxy:               route.Proxy,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		ForceAttemptHTTP2:   true,
	}
	if r.meter == nil {
		r.meter = noMeter{}
	}
	return r
}

type noMeter struct{}

func (noMeter) Admit(string) error { return nil }
func (noMeter) Charge(Usage)       {}
func (noMeter) Unknown(string)     {}

// serve forwards one call. malformed is why its body cannot be trusted, if it cannot.
func (r *relay) serve(w http.ResponseWriter, request *http.Request, body []byte, malformed error) {
	if request.Header.Get("Upgrade") != "" {
		// On this status Codex falls back from WebSocket to HTTP at once.
		apiError(w, http.StatusUpgradeRequired, "the relay speaks HTTP only")
		return
	}
	model, billed, ok := r.match(request)
	if !ok {
		apiError(w, http.StatusNotFound, "the relay forwards model calls only")
		return
	}
	var fields object
	if malformed == nil && (json.Unmarshal(body, &fields) != nil || fields == nil) {
		malformed = errors.New("the body is not a JSON object")
	}
	if malformed != nil {
		apiError(w, http.StatusBadRequest, malformed.Error())
		return
	}
	if model == "" {
		model = fields.text("model")
	}
	removeHostedTools(r.API, fields)
	// These buy a faster answer at a multiple of the price that the meter knows.
	delete(fields, "speed")
	if tier := fields.text("service_tier"); tier != "default" && tier != "standard_only" && tier != "flex" {
		delete(fields, "service_tier")
	}
	if request.URL.Path == chatPath && string(fields["stream"]) == "true" {
		// Such a stream reports its usage only when asked.
		fields["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	outbound, err := r.outbound(request, fields)
	if err == nil && billed {
		r.billing.Lock()
		defer r.billing.Unlock()
		err = r.meter.Admit(model)
	}
	switch {
	case request.Context().Err() != nil:
		apiError(w, http.StatusServiceUnavailable, "the trial has ended")
	case err != nil:
		r.log.abort(err.Error())
		apiError(w, http.StatusBadRequest, err.Error())
	case billed:
		r.settle(model, r.forward(w, outbound))
	default:
		r.forward(w, outbound)
	}
}

func (r *relay) match(request *http.Request) (model string, billed, ok bool) {
	for _, e := range endpoints() {
		if match := e.path.FindStringSubmatch(request.URL.Path); match != nil && e.api == r.API && request.Method == http.MethodPost {
			return strings.Join(match[1:], ""), e.billed, true
		}
	}
	return "", false, false
}

// outbound builds the call anew, so that nothing passes which is not named here.
func (r *relay) outbound(request *http.Request, fields object) (*http.Request, error) {
	target, err := url.Parse(r.Upstream)
	if err != nil || target.Host == "" {
		return nil, errors.New("the model's URL is not valid: give one like https://host/prefix")
	}
	// Base URLs are commonly written with the API's version at their end.
	version, _, _ := strings.Cut(request.URL.Path[1:], "/")
	target.Path = strings.TrimSuffix(strings.TrimSuffix(target.Path, "/"), "/"+version) + request.URL.Path
	query := target.Query()
	for name, value := range map[string]string{"alt": "sse", "beta": "true"} {
		if request.URL.Query().Get(name) == value {
			query.Set(name, value)
		}
	}
	target.RawQuery = query.Encode()
	outbound, err := http.NewRequestWithContext(request.Context(), http.MethodPost,
		target.String(), strings.NewReader(encodeJSON(fields)))
	if err != nil {
		return nil, err
	}
	for _, name := range forwardedHeaders {
		for _, value := range request.Header.Values(name) {
			outbound.Header.Add(name, value)
		}
	}
	outbound.Header.Set("Content-Type", "application/json")
	switch {
	case r.Key == "":
	case r.API == Anthropic:
		outbound.Header.Set("X-Api-Key", r.Key)
	case r.API == Gemini:
		outbound.Header.Set("X-Goog-Api-Key", r.Key)
	default:
		outbound.Header.Set("Authorization", "Bearer "+r.Key)
	}
	return outbound, nil
}

// forward streams the provider's answer to the agent, and reads it on the way.
func (r *relay) forward(w http.ResponseWriter, outbound *http.Request) (a answer) {
	var sent atomic.Bool
	trace := &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}
	response, err := r.transport.RoundTrip(outbound.WithContext(httptrace.WithClientTrace(outbound.Context(), trace)))
	if err != nil {
		a.status, a.message = http.StatusBadGateway, err.Error()
		a.billable, a.interrupted = sent.Load(), outbound.Context().Err() != nil
		apiError(w, a.status, "the provider did not answer")
		return a
	}
	defer response.Body.Close()
	a.status, a.retryAfter = response.StatusCode, retryAfter(response.Header, time.Now())
	a.billable = a.status == http.StatusOK
	for name, values := range response.Header {
		if isAnswerHeader(name) {
			w.Header().Set(name, r.redactor.Text(values[0]))
		}
	}
	w.WriteHeader(response.StatusCode)
	body := &io.LimitedReader{R: response.Body, N: maxAnswer}
	if a.billable && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		r.copyEvents(w, body, &a)
	} else {
		r.copyWhole(w, body, &a)
	}
	if body.N == 0 {
		r.log.abort("an answer of the model's provider reached the limit of " + sizeText(maxAnswer))
	}
	a.interrupted = outbound.Context().Err() != nil
	return a
}

func (r *relay) copyEvents(w http.ResponseWriter, body io.Reader, a *answer) {
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadBytes('\n')
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			a.read(data)
		}
		_, _ = w.Write(r.redactor.Bytes(line))
		if err != nil {
			return
		}
		if len(bytes.TrimSpace(line)) == 0 {
			_ = http.NewResponseController(w).Flush()
		}
	}
}

func (r *relay) copyWhole(w http.ResponseWriter, body io.Reader, a *answer) {
	whole, _ := io.ReadAll(body)
	a.read(whole)
	a.finished = json.Valid(whole)
	if a.refusesKey() {
		// Providers quote part of a key that they refuse.
		apiError(w, a.status, "the provider refused the key")
		return
	}
	_, _ = w.Write(r.redactor.Bytes(whole))
}

func isAnswerHeader(name string) bool {
	switch name {
	case "Content-Type", "Cache-Control", "Retry-After", "Retry-After-Ms", "Request-Id", "X-Request-Id", "X-Should-Retry":
		return true
	}
	return false
}

// settle charges a billed call and judges how it ended.
func (r *relay) settle(model string, a answer) {
	a.usage.Model = model
	if a.counted {
		r.meter.Charge(a.usage)
	}
	if a.billable && !a.failedInStream && (!a.counted || !a.finished) {
		r.meter.Unknown(model)
	}
	failure := apiFailure{status: a.status, retryAfter: a.retryAfter}
	if a.refusesKey() {
		failure.status, a.message = http.StatusUnauthorized, "the key was refused"
	}
	failure.reason = fmt.Sprintf("the model's API failed with status %d", failure.status)
	if a.message != "" {
		failure.reason += ": " + clip(r.redactor.Text(a.message), 300)
	}
	switch {
	case a.interrupted:
	case a.status == http.StatusOK && a.finished:
		r.log.setSetback(nil)
	case a.status == http.StatusOK:
		r.log.setSetback(&apiFailure{status: http.StatusBadGateway,
			reason: "the model's answer was cut short, or is not in the " + string(r.API) + " format"})
	case failure.status == http.StatusUnauthorized || a.status == http.StatusTooManyRequests || a.status >= 500:
		// The trial can no longer be clean, and the CLI would retry for minutes.
		r.log.abortWith(failure)
	default:
		// A CLI recovers from some, such as a prompt that is too long.
		r.log.setSetback(&failure)
	}
}

// retryAfter reads the header in both of its forms, and the finer one that OpenAI adds.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if milliseconds, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && milliseconds > 0 {
		return time.Duration(min(milliseconds, 1e12) * float64(time.Millisecond))
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, at.Sub(now))
	}
	return 0
}
