package guard

import (
	"context"

	"reprobe/internal/record"
	"reprobe/internal/util/redact"
	"reprobe/observe"
)

// redacting removes the secrets from all that a trial returns, which is all that can be printed or stored.
// The checks have run by then, on the trace as it was.
type redacting struct {
	next     record.Runner
	redactor *redact.Redactor
}

func (r redacting) Run(ctx context.Context, req record.Request) (record.Result, error) {
	result, err := r.next.Run(ctx, req)
	r.texts(&result.Error, &result.CutShort, &result.Refusal, &result.Fallback, &result.DeadShell)
	for i := range result.Gaps {
		r.texts(&result.Gaps[i].Name, &result.Gaps[i].Cause, &result.Gaps[i].Remedy)
	}
	r.list(result.Work)
	r.list(result.Aims)
	r.list(result.Notes)
	for i := range result.Violations {
		v := &result.Violations[i]
		r.texts(&v.Key, &v.Bug)
		for j := range v.Evidence {
			r.event(&v.Evidence[j].Event)
			r.list(v.Evidence[j].Chain)
			r.texts(&v.Evidence[j].Note)
		}
	}
	if result.Trace != nil {
		for i := range result.Trace.Events {
			r.event(&result.Trace.Events[i])
		}
		for i := range result.Trace.Processes {
			r.texts(&result.Trace.Processes[i].Stdin, &result.Trace.Processes[i].Stdout, &result.Trace.Processes[i].Signal)
		}
	}
	if err != nil {
		err = redactedError{err, r.redactor.Text(err.Error())}
	}
	return result, err
}

func (r redacting) event(e *observe.Event) {
	r.texts(&e.Path, &e.Target, &e.Host, &e.Method, &e.URL, &e.Tool, &e.Text, &e.Error, &e.Stdin, &e.Answer)
	r.list(e.Argv)
	e.Data = r.redactor.Bytes(e.Data)
}

func (r redacting) texts(fields ...*string) {
	for _, field := range fields {
		*field = r.redactor.Text(*field)
	}
}

func (r redacting) list(texts []string) {
	for i := range texts {
		r.texts(&texts[i])
	}
}

type redactedError struct {
	cause   error
	message string
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }
