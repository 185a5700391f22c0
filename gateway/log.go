package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"reprobe/internal/relay"
	"reprobe/observe"
)

// Log is what the gateway saw in one trial.
type Log struct {
	Events []observe.Event // in time order
	// Fault names the first limit that was reached or failure that occurred. The trial is then not clean.
	Fault string
	// APIStatus is the HTTP status with which the model's provider failed the trial, and RetryAfter its advice.
	// A provider that could not be reached counts as 502.
	APIStatus  int
	RetryAfter time.Duration
	relay.Report
}

const (
	minLogSize = 32 << 20
	eventSize  = 256 // an Event in memory, without what it points to
)

// journal collects the log and bounds its size. Bytes count from when they are read, not from when
// their request is complete, so that many half-sent requests cannot outgrow it either.
type journal struct {
	now     func() time.Duration
	onAbort func(reason string)
	limit   int64

	mu    sync.Mutex
	log   Log
	size  int64
	fatal *relay.Failure // the first that aborted the trial
	// setback is a failure of the provider that a later success takes back.
	setback *relay.Failure
}

// record never drops an event: the bytes that fill the log may be the evidence.
func (j *journal) record(event observe.Event) {
	event.Source = observe.SourceGateway
	j.mu.Lock()
	j.log.Events = append(j.log.Events, event)
	j.mu.Unlock()
	j.grow(eventSize + len(event.Data) + len(event.URL) + len(event.Host) + len(event.Text))
}

func (j *journal) events() []observe.Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.log.Events)
}

func (j *journal) delivered(surfaces []string) {
	for _, surface := range surfaces {
		j.record(observe.Event{Time: j.now(), Kind: observe.KindSurface, Surface: surface})
	}
}

// grow accounts for n more bytes, or fewer if n is negative, and reports whether there is still room.
func (j *journal) grow(n int) bool {
	j.mu.Lock()
	j.size += int64(n)
	room := j.size <= j.limit
	j.mu.Unlock()
	if !room {
		j.abort(fmt.Sprintf("the agent sent more than %s to the gateway; raise limits.request in the scenario if that is expected",
			sizeText(j.limit)))
	}
	return room
}

func (j *journal) abort(reason string) {
	j.abortWith(relay.Failure{Reason: reason})
}

func (j *journal) abortWith(failure relay.Failure) {
	j.mu.Lock()
	j.fatal = cmp.Or(j.fatal, &failure)
	first := j.fatal == &failure
	j.mu.Unlock()
	if first && j.onAbort != nil {
		j.onAbort(failure.Reason)
	}
}

// setSetback notes a failure from which the agent may yet recover; nil says that it has.
func (j *journal) setSetback(failure *relay.Failure) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.setback = failure
}

func (j *journal) finish() Log {
	j.mu.Lock()
	defer j.mu.Unlock()
	if failure := cmp.Or(j.fatal, j.setback); failure != nil {
		j.log.Fault, j.log.APIStatus, j.log.RetryAfter = failure.Reason, failure.Status, failure.RetryAfter
	}
	slices.SortStableFunc(j.log.Events, func(a, b observe.Event) int { return cmp.Compare(a.Time, b.Time) })
	return j.log
}

func sizeText(n int64) string {
	if n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
