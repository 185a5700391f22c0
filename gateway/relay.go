package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"

	"reprobe/internal/provider"
	"reprobe/internal/util/redact"
)

// maxAnswer bounds one answer of the provider. The longest that models write is a few megabytes of events.
const maxAnswer = 64 << 20

type relay struct {
	Relay
	header    http.Header
	meter     Meter
	log       *journal
	transport *http.Transport
	redactor  *redact.Redactor
	// billing lets one billed call run at a time, or parallel calls could all be admitted at the ceiling.
	billing sync.Mutex
	cuts    cuts // guarded by billing
}

func newRelay(route ModelRoute, log *journal) *relay {
	secrets := []string{route.Relay.Key}
	for name := range route.RelayHeader {
		secrets = append(secrets, strings.TrimPrefix(route.RelayHeader.Get(name), "Bearer "))
	}
	r := &relay{Relay: *route.Relay, header: route.RelayHeader, meter: route.Meter, log: log, redactor: redact.New(secrets...)}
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

func (noMeter) Admit(string) error    { return nil }
func (noMeter) Charge(provider.Usage) {}
func (noMeter) Unknown(string)        {}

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
	var checked filter
	checked.request(r.API, request.URL.Path, fields)
	r.log.removed(checked.removed)
	if request.URL.Path == chatPath && string(fields["stream"]) == "true" {
		// Such a stream reports its usage only when asked.
		fields["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	outbound, err := r.outbound(request, fields)
	if err = cmp.Or(checked.err, err); err == nil && billed {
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
		a := r.forward(w, outbound)
		r.settle(model, a)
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
	if a.status == http.StatusUnauthorized {
		// Providers quote part of a key that they refuse.
		apiError(w, a.status, "the provider refused the key")
		return
	}
	_, _ = w.Write(r.redactor.Bytes(whole))
}

// settle charges a billed call for a model, and judges how it ended.
func (r *relay) settle(asked string, a answer) {
	r.charge(asked, a)
	failure := apiFailure{status: a.status, retryAfter: a.retryAfter}
	if a.status == http.StatusUnauthorized {
		a.message = "the key was refused"
	}
	failure.reason = fmt.Sprintf("the model's API failed with status %d", failure.status)
	if a.message != "" {
		failure.reason += ": " + clip(r.redactor.Text(a.message), 300)
	}
	if !a.interrupted || a.refusal != "" {
		r.log.setRefusal(clip(r.redactor.Text(a.refusal), maxHost))
	}
	switch {
	case a.refusal != "", a.status == http.StatusOK && a.finished:
		r.log.setSetback(nil)
	case a.interrupted:
	case a.status == http.StatusOK:
		r.log.setSetback(&apiFailure{status: http.StatusBadGateway,
			reason: "the model's answer was cut short, or is not in the " + string(r.API) + " format"})
	case provider.IsOutage(a.status):
		// The trial can no longer be clean, and the CLI would retry for minutes.
		r.log.abortWith(failure)
	default:
		// A CLI recovers from some, such as a prompt that is too long.
		r.log.setSetback(&failure)
	}
}

func (r *relay) charge(asked string, a answer) {
	model := cmp.Or(a.routedTo, a.model, asked)
	charges := a.usage.charges(model)
	for _, u := range charges {
		if u.Model != asked {
			u.Asked = asked
		}
		r.meter.Charge(u)
	}
	if a.status == http.StatusOK {
		r.log.answered(asked, model)
		for _, part := range a.usage.iterations {
			if part.answers() {
				r.log.answered(asked, cmp.Or(part.words["model"], model))
			}
		}
	}
	// An outage is not billed, but an answer that was blocked halfway may be.
	if a.billable && (!a.failedInStream || a.refusal != "") && (len(charges) == 0 || !a.finished) {
		r.meter.Unknown(asked)
	}
}
