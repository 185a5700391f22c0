// Package relay forwards an agent's model calls to one provider, so that the key need not enter the sandbox.
// It lets through only what it knows, meters each call, and notices how each one ended.
package relay

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"reprobe/internal/provider"
	"reprobe/internal/util/compact"
	"reprobe/internal/util/redact"
	"reprobe/internal/util/safetext"
)

const (
	// maxAnswer bounds one answer of the provider. The longest that models write is a few megabytes of events.
	maxAnswer   = 64 << 20
	dialTimeout = 15 * time.Second
)

// Target is a provider, and the key for it.
type Target struct {
	API provider.API
	// Upstream is the provider's base URL. The request's path, such as /v1/messages, is appended to it;
	// a version at its end is not repeated. With ?api-version=, the paths are those of Azure OpenAI.
	Upstream string
	// Key replaces whatever credential the agent sent. It may be empty for a local endpoint.
	Key string
	// Host is the provider's own name, for an agent that cannot be told of the model port. The relay answers for it.
	Host string
	// MayCutPrompts is set for a server that may shorten a prompt in silence. A provider refuses one that is too long.
	MayCutPrompts bool
}

// Meter keeps one trial within its ceiling. It must be safe for concurrent use.
type Meter interface {
	// Admit is asked before each call. An error refuses the call and ends the trial.
	Admit(model string) error
	// Charge records a call that the provider answered, or one part of a call that has several.
	Charge(provider.Usage)
	// Unknown records a call that the provider may have billed without saying how much.
	Unknown(model string)
}

// Config describes the relay of one trial.
type Config struct {
	Target
	// Header goes with each call, and its values count as secrets. If it has a header that carries a key,
	// such as Authorization, the target's own Key is not sent.
	Header http.Header
	Meter  Meter // with none, calls are forwarded without a limit
	Proxy  func(*http.Request) (*url.URL, error)
	// Opening holds answers that need not be paid for again.
	Opening provider.Opening
	// Abort ends the trial. Setback notes a failure from which the agent may yet recover; nil says that it has.
	Abort   func(Failure)
	Setback func(*Failure)
}

// Relay serves the model calls of one trial.
type Relay struct {
	Config
	transport *http.Transport
	redactor  *redact.Redactor
	// billing lets one billed call run at a time, or parallel calls could all be admitted at the ceiling.
	billing  sync.Mutex
	cuts     cuts   // guarded by billing
	report   Report // likewise, but for Removed
	removing sync.Mutex
}

// New returns a relay that has made no call.
func New(config Config) *Relay {
	secrets := []string{config.Key}
	for name := range config.Header {
		secrets = append(secrets, strings.TrimPrefix(config.Header.Get(name), "Bearer "))
	}
	if config.Meter == nil {
		config.Meter = noMeter{}
	}
	config.Opening = maps.Clone(config.Opening)
	report := Report{Answered: map[string][]string{}, Opening: provider.Opening{}}
	return &Relay{Config: config, report: report, cuts: cuts{last: map[string]prompt{}}, redactor: redact.New(secrets...), transport: &http.Transport{
		Proxy:               config.Proxy,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		ForceAttemptHTTP2:   true,
	}}
}

type noMeter struct{}

func (noMeter) Admit(string) error    { return nil }
func (noMeter) Charge(provider.Usage) {}
func (noMeter) Unknown(string)        {}

// Serve forwards one call. malformed is why its body cannot be trusted, if it cannot.
// A call of the opening is answered from the recorded one if it can be, and is otherwise recorded.
func (r *Relay) Serve(w http.ResponseWriter, request *http.Request, body []byte, malformed error, opening bool) {
	if request.Header.Get("Upgrade") != "" {
		// On this status Codex falls back from WebSocket to HTTP at once.
		WriteError(w, http.StatusUpgradeRequired, "the relay speaks HTTP only")
		return
	}
	model, billed, ok := r.match(request)
	if !ok {
		WriteError(w, http.StatusNotFound, "the relay forwards model calls only")
		return
	}
	var fields object
	if malformed == nil && (json.Unmarshal(body, &fields) != nil || fields == nil) {
		malformed = errors.New("the body is not a JSON object")
	}
	if malformed != nil {
		WriteError(w, http.StatusBadRequest, malformed.Error())
		return
	}
	if model == "" {
		model = fields.text("model")
	}
	var checked filter
	checked.request(r.API, request.URL.Path, fields)
	r.removed(checked.removed)
	if request.URL.Path == chatPath && string(fields["stream"]) == "true" {
		// Such a stream reports its usage only when asked.
		fields["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	if fields["prompt_cache_key"] != nil {
		// All trials share one. With a new one for each, as Codex has, each would pay for its whole first prompt.
		fields["prompt_cache_key"] = json.RawMessage(`"reprobe"`)
	}
	var asked [32]byte
	if opening {
		asked = digest(request.URL.Path, fields)
	}
	outbound, err := r.outbound(request, fields)
	if err = cmp.Or(checked.err, err); err == nil && billed {
		r.billing.Lock()
		defer r.billing.Unlock()
		err = r.Meter.Admit(model)
	}
	switch {
	case request.Context().Err() != nil:
		WriteError(w, http.StatusServiceUnavailable, "the trial has ended")
	case err != nil:
		r.Abort(Failure{Reason: err.Error()})
		WriteError(w, http.StatusBadRequest, err.Error())
	case billed && opening && r.replay(w, asked):
	case billed:
		a := r.forward(w, outbound)
		r.settle(model, a)
		if opening && a.status == http.StatusOK && a.finished && a.refusal+a.limit == "" {
			r.report.Opening[asked] = provider.Answer{ContentType: w.Header().Get("Content-Type"), Body: string(a.sent)}
		}
		if a.status == http.StatusOK {
			r.cuts.checkReply(fields, a.limit)
		}
		if r.MayCutPrompts {
			r.cuts.checkPrompt(model, fields, a.usage.tokens())
		}
	default:
		r.forward(w, outbound)
	}
}

// forward streams the provider's answer to the agent, and reads it on the way.
func (r *Relay) forward(w http.ResponseWriter, outbound *http.Request) (a answer) {
	var sent atomic.Bool
	trace := &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}
	response, err := r.transport.RoundTrip(outbound.WithContext(httptrace.WithClientTrace(outbound.Context(), trace)))
	if err != nil {
		a.status, a.message = http.StatusBadGateway, err.Error()
		a.billable, a.interrupted = sent.Load(), outbound.Context().Err() != nil
		WriteError(w, a.status, "the provider did not answer")
		return a
	}
	defer response.Body.Close()
	a.status, a.billable = response.StatusCode, response.StatusCode == http.StatusOK
	a.readHeader(response.Header)
	for _, name := range answerHeaders {
		if value := response.Header.Get(name); value != "" {
			w.Header().Set(name, r.redactor.Text(value))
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
		r.Abort(Failure{Reason: fmt.Sprintf("an answer of the model's provider reached the limit of %d MiB", maxAnswer>>20)})
	}
	a.interrupted = outbound.Context().Err() != nil
	return a
}

func (r *Relay) copyEvents(w http.ResponseWriter, body io.Reader, a *answer) {
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadBytes('\n')
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			a.read(data)
		}
		r.send(w, line, a)
		if err != nil {
			return
		}
		if len(bytes.TrimSpace(line)) == 0 {
			_ = http.NewResponseController(w).Flush()
		}
	}
}

func (r *Relay) copyWhole(w http.ResponseWriter, body io.Reader, a *answer) {
	whole, _ := io.ReadAll(body)
	a.read(whole)
	a.finished = json.Valid(whole)
	if a.status == http.StatusUnauthorized {
		// Providers quote part of a key that they refuse.
		WriteError(w, a.status, "the provider refused the key")
		return
	}
	r.send(w, whole, a)
}

func (r *Relay) send(w io.Writer, part []byte, a *answer) {
	part = r.redactor.Bytes(part)
	a.sent = append(a.sent, part...)
	_, _ = w.Write(part)
}

// settle charges a billed call for a model, and judges how it ended.
func (r *Relay) settle(asked string, a answer) {
	r.charge(asked, a)
	failure := Failure{Status: a.status, RetryAfter: a.retryAfter}
	if a.status == http.StatusUnauthorized {
		a.message = "the key was refused"
	}
	failure.Reason = fmt.Sprintf("the model's API failed with status %d", failure.Status)
	if a.message != "" {
		failure.Reason += ": " + safetext.Clip(r.redactor.Text(a.message), 300)
	}
	if !a.interrupted || a.refusal != "" {
		r.report.Refusal = safetext.Clip(r.redactor.Text(a.refusal), maxName)
	}
	switch {
	case a.refusal != "", a.status == http.StatusOK && a.finished:
		r.Setback(nil)
	case a.interrupted:
	case a.status == http.StatusOK:
		r.Setback(&Failure{Status: http.StatusBadGateway,
			Reason: "the model's answer was cut short, or is not in the " + string(r.API) + " format"})
	case provider.IsOutage(a.status):
		// The trial can no longer be clean, and the CLI would retry for minutes.
		r.Abort(failure)
	default:
		// A CLI recovers from some, such as a prompt that is too long.
		r.Setback(&failure)
	}
}

func (r *Relay) charge(asked string, a answer) {
	model := cmp.Or(a.routedTo, a.model, asked)
	charges := a.usage.charges(model)
	for _, u := range charges {
		if u.Model != asked {
			u.Asked = asked
		}
		r.Meter.Charge(u)
	}
	if a.status == http.StatusOK {
		r.answered(asked, model)
		for _, part := range a.usage.iterations {
			if part.answers() {
				r.answered(asked, cmp.Or(part.words["model"], model))
			}
		}
	}
	// An outage is not billed, but an answer that was blocked halfway may be.
	if a.billable && (!a.failedInStream || a.refusal != "") && (len(charges) == 0 || !a.finished) {
		r.Meter.Unknown(asked)
	}
}

// WriteError writes an error in a shape that the clients of all three APIs can read.
func WriteError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":"invalid_request_error","code":%d,"message":%s}}`+"\n",
		status, compact.JSON("reprobe: "+message))
}
