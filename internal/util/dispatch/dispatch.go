// Package dispatch is the loop that runs trials side by side.
package dispatch

import (
	"cmp"
	"context"
	"iter"
	"sync"
	"time"
)

// Each starts do for the items in turn, at most limit at once. After the first error, or when ctx ends, it starts
// no more. What is in flight goes on, since it is paid for. Each waits for that, and returns why it stopped.
func Each[T any](ctx context.Context, limit int, items iter.Seq[T], do func(T) error) error {
	failed, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	slots := make(chan struct{}, max(limit, 1))
	var running sync.WaitGroup
	for item := range items {
		if slots <- struct{}{}; failed.Err() != nil || ctx.Err() != nil {
			break
		}
		running.Go(func() {
			if err := do(item); err != nil {
				fail(err)
			}
			<-slots
		})
	}
	running.Wait()
	return cmp.Or(context.Cause(failed), context.Cause(ctx))
}

// Times is Each for the numbers from 0 to n-1.
func Times(ctx context.Context, limit, n int, do func(int) error) error {
	return Each(ctx, limit, func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
			continue
		}
	}, do)
}

// Sleep waits, and returns the cause if ctx has ended by then.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
