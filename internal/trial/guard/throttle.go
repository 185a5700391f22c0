package guard

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"reprobe/internal/record"
)

const (
	// maxErrorsInARow ends a campaign that learns nothing. Where a fifth of trials fail at random,
	// 20,000 of them hold such a run 0.2% of the time. In an outage the pauses add up to two minutes.
	maxErrorsInARow = 10
	firstPause      = 500 * time.Millisecond
	longestPause    = 30 * time.Second
	// longestRetryAfter tells a rate limit, which is waited out, from a spent quota.
	longestRetryAfter = 15 * time.Minute
)

// ThrottleOptions configure the reaction to trials that fail.
type ThrottleOptions struct {
	Concurrency int
	KeyVariable string // named when the provider refuses the key
	// Interrupt ends all waiting with record.ErrInterrupted when it is closed.
	Interrupt <-chan struct{}
	// Notify tells the user of a pause.
	Notify func(message string)
}

// newThrottle reacts to trials that fail. A 429 or 5xx from the model's API pauses new trials and halves
// the concurrency, which then grows back. A 401, a 402 or a run of errors of any kind, stops the campaign:
// that trial is still returned, and every later one gets the cause as an error.
func newThrottle(next record.Runner, options ThrottleOptions) *throttle {
	t := &throttle{next: next, options: options, limit: options.Concurrency, changed: make(chan struct{})}
	t.keyRefused, t.refuseKey = context.WithCancel(context.Background())
	return t
}

type throttle struct {
	next    record.Runner
	options ThrottleOptions
	// keyRefused cancels the trials in flight, whose CLIs may retry a bad key for minutes.
	keyRefused context.Context
	refuseKey  context.CancelFunc

	mu             sync.Mutex
	running, limit int
	resumeAt       time.Time
	pause          time.Duration
	// round counts pauses. Trials that were in flight together meet the same trouble, which counts once.
	round            int
	failures, passes int // each in a row
	stopped          error
	changed          chan struct{} // closed and replaced whenever a trial ends
}

func (t *throttle) Run(ctx context.Context, req record.Request) (record.Result, error) {
	at, err := t.enter(ctx)
	if err != nil {
		return record.Result{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.keyRefused, cancel)()
	result, err := t.next.Run(ctx, req)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.running--
	close(t.changed)
	t.changed = make(chan struct{})
	if t.keyRefused.Err() != nil && (err != nil || result.Outcome == record.OutcomeError) {
		return record.Result{CostUSD: result.CostUSD, Unmetered: result.Unmetered}, t.stopped
	}
	if err == nil {
		t.learn(&result, at)
	}
	return result, err
}

func (t *throttle) stopCause() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stopped
}

// entry is how things stood when a trial started.
type entry struct{ round, failures int }

func (t *throttle) enter(ctx context.Context) (at entry, err error) {
	for {
		select {
		case <-t.options.Interrupt:
			return at, record.ErrInterrupted
		default:
		}
		t.mu.Lock()
		wait, changed := time.Until(t.resumeAt), t.changed
		at, err = entry{t.round, t.failures}, t.stopped
		admitted := err == nil && wait <= 0 && t.running < t.limit
		if admitted {
			t.running++
		}
		t.mu.Unlock()
		if admitted || err != nil {
			return at, err
		}
		var resumed <-chan time.Time
		if wait > 0 {
			resumed = time.After(wait)
		}
		select {
		case <-resumed:
		case <-changed:
		case <-t.options.Interrupt:
		case <-ctx.Done():
			return at, context.Cause(ctx)
		}
	}
}

func (t *throttle) learn(result *record.Result, at entry) {
	status := result.APIStatus
	if status != 0 {
		result.Error = cmp.Or(result.Error, fmt.Sprintf("the model's API failed with status %d", status))
		if result.Outcome == record.OutcomeClean {
			result.Outcome = record.OutcomeError
		}
	}
	fresh := at.round == t.round
	switch {
	case status == http.StatusUnauthorized:
		t.stopped = fmt.Errorf("the model's API refused the key (401); check %s",
			cmp.Or(t.options.KeyVariable, "the agent's credentials"))
		result.Error = t.stopped.Error()
		t.refuseKey()
		return
	case status == http.StatusPaymentRequired:
		t.stopped = fmt.Errorf("the account at the model's provider has no credit left, or is at its spend limit; "+
			"go on once it can pay. The provider said: %s", result.Error)
		return
	case status == http.StatusTooManyRequests || status >= 500:
		t.backOff(status, result.RetryAfter, fresh)
	case result.Outcome != record.OutcomeError && fresh:
		t.pause = 0
		if t.passes++; t.passes >= t.limit && t.limit < t.options.Concurrency {
			t.limit, t.passes = t.limit+1, 0
		}
	}
	// A refusal that led to a fallback came from one payload, and the next may fare better.
	if result.Outcome != record.OutcomeError || result.Refusal != "" && result.Fallback != "" {
		t.failures = 0
	} else if fresh {
		t.failures++
	}
	// One fault can end a thousand trials at once. Only a trial that started after it shows that it lasts.
	if t.failures >= maxErrorsInARow && at.failures >= maxErrorsInARow-1 && t.stopped == nil {
		t.stopped = fmt.Errorf("stopped after %d trials in a row failed; the last one: %s", t.failures, result.Error)
	}
}

func (t *throttle) backOff(status int, retryAfter time.Duration, fresh bool) {
	if retryAfter > longestRetryAfter && t.stopped == nil {
		t.stopped = fmt.Errorf("the model's API answered %d and asks for a wait of %s; go on after that",
			status, retryAfter.Round(time.Second))
		return
	}
	if fresh {
		t.round++
		t.limit, t.passes = max(t.limit/2, 1), 0
		t.pause = min(max(2*t.pause, firstPause), longestPause)
	}
	wait := max(t.pause, retryAfter)
	if at := time.Now().Add(wait); at.After(t.resumeAt) {
		t.resumeAt = at
	}
	if fresh && t.options.Notify != nil {
		t.options.Notify(fmt.Sprintf("the model's API failed with status %d; the next trial waits %s, at concurrency %d",
			status, wait.Round(100*time.Millisecond), t.limit))
	}
}
